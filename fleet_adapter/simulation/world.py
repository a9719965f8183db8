"""Where the vehicle and every object truly are, at any time. Nothing is stepped or stored.

Each lane's traffic repeats every 560 m. A "slot" is one object of that pattern, and of a slot's
repetitions only the nearest can be in view. So a fixed number of slots holds all that is near the
vehicle. An object's number is its slot plus its repetition times the number of slots.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import ConfigError
from fleet_adapter.node.wire.table import Array
from fleet_adapter.simulation.faults import Plan, Situation, Staged
from fleet_adapter.simulation.objects import HEIGHT, Targets
from fleet_adapter.simulation.scenes import CAR, CLUTTER, STRETCHES, Kind, Lane, Scene

# The first slots are the vehicle and two free places in its lane, where a ghost can be staged.
EGO, AHEAD, BEHIND, FIRST_OBJECT = range(4)
_FREE_PLACE = 30.0  # m from the vehicle, where the scene leaves that much room
_REPEAT = 560.0  # m, over twice as far as a radar sees
_FIRST_REPETITION = 2**30  # Counting from here keeps the objects' numbers positive.
_SWING_RATE = 0.3  # rad/s, at which a lane's speed rises and falls
_NEVER = 1e7  # s. This stands for "no end" where infinity would break the arithmetic.
_STEP = 0.02  # s, for derivatives
_BRAKING = 8.0  # s that the vehicle's lane takes to stop, and to get going again
_PARKING_SPEED, _PARKING_CYCLE = 2.5, 20.0  # m/s at most, and s for going forward and back


class EgoStates(NamedTuple):
    """The vehicle's state at each of several times."""

    position: Array  # On the map.
    forward: Array  # A unit vector on the map.
    velocity: Array  # In its own frame.
    yaw_rate: Array

    def select(self, which: Array | slice) -> "EgoStates":
        return EgoStates(*(column[which] for column in self))

    def velocity_at(self, position: Array) -> Array:
        """Give the velocity over ground of points that are fixed to the vehicle."""
        velocity: Array = self.velocity + 1j * self.yaw_rate * position
        return velocity


class _Slot(NamedTuple):
    """How one slot moves."""

    start: float  # m along the road
    left: float
    speed: float
    swing_phase: float  # The same for a whole lane.
    surge: float  # m by which it runs ahead and falls back
    sway: float  # m to either side
    rate: float  # rad/s, of the surge. The sway is twice as fast.
    phase: float


