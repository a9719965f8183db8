"""What became of each object of each radar, as the merger itself decided it."""

from typing import NamedTuple

from fleet_adapter.node.objects import Objects
from fleet_adapter.node.wire.table import Array

KINDS = ("published", "joined", "filtered", "already_sent", "left_out")


class Fate(NamedTuple):
    """The objects of one group share a `filtered` or `already_sent` fate."""

    kind: str  # One of KINDS.
    reason: str = ""  # The key that filtered it, or why it was left out.


PUBLISHED, JOINED, ALREADY_SENT = Fate("published"), Fate("joined"), Fate("already_sent")
NOISE = Fate("filtered", "max_lateral_speed")
WRONG_CLOCK = Fate("left_out", "clock")
NO_TRANSFORM = Fate("left_out", "transform")
TOO_OLD = Fate("left_out", "max_age")
NOT_MERGED = Fate("left_out", "merged: false")
ABSURD = Fate("left_out", "absurd values")
OVER_LIMIT = Fate("left_out", "limit")
NEWER_FRAME = Fate("left_out", "newer frame")  # It came before the same tick.
REPEATED = Fate("left_out", "repeated frame")


class Batch(NamedTuple):
    """The objects that one frame of one radar has in a `Fates`."""

    radar: str
    stamp: int  # The frame's own, in ns.
    is_new: bool  # No earlier `Fates` has had this frame.
    columns: slice  # Where its objects are, in the driver's order.
    is_placed: bool  # They are in the vehicle's frame. If not, no transform is known.


class Fates(NamedTuple):
    """One tick of the merger. All that follows `batches` has an entry for each object.

    Every frame that the node could read is in at least one of these, with all its objects. Each
    radar's newest frame is in every one until it expires. A tick without a new frame sends nothing,
    and has only the frames that are left out.
    """

    stamp: int | None  # Of the merged messages, in ns, or None if none were sent.
    batches: list[Batch]
    # With the UUIDs of the radar's own tracks. Those that were merged have been moved to `stamp`,
    # and one that stands for its group has the values that were published.
    objects: Objects
    reported: Array  # The position as x + iy, before it was moved to `stamp`.
    merged_uuids: Array  # That of its group, or zeros if it reached none.
    source: Array  # The index of the object whose values stand for its group, or -1.
    detections: list[Fate]
    tracks: list[Fate]
