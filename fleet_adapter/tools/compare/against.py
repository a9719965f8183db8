"""Run two vehicle files on one recording, and count what the second gains and loses.

A report is gained or lost as often as one file publishes it more than the other, so the gains
less the losses are the difference of the totals. The reason is its fate under the other file.
"""

import heapq
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from fleet_adapter.config import LABELS, Vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.node.merging.fates import ALREADY_SENT, FATES, PUBLISHED
from fleet_adapter.node.wire.object_list import TYPES
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.clock_times import describe_drive
from fleet_adapter.tools.compare.tally import RANGES, counted, range_of
from fleet_adapter.tools.ledger.ledger import Ledger
from fleet_adapter.tools.ledger.lives import Life, Lives
from fleet_adapter.tools.ledger.rows import REASONS, Rows, reason_number
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.summary import Summary, paragraphs, remarks

# How long the radar reported the object, under either file.
DURATIONS = ("lasts under 0.5 s", "lasts 0.5 to 1 s", "lasts 1 to 3 s", "lasts over 3 s")
GROUPS = {"label": LABELS, "range": RANGES, "duration": DURATIONS}
COUNTS = ("in A", "in B", "gained", "lost")

_DURATION_EDGES = (0.5, 1.0, 3.0)
_NOT_READ, _OTHER_TICKS = "its radar is not read", "held for fewer ticks"


@dataclass(slots=True)
class _FrameCounts:
    """One frame under both files. The arrays are by output, by file and then by report."""

    time: float
    lives: list[Life]
    published: Array  # How often.
    reason: Array  # Why not, the last time that it was not.
    label: Array
    place: Array


