"""Keep what the node's checks saw of whole drives, in bounded memory."""

import math
from collections import defaultdict

from fleet_adapter.node.manager import Manager
from fleet_adapter.node.watching import standing
from fleet_adapter.node.watching.alignment import HARMLESS, align_alone
from fleet_adapter.node.watching.sample import Sample

_MOST_OBJECTS = 300_000
_SAMPLE_SIZE = 20  # A sample without objects takes as much memory as this many.
_RUN = 8  # Looks in a row that are kept or dropped together, so that their steps survive.


class Survey:
    """Whenever it is full, it drops every second run of looks, and then takes half as many."""

    def __init__(self) -> None:
        self.samples: dict[str, list[Sample]] = defaultdict(list)
        self.knocked: set[str] = set()  # Radars of which only the time after a knock is kept.
        self._size, self._stride = 0, 1
        self._earlier_looks = self._last_look = 0

    def listen(self, manager: Manager) -> None:
        """Take the samples of a further drive."""
        self._earlier_looks = self._last_look
        manager.watch.observers.append(self._add)

    def finish(self, manager: Manager) -> None:
        """End a drive. If a radar was knocked on the way, forget what it saw before."""
        for name, check in manager.watch.turned.items():
            if check.finding or check.shared_finding:
                since = self._earlier_looks + check.doubted_since
                before = [sample for sample in self.samples[name] if sample.look < since]
                after = self.samples[name][len(before) :]
                if before and after and _differ(before, after):
                    self.samples[name] = after
                    self.knocked.add(name)

    def _add(self, name: str, sample: Sample) -> None:
        self._last_look = look = self._earlier_looks + sample.look
        if look // _RUN % self._stride:
            return
        self.samples[name].append(sample._replace(look=look))
        self._size += _SAMPLE_SIZE + len(sample.beams)
        if self._size > _MOST_OBJECTS:
            self._stride *= 2
            for samples in self.samples.values():
                samples[:] = [kept for kept in samples if not kept.look // _RUN % self._stride]
            kept = (sample for samples in self.samples.values() for sample in samples)
            self._size = sum(_SAMPLE_SIZE + len(sample.beams) for sample in kept)


def _differ(*parts: list[Sample]) -> bool:
    old, new = (align_alone(standing.steps_of(part), part[-1].radar.axis) for part in parts)
    if not (old and old.yaw and new and new.yaw) or old.mirrored or new.mirrored:
        return False
    change = math.remainder(new.yaw.value - old.yaw.value, 360)
    return abs(change) - math.hypot(old.yaw.uncertainty, new.yaw.uncertainty) > HARMLESS
