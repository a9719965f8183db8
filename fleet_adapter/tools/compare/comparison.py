"""Replay a recording, give each object of the old chain its fate in this node, and group them."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple

import numpy as np

from fleet_adapter.config import LABELS, Vehicle
from fleet_adapter.node.merging.fates import ALREADY_SENT, FATES, JOINED, LEFT_OUT, PUBLISHED
from fleet_adapter.node.objects import POSITION, Objects
from fleet_adapter.node.wire.object_list import TYPES, ObjectList
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.compare.grouping import RANGES, Grouping, range_of
from fleet_adapter.tools.compare.values import ValueDifferences
from fleet_adapter.tools.ledger.ledger import Ledger
from fleet_adapter.tools.ledger.matching import Matcher, RecordedMessage
from fleet_adapter.tools.ledger.poses import Poses
from fleet_adapter.tools.ledger.rows import REASONS, Rows, reason_number
from fleet_adapter.tools.ledger.topics import recorded_outputs, topics_on_offer
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.summary import Summary

VERDICTS = (*FATES, "unchecked", "unexplained")  # What an old object can be.
UNCHECKED, UNEXPLAINED = len(FATES), len(FATES) + 1
NO_ORIGIN = "no radar's frame has it"
UNPLACED = "its frame has no transform to the vehicle's"
LOST = "a radar has it, and this node lost it"

_LONGEST_START = 3.0  # s. A recorder may take so long to find all topics.
_BATCH_ROWS, _BATCH_SECONDS = 4000, 10.0  # Grouped at once, since numpy is quicker on many.
_TIME_STEPS, _MOST_CENTIMETRES = 200, 3000
_MOMENTS, _MOMENTS_APART = 3, 1.0  # s


class OldObjects(NamedTuple):
    """The objects of some old messages. The arrays have an entry for each."""

    content: ObjectList
    place: Array  # In the vehicle's frame.
    radar: Array  # An index into the radars, or one past them.
    verdict: Array  # An index into VERDICTS.
    reason: Array  # An index into REASONS.
    is_early: Array  # It precedes its radar's first usable frame or, if unmatched, is at the start.


class Moment(NamedTuple):
    """An old message that is worth drawing beside this node's."""

    weight: tuple[int, int]  # Its unexplained objects, and all that this node removes.
    topic: str
    time: float
    old: Objects
    verdicts: Array
    ours: Objects


