"""Match recorded detections and tracks to the ledger's rows, by a join on position.

Autoware's nodes repeat, restamp, transform and thin out frames, and may replace UUIDs. But they
never change where an object is, and a message holds at most one frame of each radar, with each
of its objects at most once. So a further object matches nothing, however near to a real one it
lies. Only this node corrects objects and moves them to the message's stamp.
"""

import math
from bisect import bisect
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

import numpy as np

from fleet_adapter.node.events.report import START_UP
from fleet_adapter.node.timing.cadence import find_beat
from fleet_adapter.node.wire.object_list import ObjectList
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.ledger.ledger import Ledger
from fleet_adapter.tools.ledger.pairs import FARTHEST, close_pairs, comparable, one_to_one
from fleet_adapter.tools.ledger.poses import Poses
from fleet_adapter.tools.ledger.rows import DriverFrame, Rows
from fleet_adapter.tools.ledger.topics import ObjectTopic

# How far an object may lie from its report: metres, and metres per metre of range.
_COPIED = 0.001, 0.0
_MOUNTED = 0.001, 0.0005  # Allows for a mount's quaternion that was typed to three digits.
_MOVED = 0.05, 0.001  # By the vehicle's motion, of which the sender knew a little more or less.
# What is tried in turn while objects are unmatched: so many frames of each radar before and after
# the message, as they were reported or as this node moves them.
_ROUNDS = (1, 0, False), (1, 0, True), (3, 1, False), (3, 1, True), (60, 30, False)
_OLD_CHAIN_DELAY = 0.15  # s, within which a merger goes over to a radar's new frame.
_SHORT_HOLE = 0.5  # s
# A recorder may write a frame after its copies, so messages wait, unless they fill the memory.
_WAIT, _MOST_WAITING = 1.5, 20_000  # s, objects
_BATCH = 5_000  # Objects that are matched at once, since numpy is quicker on many.
_MOST_KEPT = 15_000  # Reports in the frames before the waiting messages.
_FEWEST_FRAMES, _MOST_FRAMES = 5, 60  # Of each radar among those.
_TIME = attrgetter("time")


@dataclass(slots=True)
class Origin:
    """The objects of a message that come from one frame."""

    frame: DriverFrame
    objects: Array  # Indices into the message.
    reports: Array  # And into the frame.
    exact: int  # How many of them are exact copies.
    rival: int  # And how many the radar's next best frame has.
    rows: Rows = field(init=False)  # The tick that stands for the message.
    is_repeat: bool = False  # The topic had the frame before, and no later tick has it.

    @property
    def is_certain(self) -> bool:
        """Objects that stand on the map are also near those of the frames before and after."""
        return 2 * self.exact >= len(self.objects) or len(self.objects) == len(self.frame.points)


@dataclass(eq=False, slots=True)
class RecordedMessage:
    topic: ObjectTopic
    time: float
    content: ObjectList
    # The matcher fills in the rest.
    origins: list[Origin] = field(default_factory=list)
    unmatched: int = 0
    unchecked: Array | None = None  # The indices of objects from frames that the bag lacks.
    is_moved: bool = False  # It has passed through this node.


