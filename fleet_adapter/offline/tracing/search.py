"""Run through a recording and tell the lives of its tracks, from the drivers' frames or without."""

import math
from collections import defaultdict, deque
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial

import numpy as np
from tqdm import tqdm

from fleet_adapter import objects as row
from fleet_adapter.bags.recording import Recording
from fleet_adapter.bags.storage import Channel
from fleet_adapter.config import Vehicle
from fleet_adapter.merging.fates import (
    ALREADY_SENT,
    NEWER_FRAME,
    NOISE,
    REPEATED,
    Batch,
    Fate,
    Fates,
)
from fleet_adapter.offline.playback import Playback
from fleet_adapter.offline.tracing.lives import Lives, Query, Seen, State, Track
from fleet_adapter.offline.tracing.pairs import comparable, one_to_one
from fleet_adapter.offline.tracing.poses import Poses
from fleet_adapter.offline.tracing.sent import SentMessage, seen_in
from fleet_adapter.offline.tracing.topics import ObjectTopic
from fleet_adapter.ports import Input
from fleet_adapter.wire.cdr import DecodeError
from fleet_adapter.wire.frame import stamp_of
from fleet_adapter.wire.object_list import read_objects
from fleet_adapter.wire.roles import ROLES

_OF_THE_FRAME = ALREADY_SENT, NEWER_FRAME, REPEATED  # These say nothing about the track.
_DETECTION_GAP = 3 * 10**8  # ns, for which a detection may be missing and keep its number.
_DETECTION_REACH = 3.0  # m
_WAIT = 0.05  # s. A recorder may write a frame just after the message that was made of it.


class Search:
    """What both kinds of search share: the messages that the vehicle sent."""

    def __init__(
        self, query: Query, vehicle: Vehicle | None, sent: Sequence[ObjectTopic], radars: list[str]
    ) -> None:
        self.lives, self.sent = Lives(query), sent
        self.unseen = dict.fromkeys(radars, "it has no frame then")  # Unless it was looked at.
        self.uncompared: dict[str, str] = {}  # The radars that were not merged then, and why.
        self.sent_then: set[str] = set()  # The topics that have a message near the moment.
        self._radars, self._poses = radars, Poses(vehicle)
        self._waiting: deque[tuple[ObjectTopic, float, bytes]] = deque()

    def _is_near(self, now: float) -> bool:
        return abs(now - self.lives.query.seconds) <= self.lives.query.window

    def _read(self, topic: ObjectTopic, now: float, data: bytes) -> Seen | None:
        with suppress(DecodeError):
            return seen_in(read_objects(topic.kind, data), now, self._poses)
        return None

    def _tell_sent(self, until: float, with_groups: bool = False) -> None:
        while self._waiting and self._waiting[0][1] <= until:
            topic, now, data = self._waiting.popleft()
            if seen := self._read(topic, now, data):
                if self._is_near(now):
                    self.sent_then.add(topic.name)
                radars = [topic.radar] if topic.radar else self._radars
                groups = SentMessage(self.lives, self._poses, topic, seen).tell(radars)
                if with_groups and topic.kind == "tracks":
                    self.lives.note_groups(groups, now)