class Comparison:
    def __init__(self, recording: Recording, vehicle: Vehicle, names: Sequence[str] = ()) -> None:
        """Without `names`, the old topics are those on the vehicle's own output names."""
        self.recording, self.old = recording, recorded_outputs(recording, vehicle, names)
        if not self.old:
            where = ", ".join(names) or "the vehicle file's output names"
            raise BagError(
                f"{recording.path} has no messages of the old chain on {where}. Name its topics "
                "with --old, or compare two vehicle files with --against.",
                *topics_on_offer(recording, vehicle),
            )
        self.ledger, self._poses = Ledger(Replay(recording, vehicle)), Poses(recording, vehicle)
        self.manager, self.topics = self.ledger.manager, [topic.name for topic in self.old]
        self._radars = radars = [*self.manager.pipelines, ""]
        columns = {"topic": self.topics, "verdict": VERDICTS}
        self.groups = Grouping(
            **columns, radar=radars, reason=REASONS, early=(False, True), label=LABELS, range=RANGES
        )
        self.course = Grouping(**columns, step=range(_TIME_STEPS + 1))
        self.seconds_per_step = max((recording.end - recording.start) / 1e9 / _TIME_STEPS, 0.25)
        # From the object that a merged message has in an old one's place.
        self.distances = Grouping(verdict=VERDICTS, centimetres=range(_MOST_CENTIMETRES + 1))
        self.differences = ValueDifferences(list(self.manager.pipelines.values()))
        # By topic, a line of JSON for each. There may be any number.
        self.unexplained: dict[str, IO[bytes]] = defaultdict(lambda: SpooledTemporaryFile(10**5))  # noqa: SIM115
        self.moments: list[Moment] = []  # The weightiest first.
        self.undecodable: Counter[str] = Counter()  # Messages, by topic.
        self.moved: Counter[str] = Counter()  # Objects that had passed through this node.
        self.frame_ids: dict[str, str] = {}
        self._started: dict[str, float] = {}  # When a frame of each radar was first used.
        self._batches: dict[str, list[RecordedMessage]] = {kind: [] for kind in TYPES}
        self._held = dict.fromkeys(TYPES, 0)  # The rows that each of those holds on to.

    def run(self) -> "Comparison":
        """Compare, and refuse what would prove nothing."""
        ledger, path, summary = self.ledger, self.recording.path, Summary(self.ledger)
        matcher = Matcher(self._poses, ledger.recorded_radars, ledger.tick, self._collect)
        self.undecodable = matcher.undecodable
        with np.errstate(all="ignore"):  # Objects may hold anything.
            for rows in ledger.rows(own=True, also=matcher.inputs(self.old)):
                self._note_start(rows)
                matcher.add(rows)
            matcher.match_until(math.inf)
            for batch in filter(None, self._batches.values()):
                self._group(batch)
        summary.refuse_if_empty("nothing can be compared")
        for topic in self.topics:
            reasons = self.groups.count("reason", topic=[topic])
            if self.undecodable[topic] and not reasons:
                raise BagError(f"The messages on {topic} in {path} cannot be decoded.")
            if list(reasons) == [UNPLACED]:
                raise BagError(
                    f"{topic} is in {self.frame_ids[topic]}, and {path} has no transform from "
                    f"there to {self.manager.ego.frame}. Record /tf, /tf_static and the odometry."
                )
        return self

    def is_start(self, radar: str, reason: str) -> bool:
        """Say whether a loss before a radar's first usable frame is only the recording's start."""
        never = self.ledger.replay.now if reason == "no RadarInfo" else math.inf  # It may be rare.
        return self._started.get(radar, never) < _LONGEST_START

    def _note_start(self, rows: Rows) -> None:
        for frame, at in () if rows.radar and self.manager.merger else rows.frames.items():
            if frame.radar not in self._started and (rows.fate[at.where] != LEFT_OUT).any():
                self._started[frame.radar] = frame.time

    def _collect(self, message: RecordedMessage) -> None:
        (name, kind, _), count = message.topic, len(message.content.uuids)
        self.frame_ids[name] = message.content.frame_id
        self.moved[name] += count * message.is_moved
        (batch := self._batches[kind]).append(message)
        self._held[kind] += max([count, *(len(of.rows.fate) for of in message.origins)])
        if self._held[kind] > _BATCH_ROWS or message.time - batch[0].time > _BATCH_SECONDS:
            self._group(batch)
            self._held[kind] = 0

    def _group(self, messages: list[RecordedMessage]) -> None:
        """Count some messages of one kind, and take them off the list."""
        counts = [len(message.content.uuids) for message in messages]
        starts = dict(zip(messages, accumulate(counts, initial=0), strict=False))
        times = np.repeat([message.time for message in messages], counts)
        topic = np.repeat([self.topics.index(of.topic.name) for of in messages], counts)
        content = ObjectList.joined([message.content for message in messages])
        radar, verdict, reason = (
            np.full(len(times), unmatched)
            for unmatched in (self._radars.index(""), UNEXPLAINED, reason_number(NO_ORIGIN))
        )
        place, early = content.plane("position"), times < _LONGEST_START
        old = OldObjects(content, place, radar, verdict, reason, early)
        for (message, start), count in zip(starts.items(), counts, strict=True):
            if message.content.frame_id != self.manager.ego.frame:
                frame_id, placed = self._poses.placed(message.content)
                place[start : start + count] = placed.plane(POSITION)
                if frame_id != self.manager.ego.frame and not message.origins:
                    reason[start : start + count] = reason_number(UNPLACED)
                    continue
            if (at := message.unchecked) is not None:
                verdict[start + at], reason[start + at] = UNCHECKED, reason_number("")
        if any(message.origins for message in messages):
            self._enter_fates(starts, old)

        keys, labels = {"topic": topic, "verdict": verdict}, content.labels
        self.groups.add(
            **keys, radar=radar, reason=reason, early=early, label=labels, range=range_of(place)
        )
        steps = np.minimum(times // self.seconds_per_step, _TIME_STEPS)
        self.course.add(**keys, step=steps.astype(int))
        for at in (verdict == UNEXPLAINED).nonzero()[0].tolist():
            x, y = content.quantity("position")[at, :2].tolist()
            row = times[at], x, y, LABELS[labels[at]], place[at].real, place[at].imag
            line = json.dumps([*row, REASONS[reason[at]]])
            self.unexplained[self.topics[topic[at]]].write(line.encode() + b"\n")
        self._look_for_moments(starts, old)
        messages.clear()

    def _enter_fates(self, starts: dict[RecordedMessage, int], old: OldObjects) -> None:
        """Give the matched objects the fates of their rows, and compare the published ones."""
        found = [(message, origin) for message in starts for origin in message.origins]
        origins, kind = [origin for _, origin in found], found[0][0].topic.kind
        origin_of = np.arange(len(found)).repeat([len(of.objects) for of in origins])

        def spread(values: Iterable[object]) -> Array:
            """Give each object the value of its origin."""
            return np.array(list(values)).take(origin_of)

        ticks = list(dict.fromkeys(rows for of in origins for rows in (of.rows, of.own_rows)))
        table = Rows.joined(ticks)
        first = dict(
            zip(ticks, accumulate((len(of.fate) for of in ticks), initial=0), strict=False)
        )
        # Each object's index in `old`, its tick's first row in `table`, and its report's rows.
        at = np.concatenate([of.objects for of in origins]) + spread(starts[of] for of, _ in found)
        tick, report = (
            spread(first[of.rows] for of in origins),
            np.concatenate([of.reports for of in origins]),
        )
        row = report + tick + spread(of.rows.frames[of.frame].where.start for of in origins)
        own_row = report + spread(first[of.own_rows] for of in origins)

        verdict, reason = table.fate[row], table.reason[row]
        is_merged = spread(not of.rows.radar for of in origins)
        if kind == "detections":  # Where a newer frame came at once, no tick repeats the frame.
            is_repeat = is_merged & spread(of.is_repeat for of in origins)
            verdict[is_repeat & np.isin(verdict, (PUBLISHED, JOINED))] = ALREADY_SENT
        is_lost = reason == reason_number("internal error")
        if self.manager.merger:  # A merged topic's frame that no tick has had.
            is_lost |= ~is_merged & spread(not message.topic.radar for message, _ in found)
        verdict[is_lost], reason[is_lost] = UNEXPLAINED, reason_number(LOST)
        old.verdict[at], old.reason[at] = verdict, reason
        old.radar[at] = radar = spread(self._radars.index(of.frame.radar) for of in origins)
        started = self._started.get
        old.is_early[at] = spread(
            of.frame.time < started(of.frame.radar, math.inf) for of in origins
        )

        places = table.reports.plane(POSITION)
        before = np.where(verdict == JOINED, places[row], old.place[at])
        distance = np.rint(100 * abs(places[tick + table.source[row]] - before))
        centimetres = np.fmin(distance, _MOST_CENTIMETRES).astype(int)
        self.distances.add(
            is_merged & np.isfinite(distance), verdict=verdict, centimetres=centimetres
        )

        # Objects that stand on the map are also near those of the frames before and after.
        is_copy = (verdict == PUBLISHED) & spread(
            not message.is_moved
            and (2 * of.exact >= len(of.objects) or len(of.objects) == len(of.frame.points))
            for message, of in found
        )
        turn = spread(
            self._poses.turn(
                of.own_rows.frames[of.frame].frame_id, to.content.frame_id, of.frame.stamp
            )
            for to, of in found
        )
        (copies,) = is_copy.nonzero()
        converted = table.reports.select(own_row[copies])
        published = Objects(table.reports.values.take(row[copies], 1), table.uuid[row[copies]])
        theirs = old.content.select(at[copies])
        self.differences.add(kind, theirs, converted, published, turn[copies], radar[copies])

    def _look_for_moments(self, starts: dict[RecordedMessage, int], old: OldObjects) -> None:
        removed = ~np.isin(old.verdict, (PUBLISHED, ALREADY_SENT, UNCHECKED)) & ~old.is_early
        sums = np.cumsum(np.pad([old.verdict == UNEXPLAINED, removed], ((0, 0), (1, 0))), axis=1)
        weights = np.diff(sums[:, [*starts.values(), -1]]).T.tolist()
        for (message, start), weight in zip(starts.items(), map(tuple, weights), strict=True):
            near = [of for of in self.moments if abs(of.time - message.time) < _MOMENTS_APART]
            rivals = near or self.moments[_MOMENTS - 1 :]
            if any(weight <= of.weight for of in rivals):
                continue
            _, theirs = self._poses.placed(message.content)
            ticks = sorted({of.rows for of in message.origins}, key=lambda rows: rows.time)
            ticks = [rows for rows in ticks if not rows.radar][-1:] or ticks
            ours = [of.reports.select((of.fate == PUBLISHED).nonzero()[0]) for of in ticks]
            verdicts = old.verdict[start : start + len(theirs.uuids)].copy()
            shown = theirs, verdicts, Objects.joined([Objects.none(), *ours])
            self.moments = [of for of in self.moments if all(of is not rival for rival in rivals)]
            self.moments.append(Moment(weight, message.topic.name, message.time, *shown))
            self.moments.sort(key=lambda moment: moment.weight, reverse=True)
