"""What one radar makes of the world: its view, its errors, its drop-outs and its ghosts."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.table import Array
from fleet_adapter.simulation.faults import SILENCES, Fault, Plan
from fleet_adapter.simulation.objects import HEIGHT, Mount, Targets
from fleet_adapter.simulation.track_ids import TrackIds
from fleet_adapter.simulation.world import AHEAD, BEHIND, FIRST_OBJECT, EgoStates, World

GHOST = -1  # A ghost has this in place of a true object's number.
MAX_OBJECTS = 50
Z_STEP = 1e-12  # m. Each measurement's z is a random multiple of this.

_HALF_VIEW = math.radians(60)
_REACH, _EDGE_REACH = 170.0, 90.0  # m at which a car is seen, straight ahead and at the edges
_BEARING_ERROR = math.radians(0.25)
_RANGE_ERROR, _RANGE_ERROR_PER_LENGTH = 0.2, 0.055  # m, and m per m
_NEAR_SIDE_BIAS = 0.095  # The share of its depth by which an object appears too near.
_SPEED_ERROR = 0.1  # m/s along the beam
_CROSS_SPEED_ERROR, _CROSS_SPEED_ERROR_PER_RANGE = 0.3, 0.004  # m/s, and m/s per m
_JITTER = 0.2  # The part of each error that is new in every frame. The rest drifts slowly.
_OVERCONFIDENCE = 4  # True variance over claimed variance.
_GHOSTS = 2  # At most at once. Each lives for under a second.
_CROSSING_SPEED = 12.0  # m/s, above the 7 at which stock vehicles filter such ghosts out
_Z_STEPS = 10**10  # A measured z is up to so many steps, or 1 cm, above the true one.
_WARM_UP = 5.0  # s before the end of a silence, from which the radar measures again
_OUT_OF_REACH = 1000.0  # m
_ERRORS = 9  # The number of errors in a measurement. `_measure` names them.


def _fixed_random(numbers: Array) -> Array:
    """Map each number to a fixed value from 0 to 1. Consecutive numbers are spread evenly."""
    values: Array = numbers * math.sqrt(2) % 1
    return values


def _reach(bearing: Array) -> Array:
    """Give the distance up to which a car is seen in each direction."""
    inside = 1 - (bearing / _HALF_VIEW) ** 2
    return np.where(inside > 0, _EDGE_REACH + (_REACH - _EDGE_REACH) * inside, 0)


class Sweep(NamedTuple):
    """About a second of frames, which are computed at once for speed."""

    # One entry per frame:
    measured: list[float]  # s since the start
    arrives: list[float]
    rows: list[slice]  # Where its objects are in the fields below.
    # One entry per object of each frame:
    objects: Targets
    truth: Array  # The number of the true object, or GHOST.
    error: Array  # Reported minus true position, and 0 for a random ghost.
    ego: EgoStates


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
        tracks = TrackIds(world.slots, random)
        # During a sweep, each error drifts from one random value to the next, at constant variance.
        _, drift_to = random.standard_normal((2, _ERRORS, world.slots))
        blend = np.arange(frames) / frames * math.pi / 2
        latency_jitter = min(0.003, 0.2 / self.rate)  # s, too little to reorder the frames
        for first in itertools.count(0, frames):
            seconds = (first + phase + np.arange(frames)) / self.rate
            if self.faults.lasts(seconds[0], math.inf, *SILENCES):
                return
            # Computing a long silence would hold up the other radars of a live drive.
            if self.faults.lasts(seconds[0], seconds[-1] + _WARM_UP, *SILENCES):
                tracks.forget()
                continue
            # These arrays have a row for each frame and a column for each slot of the world.
            ego = world.ego(seconds)
            numbers, distance, reach = self._view(seconds, ego)
            ids = tracks.follow(distance < reach, seconds)
            ghosts, ghost_frames = self._ghosts(seconds, ego, tracks, random)
            room = self._capacity(frames, random) - np.bincount(ghost_frames, minlength=frames)
            frame, slots = self._nearest(ids > 0, distance, room)

            # From here on, arrays have an entry for each object of each frame.
            drift_from, drift_to = drift_to, random.standard_normal(drift_to.shape)
            drift = drift_from[:, slots] * np.cos(blend)[frame]
            drift += drift_to[:, slots] * np.sin(blend)[frame]
            noise = drift * math.sqrt(1 - _JITTER**2) + random.normal(0, _JITTER, drift.shape)
            true = world.objects(numbers[frame, slots], seconds[frame], ego.select(frame))
            margin = 1 - distance[frame, slots] / reach[frame, slots]
            seen = self._measure(true, ego.select(frame), seconds[frame], margin, noise)
            coasted = tracks.coasting(seconds)[frame, slots]
            seen = seen._replace(
                id=ids[frame, slots],
                position=seen.position + (seen.velocity - true.velocity) * coasted,
                predicted=coasted > 0,
            )

            # Add the ghosts, and sort by frame and then by id.
            both = Targets(*map(np.concatenate, zip(seen, ghosts, strict=True)))
            both.z[:] += random.integers(_Z_STEPS, size=len(both.z)) * Z_STEP
            frame = np.concatenate([frame, ghost_frames])
            order = np.lexsort((both.id, frame))
            order = order[self._reported(both, seconds[frame])[order]]
            bounds = np.searchsorted(frame[order], np.arange(frames + 1)).tolist()
            truth = np.where(slots >= FIRST_OBJECT, true.id, GHOST)
            arrives = seconds + self.latency + random.uniform(-1, 1, frames) * latency_jitter
            yield Sweep(
                measured=seconds.tolist(),
                arrives=arrives.tolist(),
                rows=[slice(*pair) for pair in itertools.pairwise(bounds)],
                objects=both.select(order),
                truth=np.append(truth, np.full(len(ghost_frames), GHOST))[order],
                error=np.append(seen.position - true.position, ghosts.position * 0)[order],
                ego=ego.select(frame[order]),
            )

    def _view(self, seconds: Array, ego: EgoStates) -> tuple[Array, Array, Array]:
        """Give each slot's object number, its distance, and the distance up to which it is seen."""
        numbers, places, exists = self.world.near(seconds)
        beam = (places - ego.position[:, None]) / ego.forward[:, None] - self.mount.position
        distance = abs(beam)
        reach = _reach(np.angle(beam / self.mount.forward)) * self.world.visibility * exists
        for ghost in self.faults.of(Fault.GHOST):  # It is always in view, and the nearest of all.
            slot = AHEAD if self.mount.forward.real >= 0 else BEHIND
            active = ghost.covers(seconds)
            distance[active, slot], reach[active, slot] = 0, _REACH
        return numbers, distance, reach

    def _capacity(self, frames: int, random: np.random.Generator) -> Array:
        """Give the most objects that each frame can hold."""
        capacity = np.full(frames, self.objects or MAX_OBJECTS)
        if self.objects:
            capacity += np.rint(capacity * random.uniform(-0.1, 0.1, frames)).astype(int)
        return capacity

    def _nearest(self, tracked: Array, distance: Array, room: Array) -> tuple[Array, ...]:
        """Give the frame and slot of the nearest tracked objects for which there is room."""
        # Clutter only fills the places that are left, and does so from any range.
        last = _OUT_OF_REACH + _fixed_random(np.arange(self.world.slots))
        priority = np.where(self.world.is_clutter, last, distance)
        rank = np.where(tracked, priority, np.inf).argsort().argsort()
        return np.nonzero(tracked & (rank < room[:, None]))

    def _reported(self, objects: Targets, seconds: Array) -> Array:
        """Say which objects are left with the faults `blind` and `short-range`."""
        share = self.faults.amount(Fault.BLIND, seconds, 1.0)
        reach = self.faults.amount(Fault.SHORT_RANGE, seconds, math.inf)
        in_reach = abs(objects.position - self.mount.position) < reach
        reported: Array = (_fixed_random(objects.id) < share) & in_reach
        return reported

    def _measure(
        self, true: Targets, ego: EgoStates, seconds: Array, margin: Array, noise: Array
    ) -> Targets:
        """Add the errors, which `noise` has as rows of unit variance.

        `margin` is 1 for an object at the radar, and 0 for one that is only just seen.
        """
        ranging, bearing, along, across, length, width, heading, existence, acceleration = noise
        beam = true.position - self.mount.position
        distance, outward = abs(beam), beam / abs(beam)
        aspect = outward * np.exp(-1j * true.heading)
        depth = abs(aspect.real) * true.size.real + abs(aspect.imag) * true.size.imag
        range_error = _RANGE_ERROR + _RANGE_ERROR_PER_LENGTH * true.size.real
        degrees = self.faults.amount(Fault.TURNED, seconds, math.degrees(self.yaw_error))
        mirrored = self.faults.covers(Fault.MIRRORED, seconds)

        def as_seen(vector: Array) -> Array:
            flipped = vector.conj() * self.mount.forward**2  # About the radar's axis.
            turned: Array = np.where(mirrored, flipped, vector) * np.exp(1j * np.radians(degrees))
            return turned

        beam += outward * (range_error * ranging - _NEAR_SIDE_BIAS * depth)
        position = self.mount.position + as_seen(beam) * np.exp(1j * _BEARING_ERROR * bearing)

        # A radar measures relative motion, and adds the vehicle's as if it were mounted well.
        cross_error = _CROSS_SPEED_ERROR + _CROSS_SPEED_ERROR_PER_RANGE * distance
        relative = true.velocity - ego.velocity_at(true.position)
        relative += outward * (_SPEED_ERROR * along + 1j * cross_error * across)
        return true._replace(
            position=position,
            velocity=as_seen(relative) + ego.velocity_at(position),
            acceleration=as_seen(true.acceleration + 0.2 * outward * acceleration),
            size=true.size.real * np.exp(0.1 * length) + 1j * true.size.imag * np.exp(0.1 * width),
            heading=np.angle(as_seen(np.exp(1j * (true.heading + 0.04 * heading)))),
            existence=np.clip(0.65 + 0.3 * margin + 0.04 * existence, 0.3, 1),
            variance=(range_error**2 + (_BEARING_ERROR * distance) ** 2) / 2 / _OVERCONFIDENCE,
        )

    def _ghosts(
        self, seconds: Array, ego: EgoStates, tracks: TrackIds, random: np.random.Generator
    ) -> tuple[Targets, Array]:
        """Make up objects that stand, drive along or cross the beam, and give each row's frame."""
        # Each of these is uniform from 0 to 1, and is scaled where it is used.
        born, life, bearing, share, speed = random.random((5, _GHOSTS))
        age = (seconds - seconds[0])[:, None] - born
        frame, ghost = np.nonzero((age >= 0) & (age < 0.2 + life) & (random.random(_GHOSTS) < 0.5))
        bearing = (2 * bearing - 1) * 0.9 * _HALF_VIEW
        beam = (0.2 + 0.5 * share) * _reach(bearing) * np.exp(1j * bearing)
        start = ego.position[0] + (self.mount.position + beam * self.mount.forward) * ego.forward[0]
        velocity = np.where(speed < 0.5, 0, 1.5 * speed) * ego.velocity[0]
        if self.crossing_ghosts:
            across = -1j * np.sign(bearing) * _CROSSING_SPEED * self.mount.forward
            velocity = np.where(speed < 0.3, ego.velocity[0] + across, velocity)
        velocity *= ego.forward[0]
        place = start[ghost] + velocity[ghost] * (seconds - seconds[0])[frame]
        each = np.ones(len(frame))
        return Targets(
            id=tracks.issue(_GHOSTS)[ghost],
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
