"""Write the vehicle's odometry and transforms."""

import cmath
import itertools
import math
import struct
from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np

from fleet_adapter.node.wire.cdr import ORIGIN, encode
from fleet_adapter.node.wire.frame import header_at
from fleet_adapter.node.wire.messages import TF_MESSAGE
from fleet_adapter.node.wire.table import Array
from fleet_adapter.simulation.encoding import header
from fleet_adapter.simulation.faults import OdometryFault, Plan, Situation
from fleet_adapter.simulation.objects import HEIGHT, Mount
from fleet_adapter.simulation.world import EgoStates, World

KIT_FRAME = "sensor_kit"
_KIT, _KIT_HEIGHT = Mount(0.9 + 0.1j, math.radians(-2)), 2.5
_RATE = 50  # Hz
_LATENCY = 5_000_000  # ns
_JUMP_TURN = math.radians(1)  # A jump of the localisation turns the pose so much per metre.
# Odometry is packed by hand, since `encode` is slow on its 72 covariance entries, which are all 0.
_NO_COVARIANCE = f"{36 * 8}x"
_POSE_AND_TWIST = struct.Struct(f"<3d4d{_NO_COVARIANCE}3d3d{_NO_COVARIANCE}")


def odometry(
    world: World, frame: str, start: int, faults: Plan, situations: Plan
) -> Iterator[tuple[int, bytes]]:
    """Yield the time of arrival and the content of each message."""
    child = frame.encode() + b"\0"
    for time, at, yaw, velocity, yaw_rate in _samples(world, start, faults, situations):
        ahead = faults.amount(OdometryFault.CLOCK_AHEAD, (time - start) / 1e9, 0)
        stamp = time + round(float(ahead) * 1e9)
        # After the header comes the child frame's length, just where a list has its count.
        head = header_at(stamp, "map", len(child)) + child
        pose = at.real, at.imag, 0, *_quaternion(yaw)
        twist = velocity.real, velocity.imag, 0, 0, 0, yaw_rate
        padding = bytes((ORIGIN - len(head)) % 8)
        yield time + _LATENCY, head + padding + _POSE_AND_TWIST.pack(*pose, *twist)


def map_transforms(
    world: World, frame: str, start: int, situations: Plan
) -> Iterator[tuple[int, bytes]]:
    """Yield the time of arrival and the content of each transform from `map` to the vehicle."""
    for stamp, at, yaw, _, _ in _samples(world, start, Plan(), situations):
        link = _link(stamp, "map", frame, Mount(at, yaw), 0.0)
        yield stamp + _LATENCY, encode(TF_MESSAGE, {"transforms": [link]})


def _samples(
    world: World, start: int, faults: Plan, situations: Plan
) -> Iterator[tuple[int, complex, float, complex, float]]:
    """Yield the stamp, position, yaw, velocity and yaw rate, computed a second at a time."""
    for second in itertools.count():
        if faults.lasts(second, math.inf, OdometryFault.STOPS):
            return
        if faults.lasts(second, second + 1, OdometryFault.STOPS):
            continue
        seconds = second + np.arange(_RATE) / _RATE
        seconds = seconds[~faults.covers(OdometryFault.STOPS, seconds)]
        states = _misreported(_localised(world, seconds, situations), seconds, faults)
        rows = zip(seconds.tolist(), *(column.tolist() for column in states), strict=True)
        for time, at, forward, velocity, yaw_rate in rows:
            yield start + round(time * 1e9), at, cmath.phase(forward), velocity, yaw_rate


def _localised(world: World, seconds: Array, situations: Plan) -> EgoStates:
    """Give the states as the localisation has them. A jump moves it sideways and turns it."""
    states = world.ego(seconds)
    for jump in situations.of(Situation.LOCALISATION_JUMP):
        there, metres = world.ego(np.array([jump.start])), jump.amount * jump.covers(seconds)
        turn = np.exp(1j * _JUMP_TURN * metres)
        shift = 1j * there.forward * metres + (states.position - there.position) * (turn - 1)
        states = states._replace(position=states.position + shift, forward=states.forward * turn)
    return states


def _misreported(states: EgoStates, seconds: Array, faults: Plan) -> EgoStates:
    """Apply the odometry's faults. All but one leave the pose right."""
    left_handed = faults.covers(OdometryFault.LEFT_HANDED, seconds)
    mirrored = (*map(np.conj, states[:3]), -states.yaw_rate)
    states = EgoStates(*(np.where(left_handed, *of) for of in zip(mirrored, states, strict=True)))
    velocity = states.velocity * faults.amount(OdometryFault.SPEED_FACTOR, seconds, 1.0)
    velocity = np.where(
        faults.covers(OdometryFault.UNSIGNED_SPEED, seconds), abs(velocity), velocity
    )
    velocity *= np.where(faults.covers(OdometryFault.MAP_FRAME, seconds), states.forward, 1)
    yaw_rate = states.yaw_rate * faults.amount(OdometryFault.YAW_RATE_FACTOR, seconds, 1.0)
    bias = np.radians(faults.amount(OdometryFault.GYRO_BIAS, seconds, 0.0))
    return states._replace(velocity=velocity, yaw_rate=yaw_rate + bias)


def static_transforms(
    stamp: int, frame: str, mounts: Mapping[str, Mount], without: Container[str]
) -> bytes:
    """Link the vehicle's frame through a sensor kit to each mount, except the frames `without`."""
    if KIT_FRAME in without or frame == KIT_FRAME:
        links, parent, kit, height = [], frame, Mount(0, 0), 0.0
    else:
        parent, kit, height = KIT_FRAME, _KIT, _KIT_HEIGHT
        links = [_link(stamp, frame, parent, kit, height)]
    for child, mount in mounts.items():
        if child not in without:
            in_kit = Mount((mount.position - kit.position) / kit.forward, mount.yaw - kit.yaw)
            links.append(_link(stamp, parent, child, in_kit, HEIGHT - height))
    return encode(TF_MESSAGE, {"transforms": links})


def _link(stamp: int, parent: str, child: str, mount: Mount, height: float) -> dict[str, Any]:
    return {
        "header": header(stamp, parent),
        "child_frame_id": child,
        "transform": {
            "translation": {"x": mount.position.real, "y": mount.position.imag, "z": height},
            "rotation": dict(zip("xyzw", _quaternion(mount.yaw), strict=True)),
        },
    }


def _quaternion(yaw: float) -> tuple[float, float, float, float]:
    return 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)
