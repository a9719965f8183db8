"""The keys under `merge.keep`, which say what objects a merged output has."""

import math
from typing import Annotated, Any

from fleet_adapter.config import rules
from fleet_adapter.config.label_rules import LABEL_REFERENCE, LABEL_SET, check_label
from fleet_adapter.config.mistakes import InnerMistakes, Mistake
from fleet_adapter.config.rules import LOWER_BOUND, MAPPING, NUMBER, UPPER_BOUND, Rule
from fleet_adapter.config.section import Section, keys, validate
from fleet_adapter.wire.messages import LABELS


class Limits(Section):
    """What an object must meet to be kept. One that is exactly on a limit is kept."""

    min_speed: Annotated[float, rules.NOT_NEGATIVE, "Least speed over ground, in m/s."] = 0.0
    min_range: Annotated[float, rules.NOT_NEGATIVE, "Least distance in the plane, in m."] = 0.0
    max_range: Annotated[float, rules.LIMIT, "Greatest distance in the plane, in m."] = math.inf
    min_x: Annotated[float, LOWER_BOUND, "Rear edge of the area, in m."] = -math.inf
    max_x: Annotated[float, UPPER_BOUND, "Front edge of the area, in m."] = math.inf
    min_y: Annotated[float, LOWER_BOUND, "Right edge of the area, in m."] = -math.inf
    max_y: Annotated[float, UPPER_BOUND, "Left edge of the area, in m."] = math.inf

    def crossed(self) -> list[tuple[str, str, str]]:
        """List each lower limit that is above its upper one: both keys, and a sentence."""
        values = vars(self)
        return [
            (low, high, f"{low} {values[low]:g} is above {high} {values[high]:g}")
            for low, high in (("min_range", "max_range"), ("min_x", "max_x"), ("min_y", "max_y"))
            if values[low] > values[high]
        ]


def _by_label(value: Any) -> dict[str, dict[str, float]]:
    by_label: dict[str, dict[str, float]] = {}
    mistakes = []
    for written, limits in MAPPING.check(value).items():
        try:
            label = check_label(written)
        except ValueError as error:
            mistakes.append(Mistake((written,), str(error)))
            continue
        if label in by_label:
            mistakes.append(Mistake((written,), f"repeated key: {label} has limits twice"))
        by_label[label], wrong = validate(Limits, limits)
        mistakes += [Mistake((written, *path), cause) for path, cause in wrong]
    if mistakes:
        raise InnerMistakes(mistakes)
    return by_label


BY_LABEL = Rule(
    _by_label,
    {
        **MAPPING.schema,
        "propertyNames": LABEL_REFERENCE,
        "additionalProperties": {"$ref": "#/definitions/Limits"},
    },
)


class Keep(Limits):
    """Which objects one merged output has. Its own limits hold where a label has none."""

    offset_x: Annotated[float, NUMBER, "Ranges and the area count from this x, in m."] = 0.0
    offset_y: Annotated[float, NUMBER, "Ranges and the area count from this y, in m."] = 0.0
    labels: Annotated[tuple[str, ...], LABEL_SET, "The labels to keep."] = tuple(LABELS)
    by_label: Annotated[
        dict[str, dict[str, float]], BY_LABEL, "A label's own limits, in place of the general ones."
    ] = {}

    def limits(self) -> dict[str, Limits]:
        """Return the limits of each label that is kept at all."""
        general = {key: getattr(self, key) for key in keys(Limits)}
        return {label: Limits(**general | self.by_label.get(label, {})) for label in self.labels}

    def conflicts(self) -> list[Mistake]:
        mistakes = [Mistake((low,), cause) for low, _, cause in self.crossed()]
        for label, limits in self.limits().items() if self.by_label else ():
            own = self.by_label.get(label, {})
            mistakes += [
                Mistake(("by_label", label, low if low in own else high), f"{cause} for {label}")
                for low, high, cause in limits.crossed()
                if low in own or high in own
            ]
        return mistakes


class Keeps(Section):
    detections: Annotated[Keep, MAPPING, "Which objects the merged detections have."] = Keep()
    tracks: Annotated[Keep, MAPPING, "Which objects the merged tracks have."] = Keep()


class WrittenKeep(Keep):
    """As a file has it. Loading replaces `param_file` with the values in that file."""

    param_file: Annotated[
        str, rules.FILE, "A parameter file of autoware_object_sorter, relative to this file."
    ] = ""


class WrittenKeeps(Keeps):
    detections: Annotated[WrittenKeep, MAPPING, "Which objects the merged detections have."] = (
        WrittenKeep()
    )
    tracks: Annotated[WrittenKeep, MAPPING, "Which objects the merged tracks have."] = WrittenKeep()