class DriverSearch(Search):
    """Takes the tracks and their fates from the merger, as it replays the drivers' frames."""

    def __init__(
        self, query: Query, playback: Playback, sent: Sequence[ObjectTopic], decides: bool
    ) -> None:
        """`decides` says that the playback's vehicle is the one to tell the decisions of."""
        manager = playback.manager
        super().__init__(query, manager.vehicle, sent, list(manager.pipelines))
        self._playback, self._decides = playback, decides
        self._arrivals: dict[str, deque[tuple[int, float]]] = defaultdict(lambda: deque(maxlen=200))
        self._compared: set[str] = set()

    def run(self) -> None:
        playback = self._playback
        assert playback.manager.merger
        playback.manager.merger.observers.append(self._observe)
        ports = [Input(of.name, of.kind, partial(self._receive, of)) for of in self.sent]
        for radar, data, reading in playback.frames([*self._poses.inputs, *ports] if ports else []):
            now = playback.now
            if reading:
                self._arrivals[radar.name].appendleft((stamp_of(data), now))
            elif self._is_near(now):
                drops = radar.counters.drops
                why = max(drops, key=lambda cause: drops[cause].last)
                self.unseen[radar.name] = f"its frames are dropped ({why})"
            if self.lives.is_over(now):
                break
        self._tell_sent(math.inf)
        for name in self._compared:
            self.uncompared.pop(name, None)

    def _receive(self, topic: ObjectTopic, data: bytes, *_: object) -> None:
        self._waiting.append((topic, self._playback.now, data))
        self._tell_sent(self._playback.now - 0.5)  # There may be no tick for long.

    def _observe(self, fates: Fates) -> None:
        now, tracks = self._playback.now, self._tracks(fates)
        sources, uuids = fates.source.tolist(), fates.merged_uuids.tolist()
        groups = defaultdict(list)
        for track, source in zip(tracks, sources, strict=True):
            if track and source >= 0:
                groups[source].append(track)
        self.lives.note_groups(list(groups.values()), now)
        for batch in fates.batches:
            if self._is_near(now) and (own := fates.tracks[batch.columns]):
                if max(sources[batch.columns]) >= 0:
                    self._compared.add(batch.radar)
                elif own[0].kind == "left_out" and own[0] not in _OF_THE_FRAME:
                    self.uncompared[batch.radar] = own[0].reason
        for index, track in enumerate(tracks if self._decides else ()):
            if track and self.lives.matters(track, now):
                for kind, fate in (
                    ("tracks", fates.tracks[index]),
                    ("detections", fates.detections[index]),
                ):
                    state = self._state(
                        track, fate, uuids[index] * (kind == "tracks"), tracks[sources[index]], kind
                    )
                    if state:
                        track.decided[kind].add(state, now, self.lives.query.seconds)
        self._tell_sent(now - _WAIT)

    def _state(
        self, track: Track, fate: Fate, uuid: bytes, source: Track | None, kind: str
    ) -> State | None:
        if fate == NOISE:
            return State(*fate)
        if self._playback.merges and fate in _OF_THE_FRAME:
            return None
        if not self._playback.merges:  # The radar's own outputs have all else.
            return State("published", "", track.uuid * (kind == "tracks"))
        if fate.kind == "joined":
            return State("joined", "", uuid, (source.source, source.uuid) if source else None)
        return State("published", "", uuid) if fate.kind == "published" else State(*fate)

    def _tracks(self, fates: Fates) -> list[Track | None]:
        """Follow the new frames, and give the track of each object that has a place."""
        tracks: list[Track | None] = [None] * len(fates.tracks)
        for batch in fates.batches:
            count = batch.columns.stop - batch.columns.start
            if not batch.is_placed:
                if self._is_near(self._playback.now):
                    self.unseen[batch.radar] = "its frame has no transform to the vehicle's"
                continue
            frames = reversed(self.lives.recent[batch.radar])
            known = (of for seen, of in frames if seen.stamp == batch.stamp and len(of) == count)
            followed = None if batch.is_new else next(known, None)
            if followed is None:
                followed = self.lives.follow(batch.radar, self._seen(fates, batch))
            tracks[batch.columns] = followed
        return tracks

    def _seen(self, fates: Fates, batch: Batch) -> Seen:
        values, uuids = fates.objects
        objects = row.Objects(values[:, batch.columns], uuids[batch.columns])
        arrivals = (now for stamp, now in self._arrivals[batch.radar] if stamp == batch.stamp)
        return Seen(
            seconds=next(arrivals, self._playback.now),
            stamp=batch.stamp,
            uuids=objects.uuids.tolist(),
            positions=comparable(fates.reported[batch.columns]),
            velocities=objects.plane(row.VELOCITY),
            lengths=objects.values[row.X + row.SIZE],
            labels=objects.likeliest_labels(),
            existence=objects.values[row.EXISTENCE],
        )


