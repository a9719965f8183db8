"""Trace each object of an old message to the radar's object that it is a copy of.

Autoware's nodes repeat, restamp, transform and thin out frames, and may replace UUIDs. But they
never change where an object is, and a message holds at most one frame of each radar, with each
of its objects at most once. So the position decides, and a further object has no origin however
near to a real one it lies. Only where this node has made the old topic were its objects moved.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fleet_adapter.offline.comparing.frames import DriverFrame, FrameHistory
from fleet_adapter.offline.tracing.pairs import FARTHEST, close_pairs, comparable, one_to_one
from fleet_adapter.offline.tracing.poses import Poses
from fleet_adapter.wire.object_list import ObjectList
from fleet_adapter.wire.table import Array

# How far a copy may lie from its origin: metres, and metres per metre of range.
_EXACT = 0.001, 0.0
_MOUNTED = 0.001, 0.0005  # Allows for a mount's quaternion that was typed to three digits.
_ON_THE_MAP = 0.05, 0.001  # The old chain may have had poses that the bag lacks.
_MOVED = 0.02, 0.0005  # This node had only the odometry that had come by then.
_MOVED_FRAMES = 6  # Of each radar.
_NEARLY_EXACT = 0.02  # m
_ROUNDING = 1e-6  # m
_SEARCHES = 3, 100, 100  # How many frames of each radar to look at, before and after a message.


class Origin(NamedTuple):
    frame: DriverFrame
    old: Array  # Indices into the old message.
    own: Array  # And into the frame.
    is_exact: bool
    is_moved: bool = False  # To the message's stamp, so the old topic has passed through this node.


class OriginSearch:
    """The search for one message."""

    def __init__(self, history: FrameHistory, poses: Poses, message: ObjectList, time: int) -> None:
        self.origins: dict[str, Origin] = {}  # By radar.
        self.points = comparable(message.plane("position"))
        self.untraced = np.ones(len(self.points), bool)
        self.history, self.poses, self.message, self.time = history, poses, message, time
        self._least_share: float | None = None  # Given once inexact copies are looked for.

    def run(self, radars: Sequence[str], last: dict[str, DriverFrame], least_share: float) -> None:
        """`last` has the frames of the topic's earlier messages, which it may repeat for ever.

        Exact copies come first. Others may be chance, so they count only if they are `least_share`
        of their frame, or nearly exact.
        """
        for radar in radars:
            if frame := self._likeliest(radar):
                self._try(frame)
        if self.untraced.any():
            self._search(radars, last)
            self._least_share = least_share
            self._search(radars, last)
        if self.untraced.any() and self.message.frame_id == self.poses.ego.frame:
            self._search_moved(radars)

    def _search(self, radars: Sequence[str], last: dict[str, DriverFrame]) -> None:
        for number, depth in enumerate(_SEARCHES):
            if not self.untraced.any():
                return
            frames = list(last.values())
            for radar in radars:
                index = self.history.index_at(radar, self.time)
                frames += self.history.frames[radar][max(index - depth, 0) : index + depth]
            if self._least_share is not None:
                frames = [frame for frame in frames if frame.frame_id != self.message.frame_id]
            # A frame that takes another's place may set objects free, so the search goes on.
            if not sum(map(self._try, self._promising(frames))) and number:
                return

    def _search_moved(self, radars: Sequence[str]) -> None:
        for radar in radars:
            origin, index = self.origins.get(radar), self.history.index_at(radar, self.time)
            if origin and len(origin.own) == len(origin.frame.points):
                continue
            for frame in self.history.frames[radar][max(index - _MOVED_FRAMES, 0) : index + 1]:
                if (place := frame.place_at(self.poses, self.message.stamp)) is not None:
                    self._take_if_better(frame, place, _MOVED, is_moved=True)

    def _likeliest(self, radar: str) -> DriverFrame | None:
        """Guess the frame with the message's stamp, or else the last one that is not newer."""
        frames, stamp = self.history.frames[radar], self.message.stamp
        index = self.history.index_at(radar, self.time)
        if index < len(frames) and frames[index].stamp == stamp:  # It was recorded late.
            return frames[index]
        earlier = reversed(frames[max(index - _SEARCHES[-1], 0) : index])
        return next((frame for frame in earlier if frame.stamp <= stamp), None)

    def _promising(self, frames: list[DriverFrame]) -> list[DriverFrame]:
        """Keep the frames that have untraced objects, those with the most first."""
        frame_id = self.message.frame_id
        placed = {
            frame: place
            for frame in frames
            if (place := frame.place(self.poses, frame_id)) is not None
        }
        if not placed:
            return []
        frames, places = list(placed), list(placed.values())
        owner = np.arange(len(frames)).repeat([len(frame.points) for frame in frames])
        reach: Array | float = _EXACT[0]
        if self._least_share is not None:
            reach = _reach(np.concatenate([frame.points for frame in frames]), *_ON_THE_MAP)
        _, hits = close_pairs(self.points[self.untraced], np.concatenate(places), reach)
        votes = np.bincount(owner[hits], minlength=len(frames)).tolist()
        ranked = sorted(
            (index for index, count in enumerate(votes) if count),
            key=lambda index: (-votes[index], abs(frames[index].arrived - self.time)),
        )
        return [frames[index] for index in ranked]

    def _try(self, frame: DriverFrame) -> bool:
        """Take a frame as its radar's, if it explains more objects than the one before."""
        if (place := frame.place(self.poses, self.message.frame_id)) is None:
            return False
        if frame.radar.name not in self.origins and self._take_whole(frame, place):
            return True
        return self._take_if_better(frame, place, self._tolerance(frame))

    def _take_if_better(
        self,
        frame: DriverFrame,
        place: Array,
        tolerance: tuple[float, float],
        is_moved: bool = False,
    ) -> bool:
        before = self.origins.get(frame.radar.name)
        if not self.untraced.any():
            return False
        open_to_it = self.untraced.copy()
        if before:
            open_to_it[before.old] = True
        (indices,) = open_to_it.nonzero()
        reach = _reach(frame.points, *tolerance)
        old, own = one_to_one(self.points[indices], place, reach)
        if len(old) < (self._least_share or 0) * len(place):
            close = abs(self.points[indices[old]] - place[own]) < _NEARLY_EXACT
            old, own = old[close], own[close]
        if len(old) <= (len(before.old) if before else 0):
            return False
        self.origins[frame.radar.name] = Origin(
            frame, indices[old], own, self._least_share is None, is_moved
        )
        open_to_it[indices[old]] = False
        self.untraced = open_to_it
        return True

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
        self.origins[frame.radar.name] = Origin(frame, own + start, own, True)
        self.untraced[block] = False
        return True

    def _tolerance(self, frame: DriverFrame) -> tuple[float, float]:
        if self._least_share is None or frame.frame_id == self.message.frame_id:
            return _EXACT
        fixed = self.poses.ego.mounts.between(frame.frame_id, self.message.frame_id)
        return _MOUNTED if fixed else _ON_THE_MAP


def _reach(points: Array, fixed: float, growing: float) -> Array | float:
    if not growing:
        return fixed
    ranges = np.hypot(points[:, 0], points[:, 1])
    return fixed + growing * np.where(ranges < FARTHEST, ranges, 0)
