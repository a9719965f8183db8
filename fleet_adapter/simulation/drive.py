"""A seeded drive of any length: all that a vehicle's radars publish, and the truth."""

import argparse
import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from fleet_adapter.config import TF_STATIC, ConfigError, Vehicle
from fleet_adapter.config.text import quote, unknown
from fleet_adapter.node.wire.table import Array
from fleet_adapter.simulation import ego, lidar
from fleet_adapter.simulation.faults import Fault, OdometryFault, Plan, Situation, Wanted
from fleet_adapter.simulation.objects import Targets, frame_of, mount
from fleet_adapter.simulation.radar import ONLY_WITH, SimulatedFrame, SimulatedRadar, Source
from fleet_adapter.simulation.scenes import SCENES, cluttered, crowded
from fleet_adapter.simulation.sensor import Sensor
from fleet_adapter.simulation.world import FIRST_OBJECT, World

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
_LATENCIES = (0.008, 0.087)  # s, to which each frame adds up to 3 ms either way
_STEADY_LATENCIES = (0.063, 0.087)  # The same where `rate` is given.
_MISSED = (0.005, 0.04)  # The share of frames that a healthy radar misses.
_YAW_ERROR = math.radians(0.3)  # At most, of a well-mounted radar.
_INPUTS = {
    "ars548": "`input: radar_objects`",
    "ars408": "`input: radar_tracks` with `velocities: relative`",
}


class Stream(NamedTuple):
    """What one publisher sends: the time of arrival in ns, and the content."""

    topic: str
    role: str
    messages: Iterable[tuple[int, bytes]]


