"""Sum up the fates of old objects, in memory that does not grow with the recording."""

import pickle
from collections import Counter
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np

from fleet_adapter.merging.fates import JOINED, KINDS, PUBLISHED, Fate
from fleet_adapter.offline.comparing.outcomes import AT_EVERY_START, number_of, numbered_fates
from fleet_adapter.offline.comparing.values import Difference, Pairs, differences
from fleet_adapter.wire.messages import LABELS
from fleet_adapter.wire.object_list import ObjectList
from fleet_adapter.wire.table import Array

COLUMNS = (*KINDS, "unexplained")
RANGES = ("under 30 m", "30 to 70 m", "70 to 150 m", "over 150 m")
DISTANCE_STEP = 0.01  # m

_RANGE_EDGES = (30, 70, 150)
_DISTANCE_STEPS = 3000
_TIME_STEPS = 200
_BATCH = 1500  # Objects. Numpy is quicker on many at a time.
_MOMENTS = 3
_MOMENTS_APART = 1.0  # s


class Account(NamedTuple):
    """One old message. The arrays have an entry for each of its objects."""

    topic: str
    seconds: float  # From the start of the bag, by record time.
    message: ObjectList
    places: Array  # In the vehicle's frame, as x + iy.
    fates: Array  # By `number_of`.
    distances: Array  # To the object of this node that stands for it, in m.


class Unexplained(NamedTuple):
    seconds: float
    position: complex  # As the old message has it.
    frame_id: str
    place: complex  # In the vehicle's frame.
    label: str
    reason: str


class Highlight(NamedTuple):
    weight: tuple[int, int]  # The unexplained objects, and all that this node has no copy of.
    old: Account
    turn: complex  # From its frame into the vehicle's.
    ours: ObjectList | None


def apart(moments: list[Highlight]) -> list[Highlight]:
    """Keep the first few moments, without those that lie next to an earlier one of the list."""
    kept: list[Highlight] = []
    for one in moments:
        if all(abs(one.old.seconds - of.old.seconds) >= _MOMENTS_APART for of in kept):
            kept.append(one)
    return kept[:_MOMENTS]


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
        fates, lacking, removed = numbered_fates(), [], 0
        for number, count in enumerate(np.bincount(account.fates).tolist()):
            if count:
                self.fates[fate := fates[number]] += count
                lacking += [number] * (fate.kind == "unexplained")
                is_kept = fate.kind in ("published", "already_sent")
                removed += count * (not is_kept and fate not in AT_EVERY_START)
        if not lacking:
            return 0, removed
        (indices,) = np.isin(account.fates, lacking).nonzero()
        message = account.message
        each = (message.plane("position"), account.places, message.labels, account.fates)
        found = [
            Unexplained(
                account.seconds,
                position,
                message.frame_id,
                place,
                LABELS[label],
                fates[fate].reason,
            )
            for position, place, label, fate in zip(
                *(of[indices].tolist() for of in each), strict=True
            )
        ]
        pickle.dump(found, self._file)
        return len(found), removed

    def unexplained(self) -> Iterator[Unexplained]:
        end = self._file.seek(0, 2)
        self._file.seek(0)
        while self._file.tell() < end:
            yield from pickle.load(self._file)


class GroupTally:
    """What is shown together: one merged topic, or all topics of single radars."""

    def __init__(self, merged: bool, duration: float) -> None:
        self.merged = merged
        self.topics: dict[str, TopicTally] = {}
        self.by_label = np.zeros((len(LABELS), len(COLUMNS)), int)
        self.by_range = np.zeros((len(RANGES), len(COLUMNS)), int)
        self.by_time = np.zeros((_TIME_STEPS, len(COLUMNS)), int)
        self.messages_by_time = np.zeros(_TIME_STEPS, int)
        self.seconds_per_step = max(duration / _TIME_STEPS, 0.25)
        self.distances = {fate.kind: np.zeros(_DISTANCE_STEPS, int) for fate in (PUBLISHED, JOINED)}
        self.differences: dict[Difference, tuple[int, float]] = {}  # Objects, and the largest.
        self.moments: list[Highlight] = []  # The weightiest first.
        self._accounts: list[Account] = []
        self._pairs: list[Pairs] = []
        self._waiting = 0

    @property
    def title(self) -> str:
        return (
            f"{len(self.topics)} topics of single radars"
            if len(self.topics) > 1
            else next(iter(self.topics))
        )

    def add(self, account: Account, pairs: list[Pairs]) -> tuple[int, int]:
        """Return the message's weight as a `Highlight`."""
        self._accounts.append(account)
        self._pairs += pairs
        self._waiting += len(account.fates) + 1
        if self._waiting >= _BATCH:
            self.flush()
        return self.topics[account.topic].add(account)

    def wants(self, weight: tuple[int, int]) -> bool:
        return len(self.moments) < _MOMENTS or weight > self.moments[-1].weight

    def offer(self, moment: Highlight) -> None:
        self.moments = apart(
            sorted([*self.moments, moment], key=lambda of: of.weight, reverse=True)
        )

    def flush(self) -> None:
        accounts, pairs = self._accounts, self._pairs
        self._accounts, self._pairs, self._waiting = [], [], 0
        if accounts:
            self._count(accounts)
        if pairs:
            for difference, count, largest in differences(pairs):
                before, larger = self.differences.get(difference, (0, 0.0))
                self.differences[difference] = before + count, max(largest, larger)

    def _count(self, accounts: list[Account]) -> None:
        fates, places, distances = (
            np.concatenate([getattr(account, name) for account in accounts])
            for name in ("fates", "places", "distances")
        )
        columns = np.array([COLUMNS.index(fate.kind) for fate in numbered_fates()], int)[fates]
        seconds = np.array([account.seconds for account in accounts])
        steps = np.clip(seconds // self.seconds_per_step, 0, _TIME_STEPS - 1).astype(int)
        self.messages_by_time += np.bincount(steps, minlength=_TIME_STEPS)
        for table, rows in (
            (self.by_label, ObjectList.joined([account.message for account in accounts]).labels),
            (self.by_range, np.searchsorted(_RANGE_EDGES, abs(places), "right")),
            (self.by_time, steps.repeat([len(account.fates) for account in accounts])),
        ):
            table += np.bincount(rows * len(COLUMNS) + columns, minlength=table.size).reshape(
                table.shape
            )
        for fate in PUBLISHED, JOINED:
            metres = np.nan_to_num(distances[fates == number_of(fate)], posinf=0.0)
            steps = np.minimum(np.rint(metres / DISTANCE_STEP), _DISTANCE_STEPS - 1).astype(int)
            self.distances[fate.kind] += np.bincount(steps, minlength=_DISTANCE_STEPS)
