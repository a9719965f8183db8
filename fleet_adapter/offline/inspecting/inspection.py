"""Go through a recording once, and give a verdict on each radar."""

import math
from pathlib import Path
from typing import NamedTuple

from fleet_adapter.bags.recording import Recording
from fleet_adapter.config import Vehicle
from fleet_adapter.events.report import START_UP
from fleet_adapter.offline.clock_times import time_of_day
from fleet_adapter.offline.inspecting.episodes import Episode, Episodes
from fleet_adapter.offline.inspecting.mounting import Mounting, Mountings
from fleet_adapter.offline.inspecting.timeline import Timeline
from fleet_adapter.offline.playback import Playback
from fleet_adapter.offline.summary import unread_topics
from fleet_adapter.wire.cdr import DecodeError
from fleet_adapter.wire.frame import stamp_of

_MERGE_RATE = 1.0  # Hz. That is enough to compare radars.
_GAPS_NAMED = 3
_BY_CHANCE = 2.0  # s for which frames that are lost at random can look like a lower rate.
_MISSED = "frames are missed"
_SAID_OF_RADARS = "radars are missing", "no radar is used"


class Verdict(NamedTuple):
    timeline: Timeline
    mounting: Mounting
    episodes: list[Episode]  # The node's own findings.
    findings: list[str]  # Each is a fault.


class Inspection(NamedTuple):
    recording: Recording
    frame: str  # The vehicle's.
    radars: dict[str, Verdict]
    faults: list[str]  # Of no one radar.
    notes: list[str]

    @property
    def has_fault(self) -> bool:
        return bool(self.faults) or any(verdict.findings for verdict in self.radars.values())


def inspect(bag: Path, vehicle: Vehicle | None) -> Inspection:
    recording = Recording(bag)
    playback = Playback(recording, vehicle, _MERGE_RATE)
    manager, length = playback.manager, (recording.end - recording.start) / 1e9
    episodes, mountings = Episodes(playback), Mountings(manager)
    timelines = {name: Timeline(radar, length) for name, radar in manager.pipelines.items()}
    for radar, data, reading in playback.frames():
        now = playback.now
        try:
            stamp = stamp_of(data)
        except DecodeError:
            timelines[radar.name].add(now, None)
            continue
        timelines[radar.name].add(now, (playback.replay.time - stamp) / 1e9)
        mountings.add(radar.name, stamp, reading, now)

    radars = {}
    for name, mounting in mountings.judge().items():
        timeline, reported = timelines[name], episodes.of[name]
        findings = _of_frames(timeline, recording.start)
        others = [episode for episode in reported.values() if not _is_told(episode, timeline)]
        findings += [_dated(episode, recording.start, length) for episode in others]
        findings += _of_mounting(mounting, manager.ego.frame)
        radars[name] = Verdict(timeline, mounting, others, findings)

    faults = {
        fault.cause: f"{fault} ({event.count} in all)" for event, fault in manager.ego.faults()
    }
    for cause, episode in episodes.of[None].items():
        unrecorded = cause == "no odometry" and not manager.ego.motion.stamps
        if cause not in _SAID_OF_RADARS and not unrecorded:
            faults.setdefault(cause, f"merged output: {_dated(episode, recording.start, length)}")
    notes = [f"No radar reads {topic}" for topic in unread_topics(playback.replay)]
    notes += _of_all_mountings([verdict.mounting for verdict in radars.values()])
    return Inspection(recording, manager.ego.frame, radars, list(faults.values()), notes)


def _is_told(episode: Episode, timeline: Timeline) -> bool:
    """The timeline knows better than the node when frames were lost, and how many."""
    cause = episode.finding.cause
    if cause == "rate is low" and timeline.missed_outside_gaps:
        return max(end - start for start, end in episode.spans) < _BY_CHANCE
    return cause == _MISSED or (cause == "objects stopped" and bool(timeline.gaps))


def _at(start: int, seconds: float) -> str:
    return f"{time_of_day(start + round(seconds * 1e9))} ({seconds:.1f} s)"


def _of_frames(timeline: Timeline, start: int) -> list[str]:
    findings, gaps = [], timeline.gaps if timeline.frames else []
    if gaps:
        longest = sorted(sorted(gaps, key=lambda gap: -gap.seconds)[:_GAPS_NAMED])
        listed = ", ".join(f"{gap.seconds:.1f} s from {_at(start, gap.start)}" for gap in longest)
        some = f"{len(gaps)} gaps" + (", the longest" if len(gaps) > _GAPS_NAMED else "")
        findings.append(f"{'gap' if len(gaps) == 1 else some}: no frames for {listed}")
    if missed := timeline.missed_outside_gaps:
        due = missed + timeline.frames
        beat = f", at {timeline.usual_rate:.1f} Hz" if timeline.usual_rate else ""
        share = f"{missed} of {due} ({100 * missed / due:.3g}%)"
        findings.append(f"{_MISSED}: {share}{beat}{', besides the gaps' if gaps else ''}")
    return findings


def _dated(episode: Episode, start: int, length: float) -> str:
    first, last = episode.spans[0][0], episode.spans[-1][1]
    if first <= START_UP and last >= length and len(episode.spans) == 1:
        return str(episode.finding)
    times = f" {len(episode.spans)} times, first" if len(episode.spans) > 1 else ""
    return f"{episode.finding}; reported{times} at {_at(start, episode.spans[0][0])}"


def _of_mounting(mounting: Mounting, vehicle_frame: str) -> list[str]:
    if not (mounting.is_off and mounting.error and mounting.mount):
        return []
    error, declared = mounting.error, math.degrees(mounting.mount.yaw)
    if mounting.in_tf:
        yaws = f"{math.remainder(declared - error, 360):.1f}°, not {declared:.1f}°"
        cure = f"in TF: the yaw of {mounting.frame} in {vehicle_frame} is {yaws}"
    else:
        change = f"{'lower' if error > 0 else 'raise'} its yaw by {abs(error):.1f}°"
        cure = f"in the radar's stored mounting, since TF does not move its objects: {change}"
    side = f"{abs(error):.1f}° to the {'left' if error > 0 else 'right'}"
    return [f"mounting yaw is off: objects appear {side}. Correct it {cure}"]


def _of_all_mountings(mountings: list[Mounting]) -> list[str]:
    measured = [of for of in mountings if of.error]
    sides = {(of.error or 0) > 0 for of in measured}
    if len(measured) > 1 and len(sides) == 1 and all(of.is_off for of in measured):
        return ["All radars are off to one side: first check their common frame and the odometry."]
    return []
