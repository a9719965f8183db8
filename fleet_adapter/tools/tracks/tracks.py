"""List the tracks at a place and a moment of a recording, and tell what became of each."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from fleet_adapter.config import LABELS, EgoSettings, NodeName, Vehicle
from fleet_adapter.config.text import columns, paragraphs
from fleet_adapter.node.inputs.track_ids import radar_id
from fleet_adapter.node.objects import EXISTENCE, VELOCITY
from fleet_adapter.node.wire.cdr import DecodeError, decode
from fleet_adapter.node.wire.messages import LOG
from fleet_adapter.tools.bags import BagError, Channel
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.clock_times import describe_moment, find_moment, time_of_day
from fleet_adapter.tools.ledger.poses import Poses
from fleet_adapter.tools.ledger.rows import labels_of
from fleet_adapter.tools.ledger.topics import ObjectTopic, has_frames, recorded_outputs
from fleet_adapter.tools.playback import Playback
from fleet_adapter.tools.summary import remarks
from fleet_adapter.tools.tracks.outputs import recorded_rows
from fleet_adapter.tools.tracks.search import Query, Search, Sighting
from fleet_adapter.tools.tracks.stories import StatePeriod, Track, TrackState

_MERGE_RATE = 5.0  # Hz, where radars are merged only to compare them.
_MOST_LOG_LINES = 20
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
    node: str = NodeName().name,
) -> str:
    if not (radius > 0 and window > 0):
        raise BagError("--radius and --window must be greater than 0")
    moment = find_moment(time, recording)
    seconds = (moment - recording.start) / 1e9
    query = Query(seconds, window, place or 0j, math.inf if place is None else radius)
    with np.errstate(all="ignore"):  # Objects may hold anything.
        sent = (
            [] if has_frames(recording, vehicle) else recorded_outputs(recording, vehicle, topics)
        )
        if sent:
            search, notes = _search_outputs(recording, vehicle, query, sent)
        else:
            search, notes = _search_ledger(recording, vehicle, query, topics)

    def clock(seconds: float) -> str:
        return time_of_day(recording.start + round(seconds * 1e9))

    found = sorted(search.found.items(), key=lambda of: abs(of[1].position - query.place))
    near = "" if place is None else f" within {radius:g} m of {place.real:g}, {place.imag:g}"
    count = f"{len(found) or 'No'} track{'s' * (len(found) != 1)}"
    frame = (vehicle.ego if vehicle else EgoSettings()).frame
    heading = [
        f"{recording.path} at {describe_moment(moment, recording)}",
        f"{count}{near} in {frame}, up to {window:g} s before or after",
    ]
    table = columns([_TITLES, *(_row(*of, clock) for of in found)]) if found else ""
    lives = [_life(track, clock) for track, _ in found]
    log = _log_lines(recording, moment, node)
    return paragraphs(heading, table.splitlines(), *lives, log, notes)


def _search_ledger(
    recording: Recording, vehicle: Vehicle | None, query: Query, names: Sequence[str]
) -> tuple[Search, list[str]]:
    """Also give notes on where the fates come from."""
    playback = Playback(recording, vehicle, _MERGE_RATE)
    ledger, poses = playback.ledger, Poses(recording, playback.manager.vehicle)
    outputs = recorded_outputs(recording, vehicle or playback.manager.vehicle, names)
    sent = [topic for topic in outputs if not topic.radar]
    if not sent and (names or not playback.merges):
        # A radar's two outputs have the same objects, so one will do. Tracks are preferred.
        sent = list({of.radar: of for of in sorted(outputs, key=lambda of: of.kind)}.values())
    decides = "" if sent and not vehicle else "merged" if playback.merges else "own"
    search = Search(query, poses, ledger.recorded_radars, ledger.tick, decides)
    search.run(ledger.rows(own=True, also=search.matcher.inputs(sent)))
    if sent:
        where = " and ".join(of.name for of in sent if not of.radar) or "the radars' own topics"
        notes = [f"The fates are those that the vehicle really sent on {where}."]
    elif playback.merges:
        notes = ["The bag has no merged outputs, so the fates are those by today's vehicle file."]
    else:
        notes = ["The fates are those in each radar's own outputs, since nothing is merged."]
    if not vehicle:
        notes.append("With --config, the vehicle file explains what is missing.")
    elif count := sum(any(of.shown() for of in track.instead.values()) for track in search.found):
        notes.append(f"Today's vehicle file would decide otherwise for {count} of these tracks.")
    elif sent and search.found:
        notes.append("Today's vehicle file agrees with what was sent.")
    notes += [
        f"The speeds of {name} may be relative to the vehicle. Say which they are with --config."
        for name in playback.assumed
    ]
    gaps = _gaps_in_knowledge(search, list(playback.manager.pipelines), sent)
    return search, [*notes, *remarks(playback.replay, playback.relays), *gaps]


def _search_outputs(
    recording: Recording, vehicle: Vehicle | None, query: Query, topics: list[ObjectTopic]
) -> tuple[Search, list[str]]:
    """Take the tracks from outputs, and look those of single radars up in the merged ones."""
    # Detections have no UUIDs, so they are followed only where the bag has no tracks.
    tracked = {topic.radar for topic in topics if topic.kind == "tracks"}
    followed = [of for of in topics if of.kind == "tracks" or of.radar not in tracked]
    own = [topic for topic in followed if topic.radar]
    sources = {topic: topic.radar or topic.name for topic in own or followed}
    sent = [*{of.kind: of for of in reversed(topics) if not of.radar}.values()] if own else []
    poses = Poses(recording, vehicle)
    search = Search(query, poses, [*sources.values()], 0.0, "" if sent else "own")
    search.run(recorded_rows(recording, poses, sources, search.matcher.inputs(sent)))
    notes = ["The bag has only outputs. They show what was sent, but not why an object was not."]
    if sent:
        notes.append("A track that is not sent may have been joined to another radar's.")
    if any(topic.kind == "detections" for topic in sources):
        notes.append("Detections have no ids, so they are followed and numbered by their places.")
    return search, [*notes, *_gaps_in_knowledge(search, [*sources.values()], sent)]


def _gaps_in_knowledge(search: Search, radars: list[str], sent: list[ObjectTopic]) -> Iterator[str]:
    for name in radars:
        if name not in search.seen_then:
            why = "no transform to the vehicle's frame" if name in search.unplaced else "no frame"
            yield f"Nothing is known of {name}: it has {why} then."
        elif reason := search.unmerged.get(name):
            yield f"{name} could not be compared with the others: {_LEFT_OUT.get(reason, reason)}."
    for topic in sent:
        if topic.name not in search.seen_then:
            yield f"The bag has no usable message on {topic.name} then."


def _row(track: Track, sighting: Sighting, clock: _TimeOfDay) -> list[object]:
    partners = ", ".join(
        f"{radar} {radar_id(track.partners[radar])} ({max(merges / track.merges, 0.01):.0%})"
        for radar, merges in track.joins.most_common()
    )
    _, position, report = sighting
    return [
        track.radar,
        radar_id(track.uuid),
        track.uuid.hex() if any(track.uuid[4:]) else "-",
        LABELS[labels_of(report)[0]],
        f"{position.real:.1f}, {position.imag:.1f}",
        f"{abs(report.plane(VELOCITY)[0]):.1f}",
        f"{report.values[EXISTENCE, 0]:.2f}",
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
        lines = list(map(line, timeline.shown()))
        if timeline.omitted:
            lines.append(("", f"and {timeline.omitted} more, further from the moment"))
        lines += [line(of, "BUT by today's vehicle file: ") for of in track.instead[kind].shown()]
        rows += [("" if number else f"  {kind}", *cells) for number, cells in enumerate(lines)]
    least, greatest = (f"{probability:.2f}" for probability in track.existence)
    existence = least if least == greatest else f"{least} to {greatest}"
    title = f"{track.radar} {radar_id(track.uuid)}, existence probability {existence}"
    if track.has_ended:
        title += f", no longer reported after {clock(track.last)}"
    return [title, *(columns(rows).splitlines() if rows else ["  It is in no message."])]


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


def _log_lines(recording: Recording, moment: int, node: str) -> list[str]:
    """Give what the node logged nearest to the moment, which includes each changed setting."""

    def logged() -> Iterator[tuple[int, str]]:
        for _, time, data in recording.read([Channel(of, LOG) for of in recording.topics(LOG)]):
            with suppress(DecodeError):
                if (line := decode(LOG, data))["name"].rpartition(".")[2] == node:
                    yield time, line["msg"]

    nearest = heapq.nsmallest(_MOST_LOG_LINES, logged(), key=lambda of: abs(of[0] - moment))
    lines = [f"  {time_of_day(time)}  {words}" for time, words in sorted(nearest)]
    return ["What the node logged nearest to that time:", *lines] if lines else []
