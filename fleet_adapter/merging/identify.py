"""Follow objects from one message to the next: their UUIDs, and whose values stand for them."""

import cmath
from itertools import repeat
from typing import NamedTuple

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.ego import Twist
from fleet_adapter.inputs.track_ids import variant
from fleet_adapter.merging.align import Aligned
from fleet_adapter.merging.associate import associate
from fleet_adapter.objects import UUID
from fleet_adapter.wire.table import Array

_LEAP, _FASTEST = 6.0, 100.0  # m, m/s. An id that moves further has gone to another object.
_RETURN, _DRIFT = 1.5, 2.0  # m, m/s. An id that returns so near is the same object's.
_LONGEST_DRIFT = 1.0  # s
_INCUMBENT = 0.5  # Another radar takes over when its variance is less than this share.
_UNSURE = 1e3  # m² per metre of range. Stands for a variance that is not provided.
_UUIDS_REMEMBERED = 5000
_MIXER = np.array(0x1E3779B97F4A7C15)  # Any large odd number.

# What is kept for each track of each radar. A UUID has a serial number, by which it is older.
# _SINCE is the message from which a track has shown another's UUID, or 0.
_OWN, _SHOWN, _SINCE, _GROUP, _CHOSEN = range(5)


class Groups(NamedTuple):
    number: Array  # For each object of a scene. Equal numbers mean one object.
    uuids: Array  # For each object, that of its group.
    chosen: Array  # The index of the object that stands for each group.


_Gone = tuple[int, complex, complex]  # The stamp, position and velocity of a track's last sight.


