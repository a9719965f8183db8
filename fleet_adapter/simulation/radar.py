"""What one radar's driver publishes, with its staged faults."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import Settings
from fleet_adapter.node.wire.table import Array
from fleet_adapter.simulation import drivers
from fleet_adapter.simulation.faults import SILENCES, Fault, Plan
from fleet_adapter.simulation.objects import Targets, frame_of
from fleet_adapter.simulation.sensor import Sensor, Sweep

_INFO_PERIOD = 0.5  # s
_CAN_PERIOD = 250_000  # ns between an ARS408's CAN frames, of which each object takes three

_ROLES = {"ars548": "objects", "ars408": "radar_tracks", "srr520": "radar_tracks"}
# The faults that only one driver can have. RadarTracks has no RadarInfo and no probabilities.
ONLY_WITH: dict[Enum, str] = {
    **dict.fromkeys((Fault.NO_INFO, Fault.INCOMPLETE_INFO, Fault.BROKEN_INFO), "ars548"),
    **dict.fromkeys((Fault.CHANGED_INFO, Fault.RELATIVE, Fault.BAD_PROBABILITIES), "ars548"),
    Fault.SEQUENTIAL_PUBLISH: "ars408",
}


class Source(NamedTuple):
    """A radar's topics, and the driver that publishes them."""

    objects: str
    radar_info: str
    # Or "ars408", "srr520", "point_cloud" or "tracked_objects", which send no RadarInfo.
    driver: str = "ars548"
    settings: Settings = Settings()  # Those that say how the node reads it.

    @classmethod
    def of(cls, settings: Settings) -> "Source":
        tracks = "ars408" if settings.velocities == "relative" else "srr520"
        driver = {"radar_objects": "ars548", "radar_tracks": tracks}.get(settings.input)
        topics = settings.topics
        return cls(topics.objects, topics.radar_info, driver or settings.input, settings)

    @property
    def is_in_own_frame(self) -> bool:
        return self.driver in ("ars408", "point_cloud")

    @property
    def is_relative(self) -> bool:
        return self.is_in_own_frame and self.settings.velocities != "absolute"


class SimulatedFrame(NamedTuple):
    """What a message says, and the truth about it. Times are in ns."""

    radar: str
    measured: int  # Its stamp, if the radar's clock is right.
    arrives: int
    objects: Targets
    truth: Array  # The number of the true object that each stands for, or GHOST.
    error: Array  # Reported minus true position.


class _Sent(NamedTuple):
    """A frame that the driver sends. Its objects are some rows of a sweep. Times are in ns."""

    measured: int
    stamp: int  # This differs from `measured` if the radar's clock is wrong.
    arrives: int
    sweep: Sweep
    rows: slice
    faults: set[Enum]  # Those that are active at this time.


