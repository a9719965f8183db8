"""Follow tracks through their lives, and find those that were at a place at a moment."""

from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fleet_adapter.wire.table import Array

_ABSENT = 0.3  # s. An id that frames have lacked for longer is another track's when it returns.
_LEAP, _FASTEST = 6.0, 100.0  # m, m/s. So is one that moves further.
_FRAMES_KEPT = 12  # Of each source.
_MOST_SPELLS = 12  # In one story.


class Query(NamedTuple):
    seconds: float  # From the start of the bag.
    window: float  # s to each side.
    place: complex
    radius: float


class Seen(NamedTuple):
    """A radar's frame, or a topic's message. Vectors are x + iy in the vehicle's frame."""

    seconds: float  # From the start of the bag, by record time.
    stamp: int  # ns
    uuids: list[bytes]
    positions: Array
    velocities: Array
    lengths: Array
    labels: Array
    existence: Array


class Sighting(NamedTuple):
    seconds: float
    position: complex
    speed: float
    label: int
    existence: float


class State(NamedTuple):
    """What an output does with a track."""

    kind: str  # That of a `Fate`, or "" if the track was not sent and nothing says why.
    reason: str = ""
    uuid: bytes = b""  # Under which it was published, or to which it was joined.
    values_of: tuple[str, bytes] | None = None  # The radar and the track, if it was joined.

    @property
    def is_present(self) -> bool:
        return self.kind in ("published", "joined")


@dataclass(slots=True)
class Spell:
    state: State
    first: float
    last: float


@dataclass(slots=True)
class Story:
    """The states of one track in one output. Of very many, it keeps those nearest to the moment."""

    spells: list[Spell] = field(default_factory=list)
    omitted: int = 0

    def add(self, state: State, now: float, moment: float, since: float | None = None) -> None:
        spells = self.spells
        if spells and spells[-1].state == state and now - spells[-1].last < 2 * _ABSENT:
            spells[-1].last = now
            return
        if len(spells) >= _MOST_SPELLS:
            spells.remove(max(spells, key=lambda of: max(of.first - moment, moment - of.last)))
            self.omitted += 1
        spells.append(Spell(state, now if since is None else since, now))


@dataclass(eq=False, slots=True)
class Track:
    source: str  # Its radar, or its topic.
    uuid: bytes
    first: float
    last: float
    position: complex  # The last.
    existence: tuple[float, float]  # The least and the greatest probability.
    sighting: Sighting | None = None  # The one at the place that is nearest to the moment.
    has_ended: bool = False  # Its source went on without it.
    merges: int = 0
    company: Counter[str] = field(default_factory=Counter)  # Merges that joined another radar.
    partners: dict[str, bytes] = field(default_factory=dict)  # Their tracks, at the moment.
    group: list["Track"] = field(default_factory=list)  # At the last merge.
    # By kind of output: what the vehicle file decides, what the bag shows as sent, and the
    # former wherever the two disagree.
    decided: dict[str, Story] = field(default_factory=lambda: defaultdict(Story))
    sent: dict[str, Story] = field(default_factory=lambda: defaultdict(Story))
    otherwise: dict[str, Story] = field(default_factory=lambda: defaultdict(Story))
    missing_since: dict[str, float] = field(default_factory=dict)  # From what was sent.


class Lives:
    """Holds only the tracks that are alive, and those that were found."""

    def __init__(self, query: Query) -> None:
        self.query = query
        self.found: list[Track] = []
        self.looked_at: set[str] = set()  # The sources that have a frame near the moment.
        self.recent: dict[str, deque[tuple[Seen, list[Track]]]]
        self.recent = defaultdict(lambda: deque(maxlen=_FRAMES_KEPT))
        self._alive: dict[str, dict[bytes, Track]] = defaultdict(dict)

    def is_over(self, now: float) -> bool:
        """Say whether the moment has passed, and the last track that was found has ended."""
        query = self.query
        return now > query.seconds + query.window + _ABSENT and all(
            now - track.last > 1 + _ABSENT for track in self.found
        )

    def matters(self, track: Track, now: float) -> bool:
        """Say whether a track has been found, or still may be."""
        return bool(track.sighting) or now <= self.query.seconds + self.query.window

    def follow(self, source: str, seen: Seen) -> list[Track]:
        """Give the track of each object of a frame."""
        before, tracks, now = self._alive[source], [], seen.seconds
        alive: dict[bytes, Track] = {}
        each = seen.uuids, seen.positions.tolist(), seen.existence.tolist()
        for uuid, position, existence in zip(*each, strict=True):
            track = before.pop(uuid, None)
            if not track or abs(position - track.position) > _LEAP + _FASTEST * (now - track.last):
                track = Track(source, uuid, now, now, position, (existence, existence))
            least, greatest = track.existence
            if not least <= existence <= greatest:
                track.existence = min(least, existence), max(greatest, existence)
            track.last, track.position = now, position
            alive.setdefault(uuid, track)
            tracks.append(track)
        for uuid, track in before.items():
            if now - track.last < _ABSENT:
                alive[uuid] = track
            else:
                track.has_ended = True
                track.group = []  # Else one track would keep all its former partners in memory.
        self._alive[source] = alive
        self.recent[source].append((seen, tracks))
        if abs(now - self.query.seconds) <= self.query.window:
            self._look(source, seen, tracks)
        return tracks

    def note_groups(self, groups: list[list[Track]], now: float) -> None:
        """Take the tracks of each object of one merged message."""
        for group in groups:
            for track in group:
                track.merges += 1
                track.group = group
                for other in group:
                    if other is not track:
                        track.company[other.source] += 1
                        if now <= self.query.seconds or other.source not in track.partners:
                            track.partners[other.source] = other.uuid

    def _look(self, source: str, seen: Seen, tracks: list[Track]) -> None:
        query, now = self.query, seen.seconds
        self.looked_at.add(source)
        for at in np.flatnonzero(abs(seen.positions - query.place) <= query.radius).tolist():
            track = tracks[at]
            if not track.sighting:
                self.found.append(track)
            elif abs(track.sighting.seconds - query.seconds) <= abs(now - query.seconds):
                continue
            speed, label = abs(seen.velocities[at]), seen.labels[at]
            track.sighting = Sighting(now, seen.positions[at], speed, label, seen.existence[at])
