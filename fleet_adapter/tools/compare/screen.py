"""Put a comparison into words, or into JSON."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import TextIO

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.config.text import columns, printable
from fleet_adapter.node.merging.fates import PUBLISHED, Fate
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.clock_times import describe_drive, time_of_day
from fleet_adapter.tools.compare import outcomes
from fleet_adapter.tools.compare.comparison import Comparison
from fleet_adapter.tools.compare.tally import COLUMNS, DISTANCE_STEP, RANGES, GroupTally
from fleet_adapter.tools.compare.values import UNDOCUMENTED, UNITS
from fleet_adapter.tools.summary import remarks

_LISTED = 50  # Unexplained objects of each topic.


def as_text(comparison: Comparison) -> str:
    recording, sections = comparison.recording, comparison.sections
    shares: list[tuple[str, ...]] = [("old objects", "count", *COLUMNS)]
    has_merged = any(section.merged for section in sections)
    for section in sections:
        shares += _shares(section, in_detail=section.merged or not has_merged)
    blocks = [
        [f"{recording.path}: {describe_drive(recording)}"],
        columns(shares).splitlines(),
        findings(comparison),
        [*notes(comparison), verdict(comparison)],
        _unexplained(comparison),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def write_json(comparison: Comparison, file: TextIO) -> None:
    """Write piece by piece, since there may be any number of unexplained objects."""
    for number, (topic, tally) in enumerate(comparison.tallies.items()):
        head = json.dumps({"objects": tally.fates.total(), "fates": tally.counts})
        file.write(f'{"," if number else "{"}\n{json.dumps(topic)}: {head[:-1]}, "unexplained": [')
        for index, (seconds, position, _, _, label, _) in enumerate(tally.unexplained()):
            x, y = (of if math.isfinite(of) else None for of in (position.real, position.imag))
            entry = json.dumps({"time": seconds, "x": x, "y": y, "label": label})
            file.write(f"{',' * bool(index)}\n  {entry}")
        file.write("]}")
    file.write("\n}\n")


def findings(comparison: Comparison) -> list[str]:
    return [*_reasons(comparison), *_distances(comparison.sections), "", *_differences(comparison)]


def verdict(comparison: Comparison) -> str:
    total = sum(tally.fates.total() for tally in comparison.tallies.values())
    if count := comparison.unexplained:
        return f"UNEXPLAINED: this node lacks {count:,} of {total:,} old objects without a reason."
    return f"Nothing is unexplained among {total:,} old objects."


def notes(comparison: Comparison) -> list[str]:
    """Say what limits the comparison, and what may have spoilt it."""
    manager, fates = comparison.replay.manager, _all_fates(comparison)
    lines = remarks(comparison.replay)
    for name, radar in manager.pipelines.items():
        if not radar.counters.converted.count:
            causes = ", ".join(cause for cause, of in radar.counters.drops.items() if of.count)
            why = causes or f"the bag has none on {radar.frames.topic}"
            lines.append(f"No frame of {name} was used: {why}.")
    if count := fates[outcomes.NOT_IN_THE_BAG]:
        lines.append(
            f"{count:,} old objects could not be checked, since the recorder missed their frames. "
            "They count as left_out."
        )
    if count := fates[outcomes.NO_RADAR_INFO]:
        lines.append(f"{count:,} old objects came before the bag has their radar's RadarInfo.")
    for topic, tally in comparison.tallies.items():
        if tally.is_from_this_node:
            lines.append(f"{topic} has passed through this node, so its values are not compared.")
        if tally.undecodable:
            lines.append(f"{tally.undecodable} messages on {topic} cannot be decoded.")
        if tally.counts["unexplained"] - tally.fates[outcomes.LOST] > tally.fates.total() / 2:
            lines.append(
                f"Most objects on {topic} are no copies of a radar's. Is it the output of a "
                "tracker, or are the mounts different?"
            )
    if not manager.merger and any(not topic.radar for topic in comparison.old):
        lines.append(
            "The vehicle file has no `merge`, so the fates are those in the radars' own outputs."
        )
    return lines


def share(count: int, total: int) -> str:
    """Write a percentage. A few never show as 0%, nor nearly all as 100%."""
    if count in (0, total):
        return "100%" if count else "-"
    return "<0.1%" if count / total < 0.001 else f"{min(count / total, 0.999):.1%}"


def breakdown(section: GroupTally) -> list[tuple[str, Array]]:
    """Give the counts of each fate for the labels and ranges that occur."""
    rows = [
        *zip(LABELS, section.by_label, strict=True),
        *zip(RANGES, section.by_range, strict=True),
    ]
    return [(name, counts) for name, counts in rows if counts.any()]


def _shares(section: GroupTally, in_detail: bool) -> Iterator[tuple[str, ...]]:
    parts = [(f"  {name}", counts) for name, counts in breakdown(section) if in_detail]
    for name, counts in (section.title, section.by_label.sum(axis=0)), *parts:
        total = int(counts.sum())
        *explained, unexplained = counts.tolist()
        cells = (share(count, total) for count in explained)
        yield name, f"{total:,}", *cells, f"{unexplained:,}" if unexplained else "-"


def _all_fates(comparison: Comparison) -> Counter[Fate]:
    return sum((tally.fates for tally in comparison.tallies.values()), Counter())


def _reasons(comparison: Comparison) -> Iterator[str]:
    fates = _all_fates(comparison).most_common()
    for kind, title in ("filtered", "Filtered by"), ("left_out", "Left out"):
        if named := [f"{fate.reason} {count:,}" for fate, count in fates if fate.kind == kind]:
            yield f"{title}: {', '.join(named)}."


def _distances(sections: list[GroupTally]) -> Iterator[str]:
    merged = [section for section in sections if section.merged]
    moved = "were predicted to the merged stamp, which moved them" if merged else "moved"
    sentences = {
        "published": f"Published objects {moved} by {{}}.",
        "joined": "Joined objects lie {} from the one that is sent in their place.",
    }
    for kind, sentence in sentences.items():
        counts = np.sum([section.distances[kind] for section in merged or sections], axis=0)
        if counts.any():
            wanted = np.array([0.5, 0.99, 1]) * counts.sum()
            median, most, largest = counts.cumsum().searchsorted(wanted) * DISTANCE_STEP
            spread = f"{median:.2f} m (median; 99% {most:.2f} m, largest {largest:.2f} m)"
            yield sentence.format(spread)


def _differences(comparison: Comparison) -> list[str]:
    published, found = _all_fates(comparison)[PUBLISHED], comparison.differences
    if not found.counts:
        return ["No other value of a published object differs."] if published else []
    rows = []
    for (value, cause), count in found.counts.most_common():
        size = f"{found.largest[value, cause]:.3g}{UNITS[value]}" if value in UNITS else ""
        rows.append((value, share(count, published), size, cause))
    rows.sort(key=lambda row: UNDOCUMENTED not in row[-1])
    return columns([("values that differ", "of published", "up to", "why"), *rows]).splitlines()


def _unexplained(comparison: Comparison) -> list[str]:
    start, frame = comparison.recording.start, comparison.replay.manager.ego.frame
    rows, more = [("topic", "time", "second", "x, y (m)", "label", "")], 0
    for topic, tally in comparison.tallies.items():
        more += max(tally.counts["unexplained"] - _LISTED, 0)
        listed = islice(tally.unexplained(), _LISTED)
        for seconds, position, frame_id, place, label, reason in listed:
            where = f"{round(position.real, 1)}, {round(position.imag, 1)}"  # 1e300 stays short.
            if frame_id != frame:
                where += f" in {frame_id}"
                if reason != outcomes.UNPLACED.reason:
                    where += f" ({place.real:.1f}, {place.imag:.1f} in {frame})"
            when = time_of_day(start + round(seconds * 1e9))
            rows.append((topic, when, f"{seconds:.2f}", where, label, reason))
    if len(rows) == 1:
        return []
    return columns(rows).splitlines() + [f"And {more:,} more, which --json lists."] * bool(more)
