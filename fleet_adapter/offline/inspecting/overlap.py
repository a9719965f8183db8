"""Check yaw errors against each other: once corrected, radars put an object in the same place."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from fleet_adapter.merging.align import Aligned
from fleet_adapter.merging.associate import associate
from fleet_adapter.merging.feed import Feed
from fleet_adapter.offline.inspecting.thinned import Thinned

_INTERVAL = 10**9  # ns. Errors drift for about so long, so closer scenes say nothing new.
_SCENES_KEPT = 60
_NEAREST = 20.0  # m. From here on, two beams are so parallel that range errors do not count.
_FEWEST = 15  # Pairs of objects.
_CHANCE = math.radians(1.2)  # Pairs that scatter more are different objects.


class Offset(NamedTuple):
    angle: float  # rad by which one radar's objects are still left of another's
    uncertainty: float  # At 95%.


class Overlaps:
    def __init__(self) -> None:
        self._scenes: Thinned[tuple[list[str], Aligned]] = Thinned(_SCENES_KEPT)
        self._stamp = 0

    def observe(self, feeds: list[Feed], scene: Aligned, _groups: object) -> None:
        if len(feeds) > 1 and abs(scene.stamp - self._stamp) >= _INTERVAL:
            self._stamp = scene.stamp
            self._scenes.add(([feed.name for feed in feeds], scene))

    def offsets(
        self, errors: Mapping[str, float], seats: Mapping[str, complex]
    ) -> dict[str, dict[str, Offset]]:
        """Turn each radar in `errors` back about its seat, and compare it with the others."""
        angles = defaultdict(list)
        for names, scene in self._scenes.items:
            seat = np.array([seats.get(name, 0j) for name in names])[scene.radar]
            error = np.array([errors.get(name, 0.0) for name in names])[scene.radar]
            beam = (scene.position - seat) * np.exp(-1j * error)
            position = seat + beam
            # The velocities came from the same mounting, so they have no say.
            turned = scene._replace(position=position, beam=beam, velocity=0 * beam)
            group = associate(turned, np.arange(len(beam)))
            members = defaultdict(list)
            for index in np.flatnonzero(abs(beam) > _NEAREST).tolist():
                if (name := names[scene.radar[index]]) in errors:
                    members[group[index]].append((name, index))
            for seen in members.values():
                for name, one in seen:
                    for other_name, other in seen:
                        if one != other:
                            aside = (position[one] - position[other]) / beam[one]
                            angles[name, other_name].append(aside.imag)

        found: dict[str, dict[str, Offset]] = {name: {} for name in errors}
        for (name, other_name), sample in sorted(angles.items()):
            middle = float(np.median(sample))
            scatter = 1.48 * float(np.median(abs(np.array(sample) - middle)))
            if len(sample) >= _FEWEST and scatter < _CHANCE:
                found[name][other_name] = Offset(middle, 3 * scatter / math.sqrt(len(sample)))
        return found
