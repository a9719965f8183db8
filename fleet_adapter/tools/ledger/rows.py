"""The ledger's entries. Times are seconds from the start of the bag, and stamps are in ns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.merging.fates import PUBLISHED
from fleet_adapter.node.objects import UUID, Objects
from fleet_adapter.node.wire.table import Array

REASONS = [""]  # By their numbers.


@cache
def reason_number(reason: str) -> int:
    """Number the reasons for fates as they come, so that arrays can hold them."""
    if reason not in REASONS:
        REASONS.append(reason)
    return REASONS.index(reason)


def labels_of(objects: Objects) -> Array:
    """Give each most probable label. A number without a name counts as UNKNOWN."""
    labels = objects.likeliest_labels()
    return np.where(labels < len(LABELS), labels, 0)


def ids_of(objects: Objects) -> Array:
    """View the radar's own number for each track, as `radar_id` reads it from a UUID."""
    return objects.uuids.view("<u4")[::4]


@dataclass(eq=False)
class DriverFrame:
    """One message of a radar's driver."""

    radar: str
    number: int  # Counts the messages on its topic.
    time: float
    stamp: int
    frame_id: str
    points: Array  # Rows of x, y and z in that frame, without the vehicle file's correction.
    places: dict[str, Array | None] = field(default_factory=dict)  # By frame id, as x + iy.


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
    reports: Objects  # With the radars' own UUIDs. A published one has the message's values.
    fate: Array  # An index into FATES.
    reason: Array  # An index into REASONS.
    uuid: Array  # Under which it is published or to which it is joined, or zeros.
    source: Array  # The row whose values are published for it, or -1.

    @classmethod
    def of_frame(cls, frame: DriverFrame, output: str, reports: Objects, at: FrameRows) -> "Rows":
        """Give the rows of a radar's own output that publishes all of a frame."""
        source = np.arange(len(reports.uuids))
        fate, reason = np.full(len(source), PUBLISHED, "i1"), np.zeros(len(source), int)
        columns = fate, reason, reports.uuids.copy(), source
        return cls(frame.time, output, frame.radar, {frame: at}, reports, *columns)

    @classmethod
    def joined(cls, ticks: Sequence["Rows"]) -> "Rows":
        """Put the columns of several ticks under each other. `source` still counts within each."""
        reports = Objects.joined([rows.reports for rows in ticks])
        fate, reason, source = (
            np.concatenate([getattr(rows, column) for rows in ticks])
            for column in ("fate", "reason", "source")
        )
        uuid = np.frombuffer(b"".join([rows.uuid.tobytes() for rows in ticks]), UUID)
        return cls(ticks[0].time, "", "", {}, reports, fate, reason, uuid, source)

    def reports_of(self, frame: DriverFrame) -> Objects:
        where = self.frames[frame].where
        return Objects(self.reports.values[:, where], self.reports.uuids[where])

    def remove(self, which: Array | slice, fate: int, reason: str) -> None:
        self.fate[which], self.reason[which] = fate, reason_number(reason)
        self.uuid[which], self.source[which] = np.zeros(1, UUID), -1
