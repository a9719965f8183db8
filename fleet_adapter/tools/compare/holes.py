"""Recognise old objects that come from a frame which the recorder missed.

Every recording begins a little after some frames, and a busy recorder loses others. A hole in a
radar's frames alone excuses nothing: the objects must also continue the tracks beside it. Only
the first moments are taken on trust, where the recorder has plainly joined a running chain.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.object_list import ObjectList
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.compare.frames import DriverFrame
from fleet_adapter.tools.compare.origins import OriginSearch
from fleet_adapter.tools.tracks.pairs import comparable, one_to_one

_LONGEST_START = 3 * 10**9  # ns. A recorder may take so long to find all topics.
_USUAL_DELAY = 15 * 10**7  # ns, within which the old chain goes over to a new frame.
_LONGEST_DELAY = 10**9  # ns, for which the old chain may hold a frame.
_LONGEST_PREDICTION = 2 * 10**9  # ns from a recorded frame.
_MOST_STAMPS = 12  # That are tried for one message and radar.
_FRAMES_BESIDE = 5  # On each side of a hole.
_HIGHEST_SPEED = 60.0  # m/s, against the vehicle

_Samples = list[tuple[int, complex, float]]  # The stamps, positions and ranges of one track.


class Hole(NamedTuple):
    stamps: list[int]  # Those that a missing frame in the message may have had.
    before: list[DriverFrame]  # Empty if the radar's frames have not begun yet.
    after: list[DriverFrame]


def from_missing_frames(
    search: OriginSearch, others: Iterable[tuple[str, ObjectList]]
) -> tuple[Array, bool]:
    """Mark the untraced objects that come from missing frames, and say if any frame may be missing.

    `others` has the other topics' messages of that time, each with its radar's name if it has one.
    """
    history, untraced, radars = search.history, search.untraced, search.sources.radars
    missed = np.zeros(len(untraced), bool)
    continuing = {}  # For each radar with a hole, the indices of objects that continue its tracks.
    for radar in radars:
        if (found := _continuing_in_a_hole(search, radar, missed)) is not None:
            continuing[radar], missed[found] = found, True
    if any(_is_before_first_frame(search, of) for of in radars if of not in search.origins):
        history.joined_late |= not search.origins and len(untraced) > 2
        if history.joined_late:
            return untraced, True
    if not continuing:
        return missed, False

    # An object that came and went within a hole has no track beside it. It counts if the radar's
    # own topic has it, or if another merged topic has it and it is listed among missed objects.
    blocks = (~untraced).cumsum()  # Untraced objects that stand together have the same number.
    among_missed = untraced & np.isin(blocks, blocks[missed])
    in_own_topic = np.zeros(len(missed), bool)
    for radar, other in others:
        if radar in continuing:
            shared = _also_in(other, search.message, untraced & ~missed) & untraced
            in_own_topic |= shared
            if shared.sum() == len(other.values) > len(continuing[radar]) / 2:
                missed[continuing[radar]] = False  # This is the very frame, so it had no others.
        elif not radar and (among_missed & ~missed).any():
            missed |= _also_in(other, search.message, untraced & ~missed) & among_missed
    return missed | in_own_topic, True


def find_holes(search: OriginSearch, radar: str) -> list[Hole]:
    """List where the bag lacks frames of a radar that the message could hold, the latest first."""
    history, stamp, frames = search.history, search.message.stamp, search.history.frames[radar]
    start = max(history.index_at(radar, search.time - _LONGEST_DELAY) - 1, 0)
    stop = min(history.index_at(radar, search.time) + 2, len(frames))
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
            continue  # The earlier frames were recorded, but have been forgotten.
        earliest = before[-1].stamp + period // 2 if before else stamp - _LONGEST_DELAY
        latest = after[0].stamp - period // 2 if after else stamp
        if before and after and latest - earliest < period // 2:
            continue
        latest = min(latest, stamp + period // 2)
        # The missing frames would have come in step with the recorded ones.
        last = latest - (latest - (after or before[-1:])[0].stamp) % period
        in_step = range(last, earliest, -period)[:_MOST_STAMPS]
        if stamps := [of for of in (stamp, *in_step) if earliest <= of <= latest]:
            holes.append(Hole(stamps, before, after))
    return holes


def _is_before_first_frame(search: OriginSearch, radar: str) -> bool:
    """Say whether a message at the bag's start may hold a frame from before a radar's first."""
    replay, beginnings = search.history.replay, search.history.beginnings
    if search.time - replay.recording.start > _LONGEST_START:
        return False
    if radar not in beginnings:
        topic = replay.manager.pipelines[radar].frames.topic
        return any(channel.topic == topic for channel in +replay.recording.counts)
    first_stamp, arrived = beginnings[radar]
    return search.message.stamp < first_stamp or search.time < arrived + _USUAL_DELAY


def _continuing_in_a_hole(search: OriginSearch, radar: str, missed: Array) -> Array | None:
    """Give the indices of the objects from a radar's missing frame, or None if it has no hole.

    Where objects stand still, a frame beside the hole may have been taken for their origin. That
    origin is taken back if the missing frame explains more objects.
    """
    if search.has_whole_frame(radar):
        return None
    origin = search.origins.get(radar)
    traced = origin.old if origin else np.zeros(0, int)
    available = search.untraced & ~missed
    available[traced] = True
    for hole in (holes := find_holes(search, radar)):
        found = _continuing(search, hole, available)
        usual = min(len(frame.points) for frame in hole.before + hole.after)
        if len(found) > len(traced) and len(found) >= search.sources.least_share * usual:
            search.origins.pop(radar, None)
            search.untraced[traced] = True
            search.history.joined_late |= not hole.before
            return found
    return traced if holes and not origin else None


def _continuing(search: OriginSearch, hole: Hole, available: Array) -> Array:
    """Give the indices of the available objects that continue the tracks beside a hole.

    A frame's objects stand together in a message, so they are all in one block of available ones.
    """
    tracks: dict[object, _Samples] = defaultdict(list)
    for frame in hole.before + hole.after:
        if (place := frame.place(search.message.frame_id)) is not None:
            ranges = np.hypot(frame.points[:, 0], frame.points[:, 1])
            each = frame.ids.tolist(), place.tolist(), ranges.tolist()
            for key, position, distance in zip(*each, strict=True):
                tracks[key].append((frame.stamp, position, distance))
    ids = {key for frame in hole.before[-1:] + hole.after[:1] for key in frame.ids.tolist()}
    next_to_it = [tracks[key] for key in sorted(ids) if key in tracks]
    best, blocks, (indices,) = np.zeros(0, int), (~available).cumsum(), available.nonzero()
    for stamp in hole.stamps:
        if guesses := [guess for track in next_to_it if (guess := _predict(track, stamp))]:
            places, reach = map(np.array, zip(*guesses, strict=True))
            found = indices[one_to_one(search.points[indices], places, reach)[0]]
            if len(found) > len(best):
                block = indices[blocks[indices] == np.bincount(blocks[found]).argmax()]
                best = max(best, block[one_to_one(search.points[block], places, reach)[0]], key=len)
    return best


def _predict(track: _Samples, stamp: int) -> tuple[complex, float] | None:
    """Say where a track should be at a stamp, and within how many metres."""
    then, place, distance = min(track, key=lambda sample: abs(sample[0] - stamp))
    if abs(stamp - then) > _LONGEST_PREDICTION or not distance < 1e6:
        return None
    seconds, (first, start, _), (last, end, _) = (stamp - then) / 1e9, track[0], track[-1]
    noise = 1.0 + 0.01 * distance  # m
    if last > first and abs(velocity := (end - start) * 1e9 / (last - first)) < 2 * _HIGHEST_SPEED:
        drift = 3.0 + 0.1 * distance  # m/s. The vehicle's steering sweeps far objects aside.
        return place + velocity * seconds, noise + drift * abs(seconds) + 0.02 * abs(velocity)
    return place, noise + _HIGHEST_SPEED * abs(seconds)


def _also_in(other: ObjectList, message: ObjectList, doubtful: Array) -> Array:
    """Say for each object of a message whether another message has it too.

    If the two have different frame ids, it goes by the values that no transform changes. Of
    several objects with the same values, the doubtful ones are matched last.
    """
    found = np.zeros(len(message.values), bool)
    if other.frame_id == message.frame_id:
        points, others = (comparable(of.plane("position")) for of in (message, other))
        found[one_to_one(points, others, 1e-6)[0]] = True
        return found
    unused, values = Counter(_invariants(other)), _invariants(message)
    for index in doubtful.argsort(kind="stable").tolist():
        found[index] = unused[values[index]] > 0
        unused[values[index]] -= 1
    return found


def _invariants(message: ObjectList) -> list[tuple[float, ...]]:
    values = [message.quantity(name) for name in ("twist", "size", "existence probability")]
    return list(map(tuple, np.hstack(values).tolist()))
