"""A seeded drive of any length: all that a vehicle's radars publish, and the truth."""

import argparse
import heapq
import itertools
import math
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from fleet_adapter.config import ConfigError, Vehicle
from fleet_adapter.config.mistakes import quote, unknown
from fleet_adapter.simulation import ego
from fleet_adapter.simulation.mounts import frame_of, mount
from fleet_adapter.simulation.objects import Targets
from fleet_adapter.simulation.options import Fault
from fleet_adapter.simulation.radar import (
    LATE_FAULTS_BEGIN,
    ONLY_ARS548,
    SimulatedFrame,
    SimulatedRadar,
    Source,
)
from fleet_adapter.simulation.scenes import SCENES, crowded
from fleet_adapter.simulation.sensor import Sensor
from fleet_adapter.simulation.world import BEHIND, World
from fleet_adapter.wire.roles import TF_STATIC
from fleet_adapter.wire.table import Array

START = 1_700_000_000 * 10**9  # Any fixed time makes a drive repeatable.
SIX_RADARS = {
    name: Source(f"/sensing/radar/{name}/radar_objects", f"/sensing/radar/{name}/radar_info")
    for name in (
        f"{end}_{side}" for end in ("front", "rear") for side in ("center", "left", "right")
    )
}
SIX_RADARS_FILE = """\
common:
  topics:
    objects: /sensing/radar/{name}/radar_objects
    radar_info: /sensing/radar/{name}/radar_info
    detections: /sensing/radar/{name}/detected_objects
    tracks: /sensing/radar/{name}/tracked_objects
merge:
  topics:
    detections: /sensing/radar/detected_objects
    tracks: /sensing/radar/tracked_objects
radars:
""" + "".join(f"  {name}:\n" for name in SIX_RADARS)
_RATES = (10, 20)  # Hz
_LATENCIES = (0.063, 0.087)  # s, to which each frame adds up to 3 ms either way
_YAW_ERROR = math.radians(0.3)  # At most, of a well-mounted radar.
_TURNED = math.radians(5)


class Stream(NamedTuple):
    """What one publisher sends: the time of arrival in ns, and the content."""

    topic: str
    role: str
    messages: Iterable[tuple[int, bytes]]


