"""Put a comparison with the old chain into words, or into JSON."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, TextIO

import numpy as np

from fleet_adapter.config.text import columns, paragraphs
from fleet_adapter.node.merging import fates
from fleet_adapter.tools.clock_times import describe_drive, time_of_day
from fleet_adapter.tools.compare.comparison import UNPLACED, VERDICTS, Comparison
from fleet_adapter.tools.compare.values import UNITS
from fleet_adapter.tools.summary import remarks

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
    groups, lost = comparison.groups, Counter[tuple[str, str, str]]()
    totals = dict(groups.count("topic", "radar"))
    totals |= {(topic, ""): count for topic, count in groups.count("topic").items()}
    candidates = groups.count(
        "topic", "radar", "reason", "early", verdict=["left_out", "unchecked"]
    )
    for (topic, radar, reason, is_early), count in candidates.items():
        is_start = is_early and (not radar or comparison.is_start(radar, reason))
        if reason not in _NO_LOSS and not is_start:
            lost[topic, radar, reason or "unchecked"] += count
    found = (Loss(*key, count, totals[key[:2]]) for key, count in sorted(lost.items()))
    return [of for of in found if of.objects >= of.of * _TOLERATED.get(of.reason, _REAL_SHARE)]


def verdict(comparison: Comparison) -> tuple[bool, list[str]]:
    """Say whether there is a finding, and give the verdict's lines."""
    totals, found, lines = comparison.groups.count("verdict"), losses(comparison), []
    if unexplained := totals["unexplained"]:
        lacks = f"{unexplained:,} of {totals.total():,} old objects"
        lines.append(f"UNEXPLAINED: this node lacks {lacks} without a reason.")
    for radar, reason in dict.fromkeys(loss[1:3] for loss in found):
        worst = max((of for of in found if of[1:3] == (radar, reason)), key=lambda of: of.objects)
        part = share(worst.objects, worst.of)
        lines.append(
            f"LEFT OUT: {part} of {radar}'s old objects on {worst.topic}, for {reason}."
            if radar
            else f"UNCHECKED: {part} of the old objects on {worst.topic}. Record with fewer topics."
        )
    checked = totals.total() - totals["unchecked"]
    fine = f"Nothing is unexplained among {checked:,} old objects, and no radar is left out."
    return bool(lines), lines or [fine]


def as_text(comparison: Comparison) -> str:
    rows: list[tuple[str, ...]] = [("old objects", "count", *VERDICTS)]
    for title, topics in sections(comparison).items():
        counts = comparison.groups.count("verdict", topic=topics)
        rows.append(_shares(title, [counts[verdict] for verdict in VERDICTS]))
        if len(topics) in (1, len(comparison.topics)):  # It must fit on a screen.
            rows += [_shares(f"  {name}", of) for name, of in breakdown(comparison, topics).items()]
    return paragraphs(
        [f"{comparison.recording.path}: {describe_drive(comparison.recording)}"],
        columns(rows).splitlines(),
        explanations(comparison),
        [*notes(comparison), *verdict(comparison)[1]],
        _unexplained_table(comparison),
    )


def write_json(comparison: Comparison, file: TextIO) -> None:
    """Write piece by piece, since there may be any number of unexplained objects."""
    found, totals = losses(comparison), comparison.groups.count("topic", "verdict")
    for number, topic in enumerate(comparison.topics):
        counts = {verdict: totals[topic, verdict] for verdict in VERDICTS}
        counts["left_out"] += (unchecked := counts.pop("unchecked"))
        head = {"objects": sum(counts.values()), "fates": counts, "unchecked": unchecked}
        head["findings"] = [
            {"radar": of.radar or None, "reason": of.reason, "objects": of.objects, "of": of.of}
            for of in found
            if of.topic == topic
        ]
        file.write(f"{',' if number else '{'}\n{json.dumps(topic)}: {json.dumps(head)[:-1]}")
        file.write(', "unexplained": [')
        for index, (seconds, x, y, label, *_) in enumerate(_unexplained(comparison, topic)):
            x, y = (of if math.isfinite(of) else None for of in (x, y))
            entry = json.dumps({"time": seconds, "x": x, "y": y, "label": label})
            file.write(f"{',' * bool(index)}\n  {entry}")
        file.write("]}")
    file.write("\n}\n")


def sections(comparison: Comparison) -> dict[str, list[str]]:
    """Give the topics that are shown together: each merged one, and all those of single radars."""
    parts = {topic.name: [topic.name] for topic in comparison.old if not topic.radar}
    if own := [topic.name for topic in comparison.old if topic.radar]:
        parts[f"{len(own)} topics of single radars" if own[1:] else own[0]] = own
    return parts


