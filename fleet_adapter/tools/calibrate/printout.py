"""Write a calibration as a vehicle file, or as JSON."""

import json
import os
import sys
from collections.abc import Iterator

import yaml

from fleet_adapter.config import Correction, Vehicle
from fleet_adapter.node.watching.alignment import shared_fault
from fleet_adapter.tools.calibrate.corrections import totals_of, worthwhile
from fleet_adapter.tools.calibrate.solving import Calibration
from fleet_adapter.tools.calibrate.survey import Survey


def as_json(vehicle: Vehicle, found: Calibration) -> str:
    radars, mirrored = {}, []
    for name, present in _corrections(vehicle).items():
        radar = found.radars.get(name)
        radars[name] = {
            key: of and {"value": round(of.value, 4), "uncertainty": round(of.uncertainty, 4)}
            for key, of in totals_of(radar, present).items()
        }
        mirrored += [name] * (present.mirrored != bool(radar and radar.mirrored))
    return json.dumps({"radars": radars, "mirrored": mirrored})


def as_vehicle_file(config: str, vehicle: Vehicle, survey: Survey, found: Calibration) -> str:
    # The user may send this text anywhere, so only a whole path is sure to lead to the file.
    lines = [_entry("extends", os.path.abspath(os.path.expanduser(config)))]
    changes, corrections = worthwhile(found), _corrections(vehicle)
    lines.append("radars:  # ± is at 95%." if changes else "# Nothing needs to change.")
    for name, keys in changes.items():
        lines += [f"  {_entry(name, {}).removesuffix(' {}')}", "    correction:"]
        totals = totals_of(found.radars[name], corrections[name])
        for key in keys:
            if total := totals.get(key):
                unit, digits, *_ = total.quantity
                entry = _entry(key, round(total.value, digits))
                lines.append(f"      {entry}  # ± {total.uncertainty:.{digits}f}{unit}")
            else:
                lines.append(f"      {_entry(key, not corrections[name].mirrored)}")
    notes = [
        f"{name}: {note}"
        for name, present in corrections.items()
        for note in _notes(name, present, changes.get(name, []), survey, found)
    ]
    if shared_fault(found.radars):
        notes.append("All radars are turned alike. Check their common frame and the odometry first")
    return "\n".join([*lines, "", *(f"# {note}." for note in notes)]).rstrip()


def _corrections(vehicle: Vehicle) -> dict[str, Correction]:
    return {of.name: of.settings.correction for of in vehicle.radars if of.settings.enabled}


def _entry(key: str, value: object) -> str:
    """Quote what needs it, such as a radar that is called `on`."""
    return yaml.safe_dump({key: value}, width=sys.maxsize).rstrip()


def _notes(
    name: str, present: Correction, entered: list[str], survey: Survey, found: Calibration
) -> Iterator[str]:
    """Say why each other key is left out."""
    radar = found.radars.get(name)
    if name in survey.knocked:
        yield "it was turned during a drive, so only the time after that is used"
    if radar and radar.may_be_mirrored:
        yield "it is either mirrored or far turned; drive through some bends to tell which"
        return
    if {"x", "y"} & set(entered):
        yield "its position is judged by the other radars' mounts, so check it with a tape measure"
    totals = {key: of for key, of in totals_of(radar, present).items() if key not in entered}
    if fine := [f"{key} {total}" for key, total in totals.items() if total]:
        yield f"no change is needed for {', '.join(fine)}"
    if not (radar and radar.yaw):
        yield f"yaw_deg is not determined: {survey.missing[name]}"
    if radar and not radar.delay:
        yield "delay is not determined: brake, accelerate and turn near standing objects"
    if radar and (places := " and ".join(key for key in "xy" if not getattr(radar, key))):
        if name in found.disputed:
            cure = f"{' and '.join(found.disputed)} disagree about places; measure the mounts"
        elif any(name in pair for pair in found.overlaps):
            cure = "drive longer, in traffic and at several speeds"
        else:
            cure = "no other radar saw the same objects; if their views overlap, pass parked cars"
        yield f"{places} {'are' if len(places) > 1 else 'is'} not determined: {cure}"
