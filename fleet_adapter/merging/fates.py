"""What became of each object of each radar, as the merger itself decided it."""

from typing import NamedTuple

from fleet_adapter.objects import Objects
from fleet_adapter.wire.table import Array

KINDS = ("published", "joined", "filtered", "already_sent", "left_out")


class Fate(NamedTuple):
    """The objects of one group share a `filtered` or `already_sent` fate."""

    kind: str  # One of KINDS.
    reason: str = ""  # The key that filtered it, or why it was left out.


class Batch(NamedTuple):
    """The objects that one frame of one radar has in a `Fates`."""

    radar: str
    stamp: int  # The frame's own, in ns.
    is_new: bool  # No earlier `Fates` has had this frame.
    columns: slice  # Where its objects are.


class Fates(NamedTuple):
    """One tick of the merger. All that follows `batches` has an entry for each object.

    Every frame that the node could read is in at least one of these, with all its objects.
    """

    stamp: int | None  # Of the merged messages, in ns, or None if none were sent.
    batches: list[Batch]
    # With the UUIDs of the radar's own tracks. They are in the vehicle's frame, unless they were
    # left out for want of a transform. Those that were merged have been moved to `stamp`.
    objects: Objects
    reported: Array  # The position as x + iy, before it was moved to `stamp`.
    merged_uuids: Array  # That of its group, or zeros if it reached none.
    source: Array  # The index of the object whose values stand for its group, or -1.
    detections: list[Fate]
    tracks: list[Fate]
