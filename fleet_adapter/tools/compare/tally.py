"""Sum up the fates of old objects, in memory that does not grow with the recording."""

import pickle
from collections import Counter
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from fleet_adapter.config import LABELS
from fleet_adapter.node.ego import Transform
from fleet_adapter.node.merging.fates import ALREADY_SENT, JOINED, KINDS, PUBLISHED, Fate
from fleet_adapter.node.wire.object_list import ObjectList
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.compare.outcomes import FATES, NO_RADAR_INFO, NOT_IN_THE_BAG, number_of

COLUMNS = (*KINDS, "unexplained")
RANGES = ("under 30 m", "30 to 70 m", "70 to 150 m", "over 150 m")
DISTANCE_STEP = 0.01  # m

_RANGE_EDGES = (30, 70, 150)
_DISTANCE_STEPS = 3000
_TIME_STEPS = 200
_HIGHLIGHTS = 3
_HIGHLIGHTS_APART = 1.0  # s
# The last two come with the start of every recording.
_NOT_REMOVED = PUBLISHED, ALREADY_SENT, NOT_IN_THE_BAG, NO_RADAR_INFO


class Account(NamedTuple):
    """One old message. The arrays have an entry for each of its objects."""

    topic: str
    seconds: float  # From the start of the bag, by record time.
    message: ObjectList
    places: Array  # In the vehicle's frame, as x + iy.
    fates: Array  # By `number_of`.
    distances: Array  # As in `Outcome`.


class Unexplained(NamedTuple):
    seconds: float
    position: complex  # As the old message has it.
    frame_id: str
    place: complex  # In the vehicle's frame.
    label: str
    reason: str


class Highlight(NamedTuple):
    """An old message that is worth drawing beside this node's."""

    weight: tuple[int, int]  # Its unexplained objects, and all of which this node sends no copy.
    old: Account
    transform: Transform | None  # From its frame into the vehicle's.
    ours: ObjectList | None


def spread_out(highlights: list[Highlight]) -> list[Highlight]:
    """Keep the first few, but skip any that is close in time to one that was kept."""
    kept: list[Highlight] = []
    for one in highlights:
        if all(abs(one.old.seconds - of.old.seconds) >= _HIGHLIGHTS_APART for of in kept):
            kept.append(one)
    return kept[:_HIGHLIGHTS]


class TopicTally:
    """The unexplained objects go to a temporary file once they are many."""

    def __init__(self) -> None:
        self.fates: Counter[Fate] = Counter()
        self.undecodable = 0  # Messages.
        self.moved = 0  # Objects that were moved to their message's stamp.
        self._file = SpooledTemporaryFile(10**6)  # noqa: SIM115

    @property
    def is_from_this_node(self) -> bool:
        return self.moved > self.fates.total() / 10

    @property
    def counts(self) -> dict[str, int]:
        return {
            kind: sum(count for fate, count in self.fates.items() if fate.kind == kind)
            for kind in COLUMNS
        }

    def add(self, account: Account) -> tuple[int, int]:
        """Return the message's weight as a `Highlight`."""
        unexplained = removed = 0
        for fate, count in zip(FATES, np.bincount(account.fates).tolist(), strict=False):
            if count:
                self.fates[fate] += count
                unexplained += count if fate.kind == "unexplained" else 0
                removed += 0 if fate in _NOT_REMOVED else count
        if unexplained:
            _, seconds, message, places, fates, _ = account
            each = (
                of.tolist() for of in (message.plane("position"), places, message.labels, fates)
            )
            found = [
                Unexplained(seconds, position, message.frame_id, place, LABELS[label], fate.reason)
                for position, place, label, number in zip(*each, strict=True)
                if (fate := FATES[number]).kind == "unexplained"
            ]
            pickle.dump(found, self._file)
        return unexplained, removed

    def unexplained(self) -> Iterator[Unexplained]:
        end = self._file.seek(0, 2)
        self._file.seek(0)
        while self._file.tell() < end:
            yield from pickle.load(self._file)


class GroupTally:
    """The topics that are shown together: one merged topic, or all topics of single radars."""

    def __init__(self, topics: list[str], merged: bool, duration: float) -> None:
        self.title = f"{len(topics)} topics of single radars" if len(topics) > 1 else topics[0]
        self.merged = merged  # It is compared with a merged output of this node.
        self.by_label = np.zeros((len(LABELS), len(COLUMNS)), int)
        self.by_range = np.zeros((len(RANGES), len(COLUMNS)), int)
        self.by_time = np.zeros((_TIME_STEPS, len(COLUMNS)), int)
        self.messages_by_time = np.zeros(_TIME_STEPS, int)
        self.seconds_per_step = max(duration / _TIME_STEPS, 0.25)
        self.distances = {fate.kind: np.zeros(_DISTANCE_STEPS, int) for fate in (PUBLISHED, JOINED)}
        self.highlights: list[Highlight] = []  # The weightiest first.

    def add(self, accounts: list[Account]) -> None:
        fates, places, distances = (
            np.concatenate([getattr(account, name) for account in accounts])
            for name in ("fates", "places", "distances")
        )
        columns = np.array([COLUMNS.index(fate.kind) for fate in FATES], int)[fates]
        seconds = np.array([account.seconds for account in accounts])
        steps = np.clip(seconds // self.seconds_per_step, 0, _TIME_STEPS - 1).astype(int)
        self.messages_by_time += np.bincount(steps, minlength=_TIME_STEPS)
        for table, rows in (
            (self.by_label, ObjectList.joined([account.message for account in accounts]).labels),
            (self.by_range, np.searchsorted(_RANGE_EDGES, abs(places), "right")),
            (self.by_time, steps.repeat([len(account.fates) for account in accounts])),
        ):
            counts = np.bincount(rows * len(COLUMNS) + columns, minlength=table.size)
            table += counts.reshape(table.shape)
        for fate in PUBLISHED, JOINED:
            metres = np.nan_to_num(distances[fates == number_of(fate)], posinf=0.0)
            steps = np.minimum(np.rint(metres / DISTANCE_STEP), _DISTANCE_STEPS - 1).astype(int)
            self.distances[fate.kind] += np.bincount(steps, minlength=_DISTANCE_STEPS)

    def would_highlight(self, weight: tuple[int, int]) -> bool:
        return len(self.highlights) < _HIGHLIGHTS or weight > self.highlights[-1].weight

    def highlight(self, new: Highlight) -> None:
        ranked = sorted([*self.highlights, new], key=lambda of: of.weight, reverse=True)
        self.highlights = spread_out(ranked)
