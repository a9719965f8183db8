"""Find the tracks that were at a place at a moment, and follow them through their lives."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from fleet_adapter import objects as row
from fleet_adapter.ego import Unknown
from fleet_adapter.merging.fates import Fates
from fleet_adapter.objects import Reading
from fleet_adapter.offline.playback import Playback, placed

_ABSENT = 0.3  # s. An id that frames have lacked for longer is another track's when it returns.
_LEAP, _FASTEST = 6.0, 100.0  # m, m/s. So is one that moves further.


class Query(NamedTuple):
    seconds: float  # From the start of the bag.
    window: float  # s to each side.
    place: complex
    radius: float


class Sighting(NamedTuple):
    seconds: float
    position: complex
    speed: float
    label: int


@dataclass(eq=False, slots=True)
class Track:
    radar: str
    uuid: bytes
    first: float
    last: float
    position: complex  # The last, in the radar's frame of reference.
    sighting: Sighting | None = None  # The one at the place that is nearest to the moment.
    merges: int = 0
    company: Counter[str] = field(default_factory=Counter)  # Merges that joined another radar.
    partners: dict[str, bytes] = field(default_factory=dict)  # Their tracks, at the moment.
    merged_uuid: bytes = b""


class Search:
    """Holds only the tracks that are alive, and those that were found."""

    def __init__(self, playback: Playback, query: Query) -> None:
        self.found: list[Track] = []
        self.unseen = dict.fromkeys(playback.manager.pipelines, "it has no frame then")  # And why.
        self.compared: set[str] = set()  # The radars that were merged at the moment.
        self._playback, self._query = playback, query
        self._alive: dict[str, dict[bytes, Track]] = defaultdict(dict)
        if merger := playback.manager.merger:
            merger.observers.append(self._observe)

    def run(self) -> None:
        """Read on until the last track that was found has ended."""
        playback, query = self._playback, self._query
        for radar, _, reading in playback.frames():
            now = playback.now
            if reading:
                self._follow(radar.name, reading, now)
            if abs(now - query.seconds) <= query.window:
                if reading:
                    self._look(radar.name, reading, now)
                elif radar.name in self.unseen:
                    drops = radar.counters.drops
                    why = max(drops, key=lambda cause: drops[cause].last)
                    self.unseen[radar.name] = f"its frames are dropped ({why})"
            elif now > query.seconds and not any(map(self._lives, self.found)):
                return

    def _lives(self, track: Track) -> bool:
        return self._alive[track.radar].get(track.uuid) is track

    def _follow(self, radar: str, reading: Reading, now: float) -> None:
        before, alive = self._alive[radar], {}
        positions = reading.objects.plane(row.POSITION).tolist()
        for uuid, position in zip(reading.objects.uuids.tolist(), positions, strict=True):
            if uuid in alive:  # Twice in a frame.
                continue
            track = before.pop(uuid, None)
            if not track or _leapt(position - track.position, now - track.last):
                track = Track(radar, uuid, now, now, position)
            track.last, track.position, alive[uuid] = now, position, track
        alive.update((uuid, track) for uuid, track in before.items() if now - track.last < _ABSENT)
        self._alive[radar] = alive

    def _look(self, radar: str, reading: Reading, now: float) -> None:
        query = self._query
        try:
            objects = placed(reading, self._playback.manager.ego)
        except Unknown as unknown:
            self.unseen[radar] = str(unknown)
            return
        self.unseen.pop(radar, None)
        position, speed = objects.plane(row.POSITION), abs(objects.plane(row.VELOCITY))
        labels = objects.likeliest_labels()
        for index in np.flatnonzero(abs(position - query.place) <= query.radius).tolist():
            track = self._alive[radar][objects.uuids[index].tobytes()]
            if not track.sighting:
                self.found.append(track)
            elif abs(track.sighting.seconds - query.seconds) <= abs(now - query.seconds):
                continue
            track.sighting = Sighting(now, position[index], speed[index], labels[index])

    def _observe(self, fates: Fates) -> None:
        late = self._playback.now - self._query.seconds
        if abs(late) <= max(self._query.window, 0.5):
            self.compared.update(
                of.radar
                for of in fates.batches
                if (fates.source[of.columns] >= 0).any() or not len(fates.source[of.columns])
            )
        alive = [self._alive[of.radar] for of in fates.batches for _ in fates.source[of.columns]]
        members = defaultdict(list)
        each = (
            fates.objects.uuids.tolist(),
            range(len(alive)),
            fates.source.tolist(),
            fates.merged_uuids.tolist(),
        )
        for uuid, radar, group, merged_uuid in zip(*each, strict=True):
            if group >= 0 and (track := alive[radar].get(uuid)):
                track.merges += 1
                members[group].append(track)
                if late <= 0 or not track.merged_uuid:
                    track.merged_uuid = merged_uuid
        for tracks in (tracks for tracks in members.values() if len(tracks) > 1):
            for track in tracks:
                for other in (other for other in tracks if other is not track):
                    track.company[other.radar] += 1
                    if late <= 0 or other.radar not in track.partners:
                        track.partners[other.radar] = other.uuid


def _leapt(step: complex, seconds: float) -> bool:
    return math.hypot(step.real, step.imag) > _LEAP + _FASTEST * seconds
