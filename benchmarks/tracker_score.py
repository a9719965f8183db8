"""Judge a tracker's output against the truth of its drive.

A tracker smooths its input, which destroys the z by which simulation/score.py traces an object. So
its tracks are matched to true objects by position.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
from boxes import distance_from_box

from fleet_adapter.node.wire.table import Array
from fleet_adapter.simulation import lidar
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.objects import Targets
from fleet_adapter.simulation.score import ratio
from fleet_adapter.tools.ledger.object_list import read_objects

_NEAR = 2.0  # m from an object's outline, within which a track may stand for it
_RECENT = 250_000_000  # ns within which a healthy radar has sent a frame
_SEEN_AGO = (0, 500_000_000, 10**9)  # ns. An object seen at all of these times should have a track.
_MAX_DELAY = 10**9  # ns. An older message counts as empty.


class TrackerScore(NamedTuple):
    surplus: float  # The share of tracks that are near a true object which has another track.
    stray: float  # The share of tracks that are near no true object, such as those of ghosts.
    missing: float  # The share without a track, of the vehicles that have been seen for a second.
    lidar_tracked: float  # The share with a track, of what the lidar has seen for a second.
    delay: float  # s, the median age of the newest message's stamp
    longest_delay: float


def score_tracker(
    outputs: Sequence[tuple[int, bytes]], drive: Drive, start: float, end: float
) -> TrackerScore:
    """Look at the newest message whenever the lidar's arrives, from `start` to `end` seconds.

    `outputs` are TrackedObjects in the frame `map`, each with its time of arrival.
    """
    frames = list(takewhile(lambda frame: frame.measured < drive.after(end), drive.frames()))
    measured, arrivals = [frame.measured for frame in frames], [time for time, _ in outputs]

    def by_lidar(time: int) -> set[int]:
        return set(lidar.visible(drive.truth(time)).id.tolist())

    def by_radars(time: int) -> set[int]:
        recent = frames[bisect_right(measured, time - _RECENT) : bisect_right(measured, time)]
        return {number for frame in recent for number in frame.truth.tolist()}

    counts, delays = Counter[str](), []
    for now in range(int(drive.after(start)) + lidar.LATENCY, int(drive.after(end)), lidar.PERIOD):
        newest = bisect_right(arrivals, now)
        stamp, places = drive.start, np.zeros(0, complex)
        if newest:
            tracks = read_objects("tracks", outputs[newest - 1][1])
            stamp, places = tracks.stamp, tracks.plane("position")
        delays.append((now - stamp) / 1e9)
        if now - stamp > _MAX_DELAY:
            stamp, places = now - lidar.LATENCY, places[:0]
        true, ego = drive.truth(stamp), drive.world.ego(np.array([(stamp - drive.start) / 1e9]))
        tracked, near = _match((places - ego.position) / ego.forward, true)

        times = [now - lidar.LATENCY - ago for ago in _SEEN_AGO]
        of_lidar = set.intersection(*map(by_lidar, times))
        vehicles = of_lidar | set.intersection(*map(by_radars, times))
        vehicles &= set(true.id[np.isin(true.label, ("CAR", "TRUCK"))].tolist())
        counts.update(tracks=len(places), surplus=near - len(tracked), stray=len(places) - near)
        counts.update(vehicles=len(vehicles), missing=len(vehicles - tracked))
        counts.update(lidar=len(of_lidar), lidar_tracked=len(of_lidar & tracked))
    return TrackerScore(
        surplus=ratio(counts["surplus"], counts["tracks"]),
        stray=ratio(counts["stray"], counts["tracks"]),
        missing=ratio(counts["missing"], counts["vehicles"]),
        lidar_tracked=ratio(counts["lidar_tracked"], counts["lidar"]),
        delay=float(np.median(delays)),
        longest_delay=max(delays),
    )


def _match(places: Array, true: Targets) -> tuple[set[int], int]:
    """Pair tracks with true objects, the nearest first.

    Give the objects that have a track, and the number of tracks that are near any object.
    """
    offset = places[:, None] - true.position
    tracks, objects = np.nonzero(distance_from_box(offset, true.heading, true.size) <= _NEAR)
    paired: dict[int, int] = {}
    for pair in abs(offset[tracks, objects]).argsort():
        if objects[pair] not in paired and tracks[pair] not in paired.values():
            paired[objects[pair]] = tracks[pair]
    return set(true.id[list(paired)].tolist()), len(set(tracks))
