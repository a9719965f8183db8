"""The ledger's entries. Times are seconds from the start of the bag, and stamps are in ns."""

from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.ego import Transform
from fleet_adapter.node.events.report import Report
from fleet_adapter.node.merging.fates import PUBLISHED
from fleet_adapter.node.objects import EXISTENCE, SIZE, UUID, VELOCITY, YAW, Objects, X, Y
from fleet_adapter.node.wire.object_list import ObjectList
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.ledger.poses import from_above

REASONS = [""]  # By their numbers.

_KEPT = np.array([X, Y, X + VELOCITY, Y + VELOCITY, X + SIZE, Y + SIZE, YAW, EXISTENCE])


@cache
def reason_number(reason: str) -> int:
    """Number the reasons for fates as they come, so that arrays can hold them."""
    if reason not in REASONS:
        REASONS.append(reason)
    return REASONS.index(reason)


class ObjectColumns(NamedTuple):
    """What radars have reported, with an entry for each object. Vectors are x + iy."""

    position: Array
    velocity: Array
    size: Array
    yaw: Array
    existence: Array
    label: Array  # The most probable one, as an index into LABELS.
    uuid: Array  # That of the radar's own track.

    @classmethod
    def of(cls, objects: Objects) -> "ObjectColumns":
        table, labels = objects.values.take(_KEPT, 0).T.copy(), objects.likeliest_labels()
        labels[labels >= len(LABELS)] = 0
        position, velocity, size, _ = table.view(complex).T
        return cls(position, velocity, size, table[:, -2], table[:, -1], labels, objects.uuids)

    @classmethod
    def of_message(cls, message: ObjectList, transform: Transform | None = None) -> "ObjectColumns":
        heading, velocity = message.headings, message.velocities
        if transform:
            heading, velocity = transform.turn(heading), transform.turn(velocity)
        position, size = from_above(message.quantity("position"), transform), message.plane("size")
        existence, labels = message.quantity("existence probability")[:, 0], message.labels
        return cls(position, velocity, size, np.angle(heading), existence, labels, message.uuids)

    def select(self, which: Array | slice | int) -> "ObjectColumns":
        return ObjectColumns(*(column[which] for column in self))


@dataclass(eq=False)
class DriverFrame:
    """One message of a radar's driver."""

    radar: str
    number: int  # Counts the messages on its topic.
    time: float
    stamp: int
    frame_id: str
    points: Array  # Rows of x, y and z in that frame, without the vehicle file's correction.
    places: dict[str, Array] = field(default_factory=dict)  # The same in other frames, as x + iy.


class FrameRows(NamedTuple):
    """Where the reports of one frame are in some `Rows`, and where and when their values hold."""

    where: slice  # In the driver's order.
    frame_id: str
    stamp: int


@dataclass(eq=False, slots=True)
class Rows:
    """A row for each report, in one output at one tick. The arrays are the columns.

    A radar's own outputs tick with each of its frames.
    """

    time: float
    output: str  # "detections" or "tracks"
    radar: str  # Whose own output it is, or "" for a merged one.
    frames: dict[DriverFrame, FrameRows]
    reports: ObjectColumns
    fate: Array  # An index into FATES.
    reason: Array  # An index into REASONS.
    uuid: Array  # Under which it is published or to which it is joined, or zeros.
    source: Array  # The row whose values are published for it, or -1.
    # The published rows' values as in an `ObjectList`, if the ledger keeps this output's messages.
    sent: Array = field(init=False)

    @classmethod
    def of_frame(
        cls, frame: DriverFrame, output: str, at: FrameRows, reports: ObjectColumns
    ) -> "Rows":
        """Give the rows of a radar's own output that publishes all of a frame."""
        count = len(reports.uuid)
        fates = (
            np.full(count, PUBLISHED, "i1"),
            np.zeros(count, int),
            reports.uuid,
            np.arange(count),
        )
        return cls(frame.time, output, frame.radar, {frame: at}, reports, *fates)

    def remove(self, which: Array | slice, fate: int, reason: str) -> None:
        shared = self.fate, self.reason, self.uuid, self.source  # With the other output, perhaps.
        self.fate, self.reason, self.uuid, self.source = (column.copy() for column in shared)
        self.fate[which], self.reason[which] = fate, reason_number(reason)
        self.uuid[which], self.source[which] = np.zeros(1, UUID), -1


class StatusRow(NamedTuple):
    time: float
    report: Report
