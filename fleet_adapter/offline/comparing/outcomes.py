"""Give the fate of each object of a frame, in the output of this node that an old topic stands for.

The fates in a merged output are the merger's own. Whatever it calls published or joined is also
looked up in the message that it sent.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.merging.fates import ALREADY_SENT, JOINED, NOISE, PUBLISHED, Fate
from fleet_adapter.offline.comparing.frames import DriverFrame, Tick
from fleet_adapter.wire.object_list import ObjectList
from fleet_adapter.wire.table import Array

NOT_IN_THE_BAG = Fate("left_out", "frame not in the bag")
NO_RADAR_INFO = Fate("left_out", "no RadarInfo")
AT_EVERY_START = NOT_IN_THE_BAG, NO_RADAR_INFO  # These come from recording, not from this node.
NO_ORIGIN = Fate("unexplained", "no radar's frame has it")
NO_ORIGIN_AT_A_HOLE = Fate("unexplained", "no radar's frame has it, but the bag lacks some then")
UNPLACED = Fate("unexplained", "its frame has no transform to the vehicle's")
LOST = Fate("unexplained", "a radar has it, and this node lost it")

_FAULTS_OF_OURS = "failed", "internal error"
_NUMBERS: dict[Fate, int] = {}


def number_of(fate: Fate) -> int:
    """Number the fates as they come, so that arrays can hold them."""
    return _NUMBERS.setdefault(fate, len(_NUMBERS))


def numbered_fates() -> list[Fate]:
    return list(_NUMBERS)


class Outcome(NamedTuple):
    """The arrays have an entry for each object."""

    fates: Array  # By `number_of`.
    rows: Array  # Where the object, or the one that it was joined to, is in `message`. Else -1.
    message: ObjectList | None
    apart: Array | None = None  # From the object that stands for its group, at one stamp, in m.


@lru_cache(256)
def in_own_output(frame: DriverFrame, kind: str) -> Outcome:
    count, message = len(frame.points), frame.messages.get(kind)
    if message is not None and len(message.values) == count:
        return Outcome(np.full(count, number_of(PUBLISHED)), np.arange(count), message)
    passes = abs(frame.velocities.imag) < frame.radar.settings.max_lateral_speed
    if message is None or len(message.values) != passes.sum():
        is_reason = frame.dropped and frame.dropped not in _FAULTS_OF_OURS
        return _all_alike(Fate("left_out", frame.dropped) if is_reason else LOST, count)
    filtered = number_of(NOISE)
    fates = np.where(passes, number_of(PUBLISHED), filtered)
    return Outcome(fates, np.where(passes, passes.cumsum() - 1, -1), message)


def in_merged_output(frame: DriverFrame, kind: str, time: int, is_repeat: bool) -> Outcome:
    """An old message that has a frame for the first time stands for this node's first with it.

    One that repeats the frame stands for the later tick that is nearest to it in record time.
    """
    if not frame.ticks:
        return in_own_output(frame, kind) if frame.dropped else _all_alike(LOST, len(frame.points))
    later = frame.ticks[1:] if is_repeat else []
    tick, columns = min(later, key=lambda of: abs(of[0].time - time), default=frame.ticks[0])
    fates, rows, message, apart = _at_tick(tick, kind)
    fates, rows = fates[columns], rows[columns]
    if is_repeat and not later and kind == "detections":  # A newer frame took its place at once.
        return Outcome(np.where(rows < 0, fates, number_of(ALREADY_SENT)), rows * 0 - 1, None)
    return Outcome(fates, rows, message, apart[columns])


def _all_alike(fate: Fate, count: int) -> Outcome:
    return Outcome(np.full(count, number_of(fate)), np.full(count, -1), None)


@lru_cache(64)
def _at_tick(tick: Tick, kind: str) -> tuple[Array, Array, ObjectList | None, Array]:
    record, message = tick.fates, tick.messages.get(kind)
    each: list[Fate] = getattr(record, kind)
    numbers = {fate: number_of(fate) for fate in set(each)}
    fates = np.fromiter(map(numbers.__getitem__, each), int, len(each))
    claimed = (fates == number_of(PUBLISHED)) | (fates == number_of(JOINED))
    rows, positions = np.full(len(each), -1), record.objects.plane(row.POSITION)
    if message is not None:
        if kind == "tracks":
            sent, wanted = message.uuids, record.merged_uuids
        else:
            sent, wanted = message.plane("position"), positions[record.source]
        found = {key: index for index, key in enumerate(sent.tolist())}
        rows[claimed] = [found.get(key, -1) for key in wanted[claimed].tolist()]
    fates[claimed & (rows < 0)] = number_of(LOST)
    return fates, rows, message, abs(positions - positions[record.source])
