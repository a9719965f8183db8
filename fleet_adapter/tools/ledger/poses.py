"""Transform between any two frames of a recording, also where one of them is the map."""

import cmath
from bisect import bisect
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np
from tqdm import tqdm

from fleet_adapter.config import TF_STATIC, EgoSettings, Vehicle
from fleet_adapter.node import objects as rows
from fleet_adapter.node.ego import Ego, Transform
from fleet_adapter.node.ego.transform import UNIT_TOLERANCE
from fleet_adapter.node.merging.align import predicted
from fleet_adapter.node.objects import POSITION, VELOCITY, Objects, vector
from fleet_adapter.node.ports import ROLES, Input
from fleet_adapter.node.wire.cdr import DecodeError, decode
from fleet_adapter.node.wire.messages import ODOMETRY, TF_MESSAGE
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags import FOREVER, Channel, Span
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.transforms import tf_message
from fleet_adapter.tools.ledger.object_list import ObjectList

_KEPT = 4000  # Messages of a topic, and poses of a frame.
_REACH = 2 * 10**9  # ns. Poses that are further from a stamp say nothing about it.

_PoseHistory = tuple[list[int], list[Array]]  # The stamps, and each position with its quaternion.


class Poses:
    """Uses the mounts, and at most one moving link from /tf or else from the odometry's pose.

    Most recordings never need a moving link, so its messages are decoded only on demand.
    """

    def __init__(self, recording: Recording, vehicle: Vehicle | None) -> None:
        # The node has an Ego of its own, but may subscribe to neither of its inputs.
        defaults = EgoSettings()
        ego = Ego.of(vehicle) if vehicle else Ego(defaults.frame, defaults.odometry, TF_STATIC)
        ego.mounts.add(tf_message(recording.transforms.static))
        self.ego, kinds = ego, (TF_MESSAGE, ODOMETRY)
        self._unread: dict[str, deque[bytes]] = {kind: deque(maxlen=_KEPT) for kind in kinds}
        # By message type, and then by parent and child frame.
        self._links: dict[str, dict[tuple[str, str], _PoseHistory]] = {kind: {} for kind in kinds}
        self._moving = lru_cache(256)(self._through_a_moving_link)
        self.inputs = [
            ego.odometry,
            Input("/tf", "tf", partial(self._keep, TF_MESSAGE)),
            Input(ego.odometry.topic, "odometry", partial(self._keep, ODOMETRY)),
        ]

    def between(self, source: str, target: str, stamp: int) -> Transform | None:
        """Return the transform that takes points from one frame into another at a stamp."""
        return self.ego.mounts.between(source, target) or self._moving(source, target, stamp)

    def placed(self, message: ObjectList, *others: str) -> tuple[str, Objects]:
        """Give a message's objects in the vehicle's frame, or else in another that it can reach.

        Of their values, they have only what a picture shows, and the existence probability.
        """
        values, velocities = np.zeros((rows.CLASSES + 2, len(message.uuids))), message.velocities
        values[vector(POSITION)] = message.quantity("position").T
        values[vector(VELOCITY)][:2] = velocities.real, velocities.imag
        values[rows.SIZES] = message.quantity("size").T
        values[rows.YAW] = np.angle(message.headings)
        values[rows.EXISTENCE] = message.quantity("existence probability").T
        values[rows.CLASS_COUNT], values[rows.CLASSES] = 1, message.labels
        for target in self.ego.frame, *others:
            if transform := self.between(message.frame_id, target, message.stamp):
                transform.move(values)
                return target, Objects(values, message.uuids)
        return message.frame_id, Objects(values, message.uuids)

    def place(self, points: Array, source: str, target: str, stamp: int) -> Array | None:
        """Take rows of x, y and z into another frame as x + iy, if there is a transform."""
        if source != target:
            if not (transform := self.between(source, target, stamp)):
                return None
            points = points @ transform.rotation.T + transform.translation
        return np.asarray(points[:, :2].copy().view(complex)[:, 0])

    def turn(self, source: str, target: str, stamp: int) -> complex:
        """Give the factor that turns a vector in the plane into another frame, or else 1."""
        transform = None if source == target else self.between(source, target, stamp)
        return cmath.rect(1, transform.yaw) if transform else 1

    def moved(self, objects: Objects, start: int, end: int) -> Array:
        """Move objects in the vehicle's frame from one stamp to another, as the merger does."""
        positions, motion = objects.plane(POSITION), self.ego.motion.at((start + end) // 2)
        if start != end:
            positions = predicted(positions, objects.plane(VELOCITY), (end - start) / 1e9, motion)
        return positions

    def _through_a_moving_link(self, source: str, target: str, stamp: int) -> Transform | None:
        fixed = self.ego.mounts.between
        for kind, links in self._links.items():
            self._decode_unread(kind)
            for (parent, child), history in links.items():
                for near, far in (child, parent), (parent, child):
                    up, down = fixed(source, near), fixed(far, target)
                    if up and down and (pose := _interpolated(*history, stamp)):
                        pose = pose if near == child else pose.inverse()
                        pose = pose if source == near else pose.after(up)
                        return pose if far == target else down.after(pose)
        return None

    def _keep(self, kind: str, data: bytes, _now: float) -> None:
        self._unread[kind].append(data)

    def _decode_unread(self, kind: str) -> None:
        while self._unread[kind]:
            with suppress(DecodeError):
                message = decode(kind, self._unread[kind].popleft())
                if kind == ODOMETRY:
                    self._add(kind, message, message["pose"]["pose"])
                for entry in message.get("transforms", ()):
                    self._add(kind, entry, entry["transform"])

    def _add(self, kind: str, entry: Any, pose: Any) -> None:
        numbers = np.array([number for part in pose.values() for number in part.values()])
        if not abs(np.linalg.norm(numbers[3:]) - 1) <= UNIT_TOLERANCE:
            return
        header, child = entry["header"], entry["child_frame_id"] or self.ego.frame
        stamps, poses = self._links[kind].setdefault((header["frame_id"], child), ([], []))
        stamp = header["stamp"]["sec"] * 10**9 + header["stamp"]["nanosec"]
        kept = bisect(stamps, stamp - 1)  # All, unless the clock has gone back.
        stamps[kept:], poses[kept:] = [stamp], [numbers]
        del stamps[:-_KEPT], poses[:-_KEPT]


def serve(recording: Recording, inputs: Iterable[Input], span: Span = FOREVER) -> Iterator[None]:
    """Hand a bag's messages to some inputs without a replay, and yield after each."""
    readers = defaultdict(list)
    for port in inputs:
        readers[Channel(port.topic, ROLES[port.role].type)].append(port)
    total, messages = sum(recording.counts[of] for of in readers), recording.read(readers, span)
    for channel, time, data in tqdm(
        messages, total=total, unit=" messages", leave=False, disable=None
    ):
        for port in readers[channel]:
            port.receive(data, (time - recording.start) / 1e9)
        yield


def _interpolated(stamps: list[int], poses: list[Array], stamp: int) -> Transform | None:
    """Go along the line through the two poses around a stamp, or through the two at either end."""
    after = min(max(bisect(stamps, stamp), 1), len(stamps) - 1)
    if after < 1 or min(abs(stamp - stamps[after]), abs(stamp - stamps[after - 1])) > _REACH:
        return None
    earlier, later = poses[after - 1], poses[after].copy()
    if earlier[3:] @ later[3:] < 0:  # The same rotation has two quaternions.
        later[3:] *= -1
    share = (stamp - stamps[after - 1]) / (stamps[after] - stamps[after - 1])
    numbers = (earlier + share * (later - earlier)).tolist()
    return Transform.of_quaternion(numbers[3:], numbers[:3])
