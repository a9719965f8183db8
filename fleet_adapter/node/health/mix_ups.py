"""Recognise radars that are mixed up: swapped, in one frame, or one and the same."""

import math

import numpy as np

from fleet_adapter.node.events.causes import Cause
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.objects import X
from fleet_adapter.node.pipeline import Pipeline

_FAR_OFF = math.radians(15)  # No workshop mounts a radar that badly, and no two look so alike.


def with_mix_ups(findings: dict[Pipeline, list[Finding]]) -> dict[Pipeline, list[Finding]]:
    """Replace each finding of a wrong yaw that a mix-up explains. A correction would hide that."""
    if not any(findings.values()):
        return findings
    declared = {radar: mount.yaw for radar in findings if (mount := radar.mount.corrected())}
    astray = {  # The direction in which each really looks, if that is far from its mount's.
        radar: finding.numbers["direction"]
        for radar in declared
        for finding in findings[radar]
        if finding.cause is Cause.YAW_OFF
        and not _near(finding.numbers["direction"], declared[radar])
    }

    def explained(radar: Pipeline) -> Finding | None:
        frame = radar.mount.frame
        if (
            len(sharing := [other.name for other in declared if other.mount.named_frame == frame])
            > 1
        ):
            return Finding(
                Cause.SHARED_FRAME,
                ": {radars} send in {frame}, but do not look the same way. Give each driver the "
                "frame_id of its own mount",
                radars=" and ".join(sharing),
                frame=frame,
            )
        for other in astray:
            if _near(astray[radar], declared[other]):
                return Finding(
                    Cause.SWAPPED,
                    ": {radars} look each other's way. Exchange their cables, ids or addresses",
                    radars=" and ".join(sorted((radar.name, other.name))),
                )
        return None

    better = {radar: explained(radar) for radar in astray}
    return {
        radar: [(of.cause is Cause.YAW_OFF and better.get(radar)) or of for of in found]
        for radar, found in findings.items()
    }


def read_twice(radar: Pipeline, radars: list[Pipeline]) -> list[Finding]:
    """Find a relay: two radars in one place never measure exactly the same."""
    frame, own = radar.mount.named_frame, radar.latest
    if not (own and len(own.objects.uuids) and radar.mount.frame == frame):
        return []
    same = [
        other.name
        for other in radars
        if other.mount.frame == frame and other.latest
        if other is radar or np.array_equal(other.latest.objects.values[X], own.objects.values[X])
    ]
    wording = ": {radars} have the same frames, as a topic and its relay do. Keep one of them"
    return [Finding(Cause.READ_TWICE, wording, radars=" and ".join(same))] if len(same) > 1 else []


def _near(one: float, other: float) -> bool:
    return abs(math.remainder(one - other, math.tau)) < _FAR_OFF
