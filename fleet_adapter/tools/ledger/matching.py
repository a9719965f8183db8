"""Match recorded detections and tracks to the ledger's rows, by a join on position.

Autoware's nodes repeat, restamp, transform and thin out frames, and may replace UUIDs. But they
never change where an object is, and a message holds at most one frame of each radar, with each
of its objects at most once. So a further object matches nothing, however near to a real one it
lies. Only this node corrects objects and moves them to the message's stamp.
"""

import math
from bisect import bisect
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice, pairwise
from operator import attrgetter

import numpy as np

from fleet_adapter.node.events.report import START_UP
from fleet_adapter.node.ports import Input
from fleet_adapter.node.timing.cadence import find_beat
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.ledger.object_list import ObjectList, read_objects
from fleet_adapter.tools.ledger.pairs import FARTHEST, close_pairs, one_to_one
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
    rival: int = 0  # And how many the radar's next best frame has.
    rows: Rows = field(init=False)  # The tick that stands for the message.
    own_rows: Rows = field(init=False)  # The frame in its radar's own output.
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
    unmatched: int  # Of its objects.
    origins: list[Origin] = field(default_factory=list)
    unchecked: Array | None = None  # The indices of objects from frames that the bag lacks.
    is_moved: bool = False  # It has passed through this node.


class Matcher:
    """Takes the ledger's rows, own ones included, and recorded messages in the order of time."""

    def __init__(
        self,
        poses: Poses,
        radars: Iterable[str],
        tick: float,
        on_match: Callable[[RecordedMessage], object],
    ) -> None:
        """`radars` are those that have frames in the bag. `tick` is the time between two merges."""
        self.undecodable: Counter[str] = Counter()  # Messages, by topic.
        self._poses, self._tick, self._on_match = poses, tick, on_match
        self._frames: dict[str, list[DriverFrame]] = {radar: [] for radar in radars}
        self._rows: dict[DriverFrame, dict[tuple[str, str], list[Rows]]] = {}
        self._waiting, self._waiting_objects = deque[RecordedMessage](), 0
        # By topic and radar: the frame that the topic last had, when, and how many of its objects.
        self._last_had: dict[tuple[str, str], tuple[DriverFrame, float, int]] = {}

    def inputs(self, topics: Iterable[ObjectTopic]) -> list[Input]:
        """Give what must be served from the bag, to have the messages on these topics matched."""
        ports = [Input(of.name, of.kind, partial(self._receive, of)) for of in topics]
        return [*self._poses.inputs, *ports]

    def add(self, rows: Rows) -> None:
        if not rows.radar:  # Many merged ticks are held at once, and millimetres are enough.
            rows.reports = rows.reports._replace(values=rows.reports.values.astype("f4"))
        for frame in rows.frames:
            if frame not in self._rows:
                self._keep(frame)
            self._rows[frame][rows.radar, rows.output].append(rows)
        self.match_until(rows.time)

    def match_until(self, now: float) -> None:
        """Match the messages that have waited long enough."""
        while self._waiting:
            wait = _OLD_CHAIN_DELAY if self._waiting_objects > _MOST_WAITING else _WAIT
            if now < self._waiting[0].time + self._tick + wait:
                return
            message = self._waiting.popleft()
            self._waiting_objects -= message.unmatched
            self._match(message)
            self._on_match(message)

    def frames_near(self, message: RecordedMessage, before: int, after: int) -> list[DriverFrame]:
        """Give so many frames of each radar around a message, the likeliest first."""
        found = []
        for radar in self._radars(message):
            frames = self._frames[radar]
            end = bisect(frames, message.time, key=_TIME)
            if message.topic.radar:  # A radar's own output has the stamp of its frame.
                for at in range(max(end - 2, 0), min(end + 1, len(frames))):
                    end = at + 1 if frames[at].stamp == message.content.stamp else end
            found += frames[max(end - before, 0) : end][::-1] + frames[end : end + after]
        return found

    def rows_of(self, frame: DriverFrame, radar: str, output: str) -> list[Rows]:
        """Give a frame's rows in the merged output if `radar` is "", or else the nearest thing."""
        rows = self._rows[frame]
        found = rows.get((radar, output)) or rows.get((frame.radar, output))
        return found or next(iter(rows.values()))

    def _receive(self, topic: ObjectTopic, data: bytes, now: float) -> None:
        try:
            content = read_objects(topic.kind, data)
        except DecodeError:
            self.undecodable[topic.name] += 1
            return
        self._waiting.append(RecordedMessage(topic, now, content, len(content.uuids)))
        self._waiting_objects += len(content.uuids)
        self.match_until(now)

    def _keep(self, frame: DriverFrame) -> None:
        """Hold a new frame, and forget those of its radar that no message needs any longer."""
        frames, self._rows[frame] = self._frames[frame.radar], defaultdict(list)
        frames.append(frame)
        fitting = _MOST_KEPT // len(self._frames) // (len(frame.points) + 1)
        needed = min([frame.time - self._tick, *(of.time for of in islice(self._waiting, 1))])
        kept = min(max(fitting, _FEWEST_FRAMES), _MOST_FRAMES)
        for _ in range(bisect(frames, needed, key=_TIME) - kept):
            del self._rows[frames.pop(0)]

    def _radars(self, message: RecordedMessage) -> list[str]:
        return [radar for radar in self._frames if message.topic.radar in ("", radar)]

    def _match(self, message: RecordedMessage) -> None:
        """Find the frames that explain most of a message, and the ticks that stand for it."""
        points = message.content.plane("position")
        for before, after, is_moved in _ROUNDS:
            if not message.unmatched:
                break
            frames = self.frames_near(message, before, after)
            expected = {of: at for of in frames if (at := self._expected(message, of, is_moved))}
            origins = _join(points, expected) if expected else []
            unmatched = len(points) - sum(len(origin.objects) for origin in origins)
            is_better = unmatched <= message.unmatched
            if is_moved and not message.is_moved:
                # On a slow vehicle, the old chain's objects also lie near where this node would
                # move them to. So that reading must explain most, and keep most exact copies.
                had, has = (sum(of.exact for of in each) for each in (message.origins, origins))
                is_better = unmatched < min(message.unmatched, len(points) / 2) and 2 * has >= had
            if is_better:
                message.origins, message.unmatched, message.is_moved = origins, unmatched, is_moved
        if message.unmatched:
            message.unchecked = self._from_missing_frames(message)
        for origin in message.origins:
            self._choose_tick(message, origin)

    def _choose_tick(self, message: RecordedMessage, origin: Origin) -> None:
        """A frame's first copy stands for its first tick, and a repeat for a later one."""
        (name, output, radar), frame = message.topic, origin.frame
        ticks, had = self.rows_of(frame, radar, output), self._last_had.get((name, frame.radar))
        self._last_had[name, frame.radar] = frame, message.time, len(origin.objects)
        origin.rows, origin.own_rows = ticks[0], self.rows_of(frame, frame.radar, output)[0]
        if message.is_moved:
            origin.rows = _nearest_by_stamp(ticks, frame, message.content.stamp)
        elif had and had[0] is frame:
            origin.rows = min(ticks[1:] or ticks, key=lambda rows: abs(rows.time - message.time))
            origin.is_repeat = len(ticks) == 1

    def _expected(
        self, message: RecordedMessage, frame: DriverFrame, is_moved: bool
    ) -> tuple[Array, tuple[float, float]] | None:
        """Say where a message would have a frame's objects, and within what tolerance."""
        (_, output, radar), (stamp, target, *_) = message.topic, message.content
        if is_moved:
            rows = _nearest_by_stamp(self.rows_of(frame, radar, output), frame, stamp)
            _, frame_id, then = rows.frames[frame]
            if frame_id != target or (radar and then != stamp):
                return None
            return self._poses.moved(rows.reports_of(frame), then, stamp), _MOVED
        if (places := frame.places.get(target)) is None:
            places = self._poses.place(frame.points, frame.frame_id, target, frame.stamp)
            frame.places[target] = places
        if places is None:
            return None
        if frame.frame_id == target:
            return places, _COPIED
        return places, _MOUNTED if self._poses.ego.mounts.between(
            frame.frame_id, target
        ) else _MOVED

    def _from_missing_frames(self, message: RecordedMessage) -> Array | None:
        """Give the unmatched objects that may come from frames which the recorder missed.

        A frame's objects stand together in a message, so each such frame accounts for one run.
        That is no use in this node's messages, where a joined report may match one by chance.
        """
        origins, radars = {of.frame.radar: of for of in message.origins}, self._radars(message)
        if not (lacking := [of for of in radars if self._may_lack(message, of, origins.get(of))]):
            return None
        is_known, is_matched = np.zeros((2, len(message.content.uuids)), bool)
        for radar, origin in origins.items():
            is_known[origin.objects] = radar not in lacking and not message.is_moved
            is_matched[origin.objects] = True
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


