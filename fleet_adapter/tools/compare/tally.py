"""Group the old chain's objects by their fates, in memory that does not grow with the recording."""

import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.merging.fates import FATES, JOINED, PUBLISHED
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.ledger.rows import REASONS, ObjectColumns

VERDICTS = (*FATES, "unchecked", "unexplained")  # What an old object can be.
UNCHECKED, UNEXPLAINED = len(FATES), len(FATES) + 1
RANGES = ("under 30 m", "30 to 70 m", "70 to 150 m", "over 150 m")
DISTANCE_STEP = 0.01  # m

_RANGE_EDGES = (30, 70, 150)
_DISTANCE_STEPS = 3000
_TIME_STEPS = 200


class OldObjects(NamedTuple):
    """The objects of some old messages. The arrays have an entry for each."""

    topic: Array  # An index into the old topics.
    time: Array  # s from the start of the bag.
    position: Array  # As the message has it.
    place: Array  # In the vehicle's frame.
    label: Array
    radar: Array  # An index into the radars, or one past them.
    verdict: Array  # An index into VERDICTS.
    reason: Array  # An index into REASONS.
    is_early: Array  # It precedes its radar's first usable frame or, if unmatched, is at the start.
    distance: Array  # m from the object that a merged message has for it.


class Group(NamedTuple):
    topic: str
    radar: str
    verdict: int
    reason: str
    is_early: bool


class Unexplained(NamedTuple):
    seconds: float
    position: complex  # As the old message has it.
    place: complex  # In the vehicle's frame.
    label: str
    reason: str


class Moment(NamedTuple):
    """An old message that is worth drawing beside this node's."""

    weight: tuple[int, int]  # Its unexplained objects, and all that this node removes.
    topic: str
    time: float
    old: ObjectColumns
    verdicts: Array
    ours: list[ObjectColumns]


class Tally:
    """The tables count by topic, then by what they are named after, and then by verdict."""

    def __init__(self, topics: Sequence[str], radars: Sequence[str], duration: float) -> None:
        self.topics, self._radars = list(topics), [*radars, ""]
        self.groups: Counter[Group] = Counter()
        self.by_label, self.by_range, self.by_time = (
            np.zeros((len(topics), rows, len(VERDICTS)), int)
            for rows in (len(LABELS), len(RANGES), _TIME_STEPS)
        )
        self.seconds_per_step = max(duration / _TIME_STEPS, 0.25)
        self.distances = {fate: np.zeros(_DISTANCE_STEPS, int) for fate in (PUBLISHED, JOINED)}
        self._files = [SpooledTemporaryFile(10**5) for _ in topics]  # noqa: SIM115

    def add(self, old: OldObjects) -> None:
        steps = np.minimum(old.time // self.seconds_per_step, _TIME_STEPS - 1).astype(int)
        for table, rows in (
            (self.by_label, old.label),
            (self.by_range, range_of(old.place)),
            (self.by_time, steps),
        ):
            table += counted(table.shape, old.topic, rows, old.verdict)
        shape = len(self.topics), len(self._radars), len(VERDICTS), len(REASONS), 2
        groups = counted(shape, old.topic, old.radar, old.verdict, old.reason, old.is_early)
        for index in np.argwhere(groups).tolist():
            topic, radar, verdict, reason, early = index
            group = Group(
                self.topics[topic], self._radars[radar], verdict, REASONS[reason], early > 0
            )
            self.groups[group] += int(groups[tuple(index)])
        for fate, counts in self.distances.items():
            metres = old.distance[(old.verdict == fate) & np.isfinite(old.distance)]
            steps = np.minimum(np.rint(metres / DISTANCE_STEP), _DISTANCE_STEPS - 1).astype(int)
            counts += np.bincount(steps, minlength=_DISTANCE_STEPS)
        (unexplained,) = (old.verdict == UNEXPLAINED).nonzero()
        for topic in set(old.topic[unexplained].tolist()):
            own = unexplained[old.topic[unexplained] == topic]
            columns = old.time, old.position, old.place, old.label, old.reason
            pickle.dump([column[own] for column in columns], self._files[topic])

    def counts(self, topic: str) -> dict[str, int]:
        totals = self.by_label[self.topics.index(topic)].sum(axis=0)
        return dict(zip(VERDICTS, totals.tolist(), strict=True))

    def unexplained(self, topic: str) -> Iterator[Unexplained]:
        file = self._files[self.topics.index(topic)]
        end = file.seek(0, 2)
        file.seek(0)
        while file.tell() < end:
            columns = (column.tolist() for column in pickle.load(file))
            for time, position, place, label, reason in zip(*columns, strict=True):
                yield Unexplained(time, position, place, LABELS[label], REASONS[reason])


def range_of(places: Array) -> Array:
    """Give each place's index in RANGES."""
    return np.searchsorted(_RANGE_EDGES, abs(places), "right")


def counted(shape: tuple[int, ...], *indices: Array, weights: Array | None = None) -> Array:
    """Count how often each cell of a table is named by one index for each of its axes."""
    cells = np.ravel_multi_index(indices, shape)
    return np.bincount(cells, weights, int(np.prod(shape))).astype(int).reshape(shape)
