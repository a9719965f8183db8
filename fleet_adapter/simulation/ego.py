"""Write what the vehicle says of itself: its odometry and its static transforms."""

import cmath
import itertools
import math
import struct
from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np

from fleet_adapter.simulation.mounts import HEIGHT, Mount
from fleet_adapter.simulation.world import World
from fleet_adapter.wire.cdr import ORIGIN, encode
from fleet_adapter.wire.frame import pack_header
from fleet_adapter.wire.messages import TF_MESSAGE

KIT_FRAME = "sensor_kit"
_KIT, _KIT_HEIGHT = Mount(0.9 + 0.1j, math.radians(-2)), 2.5
_RATE = 50  # Hz
_LATENCY = 5_000_000  # ns
_NO_COVARIANCE = f"{36 * 8}x"
_POSE_AND_TWIST = struct.Struct(f"<3d4d{_NO_COVARIANCE}3d3d{_NO_COVARIANCE}")


def odometry(world: World, frame: str, start: int) -> Iterator[tuple[int, bytes]]:
    """Yield the time of arrival and the content of each message, without end."""
    child = frame.encode() + b"\0"
    for second in itertools.count():
        states = (column.tolist() for column in world.ego(second + np.arange(_RATE) / _RATE))
        for step, (at, forward, velocity, yaw_rate) in enumerate(zip(*states, strict=True)):
            stamp = start + second * 10**9 + step * 10**9 // _RATE
            # The child frame's length lies where a frame has its count.
            head = pack_header(*divmod(stamp, 10**9), b"map\0", len(child)) + child
            pose = at.real, at.imag, 0, *_quaternion(cmath.phase(forward))
            twist = velocity.real, velocity.imag, 0, 0, 0, yaw_rate
            padding = bytes((ORIGIN - len(head)) % 8)
            yield stamp + _LATENCY, head + padding + _POSE_AND_TWIST.pack(*pose, *twist)


def static_transforms(
    stamp: int, frame: str, mounts: Mapping[str, Mount], without: Container[str]
) -> bytes:
    """Write a chain from the vehicle's frame through a sensor kit to each mount's frame."""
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
    sec, nanosec = divmod(stamp, 10**9)
    return {
        "header": {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": parent},
        "child_frame_id": child,
        "transform": {
            "translation": {"x": mount.position.real, "y": mount.position.imag, "z": height},
            "rotation": dict(zip("xyzw", _quaternion(mount.yaw), strict=True)),
        },
    }


def _quaternion(yaw: float) -> tuple[float, float, float, float]:
    return 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)
