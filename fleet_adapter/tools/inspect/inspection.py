"""Go through a recording once, and give a verdict on each radar."""

from collections import deque
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from fleet_adapter.config import Vehicle
from fleet_adapter.node.events.report import START_UP, Cause, Finding
from fleet_adapter.node.health.mix_ups import with_mix_ups
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.calibrate.missing import Missing
from fleet_adapter.tools.clock_times import describe_drive, time_of_day
from fleet_adapter.tools.init.draft import draft
from fleet_adapter.tools.inspect.blame import assign_blame
from fleet_adapter.tools.inspect.episodes import OF_THE_ODOMETRY, Episode, Episodes, Span
from fleet_adapter.tools.inspect.mounting import Mounting, MountSurvey
from fleet_adapter.tools.inspect.timeline import Curves, Gap, Measures, Timeline
from fleet_adapter.tools.playback import Playback
from fleet_adapter.tools.summary import remarks

_MERGE_RATE = 1.0  # Hz. Merging makes the node read the odometry, and its output is not needed.
_GAPS_NAMED = 3
# Faults that leave the yaw unknown if they last. More driving would not help then.
_NO_YAW = {
    Cause.STAMPS_OFF: "bad clock",
    **dict.fromkeys((Cause.BLIND, Cause.FROZEN, Cause.GAP), "no usable objects"),
    **dict.fromkeys(OF_THE_ODOMETRY - {Cause.NO_ODOMETRY}, "wrong odometry"),
}


class Verdict(NamedTuple):
    measures: Measures
    mounting: Mounting
    findings: list[Finding]  # Each is a fault.
    reported: list[Span]  # When the node had a finding, in s from the start.
    curves: Curves | None  # Left out when many bags are inspected.


class Inspection(NamedTuple):
    bag: Path
    start: int  # ns
    length: float  # s
    covers: str  # The start, the end and the length, in words.
    frame: str  # The vehicle's.
    radars: dict[str, Verdict]
    faults: list[Finding]  # Those that belong to no radar.
    notes: list[str]  # What is worth knowing, but is no fault.

    @property
    def began(self) -> str:
        """The date and the time of the start, in whole seconds."""
        return f"{datetime.fromtimestamp(self.start // 10**9):%Y-%m-%d %H:%M:%S}"

    @property
    def has_fault(self) -> bool:
        return bool(self.faults) or any(verdict.findings for verdict in self.radars.values())


def inspect(
    bag: Path, vehicle: Vehicle | None, transforms: Path | None = None, curves: bool = True
) -> Inspection:
    recording, notes = Recording(bag, transforms), []
    playback = Playback(recording, vehicle, _MERGE_RATE)
    inspection = _inspect(bag, playback, curves)
    # Without a vehicle file, `velocities` may have been a guess, and a wrong guess is no fault.
    if misread := [
        name
        for name in playback.assumed
        if any(of.cause is Cause.WRONG_VELOCITIES for of in inspection.radars[name].findings)
    ]:
        found = draft(recording)
        for name in misread:
            found.radars[name]["velocities"] = "relative"
        playback = Playback(recording, found.vehicle(assume="absolute"), _MERGE_RATE)
        inspection = _inspect(bag, playback, curves)
        notes.append(f"The drive shows `velocities: relative` for {', '.join(misread)}.")
    return inspection._replace(notes=inspection.notes + notes)


