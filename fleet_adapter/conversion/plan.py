"""Everything that is done to a frame of one shape, worked out ahead."""

import mmap
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fleet_adapter.conversion import kinematics
from fleet_adapter.conversion.kinematics import ACCELERATION, POSE, TWIST, YAW_YAW
from fleet_adapter.conversion.latch import DEFAULTED
from fleet_adapter.conversion.program import Program
from fleet_adapter.conversion.track_ids import topic_hash
from fleet_adapter.wire import messages
from fleet_adapter.wire.frame import MAX_CLASSES, MAX_OBJECTS
from fleet_adapter.wire.messages import DETECTED_OBJECT, LABELS, RADAR_OBJECT, TRACKED_OBJECT
from fleet_adapter.wire.table import Array, Table, layout

_CONSTANTS = np.dtype(
    [("salt", "<u8"), *((name, "<f8") for name in DEFAULTED), ("labels", "u1", 256)]
)
_STATIC = np.array(messages.MOVEMENT_STATIC, np.uint8)


class Profile(NamedTuple):
    """What sets one radar's conversion apart from another's."""

    declared: frozenset[str]
    constants: bytes  # Packed as _CONSTANTS.

    @classmethod
    def of(
        cls,
        topic: str,
        declared: frozenset[str],
        defaults: Mapping[str, float],
        remap: Mapping[str, str],
    ) -> "Profile":
        constants = np.zeros((), _CONSTANTS)
        constants["salt"] = topic_hash(topic)
        for name in DEFAULTED:
            constants[name] = defaults[name]
        constants["labels"] = LABELS.index("UNKNOWN")
        constants["labels"][: len(LABELS)] = [LABELS.index(remap[label]) for label in LABELS]
        return cls(declared, constants.tobytes())


class Workspace:
    """The memory that all plans share. Only the pages that frames reach become resident."""

    def __init__(self) -> None:
        size = MAX_OBJECTS * layout(TRACKED_OBJECT, MAX_CLASSES).size
        self.radar, self.detections, self.tracks, self.scratch = (
            memoryview(mmap.mmap(-1, size, access=mmap.ACCESS_COPY)) for _ in range(4)
        )
        self.constants = memoryview(bytearray(_CONSTANTS.itemsize))  # Of the current radar.


class Plan:
    """The three tables of one frame shape, and the calls that fill the outputs from the input.

    `steps` writes every value that can differ between frames or radars; `clear` writes the rest.
    `checks` can wait until the outputs are sent, and fills `finite`.
    """

    def __init__(
        self, space: Workspace, count: int, classes: int, order: str, declared: frozenset[str]
    ) -> None:
        self.radar = radar = Table(layout(RADAR_OBJECT, classes), count, space.radar, order)
        self.tracks = track = Table(layout(TRACKED_OBJECT, classes), count, space.tracks)
        self.detections = Table(layout(DETECTED_OBJECT, classes), count, space.detections)
        constants: Array = np.ndarray((), _CONSTANTS, space.constants)
        do = Program(count, space.scratch)

        do.copy(radar["object_id"], to=track.column("object_id.uuid.0", "u4"))
        do.copy(constants["salt"].view("V8"), to=track.column("object_id.uuid.4", "V8"))
        do.copy(radar["existence_probability"], to=track["existence_probability"])
        do.apply(np.equal, radar["movement_status"], _STATIC, to=track["kinematics.is_stationary"])
        self._classify(do, constants["labels"].data)
        into_object_frame = kinematics.orientation(do, radar, track)
        kinematics.motion(do, radar, track, into_object_frame)
        kinematics.optional_fields(do, radar, track, declared, constants)
        covariances, lacks_variance, self.impossible = kinematics.covariances(
            do, radar, track, into_object_frame
        )
        self._derive_detections(do, lacks_variance)
        self.steps = do.finish()
        self.finite = self._find_finite(do, covariances)
        self.checks = do.finish()

    def clear(self) -> None:
        """Write the parts of the outputs that are the same in every object."""
        for table in self.detections, self.tracks:
            table.bytes[:] = bytes(len(table.bytes))
            table["kinematics.orientation_availability"][:] = messages.ORIENTATION_AVAILABLE
            table["shape.type"][:] = messages.SHAPE_BOUNDING_BOX
        self.detections["kinematics.has_twist"][:] = True

    def _classify(self, do: Program, remap: memoryview) -> None:
        radar, track = self.radar, self.tracks
        do.copy(radar["classifications.count"], to=track["classification.count"])
        if not radar.layout.classes:
            return
        do.copy(_classes(radar, "probability"), to=_classes(track, "probability"))
        labels = do.copy(_classes(radar, "label"), to=do.scratch("u1", radar.layout.classes))
        do.call(_translate, labels.ravel().data, remap)
        do.copy(labels, to=_classes(track, "label"))

    def _derive_detections(self, do: Program, lacks_variance: Array) -> None:
        track, detection = self.tracks, self.detections
        for first, last in (
            ("existence_probability", f"{POSE}.covariance.{YAW_YAW}"),
            (f"{TWIST}.twist.linear.x", f"{TWIST}.covariance.{YAW_YAW}"),
            ("shape.dimensions.x", "shape.dimensions.z"),
        ):
            do.copy(track.block(first, last), to=detection.block(first, last))
        of_position, of_velocity, _ = lacks_variance
        do.apply(np.logical_not, of_position, to=detection["kinematics.has_position_covariance"])
        do.apply(np.logical_not, of_velocity, to=detection["kinematics.has_twist_covariance"])

    def _find_finite(self, do: Program, covariances: Array) -> Array:
        """Gather every number of the outputs that can vary, and test them all in one call."""
        track, twist = self.tracks, f"{TWIST}.twist"
        columns = [
            *(
                track.vector(name)
                for name in (
                    f"{POSE}.pose.position",
                    f"{twist}.linear",
                    f"{twist}.angular",
                    f"{ACCELERATION}.accel.linear",
                    "shape.dimensions",
                )
            ),
            covariances.reshape(-1, track.rows),
            track.stack(*(f"{block}.covariance.{YAW_YAW}" for block in (POSE, TWIST))),
            track.stack("existence_probability"),
        ]
        if track.layout.classes:
            columns.append(_classes(track, "probability"))
        numbers = free = do.scratch("f8", sum(map(len, columns)))
        for column in columns:
            do.copy(column, to=free[: len(column)])
            free = free[len(column) :]
        return do.apply(np.isfinite, numbers, to=do.scratch("?", len(numbers)))


def _classes(table: Table, field: str) -> Array:
    name = "classification" if "classification.count" in table.layout.fields else "classifications"
    return table.stack(*(f"{name}.{index}.{field}" for index in range(table.layout.classes)))


def _translate(labels: memoryview, remap: memoryview) -> None:
    labels[:] = labels.tobytes().translate(remap)
