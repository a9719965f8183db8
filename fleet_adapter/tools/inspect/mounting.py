"""Judge a radar's yaw over a whole drive, or say what is missing for that.

This is the node's fit, on every frame and every stretch of road.
"""

import math
from collections import Counter
from typing import NamedTuple

from fleet_adapter.node.ego import Ego
from fleet_adapter.node.ego.motion import REACH
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.watching.mount import DeclaredMount, MountFinder
from fleet_adapter.node.watching.odometry import OdometryCheck
from fleet_adapter.node.watching.route import STRETCH, Stretch
from fleet_adapter.node.watching.sample import PlacedFrame
from fleet_adapter.node.watching.yaw import EARLIEST, HARMLESS, LATEST
from fleet_adapter.node.watching.yaw_fit import Yaw, fit_stretch
from fleet_adapter.tools.inspect.changes import DatedFit, Period, find_periods
from fleet_adapter.tools.inspect.thinned import Thinned

_MEASURABLE = 0.5  # Degrees. An error that is certain to be larger is worth a remark.
_SHORTEST_DRIVE = 50.0  # m
_STRETCHES_KEPT = 1000


class Mounting(NamedTuple):
    mount: DeclaredMount
    missing: str = ""  # Why there is no number.
    periods: tuple[Period, ...] = ()  # More than one if the yaw changed during the drive.
    advice: str = ""  # What the last period's error does, and how to correct it.

    @property
    def yaw(self) -> Yaw | None:
        """The error at the end of the drive."""
        return self.periods[-1].yaw if self.periods else None

    @property
    def is_off(self) -> bool:
        return self._exceeds(HARMLESS)

    @property
    def is_slightly_off(self) -> bool:
        return self._exceeds(_MEASURABLE) and not self.is_off

    def _exceeds(self, degrees: float) -> bool:
        return self.yaw is not None and abs(self.yaw.error) - self.yaw.uncertainty > degrees


class MountSurvey:
    def __init__(self, radar: Pipeline, ego: Ego, odometry: OdometryCheck) -> None:
        self.mounts = MountFinder(radar, ego)
        self._radar, self._ego, self._odometry = radar, ego, odometry
        self._stretch = Stretch(ego.motion)
        self._fits: Thinned[DatedFit] = Thinned(_STRETCHES_KEPT)
        self._now = 0.0  # s into the bag, of the stretch's last frame.
        self._frames: Counter[str] = Counter()  # By what was wrong with them, or "".
        self._lag = 0.0  # s behind the odometry, of the last frame with a bad clock
        self._newest_odometry = 0, -math.inf  # Its stamp, and when that was first seen.
        self._untrusted = 0.0  # m on which the odometry was not to be trusted.

    def add(self, stamp: int, frame: PlacedFrame | None, now: float) -> None:
        """Take a frame, with its objects unless the node dropped it."""
        stamps, stretch = self._ego.motion.stamps, self._stretch
        if stamps and stamps[-1] != self._newest_odometry[0]:
            self._newest_odometry = stamps[-1], now
        newest, since = self._newest_odometry
        if now - since > REACH / 1e9:
            self._frames["no odometry"] += 1
        elif not EARLIEST < (lag := (newest - stamp) / 1e9) < LATEST:
            self._frames["bad clock"] += 1
            self._lag = lag
        elif self._odometry.finding:
            self._frames["wrong odometry"] += 1
            stretch.forget()
        elif frame:
            self._frames[""] += 1
            if stretch.add(frame):
                self._now = now
                if stretch.length >= stretch.due_at:
                    self._end_stretch()

    def judge(self) -> Mounting:
        if self._stretch.length > STRETCH / 2:
            self._end_stretch()
        mount, periods = self.mounts.find(), find_periods(self._fits.items)
        if missing := self._missing(mount, periods):
            return Mounting(mount, missing)
        return Mounting(mount, "", tuple(periods), str(self.mounts.advice(periods[-1].yaw)))

    def _end_stretch(self) -> None:
        stretch, mount = self._stretch, self.mounts.find().transform
        if not (route := mount and stretch.route(mount.position)):
            self._untrusted += stretch.length
        elif fit := fit_stretch(route):
            self._fits.add(DatedFit(self._now - route.seconds[-1], self._now, fit))
        elif stretch.extend():
            return
        stretch.begin_next()

    def _missing(self, mount: DeclaredMount, periods: list[Period]) -> str:
        """Say why there is no number, or nothing if there is one."""
        ego, driven = self._ego, self._stretch.reckoning.driven
        commonest = max(self._frames, key=self._frames.__getitem__, default="no odometry")
        if not self._radar.timing.frames and (mount.transform or not mount.frame):
            return "no usable frames"
        if not mount.transform:
            link = f"no transform from {mount.frame} to {ego.frame}"
            lack = link if mount.frame else "no frame of its name"
            return f"no mount: {ego.tf_static.topic} has {lack}"
        if not ego.motion.stamps:
            return f"no odometry on {ego.odometry.topic}"
        if driven >= _SHORTEST_DRIVE and periods and periods[-1].yaw.is_usable:
            return ""
        if commonest == "bad clock":
            side = "behind" if self._lag > 0 else "ahead of"
            return f"bad clock: its stamps are {abs(self._lag):.1f} s {side} the odometry's"
        if commonest == "no odometry":
            return f"no odometry on {ego.odometry.topic} for most frames"
        if self._frames["wrong odometry"] or self._untrusted > driven / 2:
            return "wrong odometry: its pose and its twist do not fit one vehicle's drive"
        if driven < _SHORTEST_DRIVE:
            return f"too little driving: under {_SHORTEST_DRIVE:g} m"
        return "too little driving past standing objects"
