"""Replay a recording, and give each object of the old chain its fate in this node."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from fleet_adapter.config import Vehicle
from fleet_adapter.node.merging.fates import ALREADY_SENT, FILTERED, JOINED, LEFT_OUT, PUBLISHED
from fleet_adapter.node.ports import Input
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.object_list import ObjectList, read_objects
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.compare.tally import UNCHECKED, UNEXPLAINED, Moment, OldObjects, Tally
from fleet_adapter.tools.compare.values import ValueDifferences
from fleet_adapter.tools.ledger.ledger import MERGED, Ledger
from fleet_adapter.tools.ledger.matching import Matcher, RecordedMessage
from fleet_adapter.tools.ledger.poses import Poses, from_above
from fleet_adapter.tools.ledger.rows import DriverFrame, ObjectColumns, Rows, reason_number
from fleet_adapter.tools.ledger.topics import ObjectTopic, recorded_outputs, topics_on_offer
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.summary import Summary

NO_ORIGIN = "no radar's frame has it"
UNPLACED = "its frame has no transform to the vehicle's"
LOST = "a radar has it, and this node lost it"

_FAULTS_OF_OURS = "failed", "internal error"  # These causes of a dropped frame excuse nothing.
_LONGEST_START = 3.0  # s. A recorder may take so long to find all topics.
_MOMENTS, _MOMENTS_APART = 3, 1.0  # s


class Comparison:
    def __init__(self, recording: Recording, vehicle: Vehicle, names: Sequence[str] = ()) -> None:
        """Without `names`, the old topics are those on the vehicle's own output names."""
        self.recording, self.old = recording, recorded_outputs(recording, vehicle, names)
        if not self.old:
            where = ", ".join(names) or "the vehicle file's output names"
            raise BagError(
                f"{recording.path} has no messages of the old chain on {where}. Name its topics "
                "with --old, or compare two vehicle files with --against.",
                *topics_on_offer(recording),
            )
        self.ledger = Ledger(Replay(recording, vehicle))
        self.manager, self._poses = self.ledger.manager, Poses(recording, vehicle)
        self._matcher, self._radars = (
            Matcher.of(self.ledger, self._poses),
            [*self.manager.pipelines],
        )
        duration = (recording.end - recording.start) / 1e9
        self.tally = Tally([topic.name for topic in self.old], self._radars, duration)
        self.differences = ValueDifferences()
        self.moments: list[Moment] = []  # The weightiest first.
        self.undecodable: Counter[str] = Counter()  # Messages, by topic.
        self.moved: Counter[str] = Counter()  # Objects that had passed through this node.
        self.frame_ids: dict[str, str] = {}
        self._started: dict[str, float] = {}  # When a frame of each radar was first used.

    def run(self) -> "Comparison":
        """Compare, and refuse what would prove nothing."""
        ledger, matcher, path = self.ledger, self._matcher, self.recording.path
        summary = Summary(ledger)
        for _, output, radar in self.old:
            for sender in [radar] if radar else self._radars + [MERGED] * bool(self.manager.merger):
                ledger.keep_message(sender, output)
        ports = [Input(of.name, of.kind, partial(self._receive, of)) for of in self.old]
        with np.errstate(all="ignore"):  # Objects may hold anything.
            for rows in ledger.rows(own=True, also=[*self._poses.inputs, *ports]):
                matcher.add(rows)
                self._note_start(rows)
                self._account_until(rows.time)
            self._account_until(math.inf)
        del self._matcher, matcher  # Their frames make room for a picture.
        summary.refuse_if_empty("nothing can be compared")
        for topic in self.tally.topics:
            reasons = {group.reason for group in self.tally.groups if group.topic == topic}
            if self.undecodable[topic] and not reasons:
                raise BagError(f"The messages on {topic} in {path} cannot be decoded.")
            if reasons == {UNPLACED}:
                raise BagError(
                    f"{topic} is in {self.frame_ids[topic]}, and {path} has no transform from there "
                    f"to {self.manager.ego.frame}. Record /tf, /tf_static and the odometry too."
                )
        return self

    def starts_in_time(self, radar: str) -> bool:
        """Say whether what precedes a radar's first usable frame is only the recording's start."""
        if radar in self._started:
            return self._started[radar] < _LONGEST_START
        latch, length = self.manager.pipelines[radar].latch, self.ledger.replay.now
        return bool(latch and not latch.latest) and length < _LONGEST_START

    def _note_start(self, rows: Rows) -> None:
        if len(self._started) < len(self._radars) and not (rows.radar and self.manager.merger):
            for frame, at in rows.frames.items():
                if (rows.fate[at.where] != LEFT_OUT).any():
                    self._started.setdefault(frame.radar, frame.time)

    def _receive(self, topic: ObjectTopic, data: bytes, now: float) -> None:
        try:
            self._matcher.add(RecordedMessage(topic, now, read_objects(topic.kind, data)))
        except DecodeError:
            self.undecodable[topic.name] += 1
        if now > self._matcher.newest_rows + 1:  # The radars are silent, and the old chain is not.
            self._account_until(now)

    def _account_until(self, now: float) -> None:
        for messages in self._matcher.due(now):
            self._account(messages)

    def _account(self, messages: list[RecordedMessage]) -> None:
        content = ObjectList.joined([message.content for message in messages])
        counts = [len(message.content.uuids) for message in messages]
        starts, total = np.cumsum([0, *counts]).tolist(), len(content.uuids)
        old = OldObjects(
            topic=np.repeat([self.old.index(message.topic) for message in messages], counts),
            time=np.repeat([message.time for message in messages], counts),
            position=content.plane("position"),
            place=content.plane("position"),
            label=content.labels,
            radar=np.full(total, len(self._radars)),
            verdict=np.full(total, UNEXPLAINED),
            reason=np.full(total, reason_number(NO_ORIGIN)),
            is_early=np.zeros(total, bool),
            distance=np.full(total, np.nan),
        )
        for message, start, end in zip(messages, starts, starts[1:], strict=False):
            stamp, frame_id, name = *message.content[:2], message.topic.name
            self.frame_ids[name] = frame_id
            self.moved[name] += (end - start) * message.is_moved
            if frame_id != self.manager.ego.frame:
                if transform := self._poses.between(frame_id, self.manager.ego.frame, stamp):
                    old.place[start:end] = from_above(
                        message.content.quantity("position"), transform
                    )
                elif not message.origins:
                    old.reason[start:end], message.unchecked = reason_number(UNPLACED), None
            if message.unchecked is not None:
                old.verdict[start + message.unchecked] = UNCHECKED
                old.reason[start + message.unchecked] = 0
        if any(message.origins for message in messages):
            self._enter_fates(messages, starts, content, old)
        self.tally.add(old)
        self._look_for_moments(messages, starts, old)

    def _enter_fates(
        self,
        messages: list[RecordedMessage],
        starts: list[int],
        content: ObjectList,
        old: OldObjects,
    ) -> None:
        """Give the matched objects the fates of their rows, and compare the published ones."""
        found = [
            (of, start, origin)
            for of, start in zip(messages, starts, strict=False)
            for origin in of.origins
        ]
        sizes = [len(origin.objects) for *_, origin in found]
        objects = np.concatenate([origin.objects for *_, origin in found])
        objects += np.repeat([start for _, start, _ in found], sizes)
        reports = np.concatenate([origin.reports for *_, origin in found])
        frames = [origin.frame for *_, origin in found]
        ours = _JoinedRows([origin.rows for *_, origin in found], frames, sizes, reports)
        own_rows = [
            self._matcher.rows_of(origin.frame, origin.frame.radar, of.topic.kind)[0]
            for of, _, origin in found
        ]
        own = _JoinedRows(own_rows, frames, sizes, reports)
        facts = [
            (
                self._radars.index(origin.frame.radar),
                origin.frame.time < self._started.get(origin.frame.radar, math.inf),
                origin.is_repeat and of.topic.kind == "detections",
                not (of.topic.radar or origin.rows.radar),
                not of.is_moved and origin.is_certain,
            )
            for of, _, origin in found
        ]
        radar, *flags = np.repeat(facts, sizes, axis=0).T
        is_early, is_repeat, is_merged, is_copy = (flag > 0 for flag in flags)

        verdict, reason = ours.column("fate"), ours.column("reason")
        is_sent = (verdict == PUBLISHED) | (verdict == JOINED)
        is_lost = is_sent & ~ours.is_in_message
        is_lost |= np.isin(reason, [reason_number(cause) for cause in _FAULTS_OF_OURS])
        if self.manager.merger:  # A merged topic's frame that no tick has had.
            is_lost |= ~is_merged & np.array([not of.radar for of in self.old])[old.topic[objects]]
        verdict[is_sent & is_repeat & is_merged] = ALREADY_SENT  # A newer frame came at once.
        verdict[is_lost], reason[is_lost] = UNEXPLAINED, reason_number(LOST)
        old.verdict[objects], old.reason[objects] = verdict, reason
        old.radar[objects], old.is_early[objects] = radar, is_early
        positions, sent_positions = ours.positions
        before = np.where(verdict == JOINED, positions, old.place[objects])
        old.distance[objects[is_merged]] = abs(sent_positions - before)[is_merged]

        (copies,) = ((verdict == PUBLISHED) & is_copy & own.is_in_message).nonzero()
        if len(copies):
            turns = [
                self._poses.turn(
                    rows.frames[origin.frame].frame_id, of.content.frame_id, origin.frame.stamp
                )
                for (of, _, origin), rows in zip(found, own_rows, strict=True)
            ]
            lists = content.select(objects[copies]), own.sent(copies), ours.sent(copies)
            radars = [*self.manager.pipelines.values()]
            self.differences.add(*lists, np.repeat(turns, sizes)[copies], radars, radar[copies])

    def _look_for_moments(
        self, messages: list[RecordedMessage], starts: list[int], old: OldObjects
    ) -> None:
        removed = np.isin(old.verdict, (JOINED, FILTERED, LEFT_OUT)) & ~old.is_early
        sums = np.cumsum(np.pad([old.verdict == UNEXPLAINED, removed], ((0, 0), (1, 0))), axis=1)
        weights = list(zip(*np.diff(sums[:, starts]).tolist(), strict=True))
        number = max(range(len(messages)), key=weights.__getitem__)
        message, weight = messages[number], weights[number]
        if len(self.moments) == _MOMENTS and weight <= self.moments[-1].weight:
            return
        content, frame_id = message.content, self.manager.ego.frame
        theirs = ObjectColumns.of_message(
            content, self._poses.between(content.frame_id, frame_id, content.stamp)
        )
        ticks = list(dict.fromkeys(origin.rows for origin in message.origins))
        merged = sorted((rows for rows in ticks if not rows.radar), key=lambda rows: rows.time)
        ours = [rows.reports.select(rows.fate == PUBLISHED) for rows in merged[-1:] or ticks]
        verdicts = old.verdict[starts[number] : starts[number + 1]].copy()
        new = Moment(weight, message.topic.name, message.time, theirs, verdicts, ours)
        ranked, self.moments = sorted([*self.moments, new], key=lambda of: of[0], reverse=True), []
        for moment in ranked:
            if all(abs(moment.time - other.time) >= _MOMENTS_APART for other in self.moments):
                self.moments.append(moment)
        del self.moments[_MOMENTS:]


