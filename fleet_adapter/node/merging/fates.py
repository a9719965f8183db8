"""What became of each report of each radar, as the merger itself decided it."""

from typing import NamedTuple

from fleet_adapter.node.objects import Objects
from fleet_adapter.node.timing.stamps import FrameTime
from fleet_adapter.node.wire.table import Array

FATES = ("published", "joined", "filtered", "already_sent", "left_out")
PUBLISHED, JOINED, FILTERED, ALREADY_SENT, LEFT_OUT = range(len(FATES))

# Why a report is left out.
WRONG_CLOCK, NO_TRANSFORM, NO_ODOMETRY, FROZEN = "clock", "transform", "odometry", "frozen"
TOO_OLD, NOT_MERGED, ABSURD, OVER_LIMIT = "max_age", "merged: false", "absurd values", "limit"
NEWER_FRAME = "newer frame"  # One had come already, or came before the same tick.
REPEATED = "repeated frame"
# A report is filtered by a key of `keep`, by the name of a zone, or by this key.
NOISE = "max_lateral_speed"


class FrameColumns(NamedTuple):
    """Where the reports of one frame of one radar are in a `Fates`."""

    radar: str
    time: FrameTime  # With the driver's stamp. It is the same object in every `Fates`.
    is_new: bool  # No earlier `Fates` has had this frame.
    columns: slice  # In the driver's order.
    is_placed: bool  # They are in the vehicle's frame. If not, no transform is known.


class OutputFates(NamedTuple):
    """One merged output. The arrays but the last have an entry for each report."""

    fate: Array  # An index into FATES.
    reason: Array  # An index into `Fates.reasons`.
    uuid: Array  # That of its group, or zeros if it was filtered or left out.
    source: Array  # The report whose values stand for its group, or -1.
    objects: Objects  # Those of the message, in its order and with exactly its values.
    columns: Array  # The report that each of those is.


class Fates(NamedTuple):
    """One tick of the merger.

    Every frame that the node could read is in at least one of these, with all its reports. Each
    radar's newest frame is in every one until it expires. A tick that sends nothing has only the
    frames that are left out.
    """

    stamp: int | None  # Of the merged messages, in ns, or None if none were sent.
    frames: list[FrameColumns]
    # With the UUIDs of the radars' own tracks. Those that reached `keep` are moved to `stamp`.
    reports: Objects
    reasons: list[str]  # The first is "", for the fates that need none. They differ between ticks.
    detections: OutputFates
    tracks: OutputFates
