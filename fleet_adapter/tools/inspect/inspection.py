"""Go through a recording once, and give a verdict on each radar."""

from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from fleet_adapter.config import Vehicle
from fleet_adapter.node.events.report import START_UP
from fleet_adapter.node.objects import POSITION
from fleet_adapter.node.watching.mount import TURNED
from fleet_adapter.node.watching.odometry import CONTRADICTION
from fleet_adapter.node.watching.sample import PlacedFrame
from fleet_adapter.node.watching.velocities import MOVING
from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import stamp_of
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.clock_times import describe_drive, time_of_day
from fleet_adapter.tools.inspect.episodes import Episode, Episodes
from fleet_adapter.tools.inspect.mounting import Mounting, MountSurvey
from fleet_adapter.tools.inspect.timeline import Curves, Measures, RecordedGap, Timeline
from fleet_adapter.tools.playback import Playback
from fleet_adapter.tools.summary import remarks

_MERGE_RATE = 1.0  # Hz. Merging makes the node read the odometry, and its output is not needed.
_GAPS_NAMED = 3
_AFTERMATH = 6.0  # s after a gap, in which the node still reports its frames as missed.
_SAID_OF_GAPS = "frames are missed", "rate is low"  # What the node reports in that time.


class Verdict(NamedTuple):
    measures: Measures
    mounting: Mounting
    findings: list[str]  # Each is a fault.
    reported: list[tuple[float, float]]  # When the node had a finding, in s from the start.
    curves: Curves | None  # Left out when many bags are inspected.


class Inspection(NamedTuple):
    bag: Path
    start: int  # ns
    length: float  # s
    covers: str  # The start, the end and the length, in words.
    frame: str  # The vehicle's.
    radars: dict[str, Verdict]
    faults: list[str]  # Those that belong to no radar.
    notes: list[str]  # What is worth knowing, but is no fault.

    @property
    def began(self) -> str:
        """The date and the time of the start, in whole seconds."""
        return self.covers.partition(".")[0]

    @property
    def has_fault(self) -> bool:
        return bool(self.faults) or any(verdict.findings for verdict in self.radars.values())


def inspect(
    bag: Path, vehicle: Vehicle | None, transforms: Path | None = None, curves: bool = True
) -> Inspection:
    recording = Recording(bag, transforms)
    playback = Playback(recording, vehicle, _MERGE_RATE)
    manager, ego = playback.manager, playback.manager.ego
    start, length = recording.start, (recording.end - recording.start) / 1e9
    episodes = Episodes(playback)
    timelines = {name: Timeline(radar, length) for name, radar in manager.pipelines.items()}
    surveys = {
        name: MountSurvey(radar, ego, manager.watch.odometry)
        for name, radar in manager.pipelines.items()
    }
    for radar, data, reading in playback.frames():
        timeline, survey, now = timelines[radar.name], surveys[radar.name], playback.now
        try:
            stamp = stamp_of(data)
        except DecodeError:
            timeline.add(now, None, None)
            continue
        placed = distances = None
        if reading:
            placed = PlacedFrame.of(reading, survey.mounts.pose(), ego)
            # Objects that no transform places are in the radar's own frame.
            distances = abs(placed.beams if placed else reading.objects.plane(POSITION))
        timeline.add(now, (recording.clock_at(playback.replay.time) - stamp) / 1e9, distances)
        survey.add(stamp, placed, now)

    # Without a vehicle file, `velocities` may have been a guess, and a wrong guess is no fault.
    misread = [name for name in playback.assumed if episodes.of[name].pop(MOVING, None)]
    radars = {}
    for name, timeline in timelines.items():
        measures, mounting = timeline.measures(), surveys[name].judge()
        gaps = measures.gaps if manager.pipelines[name].timing.frames else []
        yaw_faults = _yaw_faults(mounting, start)
        others = [
            episode
            for cause, episode in episodes.of[name].items()
            if not _comes_from_gaps(episode, gaps) and not (cause == TURNED and yaw_faults)
        ]
        findings = [*_gap_faults(gaps, start), *(_dated(of, start, length) for of in others)]
        spans = [span for episode in others for span in episode.spans]
        drawn = timeline.curves() if curves else None
        radars[name] = Verdict(measures, mounting, findings + yaw_faults, spans, drawn)

    faults = {fault.cause: f"{fault} ({event.count} in all)" for event, fault in ego.faults()}
    for cause, episode in episodes.of[None].items():
        if cause != "no odometry" or ego.motion.stamps:  # A bag without any only gets a note.
            where = "" if cause == CONTRADICTION else "merged output: "
            faults.setdefault(cause, where + _dated(episode, start, length))
    notes = [*_yaw_notes(radars), *remarks(playback.replay)]
    if misread:
        names = ", ".join(misread)
        notes.append(f"Absolute velocities were assumed for {names}, and are wrong. Use --config.")
    covers = describe_drive(recording)
    return Inspection(bag, start, length, covers, ego.frame, radars, [*faults.values()], notes)


