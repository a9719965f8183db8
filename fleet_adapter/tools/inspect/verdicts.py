"""Write inspections for a terminal, or as JSON."""

import json
from collections import defaultdict
from collections.abc import Sequence

from fleet_adapter.config.text import columns, paragraphs
from fleet_adapter.node.events.report import Cause
from fleet_adapter.tools.clock_times import zone
from fleet_adapter.tools.inspect.fleet import Drift
from fleet_adapter.tools.inspect.inspection import Inspection, Verdict

_TITLES = "radar", "verdict", "rate", "missed", "gaps", "stamp age", "objects", "range", "yaw error"


def as_text(inspection: Inspection) -> str:
    table = columns([_TITLES, *(_row(*radar) for radar in inspection.radars.items())])
    return paragraphs(
        [f"{inspection.bag}: {inspection.covers}"],
        table.splitlines(),
        _faults(inspection) or _all_clear([inspection]),
        inspection.notes,
    )


def fleet_as_text(drives: Sequence[Inspection], drifts: Sequence[Drift]) -> str:
    rows = [
        [drive.began, drive.bag, *_row(*radar)]
        for drive in drives
        for radar in drive.radars.items()
    ]
    table = columns([(f"start, {zone(drives[0].start)}", "bag", *_TITLES), *rows])
    faults = [f"{drive.bag}: {fault}" for drive in drives for fault in _faults(drive)]
    bags_of: dict[str, list[str]] = {}  # A note that many bags share is given once.
    for drive in drives:
        for note in drive.notes:
            bags_of.setdefault(note, []).append(str(drive.bag))
    notes = [
        f"{'Every bag' if len(bags) == len(drives) > 1 else ', '.join(bags)}: {note}"
        for note, bags in bags_of.items()
    ]
    trends = [str(drift) for drift in drifts] or ["No radar has drifted."]
    return paragraphs(
        table.splitlines(), notes, faults or _all_clear(drives), trends * (len(drives) > 1)
    )


def as_json(inspection: Inspection) -> str:
    def rounded(number: float | None) -> float | None:
        return None if number is None else round(number, 3)

    radars = {
        name: {
            "rate_hz": rounded(measures.rate),
            "missed_frames": measures.missed,
            "stamp_age_s": rounded(measures.age),
            "gaps": [
                {"start": rounded(g.start), "seconds": rounded(g.seconds)} for g in measures.gaps
            ],
            "objects": measures.objects,
            "range_m": measures.range,
            "yaw_error_deg": mounting.yaw and rounded(mounting.yaw.value),
            "yaw_uncertainty_deg": mounting.yaw and rounded(mounting.yaw.uncertainty),
            "findings": [*map(str, findings)],
        }
        for name, (measures, mounting, findings, *_) in inspection.radars.items()
    }
    start = rounded(inspection.start / 1e9)
    findings = [*map(str, inspection.faults)]
    return json.dumps(
        {"bag": str(inspection.bag), "start": start, "radars": radars, "findings": findings}
    )


def _all_clear(drives: Sequence[Inspection]) -> list[str]:
    remarks = (of.mounting.remarks for drive in drives for of in drive.radars.values())
    improvable = any(remark.cause is Cause.IMPROVABLE for own in remarks for remark in own)
    return ["No fault was found" + ", but corrections are worthwhile" * improvable + "."]


def _faults(inspection: Inspection) -> list[str]:
    """A finding that radars have word for word, as two that are swapped do, is given once."""
    radars_of = defaultdict(list)
    for name, verdict in inspection.radars.items():
        for finding in verdict.findings:
            radars_of[str(finding)].append(name)
    own = [f"{', '.join(names)}: {finding}" for finding, names in radars_of.items()]
    return [*own, *map(str, inspection.faults)]


def _row(name: str, verdict: Verdict) -> list[object]:
    def cell(number: float | None, form: str) -> str:
        return "-" if number is None else form.format(number)

    measures = verdict.measures
    return [
        name,
        "FAULT" if verdict.findings else "OK",
        cell(measures.rate, "{:.1f} Hz"),
        cell(measures.missed, "{}"),
        len(measures.gaps),
        cell(measures.age, "{:.3f} s"),
        cell(measures.objects, "{}"),
        cell(measures.range, "{:.0f} m"),
        verdict.mounting.yaw or "unknown",
    ]