class Drive:
    """Every pass over a drive gives the same. All times are in ns since the epoch."""

    def __init__(
        self,
        radars: Mapping[str, Source] = SIX_RADARS,
        faults: Mapping[str, Fault] | None = None,
        *,
        scene: str = "town",
        seed: int = 0,
        rate: float | None = None,  # Hz for all radars, instead of one each at random.
        objects: int | None = None,  # Crowd the scene, so that each radar reports about so many.
        odometry: str = "healthy",  # Or "missing" or "stops".
        odometry_topic: str = "/localization/kinematic_state",
        ego_frame: str = "base_link",
        start: int = START,
    ) -> None:
        faults = faults or {}
        _check(radars, faults)
        self.start = start
        self._odometry, self._odometry_topic, self._ego_frame = odometry, odometry_topic, ego_frame
        random = np.random.default_rng(seed)
        self.world = World(crowded(SCENES[scene], objects) if objects else SCENES[scene], random)
        self.radars: dict[str, SimulatedRadar] = {}
        for number, (name, source) in enumerate(radars.items()):
            fault = faults.get(name)
            own_rate, yaw_error = random.uniform(*_RATES), random.uniform(-_YAW_ERROR, _YAW_ERROR)
            sensor = Sensor(
                self.world,
                mount(name, number),
                yaw_error=_TURNED if fault is Fault.TURNED else yaw_error,
                rate=rate or own_rate,
                latency=random.uniform(*_LATENCIES),
                seed=int(random.integers(2**62)),
                objects=objects,
                lasting_ghost=fault is Fault.GHOST,
            )
            self.radars[name] = SimulatedRadar(name, source, sensor, fault, ego_frame)

    @classmethod
    def of(cls, vehicle: Vehicle, faults: Mapping[str, Fault] | None = None, **how: Any) -> "Drive":
        """Simulate the enabled radars of a vehicle file."""
        radars = {}
        for radar in vehicle.radars:
            if (settings := radar.settings).enabled:
                driver = "ars548"
                if settings.input == "radar_tracks":
                    driver = "ars408" if settings.velocities == "relative" else "srr520"
                topics = settings.topics
                radars[radar.name] = Source(topics.objects, topics.radar_info, driver)
        own = vehicle.ego
        return cls(radars, faults, odometry_topic=own.odometry, ego_frame=own.frame, **how)

    @classmethod
    def from_options(cls, options: argparse.Namespace, vehicle: Vehicle | None) -> "Drive":
        how = {"scene": options.scene, "seed": options.seed, "odometry": options.odometry}
        if vehicle:
            return cls.of(vehicle, dict(options.fault), **how)
        return cls(SIX_RADARS, dict(options.fault), **how)

    @property
    def roles(self) -> dict[str, str]:
        """Give the role, and so the type, of each topic that is published."""
        return {stream.topic: stream.role for stream in self.streams()}

    def transforms(self, without: Container[str] = ()) -> bytes:
        """Write the static transforms, leaving some frames alone."""
        mounts = {
            frame_of(name): radar.sensor.mount
            for name, radar in self.radars.items()
            if radar.fault is not Fault.NO_TRANSFORM
        }
        return ego.static_transforms(self.start, self._ego_frame, mounts, without)

    def streams(self) -> list[Stream]:
        streams = [Stream(TF_STATIC, "tf_static", [(self.start, self.transforms())])]
        if self._odometry != "missing":
            states = ego.odometry(self.world, self._ego_frame, self.start)
            if self._odometry == "stops":
                states = _until(self.after(LATE_FAULTS_BEGIN), states)
            streams.append(Stream(self._odometry_topic, "odometry", states))
        for radar in self.radars.values():
            if radar.fault is Fault.NO_PUBLISHER:
                continue
            objects, info, driver = radar.source
            if driver == "ars548":
                streams.append(Stream(info, "radar_info", radar.infos(self.start)))
            streams.append(Stream(objects, radar.role, radar.messages(self.start)))
            if radar.fault is Fault.TWO_PUBLISHERS:
                twin = replace(radar, sensor=replace(radar.sensor, seed=radar.sensor.seed + 1))
                streams.append(Stream(objects, radar.role, twin.messages(self.start)))
        return streams

    def messages(self, seconds: float = math.inf) -> Iterator[tuple[int, str, bytes]]:
        """Yield record time, topic and content, in the order of time."""
        streams = self.streams()
        for time, number, data in interleave(streams, self.after(seconds)):
            yield time, streams[number].topic, data

    def frames(self) -> Iterator[SimulatedFrame]:
        """Yield the radars' frames with the truth about each id, in the order of measurement."""
        each = (radar.frames(self.start) for radar in self.radars.values())
        return heapq.merge(*each, key=attrgetter("measured"))

    def truth(self, stamp: int, numbers: Array | None = None) -> Targets:
        """Give the true objects around the vehicle, or those with these numbers as their `id`."""
        seconds = np.array([(stamp - self.start) / 1e9])
        if numbers is None:
            numbers = self.world.near(seconds)[0][0, BEHIND + 1 :]
        return self.world.objects(numbers, seconds, self.world.ego(seconds))

    def after(self, seconds: float) -> float:
        return self.start + round(seconds * 1e9) if seconds < math.inf else seconds


def interleave(streams: list[Stream], end: float) -> Iterator[tuple[int, int, bytes]]:
    """Yield time, the stream's index and content, in the order of time."""

    def numbered(number: int) -> Iterator[tuple[int, int, bytes]]:
        return ((time, number, data) for time, data in _until(end, streams[number].messages))

    return heapq.merge(*map(numbered, range(len(streams))), key=itemgetter(0))


def _until(end: float, messages: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, bytes]]:
    return itertools.takewhile(lambda message: message[0] < end, messages)


def _check(radars: Mapping[str, Source], faults: Mapping[str, Fault]) -> None:
    mistakes = []
    for name, fault in faults.items():
        if name not in radars:
            mistakes.append(unknown(f"radar {quote(name)}", name, radars))
        elif fault in ONLY_ARS548 and radars[name].driver != "ars548":
            mistakes.append(f"{name} sends RadarTracks, which cannot have the fault {fault.value}")
    if mistakes:
        raise ConfigError(mistakes)
