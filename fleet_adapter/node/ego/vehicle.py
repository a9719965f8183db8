"""Mounts and motion, in the vehicle's frame, from the bytes of their topics."""

from collections.abc import Callable

import numpy as np

from fleet_adapter.config import Vehicle
from fleet_adapter.node.ego.motion import Motion, Twist, decode_odometry
from fleet_adapter.node.ego.mounts import Mounts
from fleet_adapter.node.ego.transform import Transform
from fleet_adapter.node.events.event import Event
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.ports import Input
from fleet_adapter.node.wire.cdr import DecodeError


class Unknown(Exception):
    """A mount or the vehicle's motion is not known."""

    def __init__(self, cause: str, detail: str, stamp: int | None = None) -> None:
        self.stamp = stamp  # Of the frame that needed it.
        self.finding = Finding(cause, detail)
        super().__init__(str(self.finding))


class Ego:
    def __init__(self, frame: str, odometry_topic: str, tf_topic: str) -> None:
        self.frame = frame
        self.mounts = Mounts()
        self.motion = Motion()
        self.odometry = Input(odometry_topic, "odometry", self._on_odometry, urgent=False)
        self.tf_static = Input(tf_topic, "tf_static", self._on_transforms)
        self.bad_odometry, self.bad_transforms = Event(), Event()
        # What to add about a frame that has no transform. A shell that can see /tf knows better.
        self.mount_advice: Callable[[str], str] = lambda _frame_id: (
            f"; if it is only on /tf, which is not read, publish it on {tf_topic}"
        )

    @classmethod
    def of(cls, vehicle: Vehicle) -> "Ego":
        return cls(vehicle.ego.frame, vehicle.ego.odometry, vehicle.tf_static)

    def mount(self, frame_id: str) -> Transform:
        """Return the transform from a frame into the vehicle's, or raise Unknown."""
        if found := self.mounts.between(frame_id, self.frame):
            return found
        detail = f" between {frame_id[:100] or '(no frame id)'} and {self.frame}"
        advice = _hint(self.bad_transforms) or self.mount_advice(frame_id)
        raise Unknown("no transform", f"{detail} on {self.tf_static.topic}{advice}")

    def twist(self, stamp: int) -> Twist:
        """Return the vehicle's motion at a stamp, or raise Unknown."""
        if found := self.motion.at(stamp):
            return found
        where, hint = f" on {self.odometry.topic}", _hint(self.bad_odometry)
        if not self.motion.stamps:
            raise Unknown("no odometry", where + hint, stamp)
        age = (stamp - self.motion.stamps[-1]) / 1e9
        when = f"{abs(age):.1f} s {'before' if age > 0 else 'after'} the frame"
        raise Unknown("odometry is old", f"{where}: the last is stamped {when}{hint}", stamp)

    def counts(self) -> dict[str, object]:
        return {
            "bad odometry": self.bad_odometry.count,
            "bad transforms": self.bad_transforms.count,
        }

    def faults(self) -> list[tuple[Event, Finding]]:
        """List what has been wrong on the two topics."""
        return [
            (event, Finding(cause, f" on {port.topic}: {event.detail}"))
            for event, cause, port in (
                (self.bad_odometry, "bad odometry", self.odometry),
                (self.bad_transforms, "bad transform", self.tf_static),
            )
            if event.count
        ]

    def _on_transforms(self, data: bytes, now: float) -> None:
        for fault in self.mounts.add(data):
            self.bad_transforms.record(now, fault)

    def _on_odometry(self, data: bytes, now: float) -> None:
        try:
            stamp, child, pose, twist = decode_odometry(data)
        except DecodeError as error:
            self.bad_odometry.record(now, f"a message cannot be decoded: {error}")
            return
        mount, linear, angular = None, twist[:3], twist[3:]
        if child and child != self.frame:
            if not (mount := self.mounts.between(child, self.frame)):
                cause = f"it is that of {child[:100]}, which has no transform to {self.frame}"
                self.bad_odometry.record(now, cause)
                return
            angular = (mount.rotation @ angular).tolist()
            linear = (mount.rotation @ linear - np.cross(angular, mount.translation)).tolist()
        self.motion.add(stamp, Twist(linear[0], linear[1], linear[2], angular[2]), (pose, mount))


def _hint(faults: Event) -> str:
    return f" ({faults.count} refused, last: {faults.detail})" if faults.count else ""
