"""Filter the ledger for the tracks at a place and a moment, and look them up in what was sent."""

import math
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from itertools import permutations
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fleet_adapter.node.merging import fates
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.object_list import read_objects
from fleet_adapter.tools.ledger.lives import LONGEST_ABSENCE, Lives
from fleet_adapter.tools.ledger.matching import Matcher, RecordedMessage
from fleet_adapter.tools.ledger.poses import Poses
from fleet_adapter.tools.ledger.rows import REASONS, DriverFrame, ObjectColumns, Rows
from fleet_adapter.tools.ledger.topics import ObjectTopic
from fleet_adapter.tools.tracks.stories import Track, TrackState

_OF_FRAMES = fates.NEWER_FRAME, fates.REPEATED  # These reasons say nothing about a track.
_OLDEST_FRAME = 1.0  # s. No sender repeats a frame for longer.


class Query(NamedTuple):
    seconds: float  # From the start of the bag.
    window: float  # s to each side.
    place: complex
    radius: float

    def covers(self, seconds: float) -> bool:
        return abs(seconds - self.seconds) <= self.window


class Sighting(NamedTuple):
    seconds: float
    report: ObjectColumns  # Of one object, in the vehicle's frame.


class Search:
    """`decides` names the outputs whose fates count: "merged", "own", or "" for none."""

    def __init__(self, query: Query, poses: Poses, matcher: Matcher, decides: str) -> None:
        self.found: dict[Track, Sighting] = {}  # Each as seen nearest to the moment.
        self.seen_then: set[str] = set()  # The radars and topics with a message near the moment.
        self.unplaced: set[str] = set()  # The radars whose frames had no transform then.
        self.unmerged: dict[str, str] = {}  # Why a radar was left out then, or "" if not always.
        self._query, self._poses, self._matcher, self._decides = query, poses, matcher, decides
        self._lives = Lives(Track)
        self._tracks: WeakKeyDictionary[DriverFrame, list[Track]] = WeakKeyDictionary()

    def run(self, entries: Iterable[Rows]) -> None:
        """Take each frame's own rows, and after them any merged ones."""
        for rows in entries:
            self._matcher.add(rows)
            for frame in rows.frames:
                if frame not in self._tracks:
                    self._follow(frame, rows)
            if not rows.radar:
                self._note_merge(rows)
            if self._decides == ("own" if rows.radar else "merged"):
                for track, state in self._states(rows).items():
                    track.decided[rows.output].add(state, rows.time, rows.time, self._query.seconds)
            self._look_up_until(rows.time)
            last = self._query.seconds + self._query.window
            if rows.time > last + _OLDEST_FRAME and all(
                rows.time - track.last > _OLDEST_FRAME + LONGEST_ABSENCE for track in self.found
            ):
                break
        self._look_up_until(math.inf)

    def receive(self, topic: ObjectTopic, data: bytes, now: float) -> None:
        """Take a message that the vehicle really sent."""
        with suppress(DecodeError):
            self._matcher.add(RecordedMessage(topic, now, read_objects(topic.kind, data)))
        if now > self._matcher.newest_rows + _OLDEST_FRAME:
            self._look_up_until(now)

    def _follow(self, frame: DriverFrame, rows: Rows) -> None:
        query, now, reports = self._query, frame.time, rows.reports
        _, frame_id, stamp = rows.frames[frame]
        transform = self._poses.between(frame_id, self._poses.ego.frame, stamp)
        if transform:
            position = transform.turn(reports.position) + transform.position
            reports = reports._replace(position=position)
        self._tracks[frame] = tracks = self._lives.follow(frame.radar, now, reports)
        for track, existence in zip(tracks, reports.existence.tolist(), strict=True):
            least, greatest = track.existence
            if not least <= existence <= greatest:
                track.existence = min(least, existence), max(greatest, existence)
        if query.covers(now):
            (self.seen_then if transform else self.unplaced).add(frame.radar)
        is_near = abs(reports.position - query.place) <= query.radius
        for at in is_near.nonzero()[0].tolist() if transform and query.covers(now) else ():
            known = self.found.get(tracks[at])
            if not known or abs(now - query.seconds) < abs(known.seconds - query.seconds):
                self.found[tracks[at]] = Sighting(now, reports.select(at))

    def _tracks_of(self, rows: Rows) -> list[Track]:
        return [track for frame in rows.frames for track in self._tracks[frame]]

    def _note_merge(self, rows: Rows) -> None:
        groups = defaultdict(list)
        for track, source in zip(self._tracks_of(rows), rows.source.tolist(), strict=True):
            if source >= 0:
                groups[source].append(track)
                track.merges += 1
        for group in groups.values():
            for track, other in permutations(group, 2):
                track.joins[other.radar] += 1
                if rows.time <= self._query.seconds or other.radar not in track.partners:
                    track.partners[other.radar] = other.uuid
        for frame, (where, _, _) in rows.frames.items() if self._query.covers(rows.time) else ():
            if (rows.fate[where] != fates.LEFT_OUT).any():
                self.unmerged[frame.radar] = ""
            elif len(frame.points) and (why := REASONS[rows.reason[where][0]]) not in _OF_FRAMES:
                self.unmerged.setdefault(frame.radar, why)

    def _states(self, rows: Rows) -> dict[Track, TrackState]:
        """Give what some rows say of each track."""
        tracks, states = self._tracks_of(rows), {}
        uuids = rows.uuid.tolist() if rows.output == "tracks" else [b""] * len(tracks)
        columns = rows.fate.tolist(), rows.reason.tolist(), uuids, rows.source.tolist()
        for track, fate, reason, uuid, source in zip(tracks, *columns, strict=True):
            if fate != fates.ALREADY_SENT and REASONS[reason] not in _OF_FRAMES:
                other = tracks[source]
                values_of = (other.radar, other.uuid) if fate == fates.JOINED else None
                states[track] = TrackState(fates.FATES[fate], REASONS[reason], uuid, values_of)
        return states

    def _look_up_until(self, now: float) -> None:
        for messages in self._matcher.due(now):
            for message in messages:
                if self._query.covers(message.time):
                    self.seen_then.add(message.topic.name)
                self._look_up(message)

    def _look_up(self, message: RecordedMessage) -> None:
        """Enter for each track of that time what a recorded message did with it."""
        (_, output, radar), now, moment = message.topic, message.time, self._query.seconds
        uuids = message.content.uuids.tolist()
        sent = {  # The UUID under which each track's own values were sent.
            self._tracks[origin.frame][report]: uuids[index] * (output == "tracks")
            for origin in message.origins
            for index, report in zip(origin.objects.tolist(), origin.reports.tolist(), strict=True)
        }
        by_uuid, present = {uuid: track for track, uuid in sent.items() if uuid}, set(uuids)
        # Without odometry, an object that the sender has moved is known only by its UUID.
        is_clear = not message.unmatched or output == "tracks" or self._poses.ego.motion.stamps
        newest = (
            of for of in self._matcher.newest_frames(message) if now - of.time < _OLDEST_FRAME
        )
        frames = {of.radar: of for of in (*newest, *(origin.frame for origin in message.origins))}
        ticks: dict[Rows, list[Track]] = defaultdict(list)
        for name, frame in frames.items():
            each = self._matcher.rows_of(frame, name if self._decides == "own" else radar, output)
            ticks[min(each, key=lambda rows: abs(rows.time - now))] += self._tracks[frame]
        for rows, tracks in ticks.items():
            decided = self._states(rows) if self._decides else {}
            groups = dict(zip(self._tracks_of(rows), rows.source.tolist(), strict=True))
            members = [track for track, group in groups.items() if group >= 0 and track in sent]
            senders = {groups[track]: track for track in members}
            joins = message.is_moved or len(senders) == len(members)  # The old chain does not.
            for track in tracks:
                state, ours = None, decided.get(track)
                if track in sent:
                    state = TrackState("published", "", sent[track])
                    if not joins and ours and ours.fate == "joined":
                        track.note_disagreement(output, TrackState("joined"), now, now, moment)
                elif other := joins and (senders.get(groups[track]) or by_uuid.get(track.uuid)):
                    state = TrackState("joined", "", sent[other], (other.radar, other.uuid))
                elif output == "tracks" and track.uuid in present:
                    state = TrackState("published", "", track.uuid)
                if state or (is_clear and message.unchecked is None):
                    track.note_sent(output, state, ours, now, moment)