class Matcher:
    """Takes the ledger's rows, own ones included, and recorded messages in the order of time."""

    def __init__(self, poses: Poses, radars: Collection[str], tick: float) -> None:
        """`radars` are those that have frames in the bag. `tick` is the time between two merges."""
        self._poses, self._tick = poses, tick
        self._frames: dict[str, list[DriverFrame]] = {radar: [] for radar in radars}
        self._rows: dict[DriverFrame, dict[tuple[str, str], list[Rows]]] = {}
        self._waiting: deque[RecordedMessage] = deque()
        self.newest_rows = 0.0  # Their time.
        self._waiting_objects, self._next_look = 0, 0.0
        # By topic and radar: the frame that the topic last had, when, and how many of its objects.
        self._last_had: dict[tuple[str, str], tuple[DriverFrame, float, int]] = {}

    @classmethod
    def of(cls, ledger: Ledger, poses: Poses) -> "Matcher":
        merge, pipelines = ledger.manager.vehicle.merge, ledger.manager.pipelines
        recorded = {channel.topic for channel in +ledger.replay.recording.counts}
        radars = [name for name, radar in pipelines.items() if radar.frames.topic in recorded]
        return cls(poses, radars, 1 / merge.rate if merge else 0.0)

    def add(self, entry: Rows | RecordedMessage) -> None:
        if isinstance(entry, RecordedMessage):
            self._waiting.append(entry)
            entry.unmatched = len(entry.content.uuids)
            self._waiting_objects += entry.unmatched
            return
        self.newest_rows = entry.time
        for frame in entry.frames:
            if frame not in self._rows:
                self._rows[frame] = defaultdict(list)
                self._frames[frame.radar].append(frame)
            self._rows[frame][entry.radar, entry.output].append(entry)

    def due(self, now: float) -> Iterator[list[RecordedMessage]]:
        """Yield the messages that have waited long enough, matched, in batches."""
        crowded = self._waiting_objects > _MOST_WAITING
        if now < self._next_look and not crowded:
            return
        self._next_look, waiting = now + _WAIT / 2, self._waiting
        until = now - self._tick - (_OLD_CHAIN_DELAY if crowded else _WAIT)
        while waiting and waiting[0].time <= until:
            batch, objects = [], 0
            while waiting and waiting[0].time <= until + self._tick / 2 and objects < _BATCH:
                batch.append(waiting.popleft())
                objects += batch[-1].unmatched
            self._waiting_objects -= objects
            self._match(batch)
            yield batch
        self._forget_before(waiting[0].time if waiting else now)

    def newest_frames(self, message: RecordedMessage) -> list[DriverFrame]:
        """Give the frame of each radar that a message would hold, if nothing delayed it."""
        return [frame for radar in self._radars(message) for frame in self._near(message, radar)]

    def rows_of(self, frame: DriverFrame, radar: str, output: str) -> list[Rows]:
        """Give a frame's rows in the merged output if `radar` is "", or else the nearest thing."""
        rows = self._rows[frame]
        found = rows.get((radar, output)) or rows.get((frame.radar, output))
        return found or next(iter(rows.values()))

    def _match(self, messages: list[RecordedMessage]) -> None:
        for before, after, is_moved in _ROUNDS:
            if left := [message for message in messages if message.unmatched]:
                self._join(left, before, after, is_moved)
        for message in messages:
            if message.unmatched:
                message.unchecked = self._from_missing_frames(message)
            for origin in message.origins:
                self._choose_tick(message, origin)

    def _choose_tick(self, message: RecordedMessage, origin: Origin) -> None:
        """A frame's first copy stands for its first tick, and a repeat for a later one."""
        (name, output, radar), frame = message.topic, origin.frame
        ticks, had = self.rows_of(frame, radar, output), self._last_had.get((name, frame.radar))
        self._last_had[name, frame.radar] = frame, message.time, len(origin.objects)
        origin.rows = ticks[0]
        if message.is_moved:
            origin.rows = _nearest_by_stamp(ticks, frame, message.content.stamp)
        elif had and had[0] is frame:
            origin.rows = min(ticks[1:] or ticks, key=lambda rows: abs(rows.time - message.time))
            origin.is_repeat = len(ticks) == 1

    def _join(self, messages: list[RecordedMessage], before: int, after: int, moved: bool) -> None:
        """Give each message the best frame of each radar, if these explain more than it has."""
        tried = [
            (number, frame, *found)
            for number, message in enumerate(messages)
            for radar in self._radars(message)
            for frame in self._near(message, radar, before, after)
            if len(frame.points) and (found := self._expected(message, frame, moved))
        ]
        if not tried:
            return
        numbers, frames, places, tolerances = zip(*tried, strict=True)
        sizes, counts = list(map(len, places)), [len(of.content.uuids) for of in messages]
        frame_of = np.arange(len(frames)).repeat(sizes)
        fixed, per_metre = np.array(tolerances).T[:, frame_of]
        ranges = np.hypot(*np.concatenate([frame.points for frame in frames]).T[:2])
        objects, reports, distances = close_pairs(
            comparable(np.concatenate([of.content.plane("position") for of in messages])),
            comparable(np.concatenate(places)),
            fixed + per_metre * np.where(ranges < FARTHEST, ranges, 0),
            (np.arange(len(messages)).repeat(counts), np.array(numbers)[frame_of]),
        )
        # Each pair is a vote for its frame, and an exact copy outweighs many that are only near.
        exact = np.bincount(frame_of[reports], distances <= _COPIED[0], len(frames))
        votes = (exact + np.bincount(frame_of[reports], 1 - distances, len(frames)) / 100).tolist()
        ranked: dict[tuple[int, str], list[int]] = defaultdict(list)
        for index in sorted(range(len(frames)), key=votes.__getitem__, reverse=True):
            ranked[numbers[index], frames[index].radar].append(index)
        is_best = np.zeros(len(frames), bool)
        is_best[[indices[0] for indices in ranked.values()]] = True
        (pairs,) = is_best[frame_of[reports]].nonzero()
        pairs = pairs[one_to_one(objects[pairs], reports[pairs], distances[pairs])]
        objects, reports = objects[pairs], reports[pairs]  # They are in the order of the reports.

        first_object, first_report = np.cumsum([0, *counts]), np.cumsum([0, *sizes])
        ends, owners = reports.searchsorted(first_report).tolist(), frame_of[reports]
        objects -= first_object[np.array(numbers)[owners]]
        reports -= first_report[owners]
        origins: list[list[Origin]] = [[] for _ in messages]
        for (number, _), (best, *others) in ranked.items():
            if (start := ends[best]) < (end := ends[best + 1]):
                pair = objects[start:end], reports[start:end]
                copies = int(exact[best]), int(exact[others[0]]) if others else 0
                origins[number].append(Origin(frames[best], *pair, *copies))
        for message, own, count in zip(messages, origins, counts, strict=True):
            unmatched = count - sum([len(origin.objects) for origin in own])
            # Some objects of a missing frame lie where those of the frame before would move to.
            is_new_kind = moved and not message.is_moved
            if unmatched < (
                min(message.unmatched, count / 2) if is_new_kind else message.unmatched + 1
            ):
                message.origins, message.unmatched, message.is_moved = own, unmatched, moved

    def _expected(
        self, message: RecordedMessage, frame: DriverFrame, is_moved: bool
    ) -> tuple[Array, tuple[float, float]] | None:
        """Say where a message would have a frame's objects, and within what tolerance."""
        target, stamp = message.content.frame_id, message.content.stamp
        if is_moved:
            ticks = self.rows_of(frame, message.topic.radar, message.topic.kind)
            rows = _nearest_by_stamp(ticks, frame, stamp)
            where, frame_id, then = rows.frames[frame]
            if frame_id != target or (message.topic.radar and then != stamp):
                return None
            position, velocity = rows.reports.position[where], rows.reports.velocity[where]
            return self._poses.moved(position, velocity, then, stamp), _MOVED
        if target not in frame.places:
            places = self._poses.place(frame.points, frame.frame_id, target, frame.stamp)
            if places is None:
                return None
            frame.places[target] = places
        if frame.frame_id == target:
            return frame.places[target], _COPIED
        is_fixed = self._poses.ego.mounts.between(frame.frame_id, target)
        return frame.places[target], _MOUNTED if is_fixed else _MOVED

    def _from_missing_frames(self, message: RecordedMessage) -> Array | None:
        """Give the unmatched objects that may come from frames which the recorder missed.

        A frame's objects stand together in a message, so each such frame accounts for one run.
        """
        origins = {origin.frame.radar: origin for origin in message.origins}
        lacking = [
            of for of in self._radars(message) if self._may_lack(message, of, origins.get(of))
        ]
        if not lacking:
            return None
        is_known, is_matched = np.zeros((2, len(message.content.uuids)), bool)
        for radar, origin in origins.items():
            is_known[origin.objects], is_matched[origin.objects] = radar not in lacking, True
        (unmatched,) = (~is_matched).nonzero()
        runs = is_known.cumsum()[unmatched]
        longest = np.argsort(-np.bincount(runs), kind="stable")[: len(lacking)]
        unchecked: Array = unmatched[np.isin(runs, longest)]
        return unchecked

    def _may_lack(self, message: RecordedMessage, radar: str, origin: Origin | None) -> bool:
        """Say whether the message could hold a frame of this radar that the bag lacks."""
        frames, now = self._frames[radar], message.time
        # A match proves nothing if its objects stand still, or are so few that it may be chance.
        found = origin.exact if origin and origin.exact == len(origin.objects) else 0
        is_many = origin and (found > message.unmatched or found == len(origin.frame.points))
        if origin and is_many and found > 2 * origin.rival:
            return False
        if not frames or now < frames[0].time + _OLD_CHAIN_DELAY:  # The recorder joined late.
            return now < START_UP or bool(frames)
        steps = [(b.stamp - a.stamp) / 1e9 for a, b in pairwise(frames) if b.stamp > a.stamp]
        period = find_beat(steps).period if steps else 0.0
        had, until, usual = self._last_had.get((message.topic.name, radar), (None, 0.0, math.inf))
        for last, following in zip(frames, [*frames[1:], None], strict=True):
            due = last.time + 0.9 * period
            is_open = not following or (
                following.stamp - last.stamp > 1.5e9 * period
                and now < following.time + _OLD_CHAIN_DELAY
            )
            # A radar misses frames by itself too. Then the topic repeats the last one.
            if is_open and now >= due and not (had is last and until > due + _OLD_CHAIN_DELAY):
                # In a short hole, a frame has not far fewer objects than the one before.
                return bool(origin) or now > due + _SHORT_HOLE or message.unmatched >= usual / 4
        return False

    def _radars(self, message: RecordedMessage) -> list[str]:
        return [radar for radar in self._frames if message.topic.radar in ("", radar)]

    def _near(
        self, message: RecordedMessage, radar: str, before: int = 1, after: int = 0
    ) -> Sequence[DriverFrame]:
        """Give a radar's frames around a message, the likeliest first."""
        frames = self._frames[radar]
        end = bisect(frames, message.time, key=_TIME)
        if message.topic.radar:  # A radar's own output has the stamp of its frame.
            near = range(max(end - 2, 0), min(end + 1, len(frames)))
            stamp = message.content.stamp
            end = max((at + 1 for at in near if frames[at].stamp == stamp), default=end)
        return frames[max(end - before, 0) : end][::-1] + frames[end : end + after]

    def _forget_before(self, time: float) -> None:
        each = sum(len(frames[-1].points) for frames in self._frames.values() if frames)
        kept = min(max(_MOST_KEPT // (each + 1), _FEWEST_FRAMES), _MOST_FRAMES)
        for frames in self._frames.values():
            for _ in range(bisect(frames, time, key=_TIME) - kept):
                del self._rows[frames.pop(0)]


def _nearest_by_stamp(ticks: list[Rows], frame: DriverFrame, stamp: int) -> Rows:
    return min(ticks, key=lambda rows: abs(rows.frames[frame].stamp - stamp))
