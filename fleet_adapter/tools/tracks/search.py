"""Run through a recording and follow its tracks, in the drivers' frames or else in the outputs."""

import math
from collections import deque
from collections.abc import Sequence
from functools import partial
from itertools import count

from tqdm import tqdm

from fleet_adapter.config import Vehicle
from fleet_adapter.node import objects as row
from fleet_adapter.node.merging.fates import (
    ALREADY_SENT,
    NEWER_FRAME,
    NOISE,
    REPEATED,
    Batch,
    Fate,
    Fates,
)
from fleet_adapter.node.ports import Input
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import stamp_of
from fleet_adapter.node.wire.object_list import read_objects
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.playback import Playback
from fleet_adapter.tools.tracks.lives import Lives, Query, Track, TrackFrame, TrackState
from fleet_adapter.tools.tracks.pairs import comparable, one_to_one
from fleet_adapter.tools.tracks.poses import Poses
from fleet_adapter.tools.tracks.sent import SentMessage
from fleet_adapter.tools.tracks.topics import ObjectTopic

_FATES_OF_FRAMES = ALREADY_SENT, NEWER_FRAME, REPEATED  # These say nothing about a track.
_DETECTION_GAP = 3 * 10**8  # ns, for which a detection may be missing and keep its number.
_DETECTION_REACH = 3.0  # m
_WAIT = 0.05  # s. A recorder may write a frame just after the message that was made of it.


class Search:
    """What both kinds of search share: looking the tracks up in what the vehicle sent."""

    def __init__(
        self, query: Query, vehicle: Vehicle | None, sent: Sequence[ObjectTopic], radars: list[str]
    ) -> None:
        self.lives, self.sent = Lives(query), sent
        # For each source, the reason to give if it turns out not to be in `lives.looked_at`.
        self.unseen = dict.fromkeys(radars, "it has no frame then")
        # Why each radar was not merged near the moment, or "" if it ever was.
        self.unmerged: dict[str, str] = {}
        self.sent_then: set[str] = set()  # The topics that have a message near the moment.
        self._query, self._radars, self._poses = query, radars, Poses(vehicle)
        self._waiting: deque[tuple[ObjectTopic, float, bytes]] = deque()

    def _read(self, topic: ObjectTopic, now: float, data: bytes) -> TrackFrame | None:
        """Bring a message into the vehicle's frame, if it can be decoded and has a transform."""
        try:
            message = read_objects(topic.kind, data)
        except DecodeError:
            return None
        frames = message.frame_id, self._poses.ego.frame, message.stamp
        if (positions := self._poses.place(message.quantity("position"), *frames)) is None:
            return None
        return TrackFrame(
            stamp=message.stamp,
            positions=positions,
            velocities=message.velocities * self._poses.turn(*frames),
            seconds=now,
            uuids=message.uuids.tolist() if topic.kind == "tracks" else [b""] * len(positions),
            lengths=message.quantity("size")[:, 0],
            labels=message.labels,
            existence=message.quantity("existence probability")[:, 0],
        )

    def _look_up_sent(self, until: float, note_merges: bool = False) -> None:
        while self._waiting and self._waiting[0][1] <= until:
            topic, now, data = self._waiting.popleft()
            if placed := self._read(topic, now, data):
                if self._query.covers(now):
                    self.sent_then.add(topic.name)
                message = SentMessage(self.lives, self._poses, topic, placed)
                message.add_to_timelines([topic.radar] if topic.radar else self._radars)
                if note_merges and topic.kind == "tracks":
                    self.lives.note_merge(message.rows.items(), now)