def _inspect(bag: Path, playback: Playback, curves: bool) -> Inspection:
    recording, manager, ego = playback.replay.recording, playback.manager, playback.manager.ego
    start, length = recording.start, (recording.end - recording.start) / 1e9
    episodes, survey = Episodes(manager.pipelines, playback.merges), MountSurvey(manager)
    timelines = {name: Timeline(radar, ego) for name, radar in manager.pipelines.items()}
    playback.replay.on_status.append(episodes.note)
    deque(playback.replay.run(), maxlen=0)

    for timeline in timelines.values():
        timeline.finish(length)
    # A radar that has sent nothing is no witness, and has no gap: the node says what it lacks.
    gaps = {name: of.gaps for name, of in timelines.items() if of.frames}
    shared = assign_blame(recording, ego.odometry.topic, gaps, episodes)
    mountings, of_all_mounts = survey.judge()
    misaligned = with_mix_ups(
        {of: mountings[name].findings for name, of in manager.pipelines.items()}
    )

    radars = {}
    for name, timeline in timelines.items():
        mounting, own, measures = mountings[name], episodes.of[name].values(), timeline.measures()
        own_gaps = measures.gaps if timeline.frames else []
        if mounting.missing and (reason := _why_no_yaw([*own, *shared], own_gaps, length)):
            mounting = mounting._replace(missing=Missing(reason))
        findings = [
            *_of_gaps(own_gaps, start),
            *(_dated(episode, start, length) for episode in own),
            *misaligned[manager.pipelines[name]],
        ]
        spans = [span for episode in own for span in episode.spans]
        drawn = timeline.curves() if curves else None
        radars[name] = Verdict(measures, mounting, findings, spans, drawn)

    faults = [
        *(fault.followed_by(" ({count} in all)", count=of.count) for of, fault in ego.faults()),
        *(_dated(episode, start, length) for episode in shared),
        *of_all_mounts,
    ]
    notes = _mounting_notes(radars) + remarks(playback.replay, playback.relays)
    return Inspection(
        bag, start, length, describe_drive(recording), ego.frame, radars, faults, notes
    )


def _why_no_yaw(episodes: list[Episode], gaps: list[Gap], length: float) -> str | None:
    seconds = {of.finding.cause: sum(end - start for start, end in of.spans) for of in episodes}
    seconds[Cause.GAP] = sum(gap.seconds for gap in gaps)
    return next((why for cause, why in _NO_YAW.items() if seconds.get(cause, 0) > length / 3), None)


def _at(start: int, seconds: float) -> str:
    return f"{time_of_day(start + round(seconds * 1e9))} ({seconds:.1f} s)"


def _of_gaps(gaps: list[Gap], start: int) -> list[Finding]:
    longest = sorted(gaps, key=lambda gap: -gap.seconds)[:_GAPS_NAMED]
    listed = ", ".join(f"{of.seconds:.1f} s from {_at(start, of.start)}" for of in longest)
    wording = ": no frames for {longest}" + ", of {count} gaps in all" * (len(gaps) > _GAPS_NAMED)
    wording += ". Check its driver, cable and power"
    return [Finding(Cause.GAP, wording, longest=listed, count=len(gaps))] if gaps else []


def _dated(episode: Episode, start: int, length: float) -> Finding:
    """Add when the finding was reported, unless that was throughout the drive."""
    first, last, times = episode.spans[0][0], episode.spans[-1][1], len(episode.spans)
    if first <= START_UP and last >= length and times == 1:
        return episode.finding
    wording = "; at {since}" if first == last else "; from {since}"
    wording += " to {until}" * (first < last < length) + ", in {times} stretches" * (times > 1)
    return episode.finding.followed_by(
        wording, times=times, since=_at(start, first), until=_at(start, last)
    )


def _mounting_notes(radars: dict[str, Verdict]) -> list[str]:
    """Say what could not be measured, and what is worth correcting but no fault."""
    mountings = {name: verdict.mounting for name, verdict in radars.items()}
    lines = []
    for missing in dict.fromkeys(of.missing for of in mountings.values() if of.missing):
        names = [name for name, of in mountings.items() if of.missing == missing]
        whose = "any radar" if len(names) == len(radars) > 1 else ", ".join(names)
        lines.append(f"No yaw error for {whose}: {missing}.")
    found = [(name, remark) for name, of in mountings.items() for remark in of.remarks]
    lines += [f"{name}: {remark}." for name, remark in found]
    if any(remark.cause is Cause.IMPROVABLE for _, remark in found):
        lines.append("`fleet-adapter calibrate` writes these corrections for the vehicle file.")
    return lines
