"""Replay the drives that `calibrate` is given, and refuse what no correction should hide."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

from fleet_adapter.config import Vehicle
from fleet_adapter.node.events.report import Cause, Finding
from fleet_adapter.node.health.mix_ups import with_mix_ups
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.watching.alignment import own_fault, shared_fault
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.calibrate.solving import Calibration, calibrate
from fleet_adapter.tools.calibrate.survey import Survey
from fleet_adapter.tools.playback import Playback


def measure(
    bags: Sequence[Path], vehicle: Vehicle, transforms: Path | None = None
) -> tuple[Survey, Calibration]:
    survey, unique = Survey(), {bag.resolve(): bag for bag in bags}.values()
    for recording in sorted((Recording(bag, transforms) for bag in unique), key=lambda r: r.start):
        # Merging makes the node read the odometry. Its output is not needed, so it may be rare.
        playback = Playback(recording, replace(vehicle, merge=None), rate=1.0)
        survey.listen(playback.manager)
        deque(playback.replay.run(), maxlen=0)
        survey.finish(playback.manager)
    found, pipelines = calibrate(survey.samples), playback.manager.pipelines
    if not any(radar.yaw or radar.mirrored for radar in found.radars.values()):
        reasons = {name: survey.missing[name] for name in pipelines}
        lines = (
            f"{', '.join(name for name in reasons if reasons[name] == reason)}: {reason}"
            for reason in dict.fromkeys(reasons.values())
        )
        raise BagError("No radar can be calibrated. " + ". ".join(lines))

    faults: dict[Pipeline, list[Finding]] = {pipeline: [] for pipeline in pipelines.values()}
    for name, radar in found.radars.items():
        faults[pipelines[name]] += filter(None, [own_fault(radar, is_alone=False)])
    for fault in shared_fault(found.radars), *chain(*with_mix_ups(faults).values()):
        if fault and fault.cause in (Cause.ODOMETRY_MIRRORED, Cause.SWAPPED, Cause.SHARED_FRAME):
            raise BagError(f"No correction can mend this: {fault}")
    return survey, found
