"""The keys under `merge.keep`, which say what objects a merged output has."""

from collections.abc import Iterator
from math import inf
from typing import Any

from fleet_adapter.config.compat import GIVEN_FIELDS
from fleet_adapter.config.mistakes import KeyPath
from fleet_adapter.config.names import LABELS
from fleet_adapter.config.section import Section, key, keys
from fleet_adapter.config.values import LABEL_SCHEMA, FilePath, Label, as_label_set

GHOST_LIMITS = ("max_z", "min_age", "min_existence")  # Autoware's sorter has no such limits.


class Limits(Section):
    """What an object must meet to be kept. One that is exactly on a limit is kept."""

    min_speed: float = key(0.0, "Least speed over ground, in m/s.", ge=0)
    min_range: float = key(0.0, "Least distance in the plane, in m.", ge=0)
    max_range: float = key(inf, "Greatest distance in the plane, in m.", gt=0)
    min_x: float = key(-inf, "Rear edge of the area, in m.")
    max_x: float = key(inf, "Front edge of the area, in m.")
    min_y: float = key(-inf, "Right edge of the area, in m.")
    max_y: float = key(inf, "Left edge of the area, in m.")
    max_z: float = key(inf, "Greatest height of the report in ego.frame, in m.")
    min_age: float = key(0.0, "Least time that a radar has reported the id, in s.", ge=0, le=60)
    min_existence: float = key(0.0, "Least existence probability.", ge=0, le=1)


class OwnLimits(Limits):
    """The limits of one label. It lists only those that are given; the general ones do the rest."""

    def __iter__(self) -> Any:
        return (item for item in vars(self).items() if item[0] in getattr(self, GIVEN_FIELDS))


class Keep(Limits):
    """Which objects one merged output has. Its general limits hold where a label has none."""

    offset_x: float = key(0.0, "Ranges and the area count from this x, in m.")
    offset_y: float = key(0.0, "Ranges and the area count from this y, in m.")
    labels: tuple[Label, ...] = key(LABELS, "The labels to keep.", schema={"minItems": 1})
    by_label: dict[Label, OwnLimits] = key(
        {}, "A label's own limits, over the general ones.", schema={"propertyNames": LABEL_SCHEMA}
    )
    # Always empty after loading, which puts the values of that file in its place.
    param_file: FilePath = key("", "A parameter file of autoware_object_sorter.")

    @classmethod
    def prepare(cls, field: str, value: Any) -> Any:
        return as_label_set(value) if field == "labels" else super().prepare(field, value)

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
    detections: Keep = key(Keep(), "Which objects the merged detections have.")
    tracks: Keep = key(Keep(), "Which objects the merged tracks have.")
