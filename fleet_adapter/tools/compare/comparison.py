"""Replay a recording, give each object of the old chain its fate in this node, and group them."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from tempfile import SpooledTemporaryFile
from typing import IO, NamedTuple, TypeVar

import numpy as np

from fleet_adapter.config import LABELS, Vehicle
from fleet_adapter.node.merging.fates import ALREADY_SENT, FATES, JOINED, LEFT_OUT, PUBLISHED
from fleet_adapter.node.objects import POSITION, Objects
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.compare.grouping import RANGES, Grouping, range_of
from fleet_adapter.tools.compare.values import ValueDifferences
from fleet_adapter.tools.ledger.ledger import Ledger
from fleet_adapter.tools.ledger.matching import Matcher, RecordedMessage
from fleet_adapter.tools.ledger.object_list import TYPES, ObjectList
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

_Part = TypeVar("_Part")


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
        ledger, path, summary = self.ledger, self.recording.path, Summary(self.ledger.replay)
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
        starts = _starts(messages, counts)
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
        origins = [origin for message in starts for origin in message.origins]
        ticks = list(dict.fromkeys(rows for of in origins for rows in (of.rows, of.own_rows)))
        table, first = Rows.joined(ticks), _starts(ticks, [len(rows.fate) for rows in ticks])
        numbers, flags, turns = [], [], []  # Of each origin.
        for message, start in starts.items():
            for of in message.origins:
                frame, tick, own = of.frame, of.rows, of.own_rows
                offset, radar = tick.frames[frame].where.start, self._radars.index(frame.radar)
                numbers.append((start, first[tick], offset, first[own], radar))
                is_early = frame.time < self._started.get(frame.radar, math.inf)
                is_copy = of.is_certain and not message.is_moved
                flags.append(
                    (not message.topic.radar, not tick.radar, of.is_repeat, is_early, is_copy)
                )
                frame_ids = own.frames[frame].frame_id, message.content.frame_id
                turns.append(self._poses.turn(*frame_ids, frame.stamp))
        counts, kind = [len(origin.objects) for origin in origins], message.topic.kind
        old_start, tick_start, frame_start, own_start, radars = np.repeat(numbers, counts, 0).T
        on_merged_topic, is_merged, is_repeat, early, copied = np.repeat(flags, counts, 0).T

        at = old_start + np.concatenate([origin.objects for origin in origins])
        report = np.concatenate([origin.reports for origin in origins])
        row = tick_start + frame_start + report
        verdict, reason = table.fate[row], table.reason[row]
        if kind == "detections":  # Where a newer frame came at once, no tick repeats the frame.
            verdict[is_merged & is_repeat & np.isin(verdict, (PUBLISHED, JOINED))] = ALREADY_SENT
        is_lost = reason == reason_number("internal error")
        is_lost |= on_merged_topic & ~is_merged & bool(self.manager.merger)  # No tick has had it.
        verdict[is_lost], reason[is_lost] = UNEXPLAINED, reason_number(LOST)
        old.verdict[at], old.reason[at] = verdict, reason
        old.radar[at], old.is_early[at] = radars, early

        places = table.reports.plane(POSITION)
        before = np.where(verdict == JOINED, places[row], old.place[at])
        distance = abs(places[tick_start + table.source[row]] - before)
        steps = np.fmin(np.rint(100 * distance), _MOST_CENTIMETRES).astype(int)
        self.distances.add(is_merged & np.isfinite(distance), verdict=verdict, centimetres=steps)

        (copies,) = (copied & (verdict == PUBLISHED)).nonzero()
        converted = table.reports.select((own_start + report)[copies])
        published = Objects(table.reports.values, table.uuid).select(row[copies])
        theirs, turn = old.content.select(at[copies]), np.repeat(turns, counts)[copies]
        self.differences.add(kind, theirs, converted, published, turn, radars[copies])

    def _look_for_moments(self, starts: dict[RecordedMessage, int], old: OldObjects) -> None:
        removed = ~np.isin(old.verdict, (PUBLISHED, ALREADY_SENT, UNCHECKED)) & ~old.is_early
        sums = np.cumsum(np.pad([old.verdict == UNEXPLAINED, removed], ((0, 0), (1, 0))), axis=1)
        weights = np.diff(sums[:, [*starts.values(), -1]]).T.tolist()
        for (message, start), weight in zip(starts.items(), map(tuple, weights), strict=True):
            if self.moments[_MOMENTS - 1 :] and weight <= self.moments[-1].weight:
                continue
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


def _starts(parts: list[_Part], lengths: list[int]) -> dict[_Part, int]:
    """Say where each part starts once all are put together."""
    return dict(zip(parts, accumulate(lengths, initial=0), strict=False))
