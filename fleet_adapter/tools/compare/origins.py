"""Trace each object of an old message to the radar's object that it is a copy of.

Autoware's nodes repeat, restamp, transform and thin out frames, and may replace UUIDs. But they
never change where an object is, and a message holds at most one frame of each radar, with each
of its objects at most once. So the position decides, and a further object has no origin however
near to a real one it lies. Only where this node has made the old topic were its objects moved.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.object_list import ObjectList
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.compare.frames import DriverFrame, FrameHistory
from fleet_adapter.tools.tracks.pairs import FARTHEST, close_pairs, comparable, one_to_one

# How far a copy may lie from its origin: metres, and metres per metre of range.
_EXACT = 0.001, 0.0
_MOUNTED = 0.001, 0.0005  # Allows for a mount's quaternion that was typed to three digits.
_ON_THE_MAP = 0.05, 0.001  # The old chain may have had poses that the bag lacks.
_MOVED = 0.02, 0.0005  # This node had only the odometry that had come by then.
_NEARLY_EXACT = 0.02  # m
_ROUNDING = 1e-6  # m
# How many frames of each radar are tried, before and after a message:
_FEW_FRAMES, _MANY_FRAMES, _MOVED_FRAMES = 3, 100, 6


class Origin(NamedTuple):
    """The objects of an old message that come from one frame."""

    frame: DriverFrame
    old: Array  # Indices into the old message.
    own: Array  # And into the frame.
    is_exact: bool
    is_moved: bool = False  # To the message's stamp, so the old topic has passed through this node.


@dataclass(slots=True)
class TopicSources:
    """Where the objects of an old topic may come from, and what its messages have held so far."""

    radars: list[str]
    # Each radar's frame that the topic last had. It may repeat them for ever.
    last_frames: dict[str, DriverFrame] = field(default_factory=dict)
    offered: int = 0  # The objects in all frames that its messages were made of.
    passed: int = 0  # Those of them that were in the messages. A sorter passes only a few.

    @property
    def least_share(self) -> float:
        """An inexact match of less than this share of a frame may be chance."""
        return self.passed / max(self.offered, 1) / 2

    def add(self, origin: Origin) -> None:
        self.last_frames[origin.frame.radar.name] = origin.frame
        self.offered += len(origin.frame.points)
        self.passed += len(origin.old)


class OriginSearch:
    """The search for one message, which was recorded at `time`."""

    def __init__(
        self, history: FrameHistory, sources: TopicSources, message: ObjectList, time: int
    ) -> None:
        self.history, self.sources, self.message, self.time = history, sources, message, time
        self.points = comparable(message.plane("position"))
        self.origins: dict[str, Origin] = {}  # By radar.
        self.untraced = np.ones(len(self.points), bool)
        self._only_exact = True

    def run(self) -> None:
        """Look for exact copies, then for inexact ones, and then for ones that this node moved."""
        for radar in self.sources.radars:
            if frame := self._likeliest(radar):
                self._try(frame)
        if self.untraced.any():
            self._search()
            self._only_exact = False
            self._search()
            if self.untraced.any() and self.message.frame_id == self.history.poses.ego.frame:
                self._search_moved()

    def has_whole_frame(self, radar: str) -> bool:
        origin = self.origins.get(radar)
        return origin is not None and len(origin.own) == len(origin.frame.points)

    def _likeliest(self, radar: str) -> DriverFrame | None:
        """Guess the frame with the message's stamp, or else the last one that is not newer."""
        frames, stamp = self.history.frames[radar], self.message.stamp
        index = self.history.index_at(radar, self.time)
        if index < len(frames) and frames[index].stamp == stamp:  # It was recorded late.
            return frames[index]
        earlier = reversed(frames[max(index - _MANY_FRAMES, 0) : index])
        return next((frame for frame in earlier if frame.stamp <= stamp), None)

    def _search(self) -> None:
        self._try_nearby(_FEW_FRAMES)
        if self._try_nearby(_MANY_FRAMES):
            self._try_nearby(_MANY_FRAMES)  # A frame that took another's place may free objects.

    def _search_moved(self) -> None:
        radars = [of for of in self.sources.radars if not self.has_whole_frame(of)]
        nearby = [frame for radar in radars for frame in self._around(radar, _MOVED_FRAMES, 1)]
        if motions := {frame: motion for frame in nearby if (motion := frame.motion())}:
            moved = self.history.poses.predict([*motions.values()], self.message.stamp)[1]
            ends = np.cumsum([len(frame.points) for frame in motions])
            places = dict(zip(motions, np.split(moved, ends[:-1]), strict=True))
            for frame in self._ranked(places, _MOVED):
                self._take_if_better(frame, places[frame], _MOVED, is_moved=True)

    def _around(self, radar: str, before: int, after: int) -> list[DriverFrame]:
        index = self.history.index_at(radar, self.time)
        return self.history.frames[radar][max(index - before, 0) : index + after]

    def _try_nearby(self, count: int) -> bool:
        """Try so many frames of each radar on each side of the message. Say if one was taken."""
        if not self.untraced.any():
            return False
        frame_id, nearby = self.message.frame_id, list(self.sources.last_frames.values())
        for radar in self.sources.radars:
            nearby += self._around(radar, count, count)
        places = {
            frame: place
            for frame in nearby
            if (self._only_exact or frame.frame_id != frame_id)  # Only a transform can be inexact.
            and (place := frame.place(frame_id)) is not None
        }
        ranked = self._ranked(places, _EXACT if self._only_exact else _ON_THE_MAP)
        return sum(map(self._try, ranked)) > 0

    def _ranked(
        self, places: dict[DriverFrame, Array], tolerance: tuple[float, float]
    ) -> list[DriverFrame]:
        """List the frames that have untraced objects, those with the most first."""
        if not (frames := list(places)):
            return []
        reach = _reach(np.concatenate([frame.points for frame in frames]), *tolerance)
        _, hits = close_pairs(self.points[self.untraced], np.concatenate([*places.values()]), reach)
        owners = np.arange(len(frames)).repeat([len(frame.points) for frame in frames])
        votes = Counter(frames[index] for index in np.sort(owners[hits]).tolist())
        return sorted(votes, key=lambda frame: (-votes[frame], abs(frame.arrived - self.time)))

    def _try(self, frame: DriverFrame) -> bool:
        """Take a frame as its radar's, if it explains more objects than the one before."""
        frame_id = self.message.frame_id
        if (place := frame.place(frame_id)) is None:
            return False
        if frame.radar.name not in self.origins and self._take_whole(frame, place):
            return True
        if self._only_exact:
            return self._take_if_better(frame, place, _EXACT)
        is_fixed = self.history.poses.ego.mounts.between(frame.frame_id, frame_id)
        return self._take_if_better(frame, place, _MOUNTED if is_fixed else _ON_THE_MAP)

    def _take_whole(self, frame: DriverFrame, place: Array) -> bool:
        """Take the usual case quickly: all of a frame's objects stand together, in their order."""
        if not 0 < (count := len(place)) <= len(self.points):
            return False
        spare = len(self.points) - count
        start = spare and abs(self.points[: spare + 1] - place[0]).argmin()
        block = slice(start, start + count)
        points = self.points[block]
        if points.tobytes() != place.tobytes() and abs(points - place).max() > _ROUNDING:
            return False
        if self.origins and not self.untraced[block].all():
            return False
        own = np.arange(count)
        self.origins[frame.radar.name] = Origin(frame, own + start, own, is_exact=True)
        self.untraced[block] = False
        return True

    def _take_if_better(
        self,
        frame: DriverFrame,
        place: Array,
        tolerance: tuple[float, float],
        is_moved: bool = False,
    ) -> bool:
        if not self.untraced.any():
            return False
        name, available = frame.radar.name, self.untraced.copy()
        if before := self.origins.get(name):
            available[before.old] = True
        (indices,) = available.nonzero()
        found, own = one_to_one(self.points[indices], place, _reach(frame.points, *tolerance))
        old = indices[found]
        if not self._only_exact and len(old) < self.sources.least_share * len(place):
            is_close = abs(self.points[old] - place[own]) < _NEARLY_EXACT
            old, own = old[is_close], own[is_close]
        if len(old) <= (len(before.old) if before else 0):
            return False
        self.origins[name] = Origin(frame, old, own, self._only_exact, is_moved)
        available[old] = False
        self.untraced = available
        return True


def _reach(points: Array, fixed: float, per_metre: float) -> Array | float:
    if not per_metre:
        return fixed
    ranges = np.hypot(points[:, 0], points[:, 1])
    return fixed + per_metre * np.where(ranges < FARTHEST, ranges, 0)
