"""What one radar makes of the world: its view, its errors, its drop-outs and its ghosts."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleet_adapter.simulation.faults import SILENCES, Fault, Plan
from fleet_adapter.simulation.mounts import HEIGHT, Mount
from fleet_adapter.simulation.objects import Targets
from fleet_adapter.simulation.tracker import Tracker
from fleet_adapter.simulation.world import AHEAD, BEHIND, EgoStates, World
from fleet_adapter.wire.table import Array

GHOST = -1  # A ghost has this in place of a true object's number.
MAX_OBJECTS = 50
Z_STEP = 1e-12  # m. Each measurement's z is a random multiple of this.

_HALF_VIEW = math.radians(60)
_REACH, _EDGE_REACH = 170.0, 90.0  # m, for a car
_BEARING_ERROR = math.radians(0.25)
_RANGE_ERROR, _RANGE_ERROR_PER_LENGTH = 0.2, 0.055  # m, and m per m
_NEAR_SIDE_BIAS = 0.095  # The share of its depth by which an object appears too near.
_SPEED_ERROR = 0.1  # m/s along the beam
_CROSS_SPEED_ERROR, _CROSS_SPEED_ERROR_PER_RANGE = 0.3, 0.004  # m/s, and m/s per m
_JITTER = 0.2  # The part of each error that is new in every frame.
_OVERCONFIDENCE = 4  # True variance over claimed variance.
_GHOSTS = 2  # At most at once. Each lives for under a second.
_CROSSING_SPEED = 12.0  # m/s, above the 7 at which stock vehicles filter such ghosts out
_HEIGHTS = 10**10  # So many steps, or 1 cm, above the true z.
_SHORT_SILENCE = 5.0  # s
_LAST_IN_LINE = 1000.0  # m, further than any object is seen
_ERRORS = 9  # Each object has so many errors that drift, which `_measure` names.


def _lots(numbers: Array) -> Array:
    """Give each number a lasting value from 0 to 1. Those of neighbours are spread evenly."""
    lots: Array = numbers * math.sqrt(2) % 1
    return lots


class Sweep(NamedTuple):
    """About a second of frames. Frame k has the rows from `ends[k - 1]` up to `ends[k]`."""

    measured: Array  # s since the start, per frame
    arrives: Array
    ends: Array
    objects: Targets  # Per row, as are the rest.
    truth: Array  # The number of the true object, or GHOST.
    error: Array  # Of the position. For a ghost it means nothing.
    ego: EgoStates

    def rows(self) -> list[slice]:
        return [slice(*pair) for pair in itertools.pairwise([0, *self.ends.tolist()])]


@dataclass(frozen=True)
class Sensor:
    world: World
    mount: Mount  # As declared.
    yaw_error: float  # rad, positive when objects appear to the left
    rate: float  # Hz
    latency: float  # s
    missed: float  # The share of frames that the driver never sends.
    crossing_ghosts: bool
    seed: int
    faults: Plan
    objects: int | None = None  # Report about so many, instead of at most MAX_OBJECTS.

    def sweeps(self) -> Iterator[Sweep]:
        """Measure until the radar is silent for good. Every call gives the same."""
        random, world = np.random.default_rng(self.seed), self.world
        frames, phase = math.ceil(self.rate), random.random()
        tracker = Tracker(world.slots, random)
        knots = random.standard_normal((2, _ERRORS, world.slots))
        blend = np.arange(frames) / frames * math.pi / 2
        for first in itertools.count(0, frames):
            seconds = (first + phase + np.arange(frames)) / self.rate
            if seconds[0] >= self.faults.for_good_from(*SILENCES):
                return
            # Computing a long silence would hold up the other radars of a live drive.
            if self.faults.lasts(seconds[0], seconds[-1] + _SHORT_SILENCE, *SILENCES):
                tracker.forget()
                continue
            ego = world.ego(seconds)
            numbers, places, exists = world.near(seconds)
            beam = (places - ego.position[:, None]) / ego.forward[:, None] - self.mount.position
            distance = abs(beam)
            reach = self._reach(np.angle(beam / self.mount.forward)) * world.echo * exists
            for staged in self.faults.of(Fault.GHOST):
                slot = AHEAD if self.mount.forward.real >= 0 else BEHIND
                lasts = staged.covers(seconds)
                distance[lasts, slot], reach[lasts, slot] = 0, _REACH
            ids = tracker.follow(distance < reach, seconds)

            ghosts, ghost_frames = self._ghosts(seconds, ego, tracker, random)
            limit = np.full(frames, self.objects or MAX_OBJECTS)
            if self.objects:
                limit += np.rint(limit * random.uniform(-0.1, 0.1, frames)).astype(int)
            limit -= np.bincount(ghost_frames, minlength=frames)
            # The nearest objects come first. Clutter from any range fills the places that are left.
            last = _LAST_IN_LINE + _lots(np.arange(world.slots))
            priority = np.where(world.is_clutter, last, distance)
            rank = np.where(ids > 0, priority, np.inf).argsort().argsort()
            frame, slots = np.nonzero((ids > 0) & (rank < limit[:, None]))

            knots = np.stack([knots[1], random.standard_normal(knots[1].shape)])
            drift = knots[0][:, slots] * np.cos(blend)[frame]
            drift += knots[1][:, slots] * np.sin(blend)[frame]
            noise = drift * math.sqrt(1 - _JITTER**2) + random.normal(0, _JITTER, drift.shape)
            true = world.objects(numbers[frame, slots], seconds[frame], ego.select(frame))
            margin = 1 - distance[frame, slots] / reach[frame, slots]
            seen = self._measure(true, ego.select(frame), seconds[frame], margin, noise)
            coasted = tracker.coasting(seconds)[frame, slots]
            seen = seen._replace(
                id=ids[frame, slots],
                position=seen.position + (seen.velocity - true.velocity) * coasted,
                predicted=coasted > 0,
            )

            both = Targets(*map(np.concatenate, zip(seen, ghosts, strict=True)))
            both.z[:] += random.integers(_HEIGHTS, size=len(both.z)) * Z_STEP
            frame = np.concatenate([frame, ghost_frames])
            order = np.lexsort((both.id, frame))
            order = order[self._reported(both, seconds[frame])[order]]
            truth = np.where(slots > BEHIND, true.id, GHOST)
            yield Sweep(
                measured=seconds,
                arrives=seconds + self.latency + random.uniform(-1, 1, frames) * self._unrest,
                ends=np.bincount(frame[order], minlength=frames).cumsum(),
                objects=both.select(order),
                truth=np.append(truth, np.full(len(ghost_frames), GHOST))[order],
                error=np.append(seen.position - true.position, ghosts.position * 0)[order],
                ego=ego.select(frame[order]),
            )

    def _reported(self, objects: Targets, seconds: Array) -> Array:
        """Say which objects a blind or short-sighted radar still reports."""
        share = self.faults.amount(Fault.BLIND, seconds, 1.0)
        reach = self.faults.amount(Fault.SHORT_RANGE, seconds, math.inf)
        in_reach = abs(objects.position - self.mount.position) < reach
        reported: Array = (_lots(objects.id) < share) & in_reach
        return reported

    @property
    def _unrest(self) -> float:
        """Give the seconds by which latency varies, too few for a frame to overtake another."""
        return min(0.003, 0.2 / self.rate)

    @staticmethod
    def _reach(bearing: Array) -> Array:
        inside = 1 - (bearing / _HALF_VIEW) ** 2
        return np.where(inside > 0, _EDGE_REACH + (_REACH - _EDGE_REACH) * inside, 0)

    def _measure(
        self, true: Targets, ego: EgoStates, seconds: Array, margin: Array, noise: Array
    ) -> Targets:
        """Add the errors. `noise` has rows of unit variance, and `margin` is 0 at full reach."""
        ranging, bearing, along, across, length, width, heading, existence, acceleration = noise
        beam = true.position - self.mount.position
        distance, outward = abs(beam), beam / abs(beam)
        aspect = outward * np.exp(-1j * true.heading)
        depth = abs(aspect.real) * true.size.real + abs(aspect.imag) * true.size.imag
        range_error = _RANGE_ERROR + _RANGE_ERROR_PER_LENGTH * true.size.real
        degrees = self.faults.amount(Fault.TURNED, seconds, math.degrees(self.yaw_error))
        turn = np.exp(1j * np.radians(degrees))
        beam += outward * (range_error * ranging - _NEAR_SIDE_BIAS * depth)
        position = self.mount.position + beam * turn * np.exp(1j * _BEARING_ERROR * bearing)

        # A radar measures relative motion, and adds the vehicle's as if it were mounted well.
        cross_error = _CROSS_SPEED_ERROR + _CROSS_SPEED_ERROR_PER_RANGE * distance
        relative = true.velocity - ego.carried(true.position)
        relative += outward * (_SPEED_ERROR * along + 1j * cross_error * across)
        return true._replace(
            position=position,
            velocity=relative * turn + ego.carried(position),
            acceleration=(true.acceleration + 0.2 * outward * acceleration) * turn,
            size=true.size.real * np.exp(0.1 * length) + 1j * true.size.imag * np.exp(0.1 * width),
            heading=np.angle(turn * np.exp(1j * (true.heading + 0.04 * heading))),
            existence=np.clip(0.65 + 0.3 * margin + 0.04 * existence, 0.3, 1),
            variance=(range_error**2 + (_BEARING_ERROR * distance) ** 2) / 2 / _OVERCONFIDENCE,
        )

    def _ghosts(
        self, seconds: Array, ego: EgoStates, tracker: Tracker, random: np.random.Generator
    ) -> tuple[Targets, Array]:
        """Make up objects that stand, drive along or cross the beam, and give each row's frame."""
        born, life, bearing, share, speed = random.random((5, _GHOSTS))
        age = (seconds - seconds[0])[:, None] - born
        frame, ghost = np.nonzero((age >= 0) & (age < 0.2 + life) & (random.random(_GHOSTS) < 0.5))
        bearing = (2 * bearing - 1) * 0.9 * _HALF_VIEW
        beam = (0.2 + 0.5 * share) * self._reach(bearing) * np.exp(1j * bearing)
        start = ego.position[0] + (self.mount.position + beam * self.mount.forward) * ego.forward[0]
        velocity = np.where(speed < 0.5, 0, 1.5 * speed) * ego.velocity[0]
        if self.crossing_ghosts:
            across = -1j * np.sign(bearing) * _CROSSING_SPEED * self.mount.forward
            velocity = np.where(speed < 0.3, ego.velocity[0] + across, velocity)
        velocity *= ego.forward[0]
        place = start[ghost] + velocity[ghost] * (seconds - seconds[0])[frame]
        each = np.ones(len(frame))
        return Targets(
            id=tracker.issue(_GHOSTS)[ghost],
            label=np.full(len(frame), "UNKNOWN"),
            position=(place - ego.position[frame]) / ego.forward[frame],
            velocity=velocity[ghost] / ego.forward[frame],
            acceleration=0j * each,
            size=(1 + 0.5j) * (1 + 2 * share[ghost]),
            heading=0 * each,
            existence=0.3 + 0.4 * life[ghost],
            variance=0.1 * each,
            z=HEIGHT * each,
            predicted=np.zeros(len(frame), bool),
        ), frame