class TwoFiles:
    def __init__(self, recording: Recording, a: Vehicle, b: Vehicle, names: list[str]) -> None:
        self.recording, self.names = recording, names
        self._ledgers = [Ledger(Replay(recording, vehicle)) for vehicle in (a, b)]
        # By output, by what the key names, and then as COUNTS.
        self.tables = {key: np.zeros((2, len(of), len(COUNTS)), int) for key, of in GROUPS.items()}
        # By output: the reasons for the gains, and for the losses.
        self.reasons = {output: (Counter[str](), Counter[str]()) for output in TYPES}
        self._lives = Lives(Life)
        self._open: dict[tuple[str, int, int], _FrameCounts] = {}  # By topic, number and length.
        ages = [of.max_age + 1 / of.rate for of in (a.merge, b.merge) if of]
        self._wait = max([_DURATION_EDGES[-1], *ages]) + 0.5  # Until all about a frame is known.

    def run(self) -> "TwoFiles":
        summaries, due = [Summary(ledger) for ledger in self._ledgers], self._wait
        streams = (zip(ledger.rows(), repeat(side)) for side, ledger in enumerate(self._ledgers))
        with np.errstate(all="ignore"):  # Objects may hold anything.
            for rows, side in heapq.merge(*streams, key=lambda entry: entry[0].time):
                self._add(rows, side)
                if rows.time > due:
                    self._sum_up(rows.time - self._wait)
                    due = rows.time + 0.5
            self._sum_up(np.inf)
        if summaries[1].is_empty:
            summaries[0].refuse_if_empty("nothing can be compared")
        return self

    def rows(self, output: str) -> Iterator[tuple[str, str, list[int]]]:
        """Give each group's key, name and COUNTS, for the groups that occur in an output."""
        for key, names in GROUPS.items():
            table = self.tables[key][list(TYPES).index(output)].tolist()
            yield from (
                (key, name, row) for name, row in zip(names, table, strict=True) if any(row)
            )

    def totals(self, output: str) -> list[int]:
        counts: list[int] = self.tables["label"][list(TYPES).index(output)].sum(axis=0).tolist()
        return counts

    def notes(self) -> list[str]:
        lines = []
        for letter, ledger in zip("AB", self._ledgers, strict=True):
            lines += [f"{letter}: {remark}" for remark in remarks(ledger.replay)]
            if not ledger.manager.merger:
                lines.append(f"{letter} has no `merge`, so it counts the radars' own outputs.")
        return lines

    def as_json(self) -> dict[str, object]:
        result: dict[str, object] = {}
        for output, (gained, lost) in self.reasons.items():
            entry = {"objects": self.totals(output)[:2], "gained": gained, "lost": lost}
            rows = list(self.rows(output))
            groups = {f"by_{by}": {of: n[:2] for key, of, n in rows if key == by} for by in GROUPS}
            result[output] = entry | groups
        return result

    def as_text(self) -> str:
        table: dict[tuple[int, int], list[str]] = {}  # Its rows, in the order of GROUPS.
        for number, output in enumerate(TYPES):
            for key, name, row in self.rows(output):
                place = list(GROUPS).index(key), GROUPS[key].index(name)
                cells = table.setdefault(place, [f"  {name}"] + ["-"] * 2 * len(COUNTS))
                cells[1 + number * len(COUNTS) : 1 + (number + 1) * len(COUNTS)] = _cells(row)
        rows = [
            ["", *(cell for output in TYPES for cell in (output, "", "", ""))],
            ["published", *COUNTS * 2],
            ["all", *(cell for output in TYPES for cell in _cells(self.totals(output)))],
            *(table[place] for place in sorted(table)),
        ]
        reasons = [
            f"{output.capitalize()} {verb}, by their fate in {file}: "
            + ", ".join(f"{reason} {count:,}" for reason, count in counts.most_common())
            for output, both in self.reasons.items()
            for verb, file, counts in zip(("gained", "lost"), "AB", both, strict=True)
            if counts
        ]
        heading = [f"{self.recording.path}: {describe_drive(self.recording)}"]
        heading += [f"{letter} is {name}" for letter, name in zip("AB", self.names, strict=True)]
        same = ["Both files publish the same reports."]
        return paragraphs(heading, columns(rows).splitlines(), reasons or same, self.notes())

    def _add(self, rows: Rows, side: int) -> None:
        output, reports = list(TYPES).index(rows.output), rows.reports
        radars = self._ledgers[side].manager.pipelines
        is_published = rows.fate == PUBLISHED
        has_reason = ~is_published & (rows.fate != ALREADY_SENT)
        fates = np.array([reason_number(fate) for fate in FATES])
        reasons = np.where(rows.reason > 0, rows.reason, fates[rows.fate])
        for frame, (where, _, _) in rows.frames.items():
            topic, shape = radars[frame.radar].frames.topic, (2, 2, len(frame.points))
            if not (counts := self._open.get(key := (topic, frame.number, shape[-1]))):
                lives = self._lives.follow(topic, frame.time, reports.select(where))
                unread = np.full(shape, reason_number(_NOT_READ), "i2")
                arrays = np.zeros(shape, "i2"), unread, np.zeros(shape, "u1"), np.zeros(shape, "c8")
                counts = self._open[key] = _FrameCounts(frame.time, lives, *arrays)
            reason, at = counts.reason[output, side], (output, side)
            reason[reason == reason_number(_NOT_READ)] = reason_number(_OTHER_TICKS)
            np.copyto(reason, reasons[where], "unsafe", has_reason[where])
            is_first = counts.published[at] == 0  # It counts as what it was first published.
            np.copyto(counts.label[at], reports.label[where], "unsafe", is_first)
            np.copyto(counts.place[at], reports.position[where], "unsafe", is_first)
            counts.published[at] += is_published[where]

    def _sum_up(self, until: float) -> None:
        done = [self._open.pop(key) for key, of in list(self._open.items()) if of.time < until]
        if not done:
            return
        published, reason, label, place = (
            np.concatenate([getattr(frame, name) for frame in done], axis=2)
            for name in ("published", "reason", "label", "place")
        )
        lasts = [life.last - life.first for frame in done for life in frame.lives]
        duration = np.broadcast_to(np.searchsorted(_DURATION_EDGES, lasts, "right"), label.shape)
        groups = {"label": label, "range": range_of(place), "duration": duration}
        for number, output in enumerate(TYPES):
            a, b = published[number]
            # Each with the file whose labels and places count.
            counts = (a, 0), (b, 1), (np.maximum(b - a, 0), 1), (np.maximum(a - b, 0), 0)
            for column, (weights, side) in enumerate(counts):
                for key, table in self.tables.items():
                    rows = groups[key][number, side]
                    table[number, :, column] += counted(table.shape[1:2], rows, weights=weights)
            for counter, (weights, side) in zip(self.reasons[output], counts[2:], strict=True):
                each = counted((len(REASONS),), reason[number, 1 - side], weights=weights)
                counter.update({of: n for of, n in zip(REASONS, each.tolist(), strict=True) if n})


def _cells(counts: list[int]) -> list[str]:
    return [f"{count:,}" if count else "-" for count in counts]