class Identities:
    """A track has a UUID of its own, and shows the oldest of its group."""

    def __init__(self) -> None:
        self._last: Aligned | None = None
        self._codes = self._order = np.zeros(0, int)  # The last scene's, sorted.
        self._state = np.zeros((5, 1), int)
        self._uuids = np.zeros((2, 1), UUID)  # Own and shown.
        self._gone: dict[bytes, _Gone] = {}
        self._serial = self._messages = self._generation = 0

    def resolve(self, scene: Aligned, motion: Twist | None) -> Groups:
        count = len(scene.radar)
        state, uuids, groups_before = self._carry_over(scene, motion)
        group = associate(scene, state[_GROUP])

        # When a group splits, its UUID stays with the track that has had it longest.
        keeper = _least(state[_SINCE], state[_GROUP], groups_before)
        (parted,) = (group[keeper] != group).nonzero()
        if len(parted):
            state[_SHOWN, parted], uuids[_SHOWN, parted] = state[_OWN, parted], uuids[_OWN, parted]
            state[_SINCE, parted] = state[_CHOSEN, parted] = 0
        eldest = _least(state[_SHOWN], group, count)
        shown = state[_SHOWN][eldest]
        self._messages += 1
        state[_SINCE][shown != state[_SHOWN]] = self._messages
        state[_SHOWN], uuids[_SHOWN], state[_GROUP] = shown, uuids[_SHOWN][eldest], group

        state[_CHOSEN] = _least(_doubt(scene, state[_CHOSEN]), group, count) == np.arange(count)
        (chosen,) = state[_CHOSEN].nonzero()
        self._last = scene
        if count:
            self._state, self._uuids = state, uuids
        return Groups(group, uuids[_SHOWN], chosen)

    def _carry_over(self, scene: Aligned, motion: Twist | None) -> tuple[Array, Array, int]:
        """Return each track's state and UUIDs, and a bound on the numbers of their groups."""
        known, previous = len(self._codes), self._find_again(scene)
        (new,) = (previous < 0).nonzero()
        if self._last and len(previous) - len(new) < known:
            self._retire(self._last, previous)

        state, uuids = self._state.take(previous, 1), self._uuids.take(previous, 1)
        if len(new):
            numbers = np.arange(len(new))
            state[_OWN][new] = state[_SHOWN][new] = numbers + self._serial
            state[_SINCE][new] = state[_CHOSEN][new] = 0
            state[_GROUP][new] = numbers + known
            self._serial += len(new)
            names = np.frombuffer(self._christen(scene, new, previous, motion), UUID)
            uuids[_OWN][new] = uuids[_SHOWN][new] = names
        return state, uuids, known + len(new)

    def _find_again(self, scene: Aligned) -> Array:
        """Give each track its index in the last scene, or -1. UUIDs are hashed to 64 bits."""
        halves = scene.objects.uuids.view(np.int64)
        codes = halves[::2] + halves[1::2] * _MIXER
        before, order_before = self._codes, self._order
        self._order = codes.argsort()
        self._codes = codes[self._order]
        if not (self._last and len(before)):
            return np.full(len(codes), -1)
        places = before[:-1].searchsorted(codes)
        previous: Array = order_before[places]
        limit = _LEAP + _FASTEST * abs(scene.stamp - self._last.stamp) / 1e9
        leapt = abs(scene.position - self._last.position[previous]) > limit
        previous[(before[places] != codes) | leapt] = -1
        return previous

    def _retire(self, last: Aligned, previous: Array) -> None:
        """Note where the tracks that have ended were last seen."""
        if len(self._gone) > 2 * _UUIDS_REMEMBERED:
            by_age = sorted(self._gone, key=lambda uuid: self._gone[uuid][0])
            kept = {*by_age[-_UUIDS_REMEMBERED:], *self._uuids[_SHOWN].tolist()}
            self._gone = {uuid: gone for uuid, gone in self._gone.items() if uuid in kept}
        goes_on = np.zeros(len(last.radar) + 1, bool)
        goes_on[previous] = goes_on[-1] = True
        (which,) = (~goes_on).nonzero()
        sights = [
            *zip(repeat(last.stamp), last.position[which].tolist(), last.velocity[which].tolist())
        ]
        for uuids in self._uuids.take(which, 1).tolist():
            self._gone.update(zip(uuids, sights, strict=True))

    def _christen(self, scene: Aligned, new: Array, previous: Array, motion: Twist | None) -> bytes:
        """Give new tracks their radar's UUID, unless another object has it or has had it."""
        # Only a track that shows another's UUID can hold one that is new again.
        going_on = previous[previous >= 0]
        borrowers = going_on[self._state[_SINCE][going_on] > 0]
        names, in_use = [], set(self._uuids[_SHOWN][borrowers].tolist())
        for name, position in zip(
            scene.objects.uuids[new].tolist(), scene.position[new].tolist(), strict=True
        ):
            gone = self._gone.get(name)  # So is any UUID that outlives the track whose own it is.
            if gone and (not _returns(gone, scene.stamp, position, motion) or name in in_use):
                self._generation += 1
                name = variant(name, self._generation)
            names.append(name)
        return b"".join(names)


def _returns(gone: _Gone, stamp: int, position: complex, motion: Twist | None) -> bool:
    then, place, velocity = gone
    seconds = (stamp - then) / 1e9
    near = _RETURN + _DRIFT * min(abs(seconds), _LONGEST_DRIFT)
    if abs(position - place) < near:
        return True
    travelled, turned = motion.travel(seconds) if motion else (0j, 0.0)
    return abs(position * cmath.rect(1, turned) + travelled - place - velocity * seconds) < near


def _doubt(scene: Aligned, chosen_before: Array) -> Array:
    """Rank by the variance of the position, over the existence probability, and then by range."""
    values, distance = scene.objects.values, scene.distance
    claimed = values[row.XX] + values[row.YY] + 1e-9 * distance
    doubt: Array = np.where(values[row.HAS_VARIANCES], claimed, _UNSURE * (1 + distance))
    doubt /= np.minimum(np.maximum(values[row.EXISTENCE], 0.05), 1.0)
    doubt[chosen_before > 0] *= _INCUMBENT
    return doubt


def _least(key: Array, group: Array, groups: int) -> Array:
    """Give each entry the index of the entry with the least key in its group."""
    worst_first = key.argsort()[::-1].copy()
    least = np.empty(groups, int)
    least[group[worst_first]] = worst_first  # The last assignment holds.
    result: Array = least[group]
    return result