def _comes_from_gaps(episode: Episode, gaps: list[RecordedGap]) -> bool:
    """Say whether the node only reported, in other words, what the gaps tell exactly."""
    if episode.finding.cause not in _SAID_OF_GAPS:
        return episode.finding.cause == "objects stopped" and bool(gaps)
    return all(
        any(gap.start <= first and last <= gap.start + gap.seconds + _AFTERMATH for gap in gaps)
        for first, last in episode.spans
    )


def _at(start: int, seconds: float) -> str:
    return f"{time_of_day(start + round(seconds * 1e9))} ({seconds:.1f} s)"


def _gap_faults(gaps: list[RecordedGap], start: int) -> list[str]:
    if not gaps:
        return []
    longest = sorted(sorted(gaps, key=lambda gap: -gap.seconds)[:_GAPS_NAMED])
    listed = ", ".join(f"{gap.seconds:.1f} s from {_at(start, gap.start)}" for gap in longest)
    some = f"{len(gaps)} gaps" + (", the longest" if len(gaps) > _GAPS_NAMED else "")
    return [f"{'gap' if len(gaps) == 1 else some}: no frames for {listed}"]


def _dated(episode: Episode, start: int, length: float) -> str:
    """Add when the finding was reported, unless that was throughout the drive."""
    first, last = episode.spans[0][0], episode.spans[-1][1]
    if first <= START_UP and last >= length and len(episode.spans) == 1:
        return str(episode.finding)
    times = f" {len(episode.spans)} times, first" if len(episode.spans) > 1 else ""
    until = f", and until {_at(start, last)}" if last < length else ""
    return f"{episode.finding}; reported{times} at {_at(start, first)}{until}"


def _yaw_faults(mounting: Mounting, start: int) -> list[str]:
    changes = [
        f"mounting yaw changed at about {_at(start, after.start)}: from {before.yaw} to {after.yaw}"
        for before, after in pairwise(mounting.periods)
    ]
    return changes + ([mounting.advice] if mounting.is_off else [])


def _yaw_notes(radars: dict[str, Verdict]) -> list[str]:
    """Say what could not be measured, and what else is worth knowing but is no fault."""
    mountings = {name: verdict.mounting for name, verdict in radars.items()}
    lines = []
    for missing in dict.fromkeys(of.missing for of in mountings.values() if of.missing):
        names = [name for name, of in mountings.items() if of.missing == missing]
        whose = "any radar" if len(names) == len(radars) > 1 else ", ".join(names)
        lines.append(f"No yaw error for {whose}: {missing}.")
    if slight := [name for name, of in mountings.items() if of.is_slightly_off]:
        lines.append(
            f"The yaw of {', '.join(slight)} is measurably off, but too little for a fault."
        )
    sides = [of.is_off and (1 if of.yaw.error > 0 else -1) for of in mountings.values() if of.yaw]
    if abs(sum(sides)) == len(sides) > 1:
        lines.append(
            "All radars are off to one side: first check their common frame and the odometry."
        )
    return lines
