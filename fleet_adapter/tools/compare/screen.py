"""Put a comparison with the old chain into words, or into JSON."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple, TextIO

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.config.text import columns
from fleet_adapter.node.merging import fates
from fleet_adapter.node.merging.fates import FILTERED, JOINED, LEFT_OUT, PUBLISHED
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.clock_times import describe_drive, time_of_day
from fleet_adapter.tools.compare.comparison import UNPLACED, Comparison
from fleet_adapter.tools.compare.tally import DISTANCE_STEP, RANGES, UNCHECKED, VERDICTS, Tally
from fleet_adapter.tools.compare.values import UNDOCUMENTED, UNITS
from fleet_adapter.tools.summary import paragraphs, remarks

_LISTED = 50  # Unexplained objects of each topic.
_REAL_SHARE = 0.02  # Of a radar's old objects on a topic.
# Autoware's mergers repeat a frame for a second, so each dropout of a radar has some that are old.
_TOLERATED = {fates.TOO_OLD: 0.1, "unchecked": 0.5}
_NO_LOSS = fates.NEWER_FRAME, fates.REPEATED, fates.ABSURD  # Left out, and rightly so.


class Loss(NamedTuple):
    """A real share of a radar's old objects on one topic that this node leaves out."""

    topic: str
    radar: str  # Or "" for the objects that could not be checked.
    reason: str
    objects: int
    of: int


def losses(comparison: Comparison) -> list[Loss]:
    totals: Counter[tuple[str, str]] = Counter()  # By topic and radar, and with "" for all radars.
    lost: Counter[tuple[str, str, str]] = Counter()
    for (topic, radar, verdict, reason, is_early), count in comparison.tally.groups.items():
        totals.update(dict.fromkeys({(topic, radar), (topic, "")}, count))
        is_start = is_early and (verdict == UNCHECKED or comparison.is_start(radar, reason))
        if verdict in (LEFT_OUT, UNCHECKED) and reason not in _NO_LOSS and not is_start:
            lost[topic, radar, reason or "unchecked"] += count
    found = (Loss(*key, count, totals[key[:2]]) for key, count in sorted(lost.items()))
    return [of for of in found if of.objects >= of.of * _TOLERATED.get(of.reason, _REAL_SHARE)]


def verdict(comparison: Comparison) -> tuple[bool, list[str]]:
    """Say whether there is a finding, and give the verdict's lines."""
    *_, unchecked, unexplained = totals = comparison.tally.by_label.sum(axis=(0, 1)).tolist()
    found, lines = losses(comparison), []
    if unexplained:
        lacks = f"{unexplained:,} of {sum(totals):,} old objects"
        lines.append(f"UNEXPLAINED: this node lacks {lacks} without a reason.")
    for radar, reason in dict.fromkeys(loss[1:3] for loss in found):
        worst = max((of for of in found if of[1:3] == (radar, reason)), key=lambda of: of.objects)
        part = share(worst.objects, worst.of)
        lines.append(
            f"LEFT OUT: {part} of {radar}'s old objects on {worst.topic}, for {reason}."
            if radar
            else f"UNCHECKED: {part} of the old objects on {worst.topic}. Record with fewer topics."
        )
    checked = f"{sum(totals) - unchecked:,} old objects"
    return bool(lines), lines or [
        f"Nothing is unexplained among {checked}, and no radar is left out."
    ]


def as_text(comparison: Comparison) -> str:
    recording, tally, parts = comparison.recording, comparison.tally, sections(comparison)
    rows: list[tuple[str, ...]] = [("old objects", "count", *VERDICTS)]
    for title, topics in parts.items():
        rows.append(_shares(title, tally.by_label[topics].sum(axis=(0, 1))))
        if len(parts) == 1 or not comparison.old[topics[0]].radar:
            rows += [_shares(f"  {name}", counts) for name, counts in breakdown(tally, topics)]
    return paragraphs(
        [f"{recording.path}: {describe_drive(recording)}"],
        columns(rows).splitlines(),
        explanations(comparison),
        [*notes(comparison), *verdict(comparison)[1]],
        _unexplained(comparison),
    )


def write_json(comparison: Comparison, file: TextIO) -> None:
    """Write piece by piece, since there may be any number of unexplained objects."""
    tally, found = comparison.tally, losses(comparison)
    for number, topic in enumerate(tally.topics):
        counts = tally.counts(topic)
        counts["left_out"] += (unchecked := counts.pop("unchecked"))
        head = {"objects": sum(counts.values()), "fates": counts, "unchecked": unchecked}
        head["findings"] = [
            {"radar": of.radar or None, "reason": of.reason, "objects": of.objects, "of": of.of}
            for of in found
            if of.topic == topic
        ]
        file.write(f"{',' if number else '{'}\n{json.dumps(topic)}: {json.dumps(head)[:-1]}")
        file.write(', "unexplained": [')
        for index, (seconds, position, _, label, _) in enumerate(tally.unexplained(topic)):
            x, y = (of if math.isfinite(of) else None for of in (position.real, position.imag))
            entry = json.dumps({"time": seconds, "x": x, "y": y, "label": label})
            file.write(f"{',' * bool(index)}\n  {entry}")
        file.write("]}")
    file.write("\n}\n")


