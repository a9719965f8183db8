"""Read a PointCloud2 that has a point for each tracked object."""

import math
import re
from typing import Any

import numpy as np

from fleet_adapter.config import LABELS, Settings
from fleet_adapter.node import objects as rows
from fleet_adapter.node.inputs.frame_stage import FrameStage
from fleet_adapter.node.inputs.reader import Reader
from fleet_adapter.node.objects import SIZE, VELOCITY, X, Y, Z
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import MAX_OBJECTS
from fleet_adapter.node.wire.point_cloud import CloudReader
from fleet_adapter.node.wire.table import Array

_COPIED = {
    "x": X,
    "y": Y,
    "z": Z,
    "vx": X + VELOCITY,
    "vy": Y + VELOCITY,
    "length": X + SIZE,
    "width": Y + SIZE,
    "existence": rows.EXISTENCE,
}
_LIKE_AN_ID = re.compile(r"(?i:(\b|_)(uu|obj|object|track)?id(\b|_))|[a-z]I[dD]\b")
_FULL_TURN = math.tau + 0.01  # rad, with room for rounding.


class PointCloudReader(Reader):
    role, asks_velocities = "point_cloud", True

    def configure(self, settings: Settings) -> None:
        super().configure(settings)
        self._clouds = CloudReader(settings.fields.id)
        self._checked: object = None  # The layout that the next three are for.
        self._fields: dict[str, str] = {}
        self._copied: list[tuple[int, str]] = []
        self._has_uuids = False  # Whether its ids are bytes, and not numbers.
        remap = {key: LABELS.index(label) for key, label in settings.classification_remap.items()}
        self._labels = {int(number): remap[label] for number, label in settings.labels.items()}
        self._unknown = remap["UNKNOWN"]

    def load(self, data: bytes) -> FrameStage:
        stamp, frame_id, points, is_dense = self._clouds.read(data)
        if points.dtype is not self._checked and (points.size or points.dtype.names):
            self._find_fields(points.dtype)
        if points.size > MAX_OBJECTS:
            raise DecodeError(f"{points.size} points are over the limit of {MAX_OBJECTS}")
        points = self._objects_among(points, is_dense) if points.size else points.ravel()
        stage = self._space.stage(_Stage, len(points), self.is_relative, self._has_uuids)
        stage.values[: rows.YAW_VARIANCE], stage.values[rows.EXISTENCE] = 0.0, 1.0
        if len(points):
            self._copy(points, stage.values[:, : len(points)])
            stage.ids[: len(points)] = points[self._fields["id"]]
        stage.run(len(points), self._salt, self._constants)
        stage.stamp, stage.frame_id = stamp, frame_id
        return stage

    def _find_fields(self, point: "np.dtype[Any]") -> None:
        names = point.names or ()
        fields = {key: name for key, name in self.settings.fields if name}
        if fields.get("z") == "z" and "z" not in names:  # A radar need not measure heights.
            del fields["z"]
        if missing := [f"{name!r} for {key}" for key, name in fields.items() if name not in names]:
            cause = f"the cloud has no field {', '.join(missing)}; it has {repr(names)[1:-1][:600]}"
            if fields["id"] not in names and not any(map(_LIKE_AN_ID.search, names)):
                cause += "; without ids it holds raw detections, and tracked objects are needed"
            raise DecodeError(cause)
        self._checked, self._fields, self._has_uuids = (
            point,
            fields,
            point[fields["id"]].kind == "S",
        )
        self._copied = [(_COPIED[key], name) for key, name in fields.items() if key in _COPIED]

    def _objects_among(self, points: Array, is_dense: bool) -> Array:
        """Leave out empty slots: `valid` is 0, or x is NaN in a cloud that announces such gaps."""
        if name := self._fields.get("valid"):
            used = points[name] != 0
            points = points if np.count_nonzero(used) == used.size else points[used]
        if not is_dense and np.count_nonzero(gaps := np.isnan(points[self._fields["x"]])):
            points = points[~gaps]
        return points.reshape(-1)

    def _copy(self, points: Array, values: Array) -> None:
        fields = self._fields
        for at, name in self._copied:
            values[at] = points[name]
        if "speed" in fields:
            speed, heading = points[fields["speed"]], self._headings(points)
            values[X + VELOCITY] = speed * np.cos(heading)
            values[Y + VELOCITY] = speed * np.sin(heading)
        if "label" in fields:
            numbers, label_of = points[fields["label"]].tolist(), self._labels.get
            values[rows.CLASSES] = [label_of(number, self._unknown) for number in numbers]
        else:
            values[rows.CLASSES] = self._unknown

    def _headings(self, points: Array) -> Array:
        if name := self._fields.get("heading_deg"):
            radians: Array = np.radians(points[name].astype(float))
            return radians
        radians = points[self._fields["heading"]].astype(float)
        if _FULL_TURN < (largest := abs(radians).max()) <= 360:
            raise DecodeError(f"a heading of {largest:.3g} is not in rad; use fields.heading_deg")
        return radians


class _Stage(FrameStage):
    def __init__(self, capacity: int, is_relative: bool, has_uuids: bool) -> None:
        super().__init__(capacity, classes=1)
        uuids = np.zeros(capacity, rows.UUID)
        self.ids = uuids.view("S16") if has_uuids else uuids.view("<i8")[::2]
        self.add_to_uuids(uuids)
        self.values[rows.CLASS_COUNT] = self.values[rows.PROBABILITIES] = 1.0
        self.find_what_is_measured()
        if is_relative:
            self.add_own_motion()
        self.head_along_the_velocity()
