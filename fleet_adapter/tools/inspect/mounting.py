"""Judge the radars' alignment over a whole drive, with the fit that `calibrate` makes."""

from collections.abc import Iterator
from typing import NamedTuple

from fleet_adapter.node.ego import Transform
from fleet_adapter.node.events.report import Cause, Finding
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.watching.alignment import Alignment, Estimate, own_fault, shared_fault
from fleet_adapter.node.watching.sample import is_sideways
from fleet_adapter.tools.calibrate.corrections import changes_of, worthwhile
from fleet_adapter.tools.calibrate.missing import Missing
from fleet_adapter.tools.calibrate.solving import calibrate
from fleet_adapter.tools.calibrate.survey import Survey

_HARMLESS_DELAY = 0.35  # s. Real trackers' objects can be this much older than their stamps.
_HARMLESS_SHIFT = 0.6  # m. Radars join their objects across this.
_CURE = "Run `fleet-adapter calibrate` on this drive"


class Mounting(NamedTuple):
    mount: Transform | None  # Into the vehicle's frame, with the correction.
    missing: Missing | None  # Why there is no yaw.
    yaw: Estimate | None  # Degrees, positive when objects appear to the left.
    findings: list[Finding]  # Each is a fault.
    remarks: list[Finding]  # None is a fault.


class MountSurvey:
    """Make it before the replay. It listens to the samples that the node's own check takes."""

    def __init__(self, manager: Manager) -> None:
        self._manager, self._survey = manager, Survey()
        self._survey.listen(manager)

    def judge(self) -> tuple[dict[str, Mounting], list[Finding]]:
        """Give each radar's mounting, and the faults that belong to no radar."""
        self._survey.finish(self._manager)
        radars, _, disputed = found = calibrate(self._survey.samples)
        shared, mountings = shared_fault(radars), {}
        improvable = {} if shared else worthwhile(found)
        for name, pipeline in self._manager.pipelines.items():
            radar, remarks = radars.get(name), []
            if shared and shared.cause is Cause.ODOMETRY_MIRRORED:
                radar, missing = None, Missing("wrong odometry", "it is left-handed")
            else:
                missing = self._survey.missing[name]
            faults = list(_faults(radar, len(radars) == 1)) if radar and not shared else []
            if name in self._survey.knocked:
                what = " during the drive, and its figures are those of the time after that"
                remarks.append(Finding(Cause.YAW_CHANGED, what))
            if name in improvable and not faults:
                remarks.append(_remark(radars[name], improvable[name]))
            mount, yaw = pipeline.mount.corrected(), radar.yaw if radar else None
            mountings[name] = Mounting(mount, None if yaw else missing, yaw, faults, remarks)
        # A radar with another fault, such as one on another's topic, may only seem misplaced.
        if shared or not disputed or any(mountings[name].findings for name in disputed):
            return mountings, [shared] if shared else []
        what = ": {radars} place the same objects apart. Measure their positions on the vehicle"
        return mountings, [Finding(Cause.MOUNTS_DISAGREE, what, radars=" and ".join(disputed))]


def _faults(radar: Alignment, is_alone: bool) -> Iterator[Finding]:
    if fault := own_fault(radar, is_alone, _CURE):
        yield fault
        return  # What else seems wrong may follow from it.
    if radar.delay and radar.delay.exceeds(_HARMLESS_DELAY):
        what = ": they are {delay} older than their stamps. " + _CURE
        yield Finding(Cause.LATE, what, delay=radar.delay)
    # A side radar sees objects only briefly, and their places depend on the scene.
    margin = 3.0 if is_sideways(radar.axis) else 1.7
    for axis, shift in ("x", radar.x), ("y", radar.y):
        if shift and abs(shift.value) > max(_HARMLESS_SHIFT, margin * shift.uncertainty):
            what = ": by its neighbours' objects, its {axis} needs {shift}. " + _CURE
            yield Finding(Cause.MISPLACED, what, axis=axis, shift=shift)


def _remark(radar: Alignment, keys: list[str]) -> Finding:
    entered = {key: change for key, change in changes_of(radar).items() if change and key in keys}
    changes = ", ".join(f"{key} by {change}" for key, change in entered.items())
    is_slight = any(abs(change.value) < change.uncertainty for change in entered.values())
    what = ": change {changes}" + ", together with its neighbours" * is_slight
    return Finding(Cause.IMPROVABLE, what, changes=changes, keys=keys)
