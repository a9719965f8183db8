"""Replay a recording, and give each object of the old chain its fate in this node."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import chain

import numpy as np

from fleet_adapter.bags.recording import Recording
from fleet_adapter.config import Vehicle
from fleet_adapter.merging.fates import PUBLISHED
from fleet_adapter.offline.comparing import outcomes
from fleet_adapter.offline.comparing.frames import DriverFrame, FrameHistory
from fleet_adapter.offline.comparing.holes import find_holes, from_missing_frames
from fleet_adapter.offline.comparing.origins import Origin, OriginSearch
from fleet_adapter.offline.comparing.outcomes import number_of
from fleet_adapter.offline.comparing.tally import Account, GroupTally, Highlight, TopicTally
from fleet_adapter.offline.comparing.values import Pairs
from fleet_adapter.offline.replay import Replay
from fleet_adapter.offline.tracing.poses import Poses
from fleet_adapter.offline.tracing.topics import ObjectTopic, object_topics
from fleet_adapter.ports import Input
from fleet_adapter.wire.cdr import DecodeError
from fleet_adapter.wire.object_list import ObjectList, read_objects
from fleet_adapter.wire.table import Array

# A recorder may write a frame after its copies, so each old message waits for so many ns.
_WAIT = 15 * 10**8
_HISTORY = 3 * 10**9  # ns of frames before a message, among which its origins are looked for.
_SAME_TIME = 5 * 10**8  # ns, within which two old topics have the same frame.


class _Recorded:
    """A message on any topic of detections or tracks."""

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
        self._frame_id = vehicle.ego.frame
        self._history = FrameHistory(self.replay, {topic.kind for topic in old})
        self._poses = Poses(vehicle)
        # The topics that are not compared can still show that an object was really sent.
        self._topics = {topic.name: topic for topic in [*object_topics(recording, vehicle), *old]}
        self._waiting: deque[_Recorded] = deque()
        self._done: deque[_Recorded] = deque()
        self._last_frames: dict[str, dict[str, DriverFrame]] = defaultdict(dict)
        # By old topic: the objects of the frames that it had, and those of them that it passed on.
        self._offered: dict[str, int] = defaultdict(int)
        self._passed: dict[str, int] = defaultdict(int)

        duration = (recording.end - recording.start) / 1e9
        single, self._section_of = GroupTally(False, duration), {}
        for topic in sorted(old, key=lambda topic: bool(topic.radar)):
            section = single if topic.radar else GroupTally(vehicle.merge is not None, duration)
            section.topics[topic.name] = TopicTally()
            self._section_of[topic.name] = section
        self.sections = list(dict.fromkeys(self._section_of.values()))
        self.tallies = {
            topic.name: self._section_of[topic.name].topics[topic.name] for topic in old
        }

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
            for section in self.sections:
                section.flush()

    def _receive(self, topic: ObjectTopic, data: bytes, *_: object) -> None:
        self._waiting.append(_Recorded(topic, self.replay.time, data))

    def _account_until(self, time: int) -> None:
        while self._waiting and self._waiting[0].time <= time:
            self._done.append(recorded := self._waiting.popleft())
            if section := self._section_of.get(recorded.topic.name):
                if recorded.message is None:
                    self.tallies[recorded.topic.name].undecodable += 1
                else:
                    self._account(recorded.topic, recorded.time, recorded.message, section)
        while self._done and self._done[0].time < time - _SAME_TIME:
            self._done.popleft()
        self._history.forget_before(time - _HISTORY)

    def _account(
        self, topic: ObjectTopic, time: int, message: ObjectList, section: GroupTally
    ) -> None:
        count = len(message.values)
        radars = [topic.radar] if topic.radar else list(self._history.frames)
        search = OriginSearch(self._history, self._poses, message, time)
        search.run(radars, self._last_frames[topic.name], self._least_share(topic))
        places: Array | None = search.points
        if message.frame_id != self._frame_id:
            points = message.quantity("position")
            places = self._poses.place(points, message.frame_id, self._frame_id, message.stamp)
        account = Account(
            topic=topic.name,
            seconds=(time - self.recording.start) / 1e9,
            message=message,
            places=search.points if places is None else places,
            fates=np.full(
                count, number_of(outcomes.UNPLACED if places is None else outcomes.NO_ORIGIN)
            ),
            distances=np.zeros(count),
        )
        if places is not None and search.untraced.any():
            others = self._others(topic, time)
            lost, at_a_hole = from_missing_frames(search, radars, self._least_share(topic), others)
            if at_a_hole:
                account.fates[:] = number_of(outcomes.NO_ORIGIN_AT_A_HOLE)
            account.fates[lost] = number_of(outcomes.NOT_IN_THE_BAG)
        pairs = []
        for radar, origin in search.origins.items():
            self._last_frames[topic.name][radar] = origin.frame
            self._offered[topic.name] += len(origin.frame.points)
            self._passed[topic.name] += len(origin.old)
            pairs += self._enter(origin, topic, time, section.merged, account)
        weight = section.add(account, pairs)
        if count and section.wants(weight):
            turn = self._poses.turn(message.frame_id, self._frame_id, message.stamp)
            ours = self._ours_at(topic, time, section.merged, search)
            section.offer(Highlight(weight, account, turn, ours))

    def _enter(
        self, origin: Origin, topic: ObjectTopic, time: int, merged: bool, account: Account
    ) -> list[Pairs]:
        """Enter the fates of one frame's objects, and pair the published ones with their copies."""
        frame, old, own, is_exact, is_moved = origin
        converted = outcome = outcomes.in_own_output(frame, topic.kind)
        if merged:
            is_repeat = topic.name in frame.shown_on
            outcome = outcomes.in_merged_output(frame, topic.kind, time, is_repeat)
            frame.shown_on.add(topic.name)
        account.fates[old] = fates = outcome.fates[own]
        if outcome.message is None or converted.message is None or not len(outcome.message.values):
            return []
        (published,) = (fates == number_of(PUBLISHED)).nonzero()
        if outcome.apart is not None:
            account.distances[old] = outcome.apart[own]
        place = frame.place(self._poses, outcome.message.frame_id)
        tally = self.tallies[topic.name]
        tally.moved += is_moved * len(old)
        if place is None or not len(published) or tally.is_from_this_node:
            return []
        old, own = old[published], own[published]
        ours = outcome.message.select(outcome.rows[own])
        account.distances[old] = abs(ours.plane("position") - place[own])
        if not is_exact and find_holes(self._history, frame.radar.name, account.message, time):
            return []  # They may be from the missing frame, whose values were a little different.
        turn = self._poses.turn(converted.message.frame_id, account.message.frame_id, frame.stamp)
        in_own = converted.message.select(converted.rows[own]) if merged else ours
        return [Pairs(account.message.select(old), in_own, ours, turn, frame.radar.settings)]

    def _others(self, topic: ObjectTopic, time: int) -> Iterator[tuple[str, ObjectList]]:
        """Yield the other topics' messages of about that time, each after its radar."""
        for other in chain(self._done, self._waiting):
            if other.topic != topic and abs(other.time - time) <= _SAME_TIME and other.message:
                yield other.topic.radar, other.message

    def _least_share(self, topic: ObjectTopic) -> float:
        """Give half the share of a frame's objects that the topic has passed on so far."""
        return self._passed[topic.name] / max(self._offered[topic.name], 1) / 2

    def _ours_at(
        self, topic: ObjectTopic, time: int, merged: bool, search: OriginSearch
    ) -> ObjectList | None:
        """Give what this node sent in place of an old message."""
        if merged:
            # That is the tick with its newest frame, unless the old chain only repeats that.
            newest = max((of.frame.arrived for of in search.origins.values()), default=time)
            wanted = newest if time - newest < _SAME_TIME else time
            later = [tick for tick in self._history.ticks if tick.time >= wanted]
            return later[0].messages.get(topic.kind) if later else None
        sent = [origin.frame.messages.get(topic.kind) for origin in search.origins.values()]
        placed = [of for of in sent if of and of.frame_id == self._frame_id]
        return ObjectList.joined(placed) if placed else None
