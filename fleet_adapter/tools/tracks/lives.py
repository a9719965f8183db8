"""Follow tracks through their lives, and find those that were at a place at a moment."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple

import numpy as np

from fleet_adapter.node.wire.table import Array

# Radars reuse their ids. An id is a new track's if frames have lacked it for this long, or if it
# has moved further than a jump and the highest speed allow.
_LONGEST_ABSENCE = 0.3  # s
_LONGEST_JUMP, _HIGHEST_SPEED = 6.0, 100.0  # m, m/s
_FRAMES_KEPT = 12  # Of each source.
_MOST_PERIODS = 12  # In one timeline.


class Query(NamedTuple):
    seconds: float  # From the start of the bag.
    window: float  # s to each side.
    place: complex
    radius: float

    def covers(self, seconds: float) -> bool:
        return abs(seconds - self.seconds) <= self.window


class TrackFrame(NamedTuple):
    """A radar's frame, or a topic's message. Vectors are x + iy in the vehicle's frame."""

    stamp: int  # ns
    positions: Array
    velocities: Array
    seconds: float  # From the start of the bag, by record time.
    uuids: list[bytes]  # Empty ones for detections.
    lengths: Array
    labels: Array
    existence: Array

    @property
    def motion(self) -> tuple[int, Array, Array]:
        """What `Poses.predict` needs."""
        return self.stamp, self.positions, self.velocities


class Sighting(NamedTuple):
    seconds: float
    position: complex
    speed: float
    label: int
    existence: float


class TrackState(NamedTuple):
    """What an output does with a track."""

    kind: str  # That of a `Fate`, or "" if the track was not sent and nothing says why.
    reason: str = ""
    uuid: bytes = b""  # Under which it was published, or to which it was joined.
    values_of: tuple[str, bytes] | None = None  # If it was joined: that track's radar and UUID.

    @property
    def is_present(self) -> bool:
        return self.kind in ("published", "joined")


@dataclass(slots=True)
class StatePeriod:
    """A stretch of time in one state."""

    state: TrackState
    first: float
    last: float


@dataclass(slots=True)
class StateTimeline:
    """The states of one track in one output. Of very many, it keeps those nearest to the moment."""

    periods: list[StatePeriod] = field(default_factory=list)
    omitted: int = 0

    def add(self, state: TrackState, since: float, now: float, moment: float) -> None:
        periods = self.periods
        if periods and periods[-1].state == state and now - periods[-1].last < 2 * _LONGEST_ABSENCE:
            periods[-1].last = now
            return
        if len(periods) >= _MOST_PERIODS:
            periods.remove(max(periods, key=lambda of: max(of.first - moment, moment - of.last)))
            self.omitted += 1
        periods.append(StatePeriod(state, since, now))


@dataclass(eq=False, slots=True)
class Track:
    source: str  # Its radar, or its topic.
    uuid: bytes
    first: float
    last: float
    position: complex  # The last.
    existence: tuple[float, float]  # The least and the greatest probability.
    has_ended: bool = False  # Its source went on without it.
    merges: int = 0  # The merged messages that it took part in.
    joins: Counter[str] = field(default_factory=Counter)  # How many joined it to each other radar.
    partners: dict[str, bytes] = field(default_factory=dict)  # Those radars' tracks at the moment.
    group: list["Track"] = field(default_factory=list)  # The tracks that were last joined with it.
    # The rest is by kind of output. What the vehicle file decides, what the bag shows as sent, and
    # again what the file decides, but only where the two disagree:
    decided: dict[str, StateTimeline] = field(default_factory=lambda: defaultdict(StateTimeline))
    sent: dict[str, StateTimeline] = field(default_factory=lambda: defaultdict(StateTimeline))
    disagreements: dict[str, StateTimeline] = field(
        default_factory=lambda: defaultdict(StateTimeline)
    )
    unsent_since: dict[str, float] = field(default_factory=dict)


class Lives:
    """Holds only the tracks that are alive, and those that the query has found."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self.found: dict[Track, Sighting] = {}  # Each as seen nearest to the moment.
        self.looked_at: set[str] = set()  # The sources that have a frame near the moment.
        self.recent: dict[str, deque[tuple[TrackFrame, list[Track]]]]
        self.recent = defaultdict(lambda: deque(maxlen=_FRAMES_KEPT))
        self._alive: dict[str, dict[bytes, Track]] = defaultdict(dict)

    def is_over(self, now: float) -> bool:
        """Say whether the moment has passed, and the last track that was found has ended."""
        return now > self.query.seconds + self.query.window + _LONGEST_ABSENCE and all(
            now - track.last > 1 + _LONGEST_ABSENCE for track in self.found
        )

    def matters(self, track: Track, now: float) -> bool:
        """Say whether a track has been found, or still may be."""
        return now <= self.query.seconds + self.query.window or track in self.found

    def follow(self, source: str, frame: TrackFrame) -> list[Track]:
        """Give the track of each object of a frame."""
        before, tracks, now = self._alive[source], [], frame.seconds
        alive: dict[bytes, Track] = {}
        each = frame.uuids, frame.positions.tolist(), frame.existence.tolist()
        for uuid, position, existence in zip(*each, strict=True):
            track = before.pop(uuid, None)
            reach = _LONGEST_JUMP + _HIGHEST_SPEED * (now - track.last) if track else 0
            if not track or abs(position - track.position) > reach:
                track = Track(source, uuid, now, now, position, (existence, existence))
            least, greatest = track.existence
            if not least <= existence <= greatest:
                track.existence = min(least, existence), max(greatest, existence)
            track.last, track.position = now, position
            alive.setdefault(uuid, track)
            tracks.append(track)
        for uuid, track in before.items():
            if now - track.last < _LONGEST_ABSENCE:
                alive[uuid] = track
            else:
                track.has_ended = True
                track.group = []  # Else one track would keep all its former partners in memory.
        self._alive[source] = alive
        self.recent[source].append((frame, tracks))
        if self.query.covers(now):
            self.looked_at.add(source)
            self._find(frame, tracks)
        return tracks

    def note_merge(self, merged: Iterable[tuple[Track, int]], now: float) -> None:
        """Take the tracks of one merged message, each with the number of the object it is in."""
        groups = defaultdict(list)
        for track, number in merged:
            groups[number].append(track)
            track.merges += 1
            track.group = groups[number]
        for group in groups.values():
            for track, other in permutations(group, 2):
                track.joins[other.source] += 1
                if now <= self.query.seconds or other.source not in track.partners:
                    track.partners[other.source] = other.uuid

    def _find(self, frame: TrackFrame, tracks: list[Track]) -> None:
        query, now = self.query, frame.seconds
        for at in np.flatnonzero(abs(frame.positions - query.place) <= query.radius).tolist():
            known = self.found.get(tracks[at])
            if not known or abs(now - query.seconds) < abs(known.seconds - query.seconds):
                position, speed = frame.positions[at], abs(frame.velocities[at])
                sighting = Sighting(now, position, speed, frame.labels[at], frame.existence[at])
                self.found[tracks[at]] = sighting
