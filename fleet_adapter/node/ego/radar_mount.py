"""Where one radar sits, as its messages and /tf_static declare it, and as `correction` mends it."""

import math
import re
from functools import lru_cache

import numpy as np

from fleet_adapter.config.models import Correction
from fleet_adapter.node.ego.transform import IDENTITY, Transform
from fleet_adapter.node.ego.vehicle import Ego

_MIRROR = Transform(np.diag([1.0, -1.0, 1.0]), np.zeros(3))
# Words that tell no radar from another.
_FILLERS = {"radar", "link", "base", "frame", "sensor", ""}


class RadarMount:
    """Without a frame of its own, a radar is corrected about the vehicle's origin and x axis."""

    def __init__(self, name: str, ego: Ego) -> None:
        self.named_frame = ""  # The one that its frames name, or its RadarInfo.
        self._name, self._ego = name, ego
        self._frames_searched, self._named_alike = 0, ""
        self.configure(Correction())

    def configure(self, correction: Correction) -> None:
        self._change = math.radians(correction.yaw_deg), correction.x, correction.y
        self._mirrored = correction.mirrored
        self.is_corrected = self._mirrored or any(self._change)

    @property
    def frame(self) -> str:
        """The radar's own frame, or "" if none is known.

        If its messages name only the vehicle's, as an SRR520's do, this is the frame that is named
        like the radar: `front_left/radar_link` or `radar_front_left` for `front_left`.
        """
        if not self._is_the_vehicles(self.named_frame):
            return self.named_frame
        if self._frames_searched != len(frames := self._ego.mounts.frames):
            self._frames_searched, name = len(frames), self._name
            alike = [frame for frame in frames if "radar" in frame.lower() or frame == name]
            alike = [frame for frame in alike if _words(frame) == _words(name)]
            self._named_alike = min(alike, key=len, default="")
        return self._named_alike

    def declared(self) -> Transform | None:
        """Return the transform from the radar's own frame into the vehicle's, if it is known."""
        frame = self.frame
        return self._ego.mounts.between(frame, self._ego.frame) if frame else None

    def corrected(self) -> Transform | None:
        """Return `declared`, turned and shifted by the correction."""
        declared = self.declared()
        return _moved(declared, self._change) if declared and self.is_corrected else declared

    def into_vehicle_frame(self, frame_id: str) -> Transform:
        """Return what corrects objects and takes them to the vehicle's frame, or raise Unknown."""
        placing = self._ego.mount(frame_id)
        if not self.is_corrected:
            return placing
        return _correcting(placing, self._pivot(frame_id), self._change, self._mirrored)

    def correction_within(self, frame_id: str) -> Transform:
        """Return what corrects objects and leaves them in their frame, or raise Unknown."""
        yaw, x, y = self._change
        if not (yaw or self._mirrored):  # A shift is the same wherever the radar sits.
            placing = pivot = self._ego.mount(frame_id)
        elif frame_id == self.frame and not (x or y or self.declared()):
            placing = pivot = IDENTITY  # The objects' own origin is the mount, taken to be upright.
        else:
            placing, pivot = self._ego.mount(frame_id), self._pivot(frame_id)
        return _back(placing, _correcting(placing, pivot, self._change, self._mirrored))

    def _pivot(self, frame_id: str) -> Transform:
        """Return the declared mount of a radar whose objects are in this frame."""
        if self.named_frame and not self._is_the_vehicles(self.named_frame):
            return self._ego.mount(self.named_frame)
        if not self._is_the_vehicles(frame_id):
            return self._ego.mount(frame_id)
        return self.declared() or IDENTITY

    def _is_the_vehicles(self, frame_id: str) -> bool:
        return frame_id.removeprefix("/") == self._ego.frame


def _words(name: str) -> set[str]:
    return set(re.split(r"[\W_]", name.lower())) - _FILLERS


@lru_cache(256)
def _moved(mount: Transform, change: tuple[float, float, float]) -> Transform:
    yaw, x, y = change
    turn = Transform.of_quaternion((0, 0, math.sin(yaw / 2), math.cos(yaw / 2)), (0, 0, 0))
    return Transform(turn.rotation @ mount.rotation, mount.translation + np.array((x, y, 0)))


@lru_cache(256)
def _correcting(
    placing: Transform, mount: Transform, change: tuple[float, float, float], mirrored: bool
) -> Transform:
    """Take objects to the declared mount's frame, mirror them, and put them on the true mount."""
    seen = IDENTITY if placing is mount else mount.inverse().after(placing)
    return _moved(mount, change).after(_MIRROR.after(seen) if mirrored else seen)


@lru_cache(256)
def _back(placing: Transform, correcting: Transform) -> Transform:
    return placing.inverse().after(correcting)
