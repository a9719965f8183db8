"""The keys under `merge.keep`, which say what objects a merged output has."""

import math
from collections.abc import Iterator
from typing import Annotated, Any

from fleet_adapter.config import rules
from fleet_adapter.config.compat import GIVEN_FIELDS
from fleet_adapter.config.mistakes import KeyPath
from fleet_adapter.config.names import LABELS
from fleet_adapter.config.rules import LOWER_BOUND, MAPPING, NUMBER, UPPER_BOUND
from fleet_adapter.config.section import Section, keys


class Limits(Section):
    """What an object must meet to be kept. One that is exactly on a limit is kept."""

    min_speed: Annotated[float, rules.NOT_NEGATIVE, "Least speed over ground, in m/s."] = 0.0
    min_range: Annotated[float, rules.NOT_NEGATIVE, "Least distance in the plane, in m."] = 0.0
    max_range: Annotated[float, rules.LIMIT, "Greatest distance in the plane, in m."] = math.inf
    min_x: Annotated[float, LOWER_BOUND, "Rear edge of the area, in m."] = -math.inf
    max_x: Annotated[float, UPPER_BOUND, "Front edge of the area, in m."] = math.inf
    min_y: Annotated[float, LOWER_BOUND, "Right edge of the area, in m."] = -math.inf
    max_y: Annotated[float, UPPER_BOUND, "Left edge of the area, in m."] = math.inf
    max_z: Annotated[float, UPPER_BOUND, "Greatest height of the report, in m."] = math.inf
    min_age: Annotated[float, rules.between(0, 60), "Least time that the id is known, in s."] = 0.0
    min_existence: Annotated[float, rules.between(0, 1), "Least existence probability."] = 0.0


class OwnLimits(Limits):
    """The limits of one label. It lists only those that are given; the general ones do the rest."""

    def __iter__(self) -> Any:
        return (item for item in vars(self).items() if item[0] in getattr(self, GIVEN_FIELDS))


class Keep(Limits):
    """Which objects one merged output has. Its general limits hold where a label has none."""

    offset_x: Annotated[float, NUMBER, "Ranges and the area count from this x, in m."] = 0.0
    offset_y: Annotated[float, NUMBER, "Ranges and the area count from this y, in m."] = 0.0
    labels: Annotated[tuple[str, ...], rules.LABEL_SET, "The labels to keep."] = tuple(LABELS)
    by_label: Annotated[
        dict[str, OwnLimits], rules.BY_LABEL, "A label's own limits, in place of the general ones."
    ] = {}
    # Always empty after loading, which puts the values of that file in its place.
    param_file: Annotated[str, rules.FILE, "A parameter file of autoware_object_sorter."] = ""

    def limits(self) -> dict[str, Limits]:
        """Return the limits of each label that is kept at all."""
        general = {name: getattr(self, name) for name in keys(Limits)}
        return {label: Limits(**general | self._own(label)) for label in self.labels}

    def conflicts(self) -> Iterator[tuple[KeyPath, str]]:
        """Yield each lower limit that is above its upper one, in general or for a label."""
        for low, high in ("min_range", "max_range"), ("min_x", "max_x"), ("min_y", "max_y"):
            if cause := _out_of_order(vars(self), low, high):
                yield (low,), cause
            for label in self.labels:
                own = self._own(label)
                written = low if low in own else high
                if written in own and (cause := _out_of_order(vars(self) | own, low, high)):
                    yield ("by_label", label, written), f"{cause} for {label}"

    def _own(self, label: str) -> dict[str, float]:
        return dict(self.by_label[label]) if label in self.by_label else {}


def _out_of_order(limits: dict[str, float], low: str, high: str) -> str | None:
    if limits[low] > limits[high]:
        return f"{low} {limits[low]:g} is above {high} {limits[high]:g}"
    return None


class Keeps(Section):
    detections: Annotated[Keep, MAPPING, "Which objects the merged detections have."] = Keep()
    tracks: Annotated[Keep, MAPPING, "Which objects the merged tracks have."] = Keep()
