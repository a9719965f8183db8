"""Run two vehicle files on one recording, and count what the second gains and loses.

A report is gained or lost as often as one file publishes it more than the other, so the gains
less the losses are the difference of the totals. The reason is its fate under the other file.
"""

import heapq
from collections import Counter
from itertools import repeat
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS, Vehicle
from fleet_adapter.config.text import columns, paragraphs
from fleet_adapter.node.merging.fates import ALREADY_SENT, FATES, PUBLISHED
from fleet_adapter.node.objects import POSITION
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.clock_times import describe_drive
from fleet_adapter.tools.compare.grouping import RANGES, Grouping, range_of
from fleet_adapter.tools.ledger.ledger import Ledger
from fleet_adapter.tools.ledger.lives import Life, Lives
from fleet_adapter.tools.ledger.object_list import TYPES
from fleet_adapter.tools.ledger.rows import REASONS, Rows, labels_of, reason_number
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.summary import Summary, remarks

# How long the radar reported the object, under either file.
DURATIONS = ("lasts under 0.5 s", "lasts 0.5 to 1 s", "lasts 1 to 3 s", "lasts over 3 s")
GROUPS = {"label": LABELS, "range": RANGES, "duration": DURATIONS}
COUNTS = ("in A", "in B", "gained", "lost")

_OUTPUTS, _DURATION_EDGES = list(TYPES), (0.5, 1.0, 3.0)
_NOT_READ, _OTHER_TICKS = "its radar is not read", "held for fewer ticks"


class _FrameCounts(NamedTuple):
    time: float
    lives: list[Life]
    # How often it is published, why not the last time that it was not, and the label and range
    # that it was first published with. Each of those is by output, by file and then by report.
    table: Array


