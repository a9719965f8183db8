"""Find out from a message that the vehicle really sent what became of each track.

A message does not say where its objects come from. But each has the position of one radar's
object, as that was reported or as it was moved to the message's stamp. That object is its owner.
"""

import numpy as np

from fleet_adapter.tools.tracks.lives import Lives, StatePeriod, Track, TrackFrame, TrackState
from fleet_adapter.tools.tracks.pairs import close_pairs
from fleet_adapter.tools.tracks.poses import Poses
from fleet_adapter.tools.tracks.topics import ObjectTopic

_SHORTEST_DISAGREEMENT = 0.3  # s. The vehicle and the replay do not tick at the same moments.
_SAME_PLACE = 0.05  # m
_FRAMES_TRIED = 4  # Of each radar.
_NEWEST_FRAME, _OLDEST_FRAME = -0.05, 1.0  # s before the message, by record time.
_FARTHEST_JOIN = 12.0  # m
_LEAST_ABSENCE = {"tracks": 0.15, "detections": 0.3}  # s. Detections wait for the next frame.

_Frames = list[tuple[TrackFrame, list[Track]]]


class SentMessage:
    def __init__(self, lives: Lives, poses: Poses, topic: ObjectTopic, sent: TrackFrame) -> None:
        self._lives, self._poses, self._topic, self._sent = lives, poses, topic, sent
        self.rows: dict[Track, int] = {}  # The object of the message that stands for each track.
        self._owners: dict[int, Track] = {}
        self._only_copies = False  # As Autoware's mergers do, which neither move nor join.

    def add_to_timelines(self, radars: list[str]) -> None:
        """Enter for each track of these radars what the message does with it."""
        now = self._sent.seconds
        newest: _Frames = []
        candidates: _Frames = []
        for radar in radars:
            recent = self._lives.recent[radar]
            frames = [of for of in recent if _NEWEST_FRAME < now - of[0].seconds < _OLDEST_FRAME]
            candidates += frames[-_FRAMES_TRIED:]
            newest += [of for of in frames if of[0].seconds <= now][-1:]
        if candidates:
            self._find_owners(candidates)
        if newest and not (self._only_copies or self._topic.radar):
            self._find_joined(newest)
        for _, tracks in newest:
            for track in tracks:
                if self._lives.matters(track, now):
                    self._add_to_timeline(track)

    def _find_owners(self, frames: _Frames) -> None:
        tracks = [track for _, own in frames for track in own]
        reported = np.concatenate([frame.positions for frame, _ in frames])
        # Objects that were sent in the map's frame come back as if they had stood still.
        standing, moved = self._poses.predict([of.motion for of, _ in frames], self._sent.stamp)
        places = np.concatenate((reported, standing, moved))
        rows, indices = close_pairs(self._sent.positions, places, _SAME_PLACE)
        indices %= max(len(tracks), 1)
        # An object shows whether the sender moves objects only if it would have been moved far.
        is_telling = abs(moved - reported)[indices] > 2 * _SAME_PLACE
        is_copy = abs(self._sent.positions[rows] - moved[indices]) > _SAME_PLACE
        votes, balance = is_telling * np.where(is_copy, 1, -1), 0
        for row, index, vote in zip(rows.tolist(), indices.tolist(), votes.tolist(), strict=True):
            if row not in self._owners and (track := tracks[index]) not in self.rows:
                self._owners[row], self.rows[track] = track, row
                balance += vote
        self._only_copies = balance > 0

    def _find_joined(self, frames: _Frames) -> None:
        """Give the tracks that own no object the nearest one that may stand for them."""
        sent, tracks = self._sent, [track for _, own in frames for track in own]
        left = [index for index, track in enumerate(tracks) if track not in self.rows]
        if not left:
            return
        places = self._poses.predict([frame.motion for frame, _ in frames], sent.stamp)[1, left]
        velocities = np.concatenate([frame.velocities for frame, _ in frames])[left]
        rows, indices = close_pairs(sent.positions, places, _FARTHEST_JOIN)
        gate = 1.5 + 0.02 * abs(places[indices]) + 0.3 * sent.lengths[rows]  # m
        is_unlike = abs(sent.positions[rows] - places[indices]) > gate
        is_unlike |= abs(sent.velocities[rows] - velocities[indices]) > 3.0  # m/s
        taken = {(track.source, row) for track, row in self.rows.items()}  # One for each radar.
        for row, index, unlike in zip(
            *(of.tolist() for of in (rows, indices, is_unlike)), strict=True
        ):
            track = tracks[left[index]]
            if track in self.rows or (track.source, row) in taken:
                continue
            if self._is_known_to_join(track, row) or not (
                unlike or self._is_kept_apart(track, row)
            ):
                self.rows[track] = row
                taken.add((track.source, row))

    def _is_known_to_join(self, track: Track, row: int) -> bool:
        """Say whether the object has a UUID that the track has had, or is owned by its partner."""
        uuid, periods = self._sent.uuids[row], track.sent[self._topic.kind].periods
        known = track.uuid, periods[-1].state.uuid if periods else None
        return (uuid in known and any(uuid)) or self._owners.get(row) in track.group

    def _is_kept_apart(self, track: Track, row: int) -> bool:
        """Say whether the replay leaves the track out, or merges it without joining it."""
        if not (decided := self._decided(track)) or decided.kind == "joined":
            return False
        return decided.kind == "left_out" or (row in self._owners and track.merges > 0)

    def _decided(self, track: Track) -> TrackState | None:
        timeline = track.decided.get(self._topic.kind)
        return timeline.periods[-1].state if timeline else None

    def _add_to_timeline(self, track: Track) -> None:
        kind, now, moment = self._topic.kind, self._sent.seconds, self._lives.query.seconds
        decided, timeline, since = self._decided(track), track.sent[kind], now
        before = timeline.periods[-1] if timeline.periods else None
        if track in self.rows:
            track.unsent_since.pop(kind, None)
            state = self._state_in_message(track, before)
        else:
            unsent_since = track.unsent_since.setdefault(kind, now)
            if now - unsent_since < _LEAST_ABSENCE[kind]:
                return
            if not before or before.last < unsent_since:
                since = unsent_since
            state = decided if decided and not decided.is_present else TrackState("")
        timeline.add(state, since, now, moment)

        if decided and (instead := self._disagreement(decided, state)):
            periods = track.disagreements[kind].periods
            has_ended = periods and now - periods[-1].last > _SHORTEST_DISAGREEMENT
            if has_ended and not is_lasting(periods[-1]):
                periods.pop()
            track.disagreements[kind].add(instead, since, now, moment)

    def _state_in_message(self, track: Track, before: StatePeriod | None) -> TrackState:
        row = self.rows[track]
        uuid, owner = self._sent.uuids[row], self._owners.get(row)
        if owner is track:
            return TrackState("published", "", uuid)
        if owner:
            return TrackState("joined", "", uuid, (owner.source, owner.uuid))
        # The bag lacks the frame that the object's values come from.
        if before and before.state.is_present and before.state.uuid == uuid:
            return before.state
        return TrackState("published" if uuid == track.uuid else "joined", "", uuid)

    def _disagreement(self, decided: TrackState, sent: TrackState) -> TrackState | None:
        """Give what the vehicle file would do instead. Whose values are published is no matter."""
        if decided.is_present != sent.is_present:
            return TrackState("published") if decided.is_present else decided
        return TrackState("joined") if decided.kind == "joined" and self._only_copies else None


def is_lasting(disagreement: StatePeriod) -> bool:
    return disagreement.last - disagreement.first >= _SHORTEST_DISAGREEMENT
