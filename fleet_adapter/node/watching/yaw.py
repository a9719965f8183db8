"""Notice on the road that a radar is turned."""

import cmath
import math
from collections import deque
from statistics import median

from fleet_adapter.node.ego.motion import Motion
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.watching.mount import MountFinder
from fleet_adapter.node.watching.route import STRETCH, Route, Stretch
from fleet_adapter.node.watching.sample import PlacedFrame, RadarPose
from fleet_adapter.node.watching.yaw_fit import ENOUGH_OBJECTS, StretchFit, combine, fit_stretch

HARMLESS = 1.0  # Degrees. The radars of real cars are off by this much.
EARLIEST, LATEST = -0.3, 0.7  # s by which a frame's stamp may be behind the newest odometry's.

# An error over n stretches is a fault from 1.55° + 1.1° / n, which is 2.1° for two,
_LIMIT, _LIMIT_OF_FEW = 1.55, 1.1
_MARGIN = 1.25  # and only if it exceeds HARMLESS by this many times its uncertainty.
_WINDOWS, _WINDOWS_SIDEWAYS = (2, 3, 4, 6, 10), (4, 6, 10, 16)  # The values of n that are tried.
_STRAIGHT = math.radians(1.2)  # A stretch that shows less says that the radar is straight.
_BASELINE = 5.0  # m between two frames at least, for a quick look to compare them.
_PLENTY = ENOUGH_OBJECTS * STRETCH  # m that it must follow objects in all to pass a stretch.
_REST = 120.0  # m for which a side radar is left alone after a straight stretch, to save CPU.
_BRISK = 3.0  # m/s. Below this, one frame a second is always enough.


class YawCheck:
    """A quick look passes most stretches. Only the others get the fit, at ten times the cost."""

    def __init__(self, mounts: MountFinder, motion: Motion) -> None:
        self.finding: Finding | None = None
        self.wants_more = False  # Whether it needs two frames a second.
        self._mounts, self._motion, self._stretch = mounts, motion, Stretch(motion)
        self._fits: deque[StretchFit] = deque(maxlen=max(_WINDOWS_SIDEWAYS))  # Since doubt arose.
        self._straight_in_a_row = 0  # Stretches.
        self._axis = 0j  # The declared one, that the fits refer to.
        self._rest, self._last_stamp = 0.0, 0  # The metres left to rest, as of this stamp.

    def add(self, frame: PlacedFrame, radar: RadarPose, speed: float, bad_odometry: bool) -> None:
        stamp, stretch = frame.stamp, self._stretch
        self._rest -= speed * abs(stamp - self._last_stamp) / 1e9
        self._last_stamp, self.wants_more = stamp, False
        if self._rest > 0:
            return
        on_time = EARLIEST < (self._motion.stamps[-1] - stamp) / 1e9 < LATEST
        if bad_odometry or not (radar.axis and on_time):
            stretch.forget()
            return
        if radar.axis != self._axis:
            self._axis, self.finding = radar.axis, None
            self._fits.clear()
            stretch.forget()
        if stretch.add(frame) and stretch.length >= stretch.due_at:
            self._end_stretch(radar)
        undecided = (bool(self._fits) or stretch.due_at > STRETCH) and not self.finding
        self.wants_more = speed > _BRISK and self._rest <= 0 and (radar.sideways or undecided)

    def _end_stretch(self, radar: RadarPose) -> None:
        route = self._stretch.route(radar.position)
        angle, fit = self._measure(route, radar.sideways) if route else (None, None)
        if route and angle is None and self._stretch.extend():
            return
        self._stretch.begin_next()
        if fit:
            self._fits.append(fit)
        if straight := angle is not None and abs(angle) <= _STRAIGHT:
            self._straight_in_a_row += 1
            if self._straight_in_a_row >= (3 if self.finding else 2):
                self.finding = None
                self._fits.clear()
        elif fit:
            self._straight_in_a_row = 0
            self._judge(_WINDOWS_SIDEWAYS if radar.sideways else _WINDOWS)
        if radar.sideways and not self._fits:
            self._rest = _REST if straight else _REST / 3
            self._stretch.forget()

    def _measure(self, route: Route, sideways: bool) -> tuple[float | None, StretchFit | None]:
        """Give the yaw error in rad if the stretch shows one, and the fit if one was needed."""
        if not self._fits:  # Once there is doubt, all are fitted, so that the good ones count too.
            angles, metres = _quick_look(route, sideways)
            seems_straight = bool(angles) and abs(angle := median(angles)) <= _STRAIGHT
            if seems_straight and metres >= _PLENTY:
                return angle, None
            if len(angles) < (ENOUGH_OBJECTS if seems_straight else 1):
                return None, None
        fit = fit_stretch(route)
        return fit.error if fit else None, fit

    def _judge(self, windows: tuple[int, ...]) -> None:
        """Find the shortest run of latest stretches that leaves no doubt."""
        fits = list(self._fits)
        counts = [count for count in windows if count <= len(fits)]
        for count in counts[-1:] if self.finding else counts:
            yaw = combine(fits[-count:])
            limit = max(_LIMIT + _LIMIT_OF_FEW / count, HARMLESS + _MARGIN * yaw.uncertainty)
            if yaw.stretches >= windows[0] and yaw.is_usable and abs(yaw.error) > limit:
                self.finding = self._mounts.advice(yaw)
                self._fits = deque(fits[-count:], self._fits.maxlen)
                return


def _quick_look(route: Route, sideways: bool) -> tuple[list[float], float]:
    """Give the angles that standing objects show, and the metres that they were followed in all.

    It compares the stretch's ends or, if that shows too little, frames a few metres apart.
    """
    origins, last = route.origins, len(route.frames) - 1
    angles = [] if sideways or last == 1 else _angles_between(route, 0, last)
    metres = len(angles) * route.length
    for first in reversed(range(last)):
        if metres < _PLENTY and (way := abs(origins[last] - origins[first])) >= _BASELINE:
            more = _angles_between(route, first, last)
            angles, metres, last = angles + more, metres + way * len(more), first
    return angles, metres


def _angles_between(route: Route, first: int, last: int) -> list[float]:
    """Give the yaw error that each object shows which stood still from one frame to another."""
    before, after = route.frames[first], route.frames[last]
    if abs(way := route.origins[last] - route.origins[first]) < _BASELINE:
        return []
    was, now = route.forwards[first] / way, route.forwards[last] / way
    earlier = dict(zip(before.uuids.tolist(), before.beams.tolist(), strict=True))
    # Each object's way back, divided by the radar's way. If the object stands, that is of length 1.
    ratios = [
        earlier[uuid] * was - beam * now
        for uuid, beam in zip(after.uuids.tolist(), after.beams.tolist(), strict=True)
        if uuid in earlier
    ]
    return [cmath.phase(r) for r in ratios if 0.9 < math.hypot(r.real, r.imag) < 1.1]
