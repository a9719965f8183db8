"""Find out from a message that the vehicle really sent what became of each track.

A message does not say where its objects come from. But each has the position of one radar's
object, as that was reported or as it was moved to the message's stamp.
"""

from collections import defaultdict

import numpy as np

from fleet_adapter.offline.tracing.lives import Lives, Seen, Spell, State, Track
from fleet_adapter.offline.tracing.pairs import close_pairs, comparable
from fleet_adapter.offline.tracing.poses import Poses
from fleet_adapter.offline.tracing.topics import ObjectTopic
from fleet_adapter.wire.object_list import ObjectList
from fleet_adapter.wire.table import Array

_SHORTEST_DISAGREEMENT = 0.3  # s. The vehicle and the replay do not tick at the same moments.
_SAME_PLACE = 0.05  # m
_FRAMES_TRIED = 4  # Of each radar.
_OLDEST_FRAME = 1.0  # s
_FARTHEST_JOIN = 12.0  # m
_LEAST_ABSENCE = {"tracks": 0.15, "detections": 0.3}  # s. Detections wait for the next frame.


def seen_in(message: ObjectList, seconds: float, poses: Poses) -> Seen | None:
    """Bring a message into the vehicle's frame, if the bag has the transform."""
    frames = message.frame_id, poses.ego.frame, message.stamp
    if (positions := poses.place(message.quantity("position"), *frames)) is None:
        return None
    return Seen(
        seconds=seconds,
        stamp=message.stamp,
        uuids=message.uuids.tolist(),
        positions=positions,
        velocities=message.velocities * poses.turn(*frames),
        lengths=message.quantity("size")[:, 0],
        labels=message.labels,
        existence=message.quantity("existence probability")[:, 0],
    )


class SentMessage:
    def __init__(self, lives: Lives, poses: Poses, topic: ObjectTopic, sent: Seen) -> None:
        self._lives, self._poses, self._topic, self._sent = lives, poses, topic, sent
        self._owners: dict[int, Track] = {}  # The track whose values each object has.
        self._rows: dict[Track, int] = {}  # The object that stands for each track.
        self._only_copies = False  # As Autoware's mergers do, which neither move nor join.

    def tell(self, radars: list[str]) -> list[list[Track]]:
        """Add the message to the stories of these radars' tracks, and give its groups."""
        now, newest, candidates = self._sent.seconds, [], []
        for radar in radars:
            recent = self._lives.recent[radar]
            frames = [of for of in recent if -0.05 < now - of[0].seconds < _OLDEST_FRAME]
            candidates += frames[-_FRAMES_TRIED:]
            newest += [of for of in frames if of[0].seconds <= now][-1:]
        if not candidates:
            return []
        self._find_owners(candidates)
        for seen, tracks in newest:
            if not (self._only_copies or self._topic.radar):
                self._find_joined(seen, tracks)
            for track in tracks:
                if self._lives.matters(track, now):
                    self._add_to_story(track)
        groups = defaultdict(list)
        for track, row in self._rows.items():
            groups[row].append(track)
        return list(groups.values())

    def _find_owners(self, frames: list[tuple[Seen, list[Track]]]) -> None:
        tracks = [track for _, own in frames for track in own]
        places = comparable(np.hstack([self._places(seen) for seen, _ in frames]))
        reported, _, moved = places.tolist()
        positions, votes = self._sent.positions.tolist(), 0
        rows, indices = close_pairs(self._sent.positions, places.ravel(), _SAME_PLACE)
        for row, index in zip(rows.tolist(), (indices % max(len(tracks), 1)).tolist(), strict=True):
            if row not in self._owners and tracks[index] not in self._rows:
                self._owners[row], self._rows[tracks[index]] = tracks[index], row
                if abs(moved[index] - reported[index]) > 2 * _SAME_PLACE:
                    votes += 1 if abs(positions[row] - moved[index]) > _SAME_PLACE else -1
        self._only_copies = votes > 0

    def _places(self, seen: Seen) -> list[Array]:
        """Give a frame's positions as reported, as fixed on the map, and as moved to the stamp."""
        return [
            seen.positions,
            *(
                self._poses.carried(seen.positions, velocities, seen.stamp, self._sent.stamp)
                for velocities in (np.zeros(1), seen.velocities)
            ),
        ]

    def _find_joined(self, seen: Seen, tracks: list[Track]) -> None:
        """Give the tracks that are not in the message the object that stands for them, if any."""
        left = [index for index, track in enumerate(tracks) if track not in self._rows]
        if not left:
            return
        sent, places = self._sent, self._places(seen)[-1][left]
        taken = {self._rows[track] for track in tracks if track in self._rows}
        pairs = close_pairs(sent.positions, comparable(places), _FARTHEST_JOIN)
        for row, index in zip(*(of.tolist() for of in pairs), strict=True):
            track, owner = tracks[left[index]], self._owners.get(row)
            if track in self._rows or row in taken or (owner and owner.source == track.source):
                continue
            spells = track.sent[self._topic.kind].spells
            known = sent.uuids[row] in (track.uuid, spells[-1].state.uuid if spells else None)
            if not (known and any(sent.uuids[row])) and owner not in track.group:
                decided = self._decided(track)
                if decided and decided.kind == "left_out":
                    continue
                if decided and decided.kind != "joined" and owner and track.merges:
                    continue  # The replay keeps the two apart.
                gate = 1.5 + 0.02 * abs(places[index]) + 0.3 * sent.lengths[row]  # m
                unlike = abs(sent.velocities[row] - seen.velocities[left[index]]) > 3.0  # m/s
                if unlike or abs(sent.positions[row] - places[index]) > gate:
                    continue
            self._rows[track] = row
            taken.add(row)

    def _decided(self, track: Track) -> State | None:
        story = track.decided.get(self._topic.kind)
        return story.spells[-1].state if story else None

    def _add_to_story(self, track: Track) -> None:
        kind, now, moment = self._topic.kind, self._sent.seconds, self._lives.query.seconds
        decided, story, since = self._decided(track), track.sent[kind], now
        before = story.spells[-1] if story.spells else None
        if (row := self._rows.get(track)) is None:
            missing_since = track.missing_since.setdefault(kind, now)
            if now - missing_since < _LEAST_ABSENCE[kind]:
                return
            if not before or before.last < missing_since:
                since = missing_since
            state = decided if decided and not decided.is_present else State("")
        else:
            track.missing_since.pop(kind, None)
            uuid, owner = self._sent.uuids[row] * (kind == "tracks"), self._owners.get(row)
            if owner is track:
                state = State("published", "", uuid)
            elif owner:
                state = State("joined", "", uuid, (owner.source, owner.uuid))
            elif before and before.state.is_present and before.state.uuid == uuid:
                state = before.state  # The bag lacks the frame that the values come from.
            else:
                state = State("published" if uuid == track.uuid else "joined", "", uuid)
        story.add(state, now, moment, since)

        if not decided:
            return
        if decided.is_present and not state.is_present:
            instead = State("published")  # Whose values it would have is beside the point.
        elif state.is_present and not decided.is_present:
            instead = decided
        elif decided.kind == "joined" and self._only_copies:
            instead = State("joined")
        else:
            return
        spells = track.otherwise[kind].spells
        if spells and now - spells[-1].last > _SHORTEST_DISAGREEMENT and not lasts(spells[-1]):
            spells.pop()
        track.otherwise[kind].add(instead, now, moment, since)


def lasts(disagreement: Spell) -> bool:
    return disagreement.last - disagreement.first >= _SHORTEST_DISAGREEMENT
