"""Find where a radar is mounted, and say how to correct its yaw."""

import cmath
import math
import re
from functools import lru_cache
from typing import NamedTuple

from fleet_adapter.node.ego import Ego, Transform
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.watching.sample import RadarPose
from fleet_adapter.node.watching.yaw_fit import Yaw

TURNED = "mounting yaw is off"

_SIDEWAYS = math.radians(40)  # From the vehicle's x axis.
# Words that tell no radar from another.
_FILLERS = {"radar", "link", "base", "frame", "sensor", ""}


class DeclaredMount(NamedTuple):
    frame: str  # Empty if no frame could be the radar's.
    transform: Transform | None  # Into the vehicle's frame, as declared.


class MountFinder:
    """Takes the frame that the radar's messages name.

    If they name only the vehicle's, as an SRR520's do, it takes the frame that is named like the
    radar: `front_left/radar_link` or `radar_front_left` for `front_left`.
    """

    def __init__(self, radar: Pipeline, ego: Ego) -> None:
        self._radar, self._ego = radar, ego
        self._frames_searched, self._named_alike = 0, ""

    def find(self) -> DeclaredMount:
        frame, mounts = self._radar.mount_frame, self._ego.mounts
        if frame.removeprefix("/") == self._ego.frame:
            if self._frames_searched != len(mounts.frames):
                self._frames_searched, name = len(mounts.frames), self._radar.name
                alike = [f for f in mounts.frames if "radar" in f.lower() or f == name]
                alike = [f for f in alike if _words(f) == _words(name)]
                self._named_alike = min(alike, key=len, default="")
            frame = self._named_alike
        return DeclaredMount(frame, mounts.between(frame, self._ego.frame) if frame else None)

    def pose(self) -> RadarPose:
        return _pose_of(self.find().transform)

    def advice(self, yaw: Yaw) -> Finding:
        """Say what a yaw error does to the objects, and where to correct it."""
        radar, (frame, mount), error = self._radar, self.find(), yaw.error
        sent_in = radar.latest.frame_id if radar.latest and not radar.reads_tracks else None
        if mount and (sent_in or radar.mount_frame).removeprefix("/") != self._ego.frame:
            declared = math.degrees(mount.yaw)
            yaws = f"{math.remainder(declared - error, 360):.1f}°, not {declared:.1f}°"
            cure = f"in TF: the yaw of {frame} in {self._ego.frame} is {yaws}"
        else:
            change = f"{'lower' if error > 0 else 'raise'} its yaw by {abs(error):.1f}°"
            cure = f"in the radar's stored mounting, since TF does not move its objects: {change}"
        side = "left" if error > 0 else "right"
        effect = f"objects appear {abs(error):.1f}° ± {yaw.uncertainty:.1f}° to the {side}"
        return Finding(TURNED, f": {effect}. Straighten the radar, or correct it {cure}")


def looks_sideways(mount: Transform) -> bool:
    """Such a radar sees few objects, and each only briefly. The others look ahead or back."""
    return abs(math.sin(mount.yaw)) > math.sin(_SIDEWAYS)


@lru_cache(64)
def _pose_of(mount: Transform | None) -> RadarPose:
    if mount is None:
        return RadarPose()
    return RadarPose(mount.position, cmath.rect(1, mount.yaw), looks_sideways(mount))


def _words(name: str) -> set[str]:
    return set(re.split(r"[\W_]", name.lower())) - _FILLERS
