"""Filter the ledger for the tracks at a place and a moment, and look them up in what was sent."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import permutations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from fleet_adapter.node.merging import fates
from fleet_adapter.node.objects import EXISTENCE, POSITION, Objects
from fleet_adapter.tools.ledger.lives import LONGEST_ABSENCE, Lives
from fleet_adapter.tools.ledger.matching import Matcher, RecordedMessage
from fleet_adapter.tools.ledger.poses import Poses
from fleet_adapter.tools.ledger.rows import REASONS, DriverFrame, Rows
from fleet_adapter.tools.tracks.stories import Track, TrackState

_OF_FRAMES = fates.NEWER_FRAME, fates.REPEATED  # These reasons say nothing about a track.
_OLDEST_FRAME = 1.0  # s. No sender repeats a frame for longer.
_LEAST_ABSENCE = {"tracks": 0.15, "detections": 0.3}  # s. Detections wait for the next frame.
_LEAST_DISAGREEMENT = 0.3  # s. The vehicle and the replay do not tick at the same moments.


class Query(NamedTuple):
    seconds: float  # From the start of the bag.
    window: float  # s to each side.
    place: complex
    radius: float

    def covers(self, seconds: float) -> bool:
        return abs(seconds - self.seconds) <= self.window


class Sighting(NamedTuple):
    late: float  # s from the moment, to either side.
    position: complex  # In the vehicle's frame.
    report: Objects  # Of one object.


class Search:
    """`decides` names the outputs whose fates count: "merged", "own", or "" for none."""

    def __init__(self, query: Query, poses: Poses, radars: list[str], tick: float, decides: str):
        self.found: dict[Track, Sighting] = {}  # Each as seen nearest to the moment.
        self.seen_then: set[str] = set()  # The radars and topics with a message near the moment.
        self.unplaced: set[str] = set()  # The radars whose frames had no transform then.
        self.unmerged: dict[str, str] = {}  # Why a radar was left out then, or "" if not always.
        self.matcher = Matcher(poses, radars, tick, self._look_up)
        self._query, self._poses, self._decides, self._lives = query, poses, decides, Lives(Track)
        self._tracks: WeakKeyDictionary[DriverFrame, list[Track]] = WeakKeyDictionary()

    def run(self, entries: Iterable[Rows]) -> None:
        """Take each frame's own rows, and after them any merged ones."""
        moment, window, *_ = self._query
        for rows in entries:
            for frame in rows.frames:
                if frame not in self._tracks:
                    self._follow(frame, rows)
            if not rows.radar:
                self._note_merge(rows)
            if self._decides == ("own" if rows.radar else "merged"):
                for track, state in self._states(rows).items():
                    track.decided[rows.output].add(state, rows.time, moment)
            self.matcher.add(rows)
            ended = rows.time - _OLDEST_FRAME - LONGEST_ABSENCE
            if ended > moment + window and all(track.last < ended for track in self.found):
                break
        self.matcher.match_until(math.inf)

    def _follow(self, frame: DriverFrame, rows: Rows) -> None:
        query, now, reports = self._query, frame.time, rows.reports
        self._tracks[frame] = tracks = self._lives.follow(frame.radar, now, reports)
        for track, existence in zip(tracks, reports.values[EXISTENCE].tolist(), strict=True):
            track.existence = min(track.existence[0], existence), max(track.existence[1], existence)
        if not query.covers(now):
            return
        _, frame_id, stamp = rows.frames[frame]
        if not (transform := self._poses.between(frame_id, self._poses.ego.frame, stamp)):
            self.unplaced.add(frame.radar)
            return
        self.seen_then.add(frame.radar)
        positions = transform.turn(reports.plane(POSITION)) + transform.position
        for at in (abs(positions - query.place) <= query.radius).nonzero()[0].tolist():
            known, late = self.found.get(tracks[at]), abs(now - query.seconds)
            if not known or late < known.late:
                self.found[tracks[at]] = Sighting(
                    late, positions[at], reports.select(np.array([at]))
                )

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

    def _look_up(self, message: RecordedMessage) -> None:
        """Enter for each track of that time what a recorded message did with it."""
        (name, output, radar), now = message.topic, message.time
        if self._query.covers(now):
            self.seen_then.add(name)
        uuids = message.content.uuids.tolist()
        sent = {  # The UUID under which each track's own values were sent.
            self._tracks[origin.frame][report]: uuids[index] * (output == "tracks")
            for origin in message.origins
            for index, report in zip(origin.objects.tolist(), origin.reports.tolist(), strict=True)
        }
        # Without odometry, an object that the sender has moved is known only by its UUID.
        is_clear = not message.unmatched or output == "tracks" or self._poses.ego.motion.stamps
        newest = self.matcher.frames_near(message, 1, 0)
        frames = {frame.radar: frame for frame in newest if now - frame.time < _OLDEST_FRAME}
        ticks: dict[Rows, list[Track]] = defaultdict(list)
        for frame in (frames | {of.frame.radar: of.frame for of in message.origins}).values():
            each = self.matcher.rows_of(
                frame, frame.radar if self._decides == "own" else radar, output
            )
            ticks[min(each, key=lambda rows: abs(rows.time - now))] += self._tracks[frame]
        present, moment = set(uuids) if output == "tracks" else (), self._query.seconds
        for rows, tracks in ticks.items():
            decided = self._states(rows) if self._decides else {}
            groups = dict(zip(self._tracks_of(rows), rows.source.tolist(), strict=True))
            members = [track for track, group in groups.items() if group >= 0 and track in sent]
            senders = {groups[track]: track for track in members}
            joins = message.is_moved or len(senders) == len(members)  # The old chain does not.
            for track in tracks:
                ours, least = decided.get(track), 0.0
                if track in sent:
                    state = TrackState("published", "", sent[track])
                elif joins and (other := senders.get(groups[track])):
                    state = TrackState("joined", "", sent[other], (other.radar, other.uuid))
                elif track.uuid in present:
                    state = TrackState("published", "", track.uuid)
                elif is_clear and message.unchecked is None:
                    state = ours if ours and not ours.is_present else TrackState("")
                    least = _LEAST_ABSENCE[output]
                else:
                    continue
                track.sent[output].add(state, now, moment, least)
                is_double = ours and ours.fate == "joined" and track in sent and not joins
                if ours and (is_double or ours.is_present != state.is_present):
                    if ours.is_present:  # Whose values and which UUID is no matter.
                        ours = TrackState("joined" if is_double else "published")
                    track.instead[output].add(ours, now, moment, _LEAST_DISAGREEMENT)
                elif state.is_present:
                    track.instead[output].forget_if_brief()