class Drive:
    """A drive can be played many times, and always gives the same. Times are in epoch ns."""

    def __init__(
        self,
        radars: Mapping[str, Source] = SIX_RADARS,
        faults: Mapping[str, Wanted] | None = None,  # By radar.
        *,
        scene: str = "town",
        seed: int = 0,
        rate: float | None = None,  # A steady load: all at so many Hz, and no frame missed.
        objects: int | None = None,  # Crowd the scene, so that each radar reports about so many.
        clutter: bool = False,  # Crowd it with standing echoes instead of traffic.
        odometry: Wanted = (),
        situations: Wanted = (),
        with_lidar: bool = False,  # Add what a tracker needs: a lidar's objects and /tf.
        odometry_topic: str = "/localization/kinematic_state",
        ego_frame: str = "base_link",
        start: int = START,
    ) -> None:
        plans = {name: Plan(Fault, wanted) for name, wanted in (faults or {}).items()}
        _check(radars, plans)
        self.start, self._seed, self._with_lidar = start, seed, with_lidar
        self._odometry = Plan(OdometryFault, odometry)
        self._situations = Plan(Situation, situations)
        self._odometry_topic, self._ego_frame = odometry_topic, ego_frame
        random = np.random.default_rng(seed)
        fill = cluttered if clutter else crowded
        road = fill(SCENES[scene], objects) if objects else SCENES[scene]
        self.world = World(road, random, self._situations)
        self.radars: dict[str, SimulatedRadar] = {}
        # Latencies are spread evenly, so that every drive has both a fast and a slow radar.
        latencies = random.permutation(np.linspace(*_LATENCIES, max(len(radars), 2))).tolist()
        for number, (name, source) in enumerate(radars.items()):
            own_rate, yaw_error = random.uniform(*_RATES), random.uniform(-_YAW_ERROR, _YAW_ERROR)
            sensor = Sensor(
                self.world,
                mount(name, number),
                yaw_error=yaw_error,
                rate=rate or own_rate,
                latency=random.uniform(*_STEADY_LATENCIES) if rate else latencies[number],
                missed=0 if rate else random.uniform(*_MISSED),
                crossing_ghosts=source.driver == "ars408",
                seed=int(random.integers(2**62)),
                faults=plans.get(name, Plan()),
                objects=objects,
            )
            self.radars[name] = SimulatedRadar(name, source, sensor, ego_frame)

    @classmethod
    def of(
        cls, vehicle: Vehicle, faults: Mapping[str, Wanted] | None = None, **how: Any
    ) -> "Drive":
        """Simulate the enabled radars of a vehicle file."""
        radars = {of.name: Source.of(of.settings) for of in vehicle.radars if of.settings.enabled}
        own = vehicle.ego
        return cls(radars, faults, odometry_topic=own.odometry, ego_frame=own.frame, **how)

    @classmethod
    def from_options(cls, options: argparse.Namespace, vehicle: Vehicle | None) -> "Drive":
        """Make the drive that the options of `add_drive_options` describe."""
        faults = defaultdict(list)
        for radar, fault in options.fault:
            faults[radar].append(fault)
        how = {key: getattr(options, key) for key in ("scene", "seed", "odometry")}
        how |= {"situations": options.situation, "with_lidar": options.lidar}
        return cls.of(vehicle, faults, **how) if vehicle else cls(SIX_RADARS, faults, **how)

    @property
    def roles(self) -> dict[str, str]:
        """Give the role, and so the type, of each topic that is published."""
        return {stream.topic: stream.role for stream in self.streams()}

    def transforms(self, without: Container[str] = ()) -> bytes:
        """Write the static transforms, except those of the frames `without`."""
        mounts = {
            frame_of(name): radar.sensor.mount
            for name, radar in self.radars.items()
            if Fault.NO_TRANSFORM not in radar.faults
        }
        return ego.static_transforms(self.start, self._ego_frame, mounts, without)

    def streams(self) -> list[Stream]:
        streams = [Stream(TF_STATIC, "tf_static", [(self.start, self.transforms())])]
        if OdometryFault.MISSING not in self._odometry:
            states = ego.odometry(
                self.world, self._ego_frame, self.start, self._odometry, self._situations
            )
            streams.append(Stream(self._odometry_topic, "odometry", states))
        if self._with_lidar:
            poses = ego.map_transforms(self.world, self._ego_frame, self.start, self._situations)
            detections = lidar.messages(self.truth, self._ego_frame, self.start, self._seed)
            # The merged detections' role has the type and the QoS that Autoware's detectors have.
            streams += (
                Stream("/tf", "tf", poses),
                Stream(lidar.TOPIC, "merged_detections", detections),
            )
        for radar in self.radars.values():
            if Fault.NO_PUBLISHER in radar.faults:
                continue
            objects, info, driver, _ = radar.source
            if driver == "ars548":
                streams.append(Stream(info, "radar_info", radar.infos(self.start)))
            streams.append(Stream(objects, radar.role, radar.messages(self.start)))
            if Fault.TWO_PUBLISHERS in radar.faults:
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
            (slots,), _, (exists,) = self.world.near(seconds)
            numbers = slots[FIRST_OBJECT:][exists[FIRST_OBJECT:]]
        return self.world.objects(numbers, seconds, self.world.ego(seconds))

    def after(self, seconds: float) -> float:
        """Give the time so many seconds into the drive."""
        return self.start + round(seconds * 1e9) if seconds < math.inf else seconds


def interleave(streams: list[Stream], end: float) -> Iterator[tuple[int, int, bytes]]:
    """Yield time, the stream's index and content, in the order of time."""

    def numbered(number: int) -> Iterator[tuple[int, int, bytes]]:
        messages = itertools.takewhile(lambda message: message[0] < end, streams[number].messages)
        return ((time, number, data) for time, data in messages)

    return heapq.merge(*map(numbered, range(len(streams))), key=itemgetter(0))


def _check(radars: Mapping[str, Source], plans: Mapping[str, Plan]) -> None:
    """Refuse faults of unknown radars, and those that a radar's driver cannot have."""
    mistakes = []
    for name, plan in plans.items():
        if name not in radars:
            mistakes.append(unknown(f"radar {quote(name)}", name, radars))
            continue
        for kind, driver in ONLY_WITH.items():
            if kind in plan and radars[name].driver != driver:
                mistakes.append(f"{name} cannot have {kind.value}, which needs {_INPUTS[driver]}")
    if mistakes:
        raise ConfigError(mistakes)
