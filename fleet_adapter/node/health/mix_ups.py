"""Recognise radars that are mixed up: swapped, in one frame, or one and the same."""

import math
from collections import defaultdict

from fleet_adapter.node.events.report import Cause, Finding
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

    def explained(radar: Pipeline, yaw_off: Finding) -> Finding:
        frame = radar.mount.frame
        sharing = [other.name for other in declared if other.mount.named_frame == frame]
        if len(sharing) > 1:
            wording = (
                ": {radars} send in {frame}, but do not look the same way. Give each driver the "
                "frame_id of its own mount"
            )
            return Finding(Cause.SHARED_FRAME, wording, radars=" and ".join(sharing), frame=frame)
        alike = [other for other in declared if _near(astray[radar], declared[other])]
        if other := next(filter(astray.__contains__, alike), None):
            wording = ": {radars} look each other's way. Exchange their cables, ids or addresses"
            radars = " and ".join(sorted((radar.name, other.name)))
            return Finding(Cause.SWAPPED, wording, radars=radars)
        if alike:  # The other may have seen too little to be judged.
            wording = ", but first check that it is not swapped with {others}, whose way it looks"
            return yaw_off.followed_by(wording, others=" or ".join(of.name for of in alike))
        return yaw_off

    return {
        radar: [
            explained(radar, of) if radar in astray and of.cause is Cause.YAW_OFF else of
            for of in found
        ]
        for radar, found in findings.items()
    }


def relays(radars: list[Pipeline]) -> dict[Pipeline, Finding]:
    """Find the radars that are read twice: two in one place never measure exactly the same."""
    if len({radar.mount.named_frame for radar in radars}) == len(radars):
        return {}
    alike = defaultdict(list)
    for radar in radars:
        frame = radar.mount.named_frame
        if radar.latest and len(radar.latest.objects.uuids) and radar.mount.frame == frame:
            alike[frame, radar.latest.objects.values[X].tobytes()].append(radar)
    wording = ": {radars} have the same frames, as a topic and its relay do. Keep one of them"
    return {
        radar: Finding(Cause.READ_TWICE, wording, radars=" and ".join(of.name for of in same))
        for same in alike.values()
        if len(same) > 1
        for radar in same
    }


def _near(one: float, other: float) -> bool:
    return abs(math.remainder(one - other, math.tau)) < _FAR_OFF