def sections(comparison: Comparison) -> dict[str, list[int]]:
    """Give the topics that are shown together: each merged one, and all those of single radars."""
    numbered = list(enumerate(comparison.old))
    parts = {topic.name: [number] for number, topic in numbered if not topic.radar}
    if own := [number for number, topic in numbered if topic.radar]:
        parts[f"{len(own)} topics of single radars" if own[1:] else numbered[own[0]][1].name] = own
    return parts


def breakdown(tally: Tally, topics: list[int]) -> list[tuple[str, Array]]:
    """Give the counts of each verdict for the labels and ranges that occur."""
    counts = np.vstack([table[topics].sum(axis=0) for table in (tally.by_label, tally.by_range)])
    return [(name, row) for name, row in zip(LABELS + RANGES, counts, strict=True) if row.any()]


def explanations(comparison: Comparison) -> list[str]:
    """Say why objects were removed, how far the others moved, and which values differ."""
    tally, differences, lines = comparison.tally, comparison.differences, []
    for fate, title in (FILTERED, "Filtered by"), (LEFT_OUT, "Left out"):
        reasons: Counter[str] = Counter()
        for group, count in tally.groups.items():
            reasons[group.reason] += count * (group.verdict == fate)
        if named := [f"{reason} {count:,}" for reason, count in (+reasons).most_common()]:
            lines.append(f"{title}: {', '.join(named)}.")
    for fate, sentence in (
        (PUBLISHED, "Published objects were moved by {} to the merged stamp."),
        (JOINED, "Joined objects lie {} from the one that is sent in their place."),
    ):
        if (counts := tally.distances[fate]).any():
            wanted = np.array([0.5, 0.99, 1]) * counts.sum()
            median, most, largest = counts.cumsum().searchsorted(wanted) * DISTANCE_STEP
            spread = f"{median:.2f} m (median; 99% {most:.2f} m, largest {largest:.2f} m)"
            lines.append(sentence.format(spread))
    rows = []
    for (value, cause), count in differences.counts.most_common():
        size = f"{differences.largest[value, cause]:.3g}{UNITS[value]}" if value in UNITS else ""
        rows.append((value, share(count, differences.compared), size, cause))
    if not rows:
        return lines + ["No other value of a published object differs."] * bool(
            differences.compared
        )
    rows.sort(key=lambda row: UNDOCUMENTED not in row[-1])
    table = columns([("values that differ", "of published", "up to", "why"), *rows])
    return [*lines, "", *table.splitlines()]


def notes(comparison: Comparison) -> Iterator[str]:
    """Say what limits the comparison, and what may have spoilt it."""
    manager, tally = comparison.manager, comparison.tally
    yield from remarks(comparison.ledger.replay)
    for name, radar in manager.pipelines.items():
        if not radar.counters.converted.count:
            causes = ", ".join(cause for cause, of in radar.counters.drops.items() if of.count)
            why = causes or f"the bag has none on {radar.frames.topic}"
            yield f"No frame of {name} was used: {why}."
    if count := sum(tally.counts(topic)["unchecked"] for topic in tally.topics):
        yield f"{count:,} old objects are unchecked, since the recorder missed their frames."
    for topic in tally.topics:
        counts = tally.counts(topic)
        if comparison.moved[topic] > sum(counts.values()) / 2:
            yield f"{topic} has passed through this node, so its values are not compared."
        if count := comparison.undecodable[topic]:
            yield f"{count} messages on {topic} cannot be decoded."
        if counts["unexplained"] > sum(counts.values()) / 2:
            yield (
                f"Most objects on {topic} are unexplained. Is it the output of a tracker, or are "
                "the mounts different?"
            )
    if not manager.merger and any(not topic.radar for topic in comparison.old):
        yield "The vehicle file has no `merge`, so the fates are those in the radars' own outputs."


def share(count: int, total: int) -> str:
    """Write a percentage. A few never show as 0%, nor nearly all as 100%."""
    if count in (0, total):
        return "100%" if count else "-"
    return "<0.1%" if count / total < 0.001 else f"{min(count / total, 0.999):.1%}"


def _shares(name: str, counts: Array) -> tuple[str, ...]:
    total, (*others, unexplained) = int(counts.sum()), counts.tolist()
    cells = (share(count, total) for count in others)
    return name, f"{total:,}", *cells, f"{unexplained:,}" if unexplained else "-"


def _unexplained(comparison: Comparison) -> list[str]:
    start, frame, tally = comparison.recording.start, comparison.manager.ego.frame, comparison.tally
    rows, more = [("topic", "time", "second", "x, y (m)", "label", "")], 0
    for topic in tally.topics:
        more += max(tally.counts(topic)["unexplained"] - _LISTED, 0)
        for seconds, position, place, label, reason in islice(tally.unexplained(topic), _LISTED):
            where = f"{round(position.real, 1)}, {round(position.imag, 1)}"  # 1e300 stays short.
            if (frame_id := comparison.frame_ids[topic]) != frame:
                where += f" in {frame_id}"
                if reason != UNPLACED:
                    where += f" ({place.real:.1f}, {place.imag:.1f} in {frame})"
            when = time_of_day(start + round(seconds * 1e9))
            rows.append((topic, when, f"{seconds:.2f}", where, label, reason))
    if len(rows) == 1:
        return []
    return columns(rows).splitlines() + [f"And {more:,} more, which --json lists."] * bool(more)