@dataclass(frozen=True)
class SimulatedRadar:
    name: str
    source: Source
    sensor: Sensor
    ego_frame: str

    @property
    def faults(self) -> Plan:
        return self.sensor.faults

    @property
    def role(self) -> str:
        if Fault.WRONG_TYPE in self.faults:
            return "detections"
        return _ROLES.get(self.source.driver, self.source.driver)

    def frames(self, start: int) -> Iterator[SimulatedFrame]:
        """Yield each frame with its truth, without the tracks that `max_lateral_speed` drops."""
        for measured, _, arrives, sweep, rows, _ in self._sent(start):
            objects, kept = sweep.objects.select(rows), np.ones(len(sweep.truth[rows]), bool)
            if self.source.driver not in ("ars548", "tracked_objects"):
                sideways = abs(self._sent_velocity(sweep)[rows].imag)
                kept = ~(sideways >= self.source.settings.max_lateral_speed)
            truth, error = sweep.truth[rows][kept], sweep.error[rows][kept]
            yield SimulatedFrame(self.name, measured, arrives, objects.select(kept), truth, error)

    def messages(self, start: int) -> Iterator[tuple[int, bytes]]:
        """Yield the time of arrival and the content of each message."""
        # To lack a transform, a radar must name its mount's frame. An ARS548's RadarInfo does.
        lacks_transform = self.source.driver != "ars548" and Fault.NO_TRANSFORM in self.faults
        own_frame = self.source.is_in_own_frame or lacks_transform
        frame_id = frame_of(self.name) if own_frame else self.ego_frame
        half_period, last_sweep = round(0.5e9 / self.sensor.rate), None
        for number, (_, stamp, arrives, sweep, rows, faults) in enumerate(self._sent(start)):
            if sweep is not last_sweep:
                last_sweep, write = sweep, self._encode(sweep)
            if Fault.SEQUENTIAL_PUBLISH in faults:  # The list so far, after each CAN frame.
                count = 3 * (rows.stop - rows.start) + 1
                step = min(_CAN_PERIOD, half_period // count)
                for n in range(count):
                    so_far = slice(rows.start, min(rows.start + n, rows.stop))
                    yield arrives + n * step, write(stamp + n * step, frame_id, so_far)
                continue
            # Without objects, a frame is also a valid DetectedObjects.
            data = write(stamp, frame_id, slice(0) if Fault.WRONG_TYPE in faults else rows)
            some = Fault.SOME_BROKEN_FRAMES in faults and number % 4 == 0
            yield arrives, _first_half(data) if some or Fault.BROKEN_FRAMES in faults else data
            if Fault.REPEATS in faults:
                yield arrives + half_period, data

    def infos(self, start: int) -> Iterator[tuple[int, bytes]]:
        """Yield the time of arrival and the content of each RadarInfo."""
        for seconds in itertools.count(0.0, _INFO_PERIOD):
            if self.faults.lasts(seconds, math.inf, Fault.NO_INFO):
                return
            if Fault.NO_INFO in (faults := self.faults.active(seconds)):
                continue
            declared = list(drivers.DECLARED)
            if Fault.INCOMPLETE_INFO in faults:
                declared = [field for field in declared if not field.startswith("acceleration")]
            if Fault.CHANGED_INFO in faults:
                declared.append("size_z")
            time, absolute = start + round(seconds * 1e9), Fault.RELATIVE not in faults
            stamp = time + self._clock_error(seconds)
            data = drivers.radar_info(stamp, frame_of(self.name), declared, absolute)
            yield time, _first_half(data) if Fault.BROKEN_INFO in faults else data

    def _clock_error(self, seconds: float) -> int:
        return round(float(self.faults.amount(Fault.CLOCK_AHEAD, seconds, 0)) * 1e9)

    def _sent_velocity(self, sweep: Sweep) -> Array:
        objects, source = sweep.objects, self.source
        own = sweep.ego.velocity_at(objects.position) if source.is_relative else 0
        return (objects.velocity - own) / (
            self.sensor.mount.forward if source.is_in_own_frame else 1
        )

    def _encode(self, sweep: Sweep) -> drivers.Write:
        objects, velocity, mount = sweep.objects, self._sent_velocity(sweep), self.sensor.mount
        match self.source.driver:
            case "ars548":
                return drivers.ars548(objects).message
            case "ars408":
                return drivers.ars408(objects, velocity, mount, self.sensor.seed).message
            case "srr520":
                return drivers.srr520(objects).message
            case "point_cloud":
                return drivers.point_cloud(objects, velocity, mount, self.source.settings)
        return drivers.tracked_objects(objects).message

    def _sent(self, start: int) -> Iterator[_Sent]:
        random, content = np.random.default_rng([self.sensor.seed, 1]), None
        for sweep in self.sensor.sweeps():
            if self.source.driver == "ars408":
                sweep.objects.size[:] = drivers.ARS408_SIZE
            sent = []  # A sweep is encoded at once, so all its frames must be final before that.
            for seconds, arrives, rows in zip(
                sweep.measured, sweep.arrives, sweep.rows, strict=True
            ):
                faults = self.faults.active(seconds)
                if content is None or Fault.FROZEN not in faults:  # Else the last list is repeated.
                    self._corrupt(sweep, rows, faults)
                    content = sweep, rows
                if not self._lost(seconds, faults, random):
                    late = float(self.faults.amount(Fault.LATE, seconds, 0))
                    measured, stamp, arrival = (
                        start + round(time * 1e9)
                        for time in (seconds, seconds + late, arrives + late)
                    )
                    stamp += self._clock_error(seconds)
                    sent.append(_Sent(measured, stamp, arrival, *content, faults))
            yield from sent

    def _lost(self, seconds: float, faults: set[Enum], random: np.random.Generator) -> bool:
        share = self.faults.amount(Fault.MISSED_FRAMES, seconds, self.sensor.missed)
        skipped = Fault.SLOW in faults and int(seconds * self.sensor.rate) % 3 > 0
        return bool(random.random() < share or skipped or faults & SILENCES)

    def _corrupt(self, sweep: Sweep, rows: slice, faults: set[Enum]) -> None:
        """Put wrong values into a frame, most of them only into its first object."""
        objects = sweep.objects
        if Fault.WRONG_VELOCITIES in faults:  # Absolute for relative, or the other way round.
            own = sweep.ego.select(rows).velocity_at(objects.position[rows])
            objects.velocity[rows] += own if self.source.is_relative else -own
        if Fault.NAN in faults:
            objects.velocity[rows][:1] = math.nan
        if Fault.DUPLICATE_IDS in faults:
            objects.id[rows][1:2] = objects.id[rows][:1]
        if Fault.BAD_SIZES in faults:
            objects.size[rows][:1] *= -1
        if Fault.BAD_PROBABILITIES in faults:
            objects.existence[rows][:1] *= 100  # As if in per cent.


def _first_half(data: bytes) -> bytes:
    return data[: len(data) // 2]
