"""Give each group a UUID that lasts as long as any radar sees its object."""

import math
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.ego import Twist
from fleet_adapter.node.inputs.track_ids import variant
from fleet_adapter.node.merging.align import predicted
from fleet_adapter.node.merging.choose import first_of_group
from fleet_adapter.node.merging.memory import Index
from fleet_adapter.node.objects import POSITION, UUID, VELOCITY, Objects
from fleet_adapter.node.wire.table import Array

# How far a track may be from where it was expected, in m. Real tracks of clustered echoes jump by
# 3.5 m once in a hundred frames, so only a leap shows by itself that an id has another object.
_IN_PLACE, _ASTRAY, _LEAP = 1.5, 2.5, 6.0
_UNKNOWN_TRAVEL = 3.0  # m that the vehicle may have gone between two frames, without odometry.
_SAME_VELOCITY = 3.0  # m/s by which the velocity of one and the same track may change.
_OUTAGE = 0.6  # s beyond a tick without objects. Then every track must show that it is the same.
_MOST_SWAPS = 200  # In one message. If more tracks are out of place, the scene has changed.
_UUIDS_REMEMBERED = 5000
# Noted as the last position of a UUID that is still in use, so that no new track is given it.
_NOWHERE = complex(math.inf)

# The rows of `Identities._state`, which has a column for each track of each radar:
#   _OWN    the serial number of the track's own UUID. A lower number is an older UUID.
#   _SHOWN  that of the UUID under which its group is published.
#   _SINCE  the number of the message since which that is another track's UUID, or 0.
#   _GROUP  its group in the last message.
_OWN, _SHOWN, _SINCE, _GROUP = range(4)


class _Tracks(NamedTuple):
    seconds: float
    uuids: Array
    radar: Array
    position: Array
    velocity: Array


