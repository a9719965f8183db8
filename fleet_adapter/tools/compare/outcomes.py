"""Give the fate of each object in one output of this node.

The fates in a merged output are the merger's own. Whatever it calls published or joined is also
looked up in the message that it sent.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from fleet_adapter.node import objects as row
from fleet_adapter.node.merging.fates import JOINED, NOISE, PUBLISHED, Fate, Fates
from fleet_adapter.node.wire.object_list import ObjectList
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.tracks.pairs import comparable

NOT_IN_THE_BAG = Fate("left_out", "frame not in the bag")
NO_RADAR_INFO = Fate("left_out", "no RadarInfo")
NO_ORIGIN = Fate("unexplained", "no radar's frame has it")
NO_ORIGIN_AT_A_HOLE = Fate("unexplained", "no radar's frame has it, but the bag lacks some then")
UNPLACED = Fate("unexplained", "its frame has no transform to the vehicle's")
LOST = Fate("unexplained", "a radar has it, and this node lost it")

FATES: list[Fate] = []  # By their numbers.


@cache
def number_of(fate: Fate) -> int:
    """Number the fates as they come, so that arrays can hold them."""
    FATES.append(fate)
    return len(FATES) - 1


class Outcome(NamedTuple):
    """The arrays have an entry for each object of a frame, or of a tick."""

    fates: Array  # By `number_of`.
    rows: Array  # Where a published object is in `message`.
    # In m: how far a published object was moved, or a joined one lies from the one that is sent.
    distances: Array
    message: ObjectList | None

    @classmethod
    def all_alike(cls, fate: Fate, count: int) -> "Outcome":
        return cls(np.full(count, number_of(fate)), np.full(count, -1), np.zeros(count), None)


def in_own_output(message: ObjectList, places: Array, passes: Array) -> Outcome:
    """`places` are the driver's positions, and `passes` is false for those filtered as noise."""
    sent = comparable(message.plane("position"))
    if len(sent) == len(places):
        fates = np.full(len(sent), number_of(PUBLISHED))
        return Outcome(fates, np.arange(len(sent)), abs(sent - places), message)
    if len(sent) != passes.sum():
        return Outcome.all_alike(LOST, len(places))
    distances = np.zeros(len(places))
    distances[passes] = abs(sent - places[passes])
    fates = np.where(passes, number_of(PUBLISHED), number_of(NOISE))
    return Outcome(fates, passes.cumsum() - 1, distances, message)


def in_merged_output(record: Fates, kind: str, message: ObjectList | None) -> Outcome:
    fates = np.fromiter(map(number_of, getattr(record, kind)), int)
    is_published = fates == number_of(PUBLISHED)
    is_claimed = is_published | (fates == number_of(JOINED))
    rows, positions = np.full(len(fates), -1), record.objects.plane(row.POSITION)
    if message is not None:
        if kind == "tracks":
            sent, wanted = message.uuids, record.merged_uuids
        else:
            sent, wanted = message.plane("position"), positions[record.source]
        found = {key: index for index, key in enumerate(sent.tolist())}
        rows[is_claimed] = [found.get(key, -1) for key in wanted[is_claimed].tolist()]
    fates[is_claimed & (rows < 0)] = number_of(LOST)
    others = np.where(is_published, record.reported, positions[record.source])
    return Outcome(fates, rows, abs(positions - others), message)