class TwoFiles:
    def __init__(self, recording: Recording, a: Vehicle, b: Vehicle, names: list[str]) -> None:
        self.recording, self.names = recording, names
        self._ledgers = [Ledger(Replay(recording, vehicle)) for vehicle in (a, b)]
        self._groups = Grouping(output=_OUTPUTS, count=COUNTS, reason=REASONS, **GROUPS)
        self._lives = Lives(Life)
        self._open: dict[tuple[str, int, int], _FrameCounts] = {}  # By topic, number and length.
        ages = [of.max_age + 1 / of.rate for of in (a.merge, b.merge) if of]
        self._wait = max([_DURATION_EDGES[-1], *ages]) + 0.5  # Until all about a frame is known.

    def run(self) -> "TwoFiles":
        summaries, due = [Summary(ledger.replay) for ledger in self._ledgers], self._wait
        streams = (zip(ledger.rows(), repeat(side)) for side, ledger in enumerate(self._ledgers))
        with np.errstate(all="ignore"):  # Objects may hold anything.
            for rows, side in heapq.merge(*streams, key=lambda entry: entry[0].time):
                self._add(rows, side)
                if rows.time > due:
                    self._group(rows.time - self._wait)
                    due = rows.time + 0.5
            self._group(np.inf)
        if summaries[1].is_empty:
            summaries[0].refuse_if_empty("nothing can be compared")
        return self

    def table(self, output: str, key: str) -> dict[str, list[int]]:
        """Give the COUNTS for each value of a key of GROUPS that occurs in an output."""
        sums = self._groups.count(key, "count", output=[output])
        return {name: [sums[name, count] for count in COUNTS] for name, _ in sums}

    def totals(self, output: str) -> list[int]:
        return self.table(output, "output").get(output, [0] * len(COUNTS))

    def reasons(self, output: str, change: str) -> Counter[str]:
        return self._groups.count("reason", output=[output], count=[change])

    def notes(self) -> list[str]:
        lines = []
        for letter, ledger in zip("AB", self._ledgers, strict=True):
            lines += [f"{letter}: {remark}" for remark in remarks(ledger.replay)]
            if not ledger.manager.merger:
                lines.append(f"{letter} has no `merge`, so it counts the radars' own outputs.")
        return lines

    def as_json(self) -> dict[str, object]:
        return {
            output: {"objects": self.totals(output)[:2]}
            | {change: self.reasons(output, change) for change in COUNTS[2:]}
            | {f"by_{by}": {of: n[:2] for of, n in self.table(output, by).items()} for by in GROUPS}
            for output in TYPES
        }

    def as_text(self) -> str:
        rows = [
            ["", *(cell for output in TYPES for cell in (output, "", "", ""))],
            ["published", *COUNTS * 2],
            _row("all", [self.totals(output) for output in TYPES]),
        ]
        for key in GROUPS:
            tables = [self.table(output, key) for output in TYPES]
            for name in self._groups.count(key):
                rows.append(_row(f"  {name}", [of.get(name, [0] * len(COUNTS)) for of in tables]))
        reasons = [
            f"{output.capitalize()} {change}, by their fate in {file}: "
            + ", ".join(f"{reason} {count:,}" for reason, count in counts)
            for output in TYPES
            for change, file in zip(COUNTS[2:], "AB", strict=True)
            if (counts := self.reasons(output, change).most_common())
        ]
        heading = [f"{self.recording.path}: {describe_drive(self.recording)}"]
        heading += [f"{letter} is {name}" for letter, name in zip("AB", self.names, strict=True)]
        same = ["Both files publish the same reports."]
        return paragraphs(heading, columns(rows).splitlines(), reasons or same, self.notes())

    def _add(self, rows: Rows, side: int) -> None:
        radars, is_published = self._ledgers[side].manager.pipelines, rows.fate == PUBLISHED
        has_reason = ~is_published & (rows.fate != ALREADY_SENT)
        fates = np.array([reason_number(fate) for fate in FATES])
        reasons = np.where(rows.reason > 0, rows.reason, fates[rows.fate])
        groups = np.array([labels_of(rows.reports), range_of(rows.reports.plane(POSITION))])
        for frame, (where, _, _) in rows.frames.items():
            topic, count = radars[frame.radar].frames.topic, len(frame.points)
            if (key := (topic, frame.number, count)) not in self._open:
                lives = self._lives.follow(topic, frame.time, rows.reports_of(frame))
                self._open[key] = _FrameCounts(frame.time, lives, np.zeros((4, 2, 2, count), "i2"))
                self._open[key].table[1] = reason_number(_NOT_READ)
            published, reason, *_ = table = self._open[key].table[
                :, _OUTPUTS.index(rows.output), side
            ]
            reason[reason == reason_number(_NOT_READ)] = reason_number(_OTHER_TICKS)
            np.copyto(reason, reasons[where], "unsafe", has_reason[where])
            np.copyto(table[2:], groups[:, where], "unsafe", published == 0)
            published += is_published[where]

    def _group(self, until: float) -> None:
        if not (
            done := [self._open.pop(at) for at, of in [*self._open.items()] if of.time < until]
        ):
            return
        published, reason, label, distance = np.concatenate([of.table for of in done], axis=-1)
        lasts = [life.last - life.first for frame in done for life in frame.lives]
        duration = np.searchsorted(_DURATION_EDGES, lasts, "right")
        for output, (a, b) in enumerate(published):
            # As COUNTS, each with the file whose labels and ranges count.
            counts = (a, 0), (b, 1), (np.maximum(b - a, 0), 1), (np.maximum(a - b, 0), 0)
            for count, (weights, side) in enumerate(counts):
                keys = {"label": label[output, side], "range": distance[output, side]}
                keys |= {"duration": duration, "reason": reason[output, 1 - side]}
                self._groups.add(weights, output=output, count=count, **keys)


def _row(title: str, counts: list[list[int]]) -> list[str]:
    return [title, *(f"{count:,}" if count else "-" for each in counts for count in each)]
