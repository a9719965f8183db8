"""Where the vehicle and every object truly are, at any time. Nothing is stepped or stored.

Each lane repeats after a fixed length, so a fixed number of slots holds all that is near the
vehicle. An object's number tells its slot and its repetition, and is never used again.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fleet_adapter.simulation.objects import Targets
from fleet_adapter.simulation.scenes import CAR, Kind, Lane, Scene
from fleet_adapter.wire.table import Array

# The first slots: the vehicle, and two free places in its lane that move with it.
EGO, AHEAD, BEHIND = range(3)
_FREE_PLACE = 30.0  # m from the vehicle, where the scene leaves that much room
_REPEAT = 560.0  # m, over twice as far as a radar sees
_FIRST_REPETITION = 2**30  # Keeps numbers positive.
_PULSE_RATE = 0.3  # rad/s
_STEP = 0.02  # s, for derivatives


class EgoStates(NamedTuple):
    """The vehicle's state."""

    position: Array  # On the map.
    forward: Array  # A unit vector on the map.
    velocity: Array  # In its own frame.
    yaw_rate: Array

    def select(self, which: Array | slice) -> "EgoStates":
        return EgoStates(*(column[which] for column in self))

    def carried(self, position: Array) -> Array:
        """Give the velocity over ground of points that are fixed to the vehicle."""
        velocity: Array = self.velocity + 1j * self.yaw_rate * position
        return velocity


class _Slot(NamedTuple):
    start: float  # m along the road
    left: float
    speed: float
    pulse_phase: float  # Shared by a lane.
    surge: float  # m by which it runs ahead and falls back
    sway: float
    rate: float  # rad/s, of both
    phase: float


class World:
    def __init__(self, scene: Scene, random: np.random.Generator) -> None:
        self._pulse = scene.pulse
        self._wavenumber = 2 * math.pi / scene.wavelength
        self._amplitude = 1 / (scene.radius * self._wavenumber**2)
        self._bend_phase, pulse_phase = random.uniform(0, 2 * math.pi, 2)

        lanes = [
            lane._replace(speed=lane.speed * random.uniform(0.95, 1.05)) for lane in scene.lanes
        ]
        free = min(_FREE_PLACE, scene.headway - CAR.length)
        members = [
            (CAR._replace(echo=0), _Slot(start, 0, lanes[0].speed, pulse_phase, 0, 0, 0, 0))
            for start in (0, free, -free)
        ]
        members += _fill(lanes[0], scene.headway, pulse_phase, random)
        for lane in lanes[1:]:
            members += _fill(lane, 0, pulse_phase + random.normal(0, 0.5), random)
        kinds, slots = zip(*members, strict=True)
        self.slots = len(slots)
        self._columns = np.array(slots).T.copy()
        self._label, length, width, self.echo = map(np.array, zip(*kinds, strict=True))
        self._size = (length + 1j * width) * random.uniform(0.92, 1.05, self.slots)

    def ego(self, seconds: Array) -> EgoStates:
        (before, position, after), (left, forward, right) = self._place(
            np.array(self.slots * _FIRST_REPETITION + EGO), _around(seconds)
        )
        velocity = (after - before) / (2 * _STEP) / forward
        return EgoStates(position, forward, velocity, np.angle(right / left) / (2 * _STEP))

    def near(self, seconds: Array) -> tuple[Array, Array]:
        """Give the number and the map position of each slot's object, in a row for each time."""
        along = self._along(self._columns, seconds[:, None])
        repetition = np.rint((along[:, [EGO]] - along) / _REPEAT).astype(np.int64)
        numbers = np.arange(self.slots) + self.slots * (_FIRST_REPETITION + repetition)
        return numbers, self._road(along + _REPEAT * repetition, self._columns[1])[0]

    def objects(self, numbers: Array, seconds: Array, ego: EgoStates) -> Targets:
        """Give the truth about objects, each at its own time or all at one, as the vehicle lies."""
        (before, position, after), (_, tangent, _) = self._place(numbers, _around(seconds))
        slot = numbers % self.slots
        oncoming = self._columns[2, slot] < 0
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
        )

    def _place(self, numbers: Array, seconds: Array) -> tuple[Array, Array]:
        repetition, slot = np.divmod(numbers, self.slots)
        columns = self._columns[:, slot]
        _, left, _, _, _, sway, rate, phase = columns
        along = self._along(columns, seconds) + _REPEAT * (repetition - _FIRST_REPETITION)
        return self._road(along, left + sway * np.sin(2 * rate * seconds + phase))

    def _along(self, columns: Array, seconds: Array) -> Array:
        start, _, speed, pulse_phase, surge, _, rate, phase = columns
        pulse = self._pulse / _PULSE_RATE * np.sin(_PULSE_RATE * seconds + pulse_phase)
        along: Array = start + speed * (seconds + pulse) + surge * np.sin(rate * seconds + phase)
        return along

    def _road(self, along: Array, left: Array) -> tuple[Array, Array]:
        """Give the map position and the road's direction. The road is a sine wave."""
        angle = self._wavenumber * along + self._bend_phase
        tangent = 1 + 1j * self._amplitude * self._wavenumber * np.cos(angle)
        tangent /= abs(tangent)
        return along + 1j * (self._amplitude * np.sin(angle) + left * tangent), tangent


def _around(seconds: Array) -> Array:
    times: Array = seconds + np.array([[-_STEP], [0], [_STEP]])
    return times


def _fill(
    lane: Lane, free: float, pulse_phase: float, random: np.random.Generator
) -> Iterator[tuple[Kind, _Slot]]:
    """Fill one repetition of a lane, but for `free` metres on both sides of its start."""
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
            yield kind, _Slot(start, left, lane.speed, pulse_phase, surge, lane.sway, *wander)
        rear += kind.length + random.uniform(least, most)