def _join(
    points: Array, expected: dict[DriverFrame, tuple[Array, tuple[float, float]]]
) -> list[Origin]:
    """Choose the frame of each radar that has most of the points, and pair them one to one."""
    frames, (places, tolerances) = list(expected), zip(*expected.values(), strict=True)
    if len(frames) == 1 and points.tobytes() == places[0].tobytes():  # A plain copy.
        return [Origin(frames[0], each := np.arange(len(points)), each, len(points))]
    sizes = [len(of) for of in places]
    frame_of, starts = np.arange(len(frames)).repeat(sizes), np.cumsum([0, *sizes])
    fixed, per_metre = np.array(tolerances).T[:, frame_of]
    ranges = np.hypot(*np.concatenate([frame.points for frame in frames]).T[:2])
    reach = fixed + per_metre * np.where(ranges < FARTHEST, ranges, 0)
    objects, reports, distances = close_pairs(points, np.concatenate(places), reach)

    # Each pair is a vote for its frame, and an exact copy outweighs many that are only near.
    exact = np.bincount(frame_of[reports], distances <= _COPIED[0], len(frames))
    votes = exact + np.bincount(frame_of[reports], 1 - distances, len(frames)) / 100
    ranked, is_best = defaultdict(list), np.zeros(len(frames), bool)
    for index in (-votes).argsort(kind="stable").tolist():
        ranked[frames[index].radar].append(index)
    is_best[[indices[0] for indices in ranked.values()]] = True
    (pairs,) = is_best[frame_of[reports]].nonzero()
    pairs = pairs[one_to_one(objects[pairs], reports[pairs], distances[pairs])]
    objects, reports, origins = objects[pairs], reports[pairs], []
    ends = reports.searchsorted(starts).tolist()  # The pairs are in the order of the reports.
    for best, *others in ranked.values():
        if len(found := objects[(own := slice(ends[best], ends[best + 1]))]):
            copies = int(exact[best]), int(exact[others[0]]) if others else 0
            origins.append(Origin(frames[best], found, reports[own] - starts[best], *copies))
    return origins


def _nearest_by_stamp(ticks: list[Rows], frame: DriverFrame, stamp: int) -> Rows:
    return min(ticks, key=lambda rows: abs(rows.frames[frame].stamp - stamp))
