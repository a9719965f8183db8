"""What each radar of a vehicle publishes at each step of the drive, with its staged fault."""

import argparse
import math
from collections.abc import Iterator, Mapping

import numpy as np

from fleet_adapter.config import ConfigError, load_vehicle
from fleet_adapter.config.mistakes import quote, unknown
from fleet_adapter.simulation.ars548 import DECLARED, radar_info, radar_objects
from fleet_adapter.simulation.options import Fault
from fleet_adapter.simulation.scene import Objects, objects_at

RATE = 20  # Hz
SIX_RADARS = {
    name: (f"/sensing/radar/{name}/radar_objects", f"/sensing/radar/{name}/radar_info")
    for name in (
        f"{end}_{side}" for end in ("front", "rear") for side in ("center", "left", "right")
    )
}

_STEPS_PER_INFO = RATE // 2
_LATE_FAULTS_BEGIN = 2 * RATE
_DIRECTIONS = {"front": 1, "rear": -1, "left": 1.7j, "right": -1.7j}
_HALF_FIELD_OF_VIEW = math.radians(50)
_NOISE = 0.05  # m


class Drive:
    def __init__(self, radars: Mapping[str, tuple[str, str]], faults: Mapping[str, Fault]) -> None:
        """Take each radar's objects and radar_info topics, and the faults, by radar name."""
        if strangers := [name for name in faults if name not in radars]:
            raise ConfigError(unknown(f"radar {quote(name)}", name, radars) for name in strangers)
        self._radars = radars
        self._faults = faults
        self._random = np.random.default_rng(0)
        self.roles: dict[str, str] = {}  # Gives the type of each topic that is published.
        for name, (objects, info) in radars.items():
            if faults.get(name) is not Fault.NO_PUBLISHER:
                wrong = faults.get(name) is Fault.WRONG_TYPE
                self.roles |= {objects: "detections" if wrong else "objects", info: "radar_info"}

    @classmethod
    def from_options(cls, options: argparse.Namespace) -> "Drive":
        radars = SIX_RADARS
        if options.config:
            radars = {
                radar.name: (radar.settings.topics.objects, radar.settings.topics.radar_info)
                for radar in load_vehicle(options.config).radars
                if radar.settings.enabled
            }
        return cls(radars, dict(options.fault))

    def messages(self, step: int, stamp: int) -> Iterator[tuple[str, bytes]]:
        """Yield topic and content of each message of one step."""
        scene = objects_at(step / RATE)
        for name, (objects, info) in self._radars.items():
            fault = self._faults.get(name)
            if fault is Fault.NO_PUBLISHER:
                continue
            if step % _STEPS_PER_INFO == 0 and fault is not Fault.NO_INFO:
                yield info, _info(name, fault, step, stamp)
            stopped = fault is Fault.STOPS and step >= _LATE_FAULTS_BEGIN
            if not stopped and fault is not Fault.NO_OBJECTS:
                yield objects, _frame(self._seen_by(name, scene), fault, step, stamp)

    def _seen_by(self, name: str, scene: Objects) -> Objects:
        """Look in the direction that the radar's name suggests."""
        direction = sum(towards for word, towards in _DIRECTIONS.items() if word in name) or 1
        seen = scene.select(abs(np.angle(scene.position / direction)) < _HALF_FIELD_OF_VIEW)
        noise = self._random.normal(0, _NOISE, 2 * len(seen.id)).view(complex)
        return seen._replace(position=seen.position + noise)


def _info(name: str, fault: Fault | None, step: int, stamp: int) -> bytes:
    declared = list(DECLARED)
    if fault is Fault.INCOMPLETE_INFO:
        declared = [field for field in declared if not field.startswith("acceleration")]
    if fault is Fault.CHANGED_INFO and step >= _LATE_FAULTS_BEGIN:
        declared.append("size_z")
    data = radar_info(stamp, f"{name}/radar_link", declared, fault is not Fault.RELATIVE)
    return _cut(data) if fault is Fault.BROKEN_INFO else data


def _frame(objects: Objects, fault: Fault | None, step: int, stamp: int) -> bytes:
    if fault is Fault.NAN:
        objects.velocity[:1] = math.nan
    if fault is Fault.WRONG_TYPE:  # Without objects, a frame is a DetectedObjects too.
        objects = objects.select(np.arange(0))
    data = radar_objects(stamp, objects)
    broken = fault is Fault.BROKEN_FRAMES or (fault is Fault.SOME_BROKEN_FRAMES and step % 4 == 0)
    return _cut(data) if broken else data


def _cut(data: bytes) -> bytes:
    return data[: len(data) // 2]
