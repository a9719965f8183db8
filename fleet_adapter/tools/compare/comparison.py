"""Replay a recording, and give each object of the old chain its fate in this node."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import chain

import numpy as np

from fleet_adapter.config import Vehicle
from fleet_adapter.node.merging.fates import PUBLISHED
from fleet_adapter.node.ports import Input
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.object_list import ObjectList, read_objects
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.compare import outcomes
from fleet_adapter.tools.compare.frames import FrameHistory
from fleet_adapter.tools.compare.holes import find_holes, from_missing_frames
from fleet_adapter.tools.compare.origins import Origin, OriginSearch, TopicSources
from fleet_adapter.tools.compare.outcomes import number_of
from fleet_adapter.tools.compare.tally import Account, GroupTally, Highlight, TopicTally
from fleet_adapter.tools.compare.values import Copies, ValueDifferences
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.tracks.poses import Poses
from fleet_adapter.tools.tracks.topics import ObjectTopic, object_topics

# A recorder may write a frame after its copies, so each old message waits for so many ns.
_WAIT = 15 * 10**8
_HISTORY = 3 * 10**9  # ns of frames before a message, among which its origins are looked for.
_SAME_TIME = 5 * 10**8  # ns, within which two old topics have the same frame.
_BATCH = 2000  # Objects that are summed up at once, since numpy is quicker on many.


class _Recorded:
    """A message on any topic of detections or tracks. It is decoded when first needed."""

    def __init__(self, topic: ObjectTopic, time: int, data: bytes) -> None:
        self.topic, self.time, self._data = topic, time, data

    @cached_property
    def message(self) -> ObjectList | None:
        data, self._data = self._data, b""
        try:
            return read_objects(self.topic.kind, data)
        except DecodeError:
            return None


class Comparison:
    def __init__(self, recording: Recording, vehicle: Vehicle, old: Sequence[ObjectTopic]) -> None:
        self.recording, self.old = recording, old
        self.replay = Replay(recording, vehicle)
        self.tallies = {topic.name: TopicTally() for topic in old}
        self.differences = ValueDifferences()
        self.sections: list[GroupTally] = []
        self._section_of: dict[str, GroupTally] = {}
        duration, merges = (recording.end - recording.start) / 1e9, vehicle.merge is not None
        groups = [([topic.name], merges) for topic in old if not topic.radar]
        for names, merged in *groups, ([topic.name for topic in old if topic.radar], False):
            if names:
                self.sections.append(GroupTally(names, merged, duration))
                self._section_of |= dict.fromkeys(names, self.sections[-1])

        self._poses, self._frame_id = Poses(vehicle), vehicle.ego.frame
        self._history = FrameHistory(self.replay, self._poses, old)
        radars = list(self._history.frames)
        self._sources = {of.name: TopicSources([of.radar] if of.radar else radars) for of in old}
        # The topics that are not compared can still show that an object was really sent.
        self._topics = {topic.name: topic for topic in [*object_topics(recording, vehicle), *old]}
        self._waiting: deque[_Recorded] = deque()
        self._done: deque[_Recorded] = deque()
        # What has not been summed up yet:
        self._accounts: dict[GroupTally, list[Account]] = defaultdict(list)
        self._copies: list[Copies] = []
        self._batch_size = 0

    @property
    def unexplained(self) -> int:
        return sum(tally.counts["unexplained"] for tally in self.tallies.values())

    def run(self) -> None:
        radars = {radar.frames: radar for radar in self.replay.manager.pipelines.values()}
        ports = [
            Input(of.name, of.kind, partial(self._receive, of)) for of in self._topics.values()
        ]
        due = 0
        with np.errstate(all="ignore"):  # Objects may hold anything.
            for port, data in self.replay.run([*self._poses.inputs, *ports]):
                if radar := radars.get(port):
                    self._history.add(radar, data)
                if self.replay.time >= due:
                    self._account_until(self.replay.time - _WAIT)
                    due = self.replay.time + _WAIT // 6
            self._account_until(self.recording.end)
            self._sum_up()

    def _receive(self, topic: ObjectTopic, data: bytes, *_: object) -> None:
        self._waiting.append(_Recorded(topic, self.replay.time, data))

    def _account_until(self, time: int) -> None:
        while self._waiting and self._waiting[0].time <= time:
            self._done.append(recorded := self._waiting.popleft())
            if tally := self.tallies.get(recorded.topic.name):
                if recorded.message is None:
                    tally.undecodable += 1
                else:
                    self._account(recorded.topic, recorded.time, recorded.message)
            if self._batch_size >= _BATCH:
                self._sum_up()
        while self._done and self._done[0].time < time - _SAME_TIME:
            self._done.popleft()
        self._history.forget_before(time - _HISTORY)

    def _account(self, topic: ObjectTopic, time: int, message: ObjectList) -> None:
        search = OriginSearch(self._history, self._sources[topic.name], message, time)
        search.run()
        frames, count = (message.frame_id, self._frame_id, message.stamp), len(search.points)
        places, fates = search.points, np.full(count, number_of(outcomes.NO_ORIGIN))
        if message.frame_id != self._frame_id:
            placed = self._poses.place(message.quantity("position"), *frames)
            places = places if placed is None else placed
        if not self._poses.between(*frames):
            fates[:] = number_of(outcomes.UNPLACED)
        elif search.untraced.any():
            missed, is_at_a_hole = from_missing_frames(search, self._others(topic, time))
            if is_at_a_hole:
                fates[:] = number_of(outcomes.NO_ORIGIN_AT_A_HOLE)
            fates[missed] = number_of(outcomes.NOT_IN_THE_BAG)
        seconds = (time - self.recording.start) / 1e9
        account = Account(topic.name, seconds, message, places, fates, np.zeros(count))
        for origin in search.origins.values():
            self._enter(topic, search, origin, account)

        section, weight = self._section_of[topic.name], self.tallies[topic.name].add(account)
        self._accounts[section].append(account)
        self._batch_size += count + 1
        if count and section.would_highlight(weight):
            ours = self._sent_instead(topic, search)
            section.highlight(Highlight(weight, account, self._poses.between(*frames), ours))

    def _enter(
        self, topic: ObjectTopic, search: OriginSearch, origin: Origin, account: Account
    ) -> None:
        """Enter the fates of one frame's objects, and keep the published ones to compare values."""
        frame, old, own, is_exact, is_moved = origin
        tally, radar = self.tallies[topic.name], frame.radar
        outcome = converted = frame.in_own_output(topic.kind)
        if self._section_of[topic.name].merged:
            is_repeat = search.sources.last_frames.get(radar.name) is frame
            outcome = frame.in_merged_output(topic.kind, search.time, is_repeat)
        search.sources.add(origin)
        account.fates[old] = fates = outcome.fates[own]
        account.distances[old] = outcome.distances[own]
        tally.moved += len(old) if is_moved else 0

        (published,) = (fates == number_of(PUBLISHED)).nonzero()
        old, own = old[published], own[published]
        if tally.is_from_this_node:
            account.distances[old] = 0  # They had been moved already.
            return
        if not (len(published) and outcome.message and converted.message):
            return
        if not is_exact and find_holes(search, radar.name):
            return  # They may be from the missing frame, whose values were a little different.
        ours = in_own = outcome.message.select(outcome.rows[own])
        if outcome is not converted:
            in_own = converted.message.select(converted.rows[own])
        turn = self._poses.turn(in_own.frame_id, account.message.frame_id, frame.stamp)
        self._copies.append(Copies(account.message.select(old), in_own, ours, turn, radar.settings))

    def _sum_up(self) -> None:
        for section, accounts in self._accounts.items():
            section.add(accounts)
        if self._copies:
            self.differences.add(self._copies)
        self._accounts, self._copies, self._batch_size = defaultdict(list), [], 0

    def _others(self, topic: ObjectTopic, time: int) -> Iterator[tuple[str, ObjectList]]:
        """Yield the other topics' messages of about that time, each with its radar's name."""
        for other in chain(self._done, self._waiting):
            if other.topic != topic and abs(other.time - time) <= _SAME_TIME and other.message:
                yield other.topic.radar, other.message

    def _sent_instead(self, topic: ObjectTopic, search: OriginSearch) -> ObjectList | None:
        """Give what this node sent in place of an old message."""
        frames = [origin.frame for origin in search.origins.values()]
        if self._section_of[topic.name].merged:
            # That is the tick with its newest frame, unless the old chain only repeats that.
            newest = max((frame.arrived for frame in frames), default=search.time)
            wanted = newest if search.time - newest < _SAME_TIME else search.time
            later = (tick for tick in self._history.ticks if tick.time >= wanted)
            return next((tick.outcomes[topic.kind].message for tick in later), None)
        sent = [frame.in_own_output(topic.kind).message for frame in frames]
        placed = [of for of in sent if of and of.frame_id == self._frame_id]
        return ObjectList.joined(placed) if placed else None
