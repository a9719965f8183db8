"""Recognise old objects that come from a frame which the recorder missed.

Every recording begins a little after some frames, and a busy recorder loses others. A hole in a
radar's frames alone excuses nothing: the objects must also go on from the tracks beside it. Only
the first moments are taken on trust, where the recorder has plainly joined a running chain.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from fleet_adapter.offline.comparing.frames import DriverFrame, FrameHistory
from fleet_adapter.offline.comparing.origins import OriginSearch
from fleet_adapter.offline.tracing.pairs import comparable, one_to_one
from fleet_adapter.wire.object_list import ObjectList
from fleet_adapter.wire.table import Array

_LONGEST_DELAY = 10**9  # ns. The old chain is taken to have had a frame so long after it came.
_FARTHEST_GUESS = 2 * 10**9  # ns. Tracks are carried no further from a recorded frame.
_MOST_STAMPS = 12  # That are tried for one message and radar.
_FRAMES_BESIDE = 5  # On each side of a hole.
_FASTEST = 60.0  # m/s, against the vehicle


class Hole(NamedTuple):
    stamps: list[
        int
    ]  # That the missing frames would have had, as far as the message can hold them.
    beside: list[DriverFrame]
    ids: list[object]  # Of the tracks in the two frames that it lies between.
    is_start: bool  # The radar's frames have not begun yet.


def from_missing_frames(
    search: OriginSearch,
    radars: list[str],
    least_share: float,
    others: Iterable[tuple[str, ObjectList]],
) -> tuple[Array, bool]:
    """Mark the untraced objects that come from missing frames, and say if any frame may be missing.

    `others` has other topics' messages of that time, each after its radar if it is a single one's.
    """
    message, untraced = search.message, search.untraced
    history = search.history
    confirmed: dict[str, Array] = {}  # By radar with a hole: the objects that go on from a track.
    lost = np.zeros(len(untraced), bool)
    for radar in radars:
        origin = search.origins.get(radar)
        if origin and len(origin.own) == len(origin.frame.points):
            continue
        # A frame beside the hole may have fitted in part, where objects stand still.
        fitted = origin.old if origin else np.zeros(0, int)
        for hole in find_holes(history, radar, message, search.time):
            if not origin:
                confirmed[radar] = fitted
            open_to_it = untraced & ~lost
            open_to_it[fitted] = True
            found, usual = _continuing(hole, search, open_to_it)
            if len(found) > len(fitted) and len(found) >= least_share * usual:
                search.origins.pop(radar, None)
                untraced[fitted], lost[found], confirmed[radar] = True, True, found
                history.joined_late |= hole.is_start
                break
    absent = [radar for radar in radars if radar not in search.origins]
    if any(history.is_beginning(radar, message.stamp, search.time) for radar in absent):
        history.joined_late |= not search.origins and len(untraced) > 2
        if history.joined_late:
            return untraced, True
    if not confirmed:
        return lost, False

    # An object that came and went within a hole has no track beside it. It counts if the radar's
    # own topic has it, or if it is listed among its frame's others and another topic has it.
    runs = (~untraced).cumsum()
    among = untraced & np.isin(runs, runs[lost])
    witnessed = np.zeros(len(lost), bool)
    for radar, other in others:
        if radar in confirmed:
            also = _also_in(other, message, untraced & ~lost) & untraced
            witnessed |= also
            if also.sum() == len(other.values) > len(confirmed[radar]) / 2:
                lost[confirmed[radar]] = False  # This is the very frame, so there is no more in it.
        elif not radar and (among & ~lost).any():
            lost |= _also_in(other, message, untraced & ~lost) & among
    return lost | witnessed, True


def find_holes(history: FrameHistory, radar: str, message: ObjectList, time: int) -> list[Hole]:
    """List where the bag lacks frames of a radar that a message could hold, the latest first."""
    frames = history.frames[radar]
    start = max(history.index_at(radar, time - _LONGEST_DELAY) - 1, 0)
    stop = min(history.index_at(radar, time) + 2, len(frames))
    around = frames[max(start - 2 * _FRAMES_BESIDE, 0) : stop + 2 * _FRAMES_BESIDE]
    steps = [b.stamp - a.stamp for a, b in pairwise(around) if b.stamp > a.stamp]
    if not steps:
        return []
    short = sorted(steps)[len(steps) // 4]  # Even if most frames are missing, this is one period.
    period = int(median(step for step in steps if step < 1.5 * short))
    holes = []
    for index in range(stop, start - 1, -1):  # The hole lies just before this frame.
        before = frames[max(index - _FRAMES_BESIDE, 0) : index]
        after = frames[index : index + _FRAMES_BESIDE]
        if not before and after[0].stamp != history.beginnings[radar][0]:
            continue
        earliest = before[-1].stamp + period // 2 if before else message.stamp - _LONGEST_DELAY
        latest = after[0].stamp - period // 2 if after else message.stamp
        anchor = after[0].stamp if after else before[-1].stamp
        if before and after and latest - earliest < period // 2:
            continue
        latest = min(latest, message.stamp + period // 2)
        last = latest - (latest - anchor) % period
        stamps = [
            stamp
            for stamp in (message.stamp, *range(last, earliest, -period)[:_MOST_STAMPS])
            if earliest <= stamp <= latest
        ]
        if stamps:
            ids = sorted({key for frame in before[-1:] + after[:1] for key in frame.ids.tolist()})
            holes.append(Hole(stamps, before + after, ids, not before))
    return holes


def _continuing(hole: Hole, search: OriginSearch, open_to_it: Array) -> tuple[Array, int]:
    """Give the indices of the objects that go on from a track, and how many one frame has.

    A frame's objects stand together in the list, so they are all of one run of open ones.
    """
    samples: dict[object, list[tuple[int, complex, float]]] = defaultdict(list)
    for frame in hole.beside:
        if (place := frame.place(search.poses, search.message.frame_id)) is not None:
            ranges = np.hypot(frame.points[:, 0], frame.points[:, 1])
            for key, position, distance in zip(
                frame.ids.tolist(), place.tolist(), ranges.tolist(), strict=True
            ):
                samples[key].append((frame.stamp, position, distance))
    best, runs, (indices,) = np.zeros(0, int), (~open_to_it).cumsum(), open_to_it.nonzero()
    for stamp in hole.stamps:
        guesses = [
            guess for key in hole.ids if key in samples and (guess := _carried(samples[key], stamp))
        ]
        if not guesses:
            continue
        places, reach = map(np.array, zip(*guesses, strict=True))
        found = indices[one_to_one(search.points[indices], places, reach)[0]]
        if len(found) > len(best):
            run = indices[runs[indices] == np.bincount(runs[found]).argmax()]
            best = max(best, run[one_to_one(search.points[run], places, reach)[0]], key=len)
    return best, min(len(frame.points) for frame in hole.beside)


def _carried(track: list[tuple[int, complex, float]], stamp: int) -> tuple[complex, float] | None:
    """Say where a track should be at a stamp, and within how many metres."""
    then, place, distance = min(track, key=lambda sample: abs(sample[0] - stamp))
    if abs(stamp - then) > _FARTHEST_GUESS or not distance < 1e6:
        return None
    seconds, (first, start, _), (last, end, _) = (stamp - then) / 1e9, track[0], track[-1]
    noise = 1.0 + 0.01 * distance  # m
    if last > first and abs(velocity := (end - start) * 1e9 / (last - first)) < 2 * _FASTEST:
        # The vehicle's steering sweeps far objects aside.
        doubt = 3.0 + 0.1 * distance  # m/s
        return place + velocity * seconds, noise + doubt * abs(seconds) + 0.02 * abs(velocity)
    return place, noise + _FASTEST * abs(seconds)


def _also_in(other: ObjectList, message: ObjectList, doubtful: Array) -> Array:
    """Say for each object of a message whether another message has it too.

    Across frames it goes by the values that no transform changes, and of objects with equal
    values the doubtful ones come last.
    """
    found = np.zeros(len(message.values), bool)
    if other.frame_id == message.frame_id:
        points, others = (comparable(of.plane("position")) for of in (message, other))
        found[one_to_one(points, others, 1e-6)[0]] = True
        return found
    unused, values = Counter(_unchanging(other)), _unchanging(message)
    for index in doubtful.argsort(kind="stable").tolist():
        found[index] = unused[values[index]] > 0
        unused[values[index]] -= 1
    return found


def _unchanging(message: ObjectList) -> list[tuple[float, ...]]:
    values = [message.quantity(name) for name in ("twist", "size", "existence probability")]
    return list(map(tuple, np.hstack(values).tolist()))