class Identities:
    """Each radar's track has a UUID of its own, and a group is published under its oldest.

    If the front radar sees a car as A, and a corner radar later sees it as B, the car is published
    as A. It stays A when the front radar loses it.
    """

    def __init__(self, period: float) -> None:
        """`period` is that of the ticks."""
        self._longest_gap = period + _OUTAGE
        self._last = _Tracks(0.0, *np.zeros((4, 0)))
        self._index: Index | None = None
        self._state = np.zeros((4, 1), int)
        self._uuids = np.zeros((2, 1), UUID)  # Own and shown.
        self._gone: dict[bytes, tuple[float, complex, complex]] = {}  # When, where, how fast.
        self._serial = self._messages = self._variants = 0

    def assign(
        self,
        objects: Objects,
        index: Index,
        radar: Array,
        group: Array,
        seconds: float,
        motion: Twist | None,
    ) -> Array:
        """Return the UUID of each object's group."""
        previous, self._index = index.places_in(self._index), index
        tracks = _Tracks(
            seconds, objects.uuids, radar, objects.plane(POSITION), objects.plane(VELOCITY)
        )
        known, previous = len(self._last.radar), self._follow(tracks, previous, motion)
        (new,) = (previous < 0).nonzero()
        if len(previous) - len(new) < known:
            self._retire(previous)
        state, uuids = self._state.take(previous, 1), self._uuids.take(previous, 1)
        if len(new):
            numbers = np.arange(len(new))
            state[_OWN][new] = state[_SHOWN][new] = numbers + self._serial
            state[_SINCE][new], state[_GROUP][new] = 0, numbers + known
            self._serial += len(new)
            uuids[_OWN][new] = uuids[_SHOWN][new] = self._name(tracks, new, motion)

        # When a group splits, its UUID stays with the track that has had it longest.
        keeper = first_of_group(state[_SINCE].argsort(), state[_GROUP], known + len(new))
        (parted,) = (group[keeper] != group).nonzero()
        if len(parted):
            state[_SHOWN, parted], uuids[_SHOWN, parted] = state[_OWN, parted], uuids[_OWN, parted]
            state[_SINCE, parted] = 0
        oldest = first_of_group(state[_SHOWN].argsort(), group)
        shown = state[_SHOWN][oldest]
        self._messages += 1
        state[_SINCE][shown != state[_SHOWN]] = self._messages
        state[_SHOWN], uuids[_SHOWN], state[_GROUP] = shown, uuids[_SHOWN][oldest], group
        self._last = tracks
        self._state, self._uuids = state, uuids
        result: Array = uuids[_SHOWN]
        return result

    def _follow(self, tracks: _Tracks, previous: Array, motion: Twist | None) -> Array:
        """Correct each track's last index where a radar has swapped ids, or has reused one."""
        last, elapsed = self._last, tracks.seconds - self._last.seconds
        if not len(last.radar):
            return np.full(len(previous), -1)
        expected = predicted(last.position, last.velocity, elapsed, motion)
        error = abs(tracks.position - expected[previous])
        if elapsed > self._longest_gap:
            same_velocity = abs(tracks.velocity - last.velocity[previous]) < _SAME_VELOCITY
            return np.where((error < _ASTRAY) & same_velocity, previous, -1)
        if not motion:
            error -= _UNKNOWN_TRAVEL
        (astray,) = ((error > _ASTRAY) & (previous >= 0)).nonzero()
        if not len(astray):
            return previous
        previous, by_id = previous.copy(), previous
        previous[astray] = -1
        reserved = last.seconds, _NOWHERE, 0j
        self._gone.update(dict.fromkeys(tracks.uuids[astray].tolist(), reserved))
        taken = np.zeros(len(last.radar) + 1, bool)
        taken[previous] = taken[-1] = True
        (free,) = (~taken).nonzero()
        if max(len(astray), len(free)) <= _MOST_SWAPS:
            gaps = abs(tracks.position[astray, np.newaxis] - expected[free])
            fits = (gaps < _IN_PLACE) & (tracks.radar[astray, np.newaxis] == last.radar[free])
            fits &= abs(tracks.velocity[astray, np.newaxis] - last.velocity[free]) < _SAME_VELOCITY
            for track, before in np.argwhere(fits)[gaps[fits].argsort()].tolist():
                if previous[astray[track]] < 0 and not taken[free[before]]:
                    previous[astray[track]], taken[free[before]] = free[before], True
                    self._gone[last.uuids[free[before]].tobytes()] = reserved  # Its old id.
        jumped = astray[(previous[astray] < 0) & (error[astray] <= _LEAP) & ~taken[by_id[astray]]]
        previous[jumped] = by_id[jumped]
        return previous

    def _retire(self, previous: Array) -> None:
        """Note where the tracks that have ended were last seen.

        A UUID stays reserved after its first track ends, while another radar's track shows it.
        """
        last = self._last
        if len(self._gone) > 2 * _UUIDS_REMEMBERED:
            by_age = sorted(self._gone, key=lambda uuid: self._gone[uuid][0])
            kept = {*by_age[-_UUIDS_REMEMBERED:], *self._uuids.ravel().tolist()}
            self._gone = {uuid: gone for uuid, gone in self._gone.items() if uuid in kept}
        known = len(last.radar)
        goes_on = np.zeros(known + 1, bool)
        goes_on[previous] = goes_on[known] = True
        (ended,) = (~goes_on).nonzero()
        group_goes_on = np.zeros(known, bool)
        group_goes_on[self._state[_GROUP][goes_on[:known]]] = True
        each = (
            *self._uuids.take(ended, 1).tolist(),
            last.position[ended].tolist(),
            last.velocity[ended].tolist(),
            group_goes_on[self._state[_GROUP][ended]].tolist(),
        )
        for own, shown, place, velocity, still_shown in zip(*each, strict=True):
            self._gone[own] = sight = last.seconds, place, velocity
            self._gone[shown] = (last.seconds, _NOWHERE, 0j) if still_shown else sight

    def _name(self, tracks: _Tracks, new: Array, motion: Twist | None) -> Array:
        """Give new tracks their radar's UUID, unless another object has it or has had it."""
        names = []
        each = (of[new].tolist() for of in (tracks.uuids, tracks.position, tracks.velocity))
        for name, position, velocity in zip(*each, strict=True):
            if gone := self._gone.get(name):
                then, place, velocity_then = gone
                expected = predicted(place, velocity_then, tracks.seconds - then, motion)
                in_place = abs(position - expected) < _ASTRAY
                if not (in_place and abs(velocity - velocity_then) < _SAME_VELOCITY):
                    self._variants += 1
                    name = variant(name, self._variants)
            names.append(name)
        return np.frombuffer(b"".join(names), UUID)
