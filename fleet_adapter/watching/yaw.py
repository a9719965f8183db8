"""Notice on the road that a radar is turned."""

import cmath
import math
from collections import deque
from statistics import median

from fleet_adapter import objects as row
from fleet_adapter.ego import Ego
from fleet_adapter.events.report import Finding
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.watching.mount import MountFinder, looks_sideways
from fleet_adapter.watching.route import LONGEST_STRETCH, STRETCH, PlacedFrame, Route, Routes
from fleet_adapter.watching.sample import Sample
from fleet_adapter.watching.yaw_fit import ENOUGH_OBJECTS, StretchFit, combine, fit_stretch

SOUND = 1.0  # Degrees by which the radars of real cars are off without harm.
EARLIEST, LATEST = -0.3, 0.7  # s by which a frame's stamp may be behind the newest odometry's.

# An error is a fault from 2.1° on two stretches, down to 1.7° on ten,
_LIMIT, _LIMIT_OF_FEW = 1.55, 1.1
_MARGIN = 1.25  # and only if it exceeds SOUND by so many times its uncertainty.
_STRAIGHT = math.radians(1.2)  # A stretch that shows less speaks for the radar.
_HOP = 5.0  # m between two frames that a quick look compares.
_PLENTY = ENOUGH_OBJECTS * STRETCH  # m that it must follow objects in all to pass a stretch.
_REST = 120.0  # m without any work after a straight stretch, for a radar that looks sideways.
_WINDOWS = {False: (2, 3, 4, 6, 10), True: (4, 6, 10, 16)}  # Stretches, by `sideways`.


class YawCheck:
    """A quick look at two frames passes most stretches. Only the others get the whole fit."""

    def __init__(self, radar: Pipeline, ego: Ego) -> None:
        self.finding: Finding | None = None
        self.wants_more = False  # Whether it needs two samples a second.
        self._radar, self._motion = radar, ego.motion
        self._mounts, self._routes = MountFinder(radar, ego), Routes(ego.motion)
        self._doubtful: deque[StretchFit] = deque(maxlen=max(_WINDOWS[True]))  # The latest ones.
        self._straight = 0  # Stretches in a row.
        self._declared = 0.0  # The mount's yaw.
        self._fit_at = STRETCH  # m along the stretch
        self._rest, self._last_stamp = 0.0, 0  # m

    def add(self, sample: Sample) -> None:
        stamp, routes, speed = sample.stamp, self._routes, abs(sample.twist.x)
        self._rest -= speed * abs(stamp - self._last_stamp) / 1e9
        self._last_stamp, self.wants_more = stamp, False
        if self._rest > 0:
            return
        mount, latest = self._mounts.find().transform, self._radar.latest
        on_time = EARLIEST < (self._motion.stamps[-1] - stamp) / 1e9 < LATEST
        if sample.odometry_is_suspect or not (mount and latest and on_time):
            routes.forget()
            return
        if mount.yaw != self._declared:  # What was measured is of another mount.
            self._declared, self.finding = mount.yaw, None
            self._doubtful.clear()
            routes.forget()
        sideways = looks_sideways(mount)
        if routes.drive_to(stamp):
            values, uuids = latest.objects
            routes.add(PlacedFrame(stamp, uuids, sample.position, values[row.X + row.SIZE]))
            if not routes.length:
                self._fit_at = STRETCH
            elif routes.length >= self._fit_at:
                self._end_stretch(routes.route(mount.position), sideways)
        undecided = (bool(self._doubtful) or self._fit_at > STRETCH) and not self.finding
        self.wants_more = speed > 3 and self._rest <= 0 and (sideways or undecided)

    def _end_stretch(self, route: Route | None, sideways: bool) -> None:
        angle = stretch = None
        if route:
            # Once there is doubt, every stretch is fitted, so that the good ones count too.
            angles, metres = ([], 0.0) if self._doubtful else _quick_look(route, sideways)
            is_straight = bool(angles) and abs(median(angles)) <= _STRAIGHT
            if is_straight and metres >= _PLENTY:
                angle = median(angles)
            elif self._doubtful or len(angles) >= (ENOUGH_OBJECTS if is_straight else 1):
                stretch = fit_stretch(route)
                angle = stretch.error if stretch else None
            if angle is None and route.length < LONGEST_STRETCH:
                self._fit_at = route.length + STRETCH
                return
        self._fit_at = STRETCH
        self._routes.begin_next()
        if stretch:
            self._doubtful.append(stretch)
        if straight := angle is not None and abs(angle) <= _STRAIGHT:
            self._straight += 1
            if self._straight >= (3 if self.finding else 2):
                self.finding = None
                self._doubtful.clear()
        elif stretch:
            self._straight = 0
            self._judge(sideways)
        if sideways and not self._doubtful:
            self._rest = _REST if straight else _REST / 3
            self._routes.forget()

    def _judge(self, sideways: bool) -> None:
        """Find the shortest run of latest stretches that leaves no doubt."""
        stretches = list(self._doubtful)
        windows = [count for count in _WINDOWS[sideways] if count <= len(stretches)]
        for count in windows[-1:] if self.finding else windows:
            yaw = combine(stretches[-count:])
            enough = yaw.stretches >= windows[0] and yaw.is_usable
            limit = max(_LIMIT + _LIMIT_OF_FEW / count, SOUND + _MARGIN * yaw.uncertainty)
            if enough and abs(yaw.error) > limit:
                self.finding = self._mounts.advice(yaw)
                self._doubtful = deque(stretches[-count:], self._doubtful.maxlen)
                return


def _quick_look(route: Route, sideways: bool) -> tuple[list[float], float]:
    """Give the angles that standing objects show, and the metres that they were followed in all.

    It compares the stretch's ends or, if that shows too little, frames a few metres apart.
    """
    seats, last = route.seats, len(route.frames) - 1
    angles = [] if sideways or last == 1 else _angles_between(route, 0, last)
    metres = len(angles) * route.length
    for first in reversed(range(last)):
        if metres < _PLENTY and (way := abs(seats[last] - seats[first])) >= _HOP:
            more = _angles_between(route, first, last)
            angles, metres, last = angles + more, metres + way * len(more), first
    return angles, metres


def _angles_between(route: Route, first: int, last: int) -> list[float]:
    """Give the yaw error that each object shows which stood from one frame to another."""
    before, after, mount = route.frames[first], route.frames[last], route.mount
    was, now = route.forwards[first], route.forwards[last]
    if abs(way := route.seats[last] - route.seats[first]) < _HOP:
        return []
    earlier = dict(zip(before.uuids.tolist(), before.positions.tolist(), strict=True))
    ratios = [
        ((earlier[uuid] - mount) * was - (position - mount) * now) / way
        for uuid, position in zip(after.uuids.tolist(), after.positions.tolist(), strict=True)
        if uuid in earlier
    ]
    return [cmath.phase(r) for r in ratios if 0.9 < math.hypot(r.real, r.imag) < 1.1]
