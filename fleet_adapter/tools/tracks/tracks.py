"""List the tracks at a place and a moment of a recording, and tell what became of each."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fleet_adapter.config import LABELS, EgoSettings, Vehicle
from fleet_adapter.config.text import columns, printable
from fleet_adapter.node.inputs.track_ids import radar_id
from fleet_adapter.node.wire.messages import RADAR_OBJECTS, RADAR_TRACKS
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.clock_times import describe_moment, find_moment, time_of_day
from fleet_adapter.tools.playback import Playback
from fleet_adapter.tools.summary import remarks
from fleet_adapter.tools.tracks.changes import LOG, changed_settings
from fleet_adapter.tools.tracks.lives import Query, Sighting, StatePeriod, Track, TrackState
from fleet_adapter.tools.tracks.search import DriverSearch, OutputSearch, Search
from fleet_adapter.tools.tracks.sent import is_lasting
from fleet_adapter.tools.tracks.topics import recorded_outputs

_MERGE_RATE = 5.0  # Hz, where radars are merged only to compare them.
_MOST_CHANGES = 20
_KINDS = "tracks", "detections"
_TITLES = (
    *("radar", "id", "UUID", "label", "x, y (m)", "m/s", "existence"),
    *("first seen", "last seen", "also seen by"),
)
_LEFT_OUT = {
    "clock": "its radar's clock is wrong",
    "transform": "its radar has no transform",
    "max_age": "its frame is older than max_age",
    "limit": "it is over the limit of objects",
}

_TimeOfDay = Callable[[float], str]  # Writes seconds from the start of the bag as a time of day.


def list_tracks(
    recording: Recording,
    vehicle: Vehicle | None,
    time: str,
    place: complex | None,
    radius: float = 5.0,
    window: float = 1.0,
    topics: Sequence[str] = (),
) -> str:
    if not (radius > 0 and window > 0):
        raise BagError("--radius and --window must be greater than 0")
    moment = find_moment(time, recording)
    seconds = (moment - recording.start) / 1e9
    query = Query(seconds, window, place or 0j, math.inf if place is None else radius)
    with np.errstate(all="ignore"):  # Objects may hold anything.
        search, notes = _search(recording, vehicle, query, topics)

    def clock(seconds: float) -> str:
        return time_of_day(recording.start + round(seconds * 1e9))

    found = sorted(search.lives.found.items(), key=lambda of: abs(of[1].position - query.place))
    near = "" if place is None else f" within {radius:g} m of {place.real:g}, {place.imag:g}"
    count = f"{len(found) or 'No'} track{'s' * (len(found) != 1)}"
    frame = (vehicle.ego if vehicle else EgoSettings()).frame
    heading = [
        f"{recording.path} at {describe_moment(moment, recording)}",
        f"{count}{near} in {frame}, up to {window:g} s before or after",
    ]
    table = columns([_TITLES, *(_row(*of, clock) for of in found)]) if found else ""
    lives = [_life(track, clock) for track, _ in found]
    if found and vehicle and isinstance(search, DriverSearch) and search.sent:
        differing = sum(any(_disagreements(track, kind) for kind in _KINDS) for track, _ in found)
        notes.insert(
            1,
            f"Today's vehicle file would decide otherwise for {differing} of these tracks."
            if differing
            else "Today's vehicle file agrees with what was sent.",
        )
        if differing and not recording.topics(LOG):
            notes.append("The bag has no /rosout, which would show settings that were changed.")
    notes += _gaps_in_knowledge(search)
    blocks = heading, table.splitlines(), *lives, _changes(recording, moment), notes
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def _search(
    recording: Recording, vehicle: Vehicle | None, query: Query, names: Sequence[str]
) -> tuple[Search, list[str]]:
    """Also give notes on where the fates come from."""
    search: Search
    has_frames = any(of.type in (RADAR_OBJECTS, RADAR_TRACKS) for of in +recording.counts)
    if not has_frames and (outputs := recorded_outputs(recording, vehicle, names)):
        search = OutputSearch(query, vehicle, outputs)
        search.run(recording)
        notes = [
            "The bag has only outputs. They show what was sent, but not why an object was not."
        ]
        if any(topic.kind == "detections" for topic in search.sources):
            notes.append(
                "Detections have no ids, so they are followed and numbered by their places."
            )
        return search, notes

    playback = Playback(recording, vehicle, _MERGE_RATE)
    outputs = recorded_outputs(recording, vehicle or playback.manager.vehicle, names)
    sent = [topic for topic in outputs if not topic.radar]
    if not sent and (names or not playback.merges):
        # A radar's two outputs have the same objects, so one will do. Tracks are preferred.
        sent = list({of.radar: of for of in sorted(outputs, key=lambda of: of.kind)}.values())
    search = DriverSearch(query, playback, sent, decides=bool(vehicle or not sent))
    search.run()
    if sent:
        where = " and ".join(of.name for of in sent if not of.radar) or "the radars' own topics"
        notes = [f"The fates are those that the vehicle really sent on {where}."]
    elif playback.merges:
        notes = ["The bag has no merged outputs, so the fates are those by today's vehicle file."]
    else:
        notes = ["The fates are those in each radar's own outputs, since nothing is merged."]
    if not vehicle:
        notes.append(
            "With --config, the vehicle file's `keep` and `merge` explain what is missing."
        )
    notes += [
        f"The speeds of {name} may be relative to the vehicle. Say which they are with --config."
        for name in playback.assumed
    ]
    return search, notes + remarks(playback.replay)


def _gaps_in_knowledge(search: Search) -> Iterator[str]:
    for name, why in search.unseen.items():
        if name not in search.lives.looked_at:
            yield f"Nothing is known of {name}: {why}."
    for name, reason in search.unmerged.items():
        if reason:
            yield f"{name} could not be compared with the others: {_LEFT_OUT.get(reason, reason)}."
    for topic in search.sent:
        if topic.name not in search.sent_then:
            yield f"The bag has no usable message on {topic.name} then."


def _row(track: Track, sighting: Sighting, clock: _TimeOfDay) -> list[object]:
    partners = ", ".join(
        f"{radar} {radar_id(track.partners[radar])} ({max(merges / track.merges, 0.01):.0%})"
        for radar, merges in track.joins.most_common()
    )
    return [
        track.source,
        radar_id(track.uuid),
        track.uuid.hex() if len(track.uuid) == 16 else "-",
        LABELS[sighting.label if sighting.label < len(LABELS) else 0],
        f"{sighting.position.real:.1f}, {sighting.position.imag:.1f}",
        f"{sighting.speed:.1f}",
        f"{sighting.existence:.2f}",
        clock(track.first),
        clock(track.last),
        partners or ("no other radar" if track.merges else "not compared"),
    ]


def _life(track: Track, clock: _TimeOfDay) -> list[str]:
    def line(period: StatePeriod, prefix: str = "") -> tuple[str, str]:
        return f"{clock(period.first)} to {clock(period.last)}", prefix + _words(period.state)

    timelines, rows = track.sent or track.decided, []
    for kind in _KINDS:
        timeline = timelines[kind]
        lines = list(map(line, timeline.periods))
        if timeline.omitted:
            lines.append(("", f"and {timeline.omitted} more, further from the moment"))
        lines += [line(of, "BUT by today's vehicle file: ") for of in _disagreements(track, kind)]
        rows += [("" if number else f"  {kind}", *cells) for number, cells in enumerate(lines)]
    least, greatest = (f"{probability:.2f}" for probability in track.existence)
    existence = least if least == greatest else f"{least} to {greatest}"
    title = f"{track.source} {radar_id(track.uuid)}, existence probability {existence}"
    if track.has_ended:
        title += f", no longer reported after {clock(track.last)}"
    return [title, *(columns(rows).splitlines() if rows else ["  It is in no message."])]


def _disagreements(track: Track, kind: str) -> list[StatePeriod]:
    return list(filter(is_lasting, track.disagreements[kind].periods))


def _words(state: TrackState) -> str:
    kind, reason, uuid, values_of = state
    if kind == "published":
        return f"published as {uuid.hex()}" if uuid else "published"
    if kind == "joined":
        whose = f"{values_of[0]} {radar_id(values_of[1])}" if values_of else "another radar"
        return f"joined{f' to {uuid.hex()}' * bool(uuid)}, with the values of {whose}"
    if kind == "left_out":
        return f"left out: {_LEFT_OUT.get(reason, reason)}"
    return f"filtered by {reason}" if kind else "not sent"


def _changes(recording: Recording, moment: int) -> list[str]:
    changes = changed_settings(recording)
    nearest = heapq.nsmallest(_MOST_CHANGES + 1, changes, key=lambda of: abs(of[0] - moment))
    if not nearest:
        return []
    title = "Settings changed while the bag was recorded"
    if len(nearest) > _MOST_CHANGES:
        title += f" (the {_MOST_CHANGES} nearest to the moment)"
    lines = [f"  {time_of_day(time)}  {words}" for time, words in sorted(nearest[:_MOST_CHANGES])]
    return [f"{title}:", *lines]
