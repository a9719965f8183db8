"""Read RadarTracks into the vehicle's frame, with velocities over ground."""

import math
import struct

import numpy as np

from fleet_adapter.config import Settings
from fleet_adapter.node import objects as row
from fleet_adapter.node.ego import Ego, Twist
from fleet_adapter.node.inputs.fields import FrameStage, constants, row_of
from fleet_adapter.node.inputs.track_ids import salt
from fleet_adapter.node.objects import ACCELERATION, VELOCITY, X, Y, Z
from fleet_adapter.node.staging import Program, Workspace
from fleet_adapter.node.wire import messages
from fleet_adapter.node.wire.frame import Frame, FrameReader, header_at
from fleet_adapter.node.wire.table import layout

_LAYOUT = layout(messages.RADAR_TRACK, 0)
_FIRST_CLASS, _NAMED_CLASSES = 32000, 8
_STANDING = 1.0  # m/s
_ARS408_SIZE = 1.8  # m. Its driver gives every object this length and width.
_UNKNOWN_COVARIANCE = 1e6
_TWIST = struct.Struct(f"{len(Twist._fields)}d")


class RadarTracksReader:
    def __init__(self, settings: Settings, ego: Ego, space: Workspace) -> None:
        self._ego, self._space = ego, space
        self._frames = FrameReader(_LAYOUT)
        self._relative = settings.velocities == "relative"
        self._max_lateral_speed = settings.max_lateral_speed
        packed = constants(settings)
        packed["labels"][_NAMED_CLASSES:] = packed["labels"][0]  # They count as UNKNOWN.
        self._constants, self._salt = packed.tobytes(), salt(settings.topics.objects)
        self.frame_id = ""  # The driver's own, in the last frame.

    def read(self, data: bytes) -> tuple[Frame, FrameStage]:
        """Raises DecodeError, or Unknown if the mount or needed odometry is."""
        frame, ego = self._frames.read(data), self._ego
        self.frame_id = frame.frame_id
        mount = ego.mount(frame.frame_id)
        stage = self._space.stage(_Stage, frame.count, frame.order, self._relative)
        if self._relative:
            _TWIST.pack_into(stage.own_twist, 0, *ego.twist(frame.stamp))
        stage.load(((frame, self._salt),), self._constants)
        stage.passed = None
        if self._max_lateral_speed < math.inf:
            slow = abs(stage.values[Y + VELOCITY, : frame.count]) < self._max_lateral_speed
            stage.passed = None if slow.all() else np.flatnonzero(slow)
        mount.move_vectors(stage.values)
        stage.in_vehicle_frame.run()
        frame.frame_id, frame.header = ego.frame, header_at(frame.stamp, ego.frame, frame.count)
        return frame, stage


class _Stage(FrameStage):
    def __init__(self, capacity: int, order: str, relative: bool) -> None:
        super().__init__(capacity, _LAYOUT, order, classes=1)
        self.own_twist = bytearray(_TWIST.size)
        self.in_vehicle_frame = Program()
        do, values = self.program, self.values
        covariances = values[row.XX : row.YAW_VARIANCE]
        do.put(0.0, to=covariances, where=do(np.greater_equal, covariances, _UNKNOWN_COVARIANCE))
        self.clean_covariances()
        self._identify()
        self._fill_in_sizes()
        if relative:
            self._add_own_motion()
        self._head_along_the_velocity()

    def _identify(self) -> None:
        do, values = self.program, self.values
        sent = do.copy(self.field("uuid.uuid.0", "V16"), to=self.uuids.copy())
        do(np.bitwise_xor, self.uuids.view("u1"), sent.view("u1"), to=self.uuids.view("u1"))

        numbers = do.copy(self.field("classification"), to=np.zeros(self.capacity, int))
        labels = np.zeros(self.capacity, "u1")
        # Numbers outside the table take its first or last entry, and both are UNKNOWN's.
        do.call(
            self.constants["labels"].take, do(np.subtract, numbers, _FIRST_CLASS), 0, labels, "clip"
        )
        do.copy(labels, to=values[row.LABELS])
        values[[row.EXISTENCE, row.CLASS_COUNT]] = values[row.PROBABILITIES] = 1.0
        values[row.STATUS] = messages.MEASUREMENT_MEASURED

    def _fill_in_sizes(self) -> None:
        do, measured = self.program, []
        for name in "size_x", "size_y", "size_z":
            size, default = self.values[row_of(name)], self.constants["defaults"][row_of(name)]
            measured.append(do(np.greater, size, 0.0))
            do.put(default, to=size, where=do(np.logical_not, measured[-1]))
        footprint = self.values[row.SIZES][:2]
        varies = do(np.not_equal, do.copy(footprint, to=footprint.astype("f4")), _ARS408_SIZE)
        known = do(np.logical_and, do(np.logical_and, *measured[:2]), do(np.logical_or, *varies))
        do.copy(known, to=self.values[row.SIZE_MEASURED])

    def _add_own_motion(self) -> None:
        """Add the velocity of the point of the vehicle's frame where each object is."""
        do, values, own = self.in_vehicle_frame, self.values, np.frombuffer(self.own_twist)
        ahead, aside, up, yaw_rate = (own[index, ...] for index in range(len(own)))
        for axis, added in (
            (X, do(np.subtract, ahead, do(np.multiply, yaw_rate, values[Y]))),
            (Y, do(np.add, aside, do(np.multiply, yaw_rate, values[X]))),
            (Z, up),
        ):
            do(np.add, values[axis + VELOCITY], added, to=values[axis + VELOCITY])
        do.copy(0.0, to=values[X + ACCELERATION : row.XX : Y - X])

    def _head_along_the_velocity(self) -> None:
        """What stands gets the vehicle's heading, as one that is unavailable."""
        do, values = self.in_vehicle_frame, self.values
        x, y = values[X + VELOCITY], values[Y + VELOCITY]
        speed_squared = do(np.add, do(np.multiply, x, x), do(np.multiply, y, y))
        standing = do(np.less, speed_squared, _STANDING**2)
        do.copy(standing, to=values[row.STATIONARY])
        do.put(0.0, to=do(np.arctan2, y, x, to=values[row.YAW]), where=standing)
        for at, availability in (
            (row.TRACK_HEADING, messages.ORIENTATION_AVAILABLE),
            (row.DETECTION_HEADING, messages.ORIENTATION_SIGN_UNKNOWN),
        ):
            do.copy(float(availability), to=values[at])
            do.put(messages.ORIENTATION_UNAVAILABLE, to=values[at], where=standing)
