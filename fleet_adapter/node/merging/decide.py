"""The steps from the frames of one tick to one list: align, associate, choose, identify, keep."""

from typing import NamedTuple

import numpy as np

from fleet_adapter.config import Keep
from fleet_adapter.node.ego import Twist
from fleet_adapter.node.merging.align import align, greatest_move, shift_over
from fleet_adapter.node.merging.associate import associate
from fleet_adapter.node.merging.choose import (
    best_first,
    fill_in,
    first_of_group,
    handicap,
    unflag_misleading_covariances,
)
from fleet_adapter.node.merging.identify import Identities
from fleet_adapter.node.merging.keep import Sorter
from fleet_adapter.node.merging.memory import Memory
from fleet_adapter.node.merging.neighbours import LONGEST_REACH
from fleet_adapter.node.objects import CLASSES, Objects
from fleet_adapter.node.wire.table import Array


class Part(NamedTuple):
    """What one radar's frame brings to a message."""

    objects: Objects
    radar: int
    age: float  # s from its stamp to the message's.
    motion: Twist | None  # The vehicle's over that time.
    is_new: bool
    is_overdue: bool


class Decisions(NamedTuple):
    """The arrays but `chosen` have an entry for each object, one part after the other."""

    values: Array
    uuids: Array  # Of its group.
    source: Array  # The member that stands for its group.
    chosen: Array  # Those members.
    fresh: Array  # Whether its frame is new.
    failed: list[Array]  # For detections, then tracks: an index into keep.KEYS, or -1.


class Decider:
    def __init__(self) -> None:
        self.sorters = Sorter(Keep()), Sorter(Keep())  # For detections and tracks.
        self._seconds = 0.0  # The time of the message at hand, without the clock's steps.
        self.forget()

    def forget(self) -> None:
        self._memory = Memory()
        self._identities: Identities | None = None

    def advance(self, seconds: float) -> None:
        self._seconds += seconds
        if seconds < 0:  # A replay has begun again.
            self.forget()

    def decide(self, parts: list[Part], everything: bool) -> Decisions | None:
        """Merge the frames, or return None if no object is left.

        Unless `everything` is asked for, only the detections will be read. Then no UUIDs are
        assigned, and objects that cannot affect the detections are dropped first.
        """
        counts = [len(part.objects.uuids) for part in parts]
        if not any(counts):
            return None
        objects, memory = _joined(parts, sum(counts)), self._memory
        labels, part_of = objects.likeliest_labels(), np.arange(len(parts)).repeat(counts)
        shifts = [shift_over(part.age, part.motion) for part in parts]
        memory.recall(objects)
        before, uncertainty, near = memory.group, memory.uncertainty, None
        if not everything:
            self._identities = None
            margin = greatest_move(shifts) + 2 * LONGEST_REACH
            near = self.sorters[0].within_reach(objects.values, labels, margin)
        if near is not None:
            memory.group = np.full(len(before), -1)
            if not len(near):
                return None
            objects, labels, part_of = objects.select(near), labels[near], part_of[near]
            before, uncertainty = before[near], uncertainty[near]

        about = [
            (*shift, part.radar, part.is_new, handicap(part.radar, part.is_overdue))
            for shift, part in zip(shifts, parts, strict=True)
        ]
        each = np.array(about, float).T.take(part_of, 1)  # A column for each object.
        moves, radar, fresh, handicaps = each[:-3], each[-3], each[-2], each[-1]
        values = objects.values
        align(values, moves, any(shift.angle for shift in shifts))
        group = associate(objects, labels, part_of, before)
        if near is None:
            memory.group = group
        else:
            memory.group[near] = near[group]
        order = best_first(values, handicaps, uncertainty)
        source = first_of_group(order, group)
        fill_in(values, labels, order, source)
        unflag_misleading_covariances(values)

        uuids = objects.uuids
        if everything:
            self._identities = self._identities or Identities()
            uuids = self._identities.assign(
                objects, radar, group, memory.previous, self._seconds, parts[0].motion
            )
        failed = [sorter.failed_keys(values, labels) for sorter in self.sorters[: 1 + everything]]
        (chosen,) = (source == np.arange(len(source))).nonzero()
        return Decisions(values, uuids, source, chosen, fresh, failed)


def _joined(parts: list[Part], count: int) -> Objects:
    """Copy the parts into one array, side by side.

    Usually batch.py has read them all in one pass, and they are slices of one array, in order.
    """
    values, uuids = (array.base for array in parts[0].objects)
    if values is not None and uuids is not None and values.shape[1:] == (count,):
        is_slice = [part.objects.values.base is values for part in parts]
        if all(is_slice) and len(values) > CLASSES:
            return Objects(values.copy(), uuids)
    return Objects.joined([part.objects for part in parts])
