"""Mounts and motion, in the vehicle's frame, from the bytes of their topics."""

from collections.abc import Callable

import numpy as np

from fleet_adapter.config import Vehicle
from fleet_adapter.node.ego.motion import Motion, Twist, decode_odometry
from fleet_adapter.node.ego.mounts import Mounts
from fleet_adapter.node.ego.transform import Transform
from fleet_adapter.node.ego.zones import Zones
from fleet_adapter.node.events.report import Cause, Event, Finding
from fleet_adapter.node.ports import Input
from fleet_adapter.node.wire.cdr import DecodeError


class Unknown(Exception):
    """A mount or the vehicle's motion is not known."""

    def __init__(self, cause: Cause, wording: str, **numbers: object) -> None:
        self.finding = Finding(cause, wording, **numbers)
        super().__init__(self.finding)


class Ego:
    def __init__(self, frame: str, odometry_topic: str, tf_topic: str) -> None:
        self.frame, self.zones = frame, Zones({})
        self.mounts = Mounts()
        self.motion = Motion()
        self.odometry = Input(odometry_topic, "odometry", self._on_odometry, urgent=False)
        self.tf_static = Input(tf_topic, "tf_static", self._on_transforms)
        self.bad_odometry, self.bad_transforms = Event(), Event()
        # The stamp and the arrival of the last odometry that was accepted.
        self.last_odometry: tuple[int, float] | None = None
        # What to add about a frame that has no transform. A shell that can see /tf knows better.
        self.mount_advice: Callable[[str], str] = lambda _frame_id: (
            f"; if it is only on /tf, which is not read, publish it on {tf_topic}"
        )

    @classmethod
    def of(cls, vehicle: Vehicle) -> "Ego":
        ego = cls(vehicle.ego.frame, vehicle.ego.odometry, vehicle.ego.tf_static)
        ego.zones = Zones(vehicle.ego.exclude)
        return ego

    def mount(self, frame_id: str) -> Transform:
        """Return the transform from a frame into the vehicle's, or raise Unknown."""
        if found := self.mounts.between(frame_id, self.frame):
            return found
        raise Unknown(
            Cause.NO_TRANSFORM,
            " between {frame} and {target} on {topic}{advice}",
            frame=frame_id[:100] or "(no frame id)",
            target=self.frame,
            topic=self.tf_static.topic,
            advice=_hint(self.bad_transforms) or self.mount_advice(frame_id),
        )

    def twist(self, stamp: int) -> Twist:
        """Return the vehicle's motion at a stamp, or raise Unknown."""
        if found := self.motion.at(stamp):
            return found
        topic, hint = self.odometry.topic, _hint(self.bad_odometry)
        if not self.motion.stamps:
            raise Unknown(Cause.NO_ODOMETRY, " on {topic}{hint}", topic=topic, hint=hint)
        age = (stamp - self.motion.stamps[-1]) / 1e9
        raise Unknown(
            Cause.OLD_ODOMETRY,
            " on {topic}: the last is stamped {seconds:.1f} s {side} the frame{hint}",
            topic=topic,
            age=age,
            seconds=abs(age),
            side="before" if age > 0 else "after",
            hint=hint,
        )

    def counts(self) -> dict[str, object]:
        return {
            "bad odometry": self.bad_odometry.count,
            "bad transforms": self.bad_transforms.count,
        }

    def faults(self) -> list[tuple[Event, Finding]]:
        """List what has been wrong on the two topics."""
        return [
            (event, Finding(cause, " on {topic}: {detail}", topic=port.topic, detail=event.detail))
            for event, cause, port in (
                (self.bad_odometry, Cause.BAD_ODOMETRY, self.odometry),
                (self.bad_transforms, Cause.BAD_TRANSFORM, self.tf_static),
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
        self.last_odometry = stamp, now
        self.motion.add(stamp, Twist(linear[0], linear[1], linear[2], angular[2]), (pose, mount))


def _hint(faults: Event) -> str:
    return f" ({faults.count} refused, last: {faults.detail})" if faults.count else ""
