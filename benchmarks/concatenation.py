"""The baseline for the merged output: what Autoware's mergers make of a simulated drive."""

import heapq
from collections.abc import Iterator
from operator import attrgetter

from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.radar import SimulatedFrame
from fleet_adapter.simulation.score import Entry, Score, score_lists

PERIOD = 50_000_000  # ns


def score_concatenation(drive: Drive, seconds: float) -> Score:
    """Score the newest frames of all radars put together, unmoved and with the newest stamp."""
    return score_lists(_lists(drive, seconds), drive)


def _lists(drive: Drive, seconds: float) -> Iterator[tuple[int, list[Entry]]]:
    each = (radar.frames(drive.start) for radar in drive.radars.values())
    frames = heapq.merge(*each, key=attrgetter("arrives"))
    upcoming, newest = next(frames, None), {}
    for now in range(drive.start, drive.after(seconds), PERIOD):
        while upcoming and upcoming.arrives <= now:
            newest[upcoming.radar] = upcoming
            upcoming = next(frames, None)
        if newest:
            stamp = max(frame.measured for frame in newest.values())
            yield stamp, [entry for frame in newest.values() for entry in _entries(frame)]


def _entries(frame: SimulatedFrame) -> Iterator[Entry]:
    objects = frame.objects
    uuids = [f"{frame.radar} {number}".encode() for number in objects.id.tolist()]
    return zip(uuids, objects.position.tolist(), objects.z.tolist(), strict=True)