def breakdown(comparison: Comparison, topics: list[str]) -> dict[str, list[int]]:
    """Give the counts of each verdict for the labels and ranges that occur."""
    tables = (comparison.groups.count(key, "verdict", topic=topics) for key in ("label", "range"))
    return {name: [of[name, verdict] for verdict in VERDICTS] for of in tables for name, _ in of}


def explanations(comparison: Comparison) -> list[str]:
    """Say why objects were removed, how far the others moved, and which values differ."""
    differences, lines, rows = comparison.differences, [], []
    for fate, title in ("filtered", "Filtered by"), ("left_out", "Left out"):
        if reasons := comparison.groups.count("reason", verdict=[fate]).most_common():
            lines.append(f"{title}: {', '.join(f'{of} {count:,}' for of, count in reasons)}.")
    for fate, sentence in (
        ("published", "Published objects were moved by {} to the merged stamp."),
        ("joined", "Joined objects lie {} from the one that is sent in their place."),
    ):
        if counts := comparison.distances.count("centimetres", verdict=[fate]):
            at = np.cumsum([*counts.values()]).searchsorted(
                np.array([0.5, 0.99, 1]) * counts.total()
            )
            metres = np.array([*counts])[at] / 100
            spread = "{:.2f} m (median; 99% {:.2f} m, largest {:.2f} m)".format(*metres)
            lines.append(sentence.format(spread))
    for way, count in sorted(differences.counts.most_common(), key=lambda of: bool(of[0].cause)):
        size = f"{differences.largest[way]:.3g}{UNITS[way.value]}" if way.value in UNITS else ""
        why = way.cause or "NOT DOCUMENTED" + f": check {way.setting}" * bool(way.setting)
        rows.append((way.value, share(count, differences.compared), size, why))
    if rows:
        table = columns([("values that differ", "of published", "up to", "why"), *rows])
        lines += ["", *table.splitlines()]
    elif differences.compared:
        lines.append("No other value of a published object differs.")
    return lines


def notes(comparison: Comparison) -> Iterator[str]:
    """Say what limits the comparison, and what may have spoilt it."""
    manager, groups = comparison.manager, comparison.groups
    yield from remarks(comparison.ledger.replay)
    for name, radar in manager.pipelines.items():
        if not radar.counters.converted.count:
            causes = ", ".join(cause for cause, of in radar.counters.drops.items() if of.count)
            why = causes or f"the bag has none on {radar.frames.topic}"
            yield f"No frame of {name} was used: {why}."
    if count := groups.count("verdict")["unchecked"]:
        yield f"{count:,} old objects are unchecked, since the recorder missed their frames."
    totals, unexplained = groups.count("topic"), groups.count("topic", verdict=["unexplained"])
    for topic in comparison.topics:
        if comparison.moved[topic] > totals[topic] / 2:
            yield f"{topic} has passed through this node, so its values are not compared."
        if count := comparison.undecodable[topic]:
            yield f"{count} messages on {topic} cannot be decoded."
        if unexplained[topic] > totals[topic] / 2:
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


def _shares(name: str, counts: list[int]) -> tuple[str, ...]:
    total, (*others, unexplained) = sum(counts), counts
    cells = (share(count, total) for count in others)
    return name, f"{total:,}", *cells, f"{unexplained:,}" if unexplained else "-"


def _unexplained(comparison: Comparison, topic: str) -> Iterator[list[Any]]:
    (file := comparison.unexplained[topic]).seek(0)
    return map(json.loads, file)


def _unexplained_table(comparison: Comparison) -> list[str]:
    start, frame, rows = comparison.recording.start, comparison.manager.ego.frame, []
    for topic in comparison.topics:
        for seconds, x, y, label, *place, why in islice(_unexplained(comparison, topic), _LISTED):
            where = f"{round(x, 1)}, {round(y, 1)}"  # 1e300 stays short.
            if (frame_id := comparison.frame_ids[topic]) != frame:
                where += f" in {frame_id}"
                if why != UNPLACED:
                    where += f" ({place[0]:.1f}, {place[1]:.1f} in {frame})"
            when = time_of_day(start + round(seconds * 1e9))
            rows.append((topic, when, f"{seconds:.2f}", where, label, why))
    lines = columns([("topic", "time", "second", "x, y (m)", "label", ""), *rows]).splitlines()
    if more := comparison.groups.count("verdict")["unexplained"] - len(rows):
        lines.append(f"And {more:,} more, which --json lists.")
    return lines if rows else []
