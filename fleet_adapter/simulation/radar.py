"""What one radar's driver publishes, with its staged fault."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fleet_adapter.simulation import ars548, radar_tracks
from fleet_adapter.simulation.mounts import frame_of
from fleet_adapter.simulation.objects import Targets
from fleet_adapter.simulation.options import Fault
from fleet_adapter.simulation.sensor import Sensor, Sweep
from fleet_adapter.wire.frame import pack_header
from fleet_adapter.wire.table import Array

LATE_FAULTS_BEGIN = 2  # s
_SLOW_FROM = 5  # s
_GAP = (3, 7)  # s
_TAI_AHEAD = 37 * 10**9
_INFO_PERIOD = 10**9 // 2

# What RadarTracks cannot show: it comes without RadarInfo, and has no probabilities.
ONLY_ARS548 = {
    *(Fault.NO_INFO, Fault.INCOMPLETE_INFO, Fault.BROKEN_INFO, Fault.CHANGED_INFO),
    *(Fault.RELATIVE, Fault.BAD_PROBABILITIES),
}


class Source(NamedTuple):
    """A radar's topics, and the driver that publishes them."""

    objects: str
    radar_info: str
    driver: str = "ars548"  # Or "ars408" or "srr520", which send RadarTracks and no RadarInfo.


class SimulatedFrame(NamedTuple):
    """What a message says, and the truth about it. Times are in ns."""

    radar: str
    measured: int  # Its stamp, if the radar's clock is right.
    arrives: int
    objects: Targets
    truth: Array  # The number of the true object that each stands for, or GHOST.
    error: Array  # Reported minus true position.


@dataclass(frozen=True)
class SimulatedRadar:
    name: str
    source: Source
    sensor: Sensor
    fault: Fault | None
    ego_frame: str

    @property
    def role(self) -> str:
        if self.fault is Fault.WRONG_TYPE:
            return "detections"
        return "objects" if self.source.driver == "ars548" else "radar_tracks"

    def frames(self, start: int) -> Iterator[SimulatedFrame]:
        for sweep, sent in self._sweeps(start):
            for measured, arrives, rows in sent:
                truth, error = sweep.truth[rows], sweep.error[rows]
                yield SimulatedFrame(
                    self.name, measured, arrives, sweep.objects.select(rows), truth, error
                )

    def messages(self, start: int) -> Iterator[tuple[int, bytes]]:
        """Yield the time of arrival and the content of each frame."""
        fault, number = self.fault, itertools.count()
        write = ars548.message if self.source.driver == "ars548" else radar_tracks.message
        frame_id = frame_of(self.name) if self._in_own_frame else self.ego_frame
        for sweep, sent in self._sweeps(start):
            table = self._rows(sweep)
            for measured, arrives, rows in sent:
                stamp = self._stamp(measured)
                data = write(stamp, frame_id, table[rows])
                if fault is Fault.WRONG_TYPE:  # Without objects, a frame is a DetectedObjects too.
                    data = pack_header(*divmod(stamp, 10**9), frame_id.encode() + b"\0", 0)
                some = fault is Fault.SOME_BROKEN_FRAMES and next(number) % 4 == 0
                yield arrives, _cut(data) if some or fault is Fault.BROKEN_FRAMES else data
                if fault is Fault.REPEATS:
                    yield arrives + round(0.5e9 / self.sensor.rate), data

    def infos(self, start: int) -> Iterator[tuple[int, bytes]]:
        fault = self.fault
        if fault is Fault.NO_INFO:
            return
        for time in itertools.count(start, _INFO_PERIOD):
            declared = list(ars548.DECLARED)
            if fault is Fault.INCOMPLETE_INFO:
                declared = [field for field in declared if not field.startswith("acceleration")]
            if fault is Fault.CHANGED_INFO and time - start >= LATE_FAULTS_BEGIN * 10**9:
                declared.append("size_z")
            absolute = fault is not Fault.RELATIVE
            data = ars548.radar_info(self._stamp(time), frame_of(self.name), declared, absolute)
            yield time, _cut(data) if fault is Fault.BROKEN_INFO else data

    @property
    def _in_own_frame(self) -> bool:
        """An SRR520 needs no transform, so to lack one it must name its mount's frame."""
        driver = self.source.driver
        return driver == "ars408" or (driver == "srr520" and self.fault is Fault.NO_TRANSFORM)

    def _stamp(self, time: int) -> int:
        return time + _TAI_AHEAD * (self.fault is Fault.CLOCK_AHEAD)

    def _rows(self, sweep: Sweep) -> Array:
        if not len(sweep.truth):
            return np.zeros(0)
        if self.source.driver == "ars408":
            return radar_tracks.ars408_rows(sweep.objects, sweep.ego, self.sensor.mount)
        if self.source.driver == "srr520":
            return radar_tracks.srr520_rows(sweep.objects)
        return ars548.rows(sweep.objects)

    def _sweeps(self, start: int) -> Iterator[tuple[Sweep, list[tuple[int, int, slice]]]]:
        """Yield each sweep, with both times and the rows of those frames that are sent."""
        fault, random = self.fault, np.random.default_rng([self.sensor.seed, 1])
        if fault in (Fault.NO_PUBLISHER, Fault.NO_OBJECTS):
            return
        for sweep in self.sensor.sweeps():
            if fault is Fault.STOPS and sweep.measured[0] >= LATE_FAULTS_BEGIN:
                return
            sent = []
            times = sweep.measured.tolist(), sweep.arrives.tolist()
            for measured, arrives, rows in zip(*times, sweep.rows(), strict=True):
                if not self._lost(measured, random):
                    _spoil(sweep.objects, rows, fault)
                    sent.append((start + round(measured * 1e9), start + round(arrives * 1e9), rows))
            yield sweep, sent

    def _lost(self, seconds: float, random: np.random.Generator) -> bool:
        match self.fault:
            case Fault.STOPS:
                return seconds >= LATE_FAULTS_BEGIN
            case Fault.MISSED_FRAMES:
                return random.random() < 0.6
            case Fault.SLOW:
                return seconds >= _SLOW_FROM and int(seconds * self.sensor.rate) % 3 > 0
            case Fault.GAP:
                return _GAP[0] <= seconds < _GAP[1]
        return False


def _spoil(objects: Targets, rows: slice, fault: Fault | None) -> None:
    """Put a wrong value into a frame's first objects."""
    match fault:
        case Fault.NAN:
            objects.velocity[rows][:1] = math.nan
        case Fault.DUPLICATE_IDS:
            objects.id[rows][1:2] = objects.id[rows][:1]
        case Fault.BAD_SIZES:
            objects.size[rows][:1] *= -1
        case Fault.BAD_PROBABILITIES:
            objects.existence[rows][:1] *= 100  # As if in per cent.


def _cut(data: bytes) -> bytes:
    return data[: len(data) // 2]
