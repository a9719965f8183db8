"""Write an inspection for a terminal, or as JSON."""

import json
from collections import defaultdict

from fleet_adapter.offline.clock_times import describe_drive
from fleet_adapter.offline.inspecting.inspection import Inspection, Verdict
from fleet_adapter.offline.inspecting.mounting import Mounting
from fleet_adapter.text import columns, printable


def as_text(inspection: Inspection) -> str:
    recording, radars = inspection.recording, inspection.radars
    titles = "radar", "verdict", "rate", "missed", "gaps", "stamp age", "yaw error"
    table = columns([titles, *(_row(name, verdict) for name, verdict in radars.items())])
    faults = [f"{name}: {found}" for name, of in radars.items() for found in of.findings]
    blocks = [
        [f"{recording.path}: {describe_drive(recording)}"],
        table.splitlines(),
        [*faults, *inspection.faults] or ["No fault was found."],
        remarks(inspection),
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def as_json(inspection: Inspection) -> str:
    def rounded(number: float | None) -> float | None:
        return None if number is None else round(number, 3)

    radars = {
        name: {
            "rate_hz": rounded(timeline.rate),
            "missed_frames": timeline.missed,
            "stamp_age_s": rounded(timeline.age),
            "gaps": [{"start": rounded(at), "seconds": rounded(s)} for at, s in timeline.gaps],
            "yaw_error_deg": rounded(mounting.error),
            "yaw_uncertainty_deg": rounded(mounting.uncertainty),
            "findings": findings,
        }
        for name, (timeline, mounting, _, findings) in inspection.radars.items()
    }
    return json.dumps({"radars": radars}, indent=2)


def remarks(inspection: Inspection) -> list[str]:
    """Say what could not be measured, and what else is worth knowing but is no fault."""
    lacking, lines = defaultdict(list), []
    for name, verdict in inspection.radars.items():
        if verdict.mounting.missing:
            lacking[verdict.mounting.missing].append(name)
    for missing, names in lacking.items():
        whose = "any radar" if len(names) == len(inspection.radars) > 1 else ", ".join(names)
        lines.append(f"No yaw error for {whose}: {missing}.")
    return lines + inspection.notes


def yaw_text(mounting: Mounting) -> str:
    if mounting.error is None:
        return "unknown"
    return f"{mounting.error:+.2f}° ± {mounting.uncertainty:.2f}°"


def _row(name: str, verdict: Verdict) -> list[object]:
    timeline, mounting = verdict.timeline, verdict.mounting
    return [
        name,
        "FAULT" if verdict.findings else "OK",
        "-" if timeline.rate is None else f"{timeline.rate:.1f} Hz",
        "-" if timeline.missed is None else timeline.missed,
        len(timeline.gaps),
        "-" if timeline.age is None else f"{timeline.age:.3f} s",
        yaw_text(mounting),
    ]
