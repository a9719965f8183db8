"""Point out radars whose yaw has drifted from drive to drive."""

import math
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from fleet_adapter.node.watching.alignment import Estimate
from fleet_adapter.tools.inspect.inspection import Inspection

_EARLY_DRIVES = 5  # The first half of the drives, but at most this many, say what is usual.
_LEAST_TURN = 0.3  # Degrees, beyond both uncertainties together.


class Drift(NamedTuple):
    radar: str
    before: Estimate
    after: Estimate
    since: Inspection  # The first of the drives that show it.

    def __str__(self) -> str:
        change = f"from {self.before} to {self.after}"
        return f"{self.radar}: its yaw error has drifted {change}, since {self.since.bag}"


def find_drifts(drives: Sequence[Inspection]) -> Iterator[Drift]:
    """The drives are those of one vehicle, in the order of time."""
    for name in dict.fromkeys(name for drive in drives for name in drive.radars):
        known = [
            (drive, yaw)
            for drive in drives
            if name in drive.radars and (yaw := drive.radars[name].mounting.yaw)
        ]
        if len(known) > 1 and (drift := _drift_of(name, known)):
            yield drift


def _drift_of(name: str, known: list[tuple[Inspection, Estimate]]) -> Drift | None:
    early = [yaw for _, yaw in known[: min(len(known) // 2, _EARLY_DRIVES)]]
    usual = sorted(early)[len(early) // 2] if len(early) > 2 else early[0]

    def differs(yaw: Estimate) -> bool:
        turn = abs(math.remainder(yaw.value - usual.value, 360))
        return turn > yaw.uncertainty + usual.uncertainty + _LEAST_TURN

    drifted = list(takewhile(lambda of: differs(of[1]), reversed(known)))
    return Drift(name, usual, known[-1][1], drifted[-1][0]) if drifted else None