class DriverSearch(Search):
    """Takes the tracks and their fates from the merger, as it replays the drivers' frames."""

    def __init__(
        self, query: Query, playback: Playback, sent: Sequence[ObjectTopic], decides: bool
    ) -> None:
        """Without `decides` the merger's fates are not used, as for a vehicle that was guessed."""
        manager = playback.manager
        super().__init__(query, manager.vehicle, sent, list(manager.pipelines))
        self._playback, self._decides = playback, decides
        # When each frame since the last tick came, by radar and stamp.
        self._arrivals: dict[tuple[str, int], float] = {}

    def run(self) -> None:
        playback = self._playback
        assert playback.manager.merger
        playback.manager.merger.observers.append(self._note_tick)
        ports = [Input(of.name, of.kind, partial(self._receive, of)) for of in self.sent]
        for radar, data, reading in playback.frames([*self._poses.inputs, *ports] if ports else []):
            now = playback.now
            if reading:
                self._arrivals[radar.name, stamp_of(data)] = now
            elif self._query.covers(now):
                drops = radar.counters.drops
                why = max(drops, key=lambda cause: drops[cause].last)
                self.unseen[radar.name] = f"its frames are dropped ({why})"
            if self.lives.is_over(now):
                break
        self._look_up_sent(math.inf)

    def _receive(self, topic: ObjectTopic, data: bytes, *_: object) -> None:
        self._waiting.append((topic, self._playback.now, data))
        self._look_up_sent(self._playback.now - 0.5)  # There may be no tick for long.

    def _note_tick(self, fates: Fates) -> None:
        now, sources = self._playback.now, fates.source.tolist()
        tracks = [track for batch in fates.batches for track in self._follow(fates, batch)]
        self._arrivals.clear()
        merged = zip(tracks, sources, strict=True)
        self.lives.note_merge([(track, at) for track, at in merged if track and at >= 0], now)
        for batch in fates.batches if self._query.covers(now) else ():
            self._note_if_merged(batch, fates)
        for at, uuid in enumerate(fates.merged_uuids.tolist() if self._decides else ()):
            if (track := tracks[at]) and self.lives.matters(track, now):
                source = tracks[sources[at]]
                for kind, state in (
                    ("tracks", self._state(fates.tracks[at], track.uuid, uuid, source)),
                    ("detections", self._state(fates.detections[at], b"", b"", source)),
                ):
                    if state:
                        track.decided[kind].add(state, now, now, self._query.seconds)
        self._look_up_sent(now - _WAIT)

    def _note_if_merged(self, batch: Batch, fates: Fates) -> None:
        if not batch.is_placed:
            self.unseen[batch.radar] = "its frame has no transform to the vehicle's"
        if (fates.source[batch.columns] >= 0).any():
            self.unmerged[batch.radar] = ""
        elif self.unmerged.get(batch.radar) != "":
            for fate in fates.tracks[batch.columns][:1]:
                if fate.kind == "left_out" and fate not in _FATES_OF_FRAMES:
                    self.unmerged[batch.radar] = fate.reason

    def _state(
        self, fate: Fate, own_uuid: bytes, merged_uuid: bytes, source: Track | None
    ) -> TrackState | None:
        if not self._playback.merges and fate != NOISE:  # The radar's own outputs have all else.
            return TrackState("published", "", own_uuid)
        if fate.kind == "published":
            return TrackState("published", "", merged_uuid)
        if fate.kind == "joined" and source:
            return TrackState("joined", "", merged_uuid, (source.source, source.uuid))
        return None if fate in _FATES_OF_FRAMES else TrackState(*fate)

    def _follow(self, fates: Fates, batch: Batch) -> Sequence[Track | None]:
        """Give the track of each object of a frame. Objects without a place have none."""
        length = batch.columns.stop - batch.columns.start
        if not batch.is_placed:
            return [None] * length
        for frame, tracks in () if batch.is_new else reversed(self.lives.recent[batch.radar]):
            if frame.stamp == batch.stamp and len(tracks) == length:
                return tracks
        values, uuids = fates.objects
        objects = row.Objects(values[:, batch.columns], uuids[batch.columns])
        frame = TrackFrame(
            stamp=batch.stamp,
            positions=comparable(fates.reported[batch.columns]),
            velocities=objects.plane(row.VELOCITY),
            seconds=self._arrivals.get((batch.radar, batch.stamp), self._playback.now),
            uuids=objects.uuids.tolist(),
            lengths=objects.values[row.X + row.SIZE],
            labels=objects.likeliest_labels(),
            existence=objects.values[row.EXISTENCE],
        )
        return self.lives.follow(batch.radar, frame)


