"""List the tracks at a place and a moment of a recording."""

import math
from pathlib import Path

from fleet_adapter.bags import BagError
from fleet_adapter.bags.recording import Recording
from fleet_adapter.config import Vehicle
from fleet_adapter.inputs.track_ids import radar_id
from fleet_adapter.offline.clock_times import describe_moment, find_moment, time_of_day
from fleet_adapter.offline.playback import Playback
from fleet_adapter.offline.tracing.sightings import Query, Search, Sighting, Track
from fleet_adapter.text import columns, printable
from fleet_adapter.wire.messages import LABELS

_MERGE_RATE = 5.0  # Hz
_TITLES = (
    "radar",
    "id",
    "UUID",
    "label",
    "x, y (m)",
    "m/s",
    "first seen",
    "last seen",
    "also seen by",
)


def list_tracks(
    bag: Path,
    vehicle: Vehicle | None,
    time: str,
    place: complex | None,
    radius: float = 5.0,
    window: float = 1.0,
) -> str:
    if not (radius > 0 and window > 0):
        raise BagError("--radius and --window must be greater than 0")
    recording = Recording(bag)
    moment = find_moment(time, recording)
    playback = Playback(recording, vehicle, _MERGE_RATE)
    seconds = (moment - recording.start) / 1e9
    query = Query(seconds, window, place or 0j, math.inf if place is None else radius)
    search = Search(playback, query)
    search.run()

    found = [(track, track.sighting) for track in search.found if track.sighting]
    found.sort(key=lambda of: abs(of[1].position - query.place))
    near = "" if place is None else f" within {radius:g} m of {place.real:g}, {place.imag:g}"
    count = f"{len(found) or 'No'} track{'s' * (len(found) != 1)}"
    heading = [
        f"{bag} at {describe_moment(moment, recording)}",
        f"{count}{near} in {playback.manager.ego.frame}, up to {window:g} s before or after",
    ]
    table = columns([_TITLES, *(_row(*of, recording.start) for of in found)]) if found else ""
    notes = [
        f"In the merged output, {track.radar} {radar_id(track.uuid)} is {track.merged_uuid.hex()}."
        for track, _ in found
        if playback.merges and place is not None and track.merged_uuid not in (b"", track.uuid)
    ]
    notes += [f"Nothing is known of {name}: {why}." for name, why in search.unseen.items()]
    for name, radar in playback.manager.pipelines.items():
        if name not in search.compared | set(search.unseen) and radar.feed:
            why = radar.feed.left_out.detail or "it has too few frames"
            notes.append(f"{name} could not be compared with the others: {why}.")
    notes += [
        f"The speeds of {name} may be relative to the vehicle. Say which they are with --config."
        for name in playback.assumed
    ]
    blocks = heading, table.splitlines(), notes
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks if lines)


def _row(track: Track, sighting: Sighting, start: int) -> list[object]:
    company = ", ".join(
        f"{radar} {radar_id(track.partners[radar])} ({max(merges / track.merges, 0.01):.0%})"
        for radar, merges in track.company.most_common()
    )
    return [
        track.radar,
        radar_id(track.uuid),
        track.uuid.hex(),
        LABELS[sighting.label if sighting.label < len(LABELS) else 0],
        f"{sighting.position.real:.1f}, {sighting.position.imag:.1f}",
        f"{sighting.speed:.1f}",
        *(time_of_day(start + round(seconds * 1e9)) for seconds in (track.first, track.last)),
        company or ("no other radar" if track.merges else "not compared"),
    ]
