"""Replay a recording, and give each object of the old chain its fate in this node."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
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
from fleet_adapter.tools.ledger.ledger import MERGED, NOT_SENT, Ledger
from fleet_adapter.tools.ledger.matching import Matcher, Origin, RecordedMessage
from fleet_adapter.tools.ledger.poses import Poses, from_above
from fleet_adapter.tools.ledger.rows import ObjectColumns, Rows, reason_number
from fleet_adapter.tools.ledger.topics import ObjectTopic, recorded_outputs, topics_on_offer
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.summary import Summary

NO_ORIGIN = "no radar's frame has it"
UNPLACED = "its frame has no transform to the vehicle's"
LOST = "a radar has it, and this node lost it"

_FAULTS_OF_OURS = NOT_SENT, "internal error"  # These causes of a dropped frame excuse nothing.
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
                *topics_on_offer(recording, vehicle),
            )
        self.ledger = Ledger(Replay(recording, vehicle))
        self.manager, self._poses = self.ledger.manager, Poses(recording, vehicle)
        self._matcher = Matcher.of(self.ledger, self._poses)
        self._radars = list(self.manager.pipelines)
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
                    f"{topic} is in {self.frame_ids[topic]}, and {path} has no transform from "
                    f"there to {self.manager.ego.frame}. Record /tf, /tf_static and the odometry."
                )
        return self

    def is_start(self, radar: str, reason: str) -> bool:
        """Say whether a loss before a radar's first usable frame is only the recording's start."""
        never = self.ledger.replay.now if reason == "no RadarInfo" else math.inf  # It may be rare.
        return self._started.get(radar, never) < _LONGEST_START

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
        times = np.repeat([message.time for message in messages], counts)
        old = OldObjects(
            topic=np.repeat([self.old.index(message.topic) for message in messages], counts),
            time=times,
            position=content.plane("position"),
            place=content.plane("position"),
            label=content.labels,
            radar=np.full(total, len(self._radars)),
            verdict=np.full(total, UNEXPLAINED),
            reason=np.full(total, reason_number(NO_ORIGIN)),
            is_early=times < _LONGEST_START,
            distance=np.full(total, np.nan),
        )
        for message, start, end in zip(messages, starts, starts[1:], strict=False):
            frame_id, name = message.content.frame_id, message.topic.name
            self.frame_ids[name] = frame_id
            self.moved[name] += (end - start) * message.is_moved
            if frame_id != self.manager.ego.frame:
                if transform := self._poses.to_vehicle(message.content):
                    points = message.content.quantity("position")
                    old.place[start:end] = from_above(points, transform)
                elif not message.origins:
                    old.reason[start:end], message.unchecked = reason_number(UNPLACED), None
            if message.unchecked is not None:
                old.verdict[start + message.unchecked] = UNCHECKED
                old.reason[start + message.unchecked] = 0
        if found := [(of, origin) for of in messages for origin in of.origins]:
            first = dict(zip(messages, starts, strict=False))
            objects = np.concatenate([origin.objects + first[of] for of, origin in found])
            self._enter_fates(found, objects, content, old)
        self.tally.add(old)
        self._look_for_moments(messages, starts, old)

    def _enter_fates(
        self,
        found: list[tuple[RecordedMessage, Origin]],
        objects: Array,
        content: ObjectList,
        old: OldObjects,
    ) -> None:
        """Give the matched `objects` the fates of their rows, and compare the published ones."""
        messages, origins = zip(*found, strict=True)
        origin_of = np.arange(len(found)).repeat([len(origin.objects) for origin in origins])
        starts = np.cumsum([0, *(len(origin.frame.points) for origin in origins)])
        reports = np.concatenate([origin.reports for origin in origins]) + starts[origin_of]
        ours = [(of.rows, of.rows.frames[of.frame].where) for of in origins]
        own = [self._matcher.rows_of(of.frame, of.frame.radar, of.rows.output)[0] for of in origins]

        def by_report(frames: Iterable[Array], which: Array | slice = slice(None)) -> Array:
            values: Array = np.concatenate(list(frames)).take(reports[which], 0)
            return values

        def by_origin(values: Iterable[object]) -> Array:
            return np.array(list(values)).take(origin_of)

        verdict = by_report(rows.fate[where] for rows, where in ours)
        reason = by_report(rows.reason[where] for rows, where in ours)
        is_merged = by_origin(not of.rows.radar for of in origins)
        is_repeat = by_origin(of.is_repeat and of.rows.output == "detections" for of in origins)
        is_lost = np.isin(reason, [reason_number(cause) for cause in _FAULTS_OF_OURS])
        if self.manager.merger:  # A merged topic's frame that no tick has had.
            is_lost |= ~is_merged & by_origin(not message.topic.radar for message in messages)
        # Where a newer frame came at once, no tick of this node repeats the frame.
        verdict[is_repeat & is_merged & np.isin(verdict, (PUBLISHED, JOINED))] = ALREADY_SENT
        verdict[is_lost], reason[is_lost] = UNEXPLAINED, reason_number(LOST)
        old.verdict[objects], old.reason[objects] = verdict, reason
        old.radar[objects] = radar = by_origin(self._radars.index(of.frame.radar) for of in origins)
        started = np.array([self._started.get(name, math.inf) for name in self._radars])
        old.is_early[objects] = by_origin(of.frame.time for of in origins) < started[radar]
        sent_at = by_report(rows.reports.position[rows.source[where]] for rows, where in ours)
        moved_to = by_report(rows.reports.position[where] for rows, where in ours)
        distance = abs(sent_at - np.where(verdict == JOINED, moved_to, old.place[objects]))
        old.distance[objects[is_merged]] = distance[is_merged]

        is_copy = by_origin(not message.is_moved and origin.is_certain for message, origin in found)
        (copies,) = (is_copy & (verdict == PUBLISHED)).nonzero()
        theirs = content.select(objects[copies])
        is_track = by_origin(rows.output == "tracks" for rows in own)[copies]
        lists = []
        for ticks in [(rows, slice(None)) for rows in own], ours:
            values = by_report((rows.sent[where] for rows, where in ticks), copies).astype(float)
            uuids = by_report((rows.uuid[where] for rows, where in ticks), copies)
            lists.append(
                theirs._replace(values=values, uuids=np.where(is_track, uuids, theirs.uuids))
            )
        turns = by_origin(
            self._poses.turn(
                rows.frames[of.frame].frame_id, message.content.frame_id, of.frame.stamp
            )
            for (message, of), rows in zip(found, own, strict=True)
        )
        radars = list(self.manager.pipelines.values())
        self.differences.add(theirs, lists[0], lists[1], turns[copies], radars, radar[copies])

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
        theirs = ObjectColumns.of_message(message.content, self._poses.to_vehicle(message.content))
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