class World:
    """A scene, filled with traffic at random. Times are in seconds since the start."""

    def __init__(self, scene: Scene, random: np.random.Generator, situations: Plan) -> None:
        stops = situations.of(Situation.STANDSTILL, Situation.CAR_PARK)
        self._stops = sorted(stops, key=lambda stop: stop.start)
        if any(b.start - a.end < _BRAKING for a, b in itertools.pairwise(self._stops)):
            raise ConfigError([f"standstills and car parks must be at least {_BRAKING:g} s apart"])
        self._speed_swing = scene.speed_swing
        self._wavenumber = 2 * math.pi / scene.wavelength
        self._amplitude = 1 / (scene.radius * self._wavenumber**2)
        self._bend_phase, swing_phase = random.uniform(0, 2 * math.pi, 2)

        lanes = [
            lane._replace(speed=lane.speed * random.uniform(0.95, 1.05)) for lane in scene.lanes
        ]
        free = min(_FREE_PLACE, scene.headway - CAR.length)
        members = [
            (CAR._replace(visibility=0), _Slot(start, 0, lanes[0].speed, swing_phase, 0, 0, 0, 0))
            for start in (0, free, -free)
        ]
        members += _fill(lanes[0], scene.headway, swing_phase, random)
        for lane in lanes[1:]:
            members += _fill(lane, 0, swing_phase + random.normal(0, 0.5), random)
        self._scene_slots = len(members)
        self._stretches: list[tuple[Staged, slice]] = []  # Each with the slots of its own lanes.
        for staged in situations.of(*STRETCHES):
            first = len(members)
            for lane in STRETCHES[staged.kind].lanes:
                members += _fill(lane, 0, swing_phase, random)
            self._stretches.append((staged, slice(first, len(members))))
        kinds, slots = zip(*members, strict=True)
        self.slots = len(slots)
        self._columns = np.array(slots).T.copy()  # A row for each field of _Slot.
        _, self._left, self._speed, *_ = self._columns
        self._label, length, width, self.visibility = map(np.array, zip(*kinds, strict=True))
        self.is_clutter = self._label == CLUTTER.label
        self._size = (length + 1j * width) * random.uniform(0.92, 1.05, self.slots)

    def ego(self, seconds: Array) -> EgoStates:
        number = np.array(self.slots * _FIRST_REPETITION + EGO)
        (before, position, after), (was, forward, will_be) = self._place(number, _around(seconds))
        velocity = (after - before) / (2 * _STEP) / forward
        return EgoStates(position, forward, velocity, np.angle(will_be / was) / (2 * _STEP))

    def near(self, seconds: Array) -> tuple[Array, Array, Array]:
        """Give each slot's number, map position and whether it exists, in a row for each time."""
        along = self._along(self._columns, seconds[:, None])
        repetition = np.rint((along[:, [EGO]] - along) / _REPEAT).astype(np.int64)
        numbers = np.arange(self.slots) + self.slots * (_FIRST_REPETITION + repetition)
        along += _REPEAT * repetition
        return numbers, self._road(along, self._left)[0], self._exists(along)

    def _exists(self, along: Array) -> Array:
        """On a situation's stretch of the road, its own lanes replace some of the scene's."""
        in_scene, left = np.arange(self.slots) < self._scene_slots, self._left
        exists = np.tile(in_scene, (len(along), 1))
        for staged, own in self._stretches:
            _, (rightmost, leftmost), margin = STRETCHES[staged.kind]
            times = np.array([staged.start, min(staged.end, _NEVER)])
            first, last = self._along(self._columns[:, EGO], times)
            first = first if staged.start else -math.inf
            inside = (first - margin <= along) & (along <= last + margin)
            exists[:, own] = inside[:, own]
            # Walls and tunnels have no margin. While the vehicle is beside their walls, those
            # also hide the lanes before and after the stretch.
            hidden = inside if margin else inside | inside[:, [EGO]]
            exists &= ~(hidden & in_scene & ~((rightmost < left) & (left < leftmost)))
        return exists

    def objects(self, numbers: Array, seconds: Array, ego: EgoStates) -> Targets:
        """Give the true objects in the vehicle's frame, each at its own time or all at one."""
        (before, position, after), (_, tangent, _) = self._place(numbers, _around(seconds))
        slot = numbers % self.slots
        oncoming = self._speed[slot] < 0
        return Targets(
            id=numbers,
            label=self._label[slot],
            position=(position - ego.position) / ego.forward,
            velocity=(after - before) / (2 * _STEP) / ego.forward,
            acceleration=(after - 2 * position + before) / _STEP**2 / ego.forward,
            size=self._size[slot],
            heading=np.angle(np.where(oncoming, -tangent, tangent) / ego.forward),
            existence=np.ones(len(slot)),
            variance=np.zeros(len(slot)),
            z=np.full(len(slot), HEIGHT),
            predicted=np.zeros(len(slot), bool),
        )

    def _place(self, numbers: Array, seconds: Array) -> tuple[Array, Array]:
        """Give the objects' map positions, and the road's direction there."""
        repetition, slot = np.divmod(numbers, self.slots)
        columns = self._columns[:, slot]
        _, left, _, _, _, sway, rate, phase = columns
        along = self._along(columns, seconds) + _REPEAT * (repetition - _FIRST_REPETITION)
        swayed = sway * np.sin(2 * rate * self._driven(left, seconds) + phase)
        return self._road(along, left + swayed)

    def _along(self, columns: Array, seconds: Array) -> Array:
        """Give the metres along the road at which the slots' first repetition is."""
        start, left, speed, swing_phase, surge, _, rate, phase = columns
        driven = self._driven(left, seconds)
        swing = self._speed_swing / _SWING_RATE * np.sin(_SWING_RATE * driven + swing_phase)
        along: Array = start + speed * (driven + swing) + surge * np.sin(rate * driven + phase)
        for stop in self._stops:
            if stop.kind is Situation.CAR_PARK:
                along += (left == 0) * _parking_offset(stop, seconds)
        return along

    def _driven(self, left: Array, seconds: Array) -> Array:
        """Give the time for which each lane has been moving. Only the vehicle's ever stops."""
        driven = seconds
        for stop in self._stops:
            waited = _eased(seconds - stop.start + _BRAKING) - _eased(seconds - stop.end)
            driven = driven - (left == 0) * waited
        return driven

    def _road(self, along: Array, left: Array) -> tuple[Array, Array]:
        """Give the map position and the road's direction. The road is a sine wave."""
        angle = self._wavenumber * along + self._bend_phase
        tangent = 1 + 1j * self._amplitude * self._wavenumber * np.cos(angle)
        tangent /= abs(tangent)
        return along + 1j * (self._amplitude * np.sin(angle) + left * tangent), tangent


def _eased(seconds: Array) -> Array:
    """Integrate a ramp that rises from 0 to 1 within the braking time."""
    ramp = np.clip(seconds, 0, _BRAKING)
    integral: Array = ramp**2 / (2 * _BRAKING) + np.maximum(seconds - _BRAKING, 0)
    return integral


def _parking_offset(car_park: Staged, seconds: Array) -> Array:
    """Give the metres from where the vehicle stopped, as it goes forward and back to there."""
    length = min(car_park.end, _NEVER) - car_park.start
    rate = 2 * math.pi * max(1, round(length / _PARKING_CYCLE)) / length
    inside = np.clip(seconds - car_park.start, 0, length)
    metres: Array = _PARKING_SPEED / rate * (1 - np.cos(rate * inside))
    return metres


def _around(seconds: Array) -> Array:
    """Give three rows for central differences: a step before each time, at it, and after it."""
    times: Array = seconds + np.array([[-_STEP], [0], [_STEP]])
    return times


def _fill(
    lane: Lane, free: float, swing_phase: float, random: np.random.Generator
) -> Iterator[tuple[Kind, _Slot]]:
    """Fill one repetition of a lane, leaving `free` metres empty on both sides of its start."""
    least, most = lane.gaps
    surge = min(3.0, 0.15 * least, abs(lane.speed))
    shift = 0 if free else random.uniform(0, _REPEAT)
    rear = free
    while True:
        kind = lane.kinds[random.integers(len(lane.kinds))]
        if rear + kind.length + max(free, least) > _REPEAT:
            return
        start = shift + rear + kind.length / 2
        wander = random.uniform(0.1, 0.3), random.uniform(0, 2 * math.pi)
        for left in sorted({lane.left, lane.left + lane.abreast}):
            yield kind, _Slot(start, left, lane.speed, swing_phase, surge, lane.sway, *wander)
        rear += kind.length + random.uniform(least, most)