class _JoinedRows:
    """One row for each matched object, picked from the rows of many ticks."""

    def __init__(
        self, ticks: list[Rows], frames: list[DriverFrame], sizes: list[int], reports: Array
    ) -> None:
        """Of each frame in turn, `sizes` entries of `reports` are wanted, at its tick."""
        self._ticks = distinct = list(dict.fromkeys(ticks))
        lengths = [len(rows.fate) for rows in distinct]
        offsets = np.cumsum([0, *lengths])
        first = dict(zip(distinct, offsets.tolist(), strict=False))
        each = zip(ticks, frames, strict=True)
        starts = [first[rows] + rows.frames[frame].where.start for rows, frame in each]
        self._index = reports + np.repeat(starts, sizes)
        self._source = self.column("source") + np.repeat([first[rows] for rows in ticks], sizes)
        # A message has its published rows in their order. That is trusted only if none is missing.
        published = np.concatenate([rows.fate for rows in distinct]) == PUBLISHED
        expected = np.diff(np.append(0, published.cumsum())[offsets]).tolist()
        is_whole = [
            rows.message is not None and len(rows.message.uuids) == count
            for rows, count in zip(distinct, expected, strict=True)
        ]
        self._messages = [
            of.message for of, whole in zip(distinct, is_whole, strict=True) if whole and of.message
        ]
        in_message = np.repeat(is_whole, lengths)
        self.is_in_message = in_message[self._index]
        self._in_messages = ((published & in_message).cumsum() - 1)[self._index]

    def column(self, name: str) -> Array:
        values: Array = np.concatenate([getattr(rows, name) for rows in self._ticks])[self._index]
        return values

    @property
    def positions(self) -> tuple[Array, Array]:
        """Each row's own, and that of the object which is sent for it, if one is."""
        positions: Array = np.concatenate([rows.reports.position for rows in self._ticks])
        return positions[self._index], positions[self._source]

    def sent(self, which: Array) -> ObjectList:
        """Give some published rows as their messages have them."""
        sent = ObjectList.joined(self._messages).select(self._in_messages[which])
        return sent._replace(values=sent.values.astype(float))