class OutputSearch(Search):
    """Takes the tracks from outputs, and looks those of single radars up in the merged ones."""

    def __init__(
        self, query: Query, vehicle: Vehicle | None, topics: Sequence[ObjectTopic]
    ) -> None:
        # Detections have no UUIDs, so they are followed only where the bag has no tracks.
        tracked = {topic.radar for topic in topics if topic.kind == "tracks"}
        followed = [of for of in topics if of.kind == "tracks" or of.radar not in tracked]
        self.sources = {topic: topic.radar or topic.name for topic in followed}
        radars = [topic.radar for topic in followed if topic.radar]
        first_of_kind = {of.kind: of for of in reversed(topics) if not of.radar}
        super().__init__(query, vehicle, list(first_of_kind.values()) if radars else [], radars)
        self.unseen |= dict.fromkeys(self.sources.values(), "it has no message then")
        self._new_ids = (number.to_bytes(4, "little") for number in count(1))

    def run(self, recording: Recording) -> None:
        topics = {of.channel: of for of in (*self.sources, *self.sent)}
        wanted = [*self._poses.channels, *topics]
        total = sum(recording.counts[channel] for channel in wanted)
        messages = recording.read(wanted)
        with tqdm(messages, total=total, unit=" messages", leave=False, disable=None) as progress:
            for channel, time, data in progress:
                self._poses.receive(channel, data)
                if topic := topics.get(channel):
                    self._receive(topic, now := (time - recording.start) / 1e9, data)
                    if self.lives.is_over(now):
                        break
        self._look_up_sent(math.inf, note_merges=True)

    def _receive(self, topic: ObjectTopic, now: float, data: bytes) -> None:
        if topic in self.sent:
            self._waiting.append((topic, now, data))
        if source := self.sources.get(topic):
            if frame := self._read(topic, now, data):
                self._follow(source, topic, frame)
            elif self._query.covers(now):
                self.unseen[source] = "its messages cannot be decoded, or have no transform"
        self._look_up_sent(now - _WAIT, note_merges=True)

    def _follow(self, source: str, topic: ObjectTopic, frame: TrackFrame) -> None:
        ids = frame.uuids if topic.kind == "tracks" else self._detection_ids(source, frame)
        tracks = self.lives.follow(source, frame._replace(uuids=ids))
        if not (topic.radar and self.sent):  # No later output exists, so this is what was sent.
            for track, uuid in zip(tracks, frame.uuids, strict=True):
                state, now = TrackState("published", "", uuid), frame.seconds
                track.sent[topic.kind].add(state, now, now, self._query.seconds)

    def _detection_ids(self, source: str, frame: TrackFrame) -> list[bytes]:
        """Give each detection the id of the nearest one in the last messages, or a new one."""
        recent = self.lives.recent[source]
        earlier = [of for of, _ in recent if abs(frame.stamp - of.stamp) < _DETECTION_GAP]
        known = {}
        if earlier:
            places = self._poses.predict([of.motion for of in earlier], frame.stamp)[1]
            ids = [key for of in earlier for key in of.uuids]
            latest = list({key: index for index, key in enumerate(ids)}.values())
            new, old = one_to_one(frame.positions, places[latest], _DETECTION_REACH)
            known = {at: ids[latest[of]] for at, of in zip(new.tolist(), old.tolist(), strict=True)}
        return [known.get(at) or next(self._new_ids) for at in range(len(frame.positions))]
