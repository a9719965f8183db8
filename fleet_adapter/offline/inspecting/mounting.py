"""Judge each radar's yaw from an ordinary drive, or say what is missing for that."""

import math
import re
from collections import Counter
from typing import NamedTuple

from fleet_adapter import objects as row
from fleet_adapter.ego import Ego, Transform, Unknown
from fleet_adapter.ego.motion import REACH
from fleet_adapter.manager import Manager
from fleet_adapter.objects import Reading
from fleet_adapter.offline.inspecting.passes import Passes
from fleet_adapter.offline.inspecting.yaw import fit_yaw
from fleet_adapter.offline.playback import placed
from fleet_adapter.pipeline import Pipeline

LIMIT = 0.75  # Degrees. A larger error is a fault,
_USUAL = 0.4  # if it is certain to be more than that of a well-mounted radar.
_USELESS = 1.5  # Degrees of uncertainty.
_SHORTEST_DRIVE = 50.0  # m
_LEAD = 0.3  # s by which a frame's stamp may be ahead of the newest odometry's.
_ANY_RADAR = {"radar", "link", "base", "frame", "sensor", ""}


class Mounting(NamedTuple):
    frame: str
    mount: Transform | None  # As declared.
    in_tf: bool  # Whether TF places the objects. Else the radar does, by its stored mounting.
    missing: str = ""  # Why there is no number.
    error: float | None = None  # Degrees, positive when objects appear to the left.
    uncertainty: float | None = None  # Degrees to each side, at 95%.

    @property
    def is_off(self) -> bool:
        return abs(self.error or 0) > max(LIMIT, _USUAL + (self.uncertainty or 0))


class Mountings:
    def __init__(self, manager: Manager) -> None:
        self._radars = {name: _Radar(of, manager.ego) for name, of in manager.pipelines.items()}
        self._ego, self._odometry = manager.ego, (0, -math.inf)  # Its last stamp, and since when.

    def add(self, name: str, stamp: int, reading: Reading | None, now: float) -> None:
        """Take a frame, with its objects unless the node dropped it."""
        radar, stamps = self._radars[name], self._ego.motion.stamps
        if stamps and stamps[-1] != self._odometry[0]:
            self._odometry = stamps[-1], now
        lead = (stamp - self._odometry[0]) / 1e9
        if now - self._odometry[1] > REACH / 1e9:
            radar.frames["no odometry"] += 1
        elif not -REACH / 1e9 < lead < _LEAD:
            radar.frames["bad clock"] += 1
            radar.lead = lead
        elif reading:
            radar.add(reading)

    def judge(self) -> dict[str, Mounting]:
        return {name: radar.judge() for name, radar in self._radars.items()}


class _Radar:
    def __init__(self, pipeline: Pipeline, ego: Ego) -> None:
        self.frames: Counter[str] = Counter()  # By what was wrong with them.
        self.lead = 0.0
        self._pipeline, self._ego, self._passes = pipeline, ego, Passes(ego.motion)
        self._guess = 0, ""  # For so many frames in TF.

    def add(self, reading: Reading) -> None:
        self.frames[""] += 1
        if self._passes.due(reading.stamp) and (mount := self._mount()[1]):
            try:
                positions = placed(reading, self._ego).plane(row.POSITION)
            except Unknown:
                return
            values, uuids = reading.objects
            self._passes.add(uuids.tolist(), positions, values[row.X + row.SIZE], mount.position)

    def judge(self) -> Mounting:
        pipeline, passes, ego = self._pipeline, self._passes, self._ego
        frame, mount = self._mount()
        own = pipeline.latest.frame_id if pipeline.latest and not pipeline.reads_tracks else None
        result = Mounting(frame, mount, (own or pipeline.mount_frame) != ego.frame)
        passes.close()
        commonest = max(self.frames, key=self.frames.__getitem__, default="")
        if not pipeline.timing.frames and (mount or not frame):
            return result._replace(missing="no usable frames")
        if not mount:
            link = f"no transform from {frame} to {ego.frame}" if frame else "no frame of its name"
            return result._replace(missing=f"no mount: {ego.tf_static.topic} has {link}")
        if not ego.motion.stamps:
            return result._replace(missing=f"no odometry on {ego.odometry.topic}")
        if commonest == "bad clock":
            side = "ahead of" if self.lead > 0 else "behind"
            clock = f"bad clock: its stamps are {abs(self.lead):.1f} s {side} the odometry's"
            return result._replace(missing=clock)
        yaw = fit_yaw(passes.kept.items) if passes.driven >= _SHORTEST_DRIVE else None
        if yaw and (uncertainty := math.degrees(yaw.uncertainty)) <= _USELESS:
            return result._replace(error=math.degrees(yaw.error), uncertainty=uncertainty)
        if commonest or not self.frames:
            return result._replace(missing=f"no odometry on {ego.odometry.topic} for most frames")
        if passes.driven < _SHORTEST_DRIVE:
            return result._replace(missing=f"too little driving: under {_SHORTEST_DRIVE:g} m")
        return result._replace(missing="too little driving past standing objects")

    def _mount(self) -> tuple[str, Transform | None]:
        """Where the messages name only the vehicle's frame, go by the radar's name."""
        frame, mounts = self._pipeline.mount_frame, self._ego.mounts
        if frame.removeprefix("/") == self._ego.frame:
            if self._guess[0] != len(mounts.frames):
                name = self._pipeline.name
                like = [f for f in mounts.frames if "radar" in f.lower() or f == name]
                like = [f for f in like if _words(f) == _words(name)]
                self._guess = len(mounts.frames), min(like, key=len, default="")
            frame = self._guess[1]
        return frame, mounts.between(frame, self._ego.frame) if frame else None


def _words(name: str) -> set[str]:
    return set(re.split(r"[\W_]", name.lower())) - _ANY_RADAR