class OutputSearch(Search):
    """Takes the tracks from outputs, and holds those of single radars against the merged ones."""

    def __init__(
        self, query: Query, vehicle: Vehicle | None, topics: Sequence[ObjectTopic]
    ) -> None:
        # Detections have no UUIDs, so they are followed only where the bag has no tracks.
        tracked = {topic.radar for topic in topics if topic.kind == "tracks"}
        best = [of for of in topics if of.kind == "tracks" or of.radar not in tracked]
        self.sources = {topic: topic.radar or topic.name for topic in best}
        radars = [topic.radar for topic in best if topic.radar]
        sent = list({of.kind: of for of in reversed(topics) if radars and not of.radar}.values())
        super().__init__(query, vehicle, sent, radars)
        self.unseen |= dict.fromkeys(self.sources.values(), "it has no message then")
        self._numbered = 0

    def run(self, recording: Recording) -> None:
        ports = defaultdict(list)
        for port in self._poses.inputs:
            ports[Channel(port.topic, ROLES[port.role].type)].append(port)
        topics = {of.channel: of for of in (*self.sources, *self.sent)}
        wanted = [*ports, *topics]
        total = sum(recording.counts[channel] for channel in wanted)
        with (
            closing(recording.read(wanted)) as messages,
            tqdm(messages, total=total, unit=" messages", leave=False, disable=None) as progress,
        ):
            for channel, time, data in progress:
                now = (time - recording.start) / 1e9
                for port in ports.get(channel, ()):
                    port.receive(data, now)
                if topic := topics.get(channel):
                    self._receive(topic, now, data)
                    if self.lives.is_over(now):
                        break
        self._tell_sent(math.inf, with_groups=True)

    def _receive(self, topic: ObjectTopic, now: float, data: bytes) -> None:
        if topic in self.sent:
            self._waiting.append((topic, now, data))
        if source := self.sources.get(topic):
            if seen := self._read(topic, now, data):
                self._follow(source, topic, seen)
            elif self._is_near(now):
                self.unseen[source] = "its messages cannot be decoded, or have no transform"
        self._tell_sent(now - _WAIT, with_groups=True)

    def _follow(self, source: str, topic: ObjectTopic, seen: Seen) -> None:
        if topic.kind == "detections":
            seen = seen._replace(uuids=self._numbers(source, seen))
        tracks = self.lives.follow(source, seen)
        for track in tracks if not (topic.radar and self.sent) else ():
            state = State("published", "", track.uuid * (topic.kind == "tracks"))
            track.sent[topic.kind].add(state, seen.seconds, self.lives.query.seconds)

    def _numbers(self, source: str, seen: Seen) -> list[bytes]:
        """Give each detection the number of the nearest one in the last messages, or a new one."""
        expected: dict[bytes, complex] = {}
        for earlier, _ in self.lives.recent[source]:
            if abs(seen.stamp - earlier.stamp) < _DETECTION_GAP:
                vectors = earlier.positions, earlier.velocities
                places = self._poses.carried(*vectors, earlier.stamp, seen.stamp)
                expected.update(zip(earlier.uuids, places.tolist(), strict=True))
        keys, numbers = list(expected), {}
        pairs = one_to_one(
            seen.positions, np.array([*expected.values()], complex), _DETECTION_REACH
        )
        for index, known in zip(*(of.tolist() for of in pairs), strict=True):
            numbers[index] = keys[known]
        for index in range(len(seen.positions)):
            if index not in numbers:
                self._numbered += 1
                numbers[index] = self._numbered.to_bytes(4, "little")
        return [numbers[index] for index in range(len(numbers))]
