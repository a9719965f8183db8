"""The rules for settings that hold labels, which may be written in any letter case."""

import re
from typing import Any

from fleet_adapter.config.mistakes import InnerMistakes, Mistake, quote, unknown
from fleet_adapter.config.rules import MAPPING, Rule, listed, of_type
from fleet_adapter.wire.messages import LABELS


def check_label(value: Any) -> str:
    name: str = of_type(str, "a label")(value).upper()
    if name not in LABELS:
        raise ValueError(unknown(f"label {quote(value)}", name, LABELS))
    return name


def _label_set(value: Any) -> tuple[str, ...]:
    if not (labels := set(map(check_label, listed(value)))):
        raise ValueError("must have at least one label; without this key, all are kept")
    return tuple(label for label in LABELS if label in labels)


def _remap(value: Any) -> dict[str, str]:
    if not isinstance(value, list):
        pairs = list(MAPPING.check(value).items())
    elif len(value) % 2 or not all(isinstance(entry, str) for entry in value):
        raise ValueError("a list must hold labels in pairs: [FROM, TO, FROM, TO]")
    else:
        pairs = list(zip(value[::2], value[1::2], strict=True))
    remap: dict[str, str] = {}
    mistakes = []
    for source, target in pairs:
        labels = []
        for label in source, target:
            try:
                labels.append(check_label(label))
            except ValueError as error:
                mistakes.append(Mistake((source,), str(error)))
        if source.upper() in remap:
            mistakes.append(Mistake((source,), f"repeated key: {source.upper()} is mapped twice"))
        elif len(labels) == 2:
            remap[labels[0]] = labels[1]
    if mistakes:
        raise InnerMistakes(mistakes)
    return remap


_ANY_CASE = "|".join(re.sub("[A-Z]", lambda m: f"[{m[0]}{m[0].lower()}]", name) for name in LABELS)
LABEL_SCHEMA = {
    "anyOf": [{"enum": list(LABELS)}, {"type": "string", "pattern": f"^({_ANY_CASE})$"}]
}
LABEL_REFERENCE = {"$ref": "#/definitions/Label"}

LABEL_SET = Rule(
    _label_set,
    {"anyOf": [LABEL_REFERENCE, {"type": "array", "items": LABEL_REFERENCE, "minItems": 1}]},
)
REMAP = Rule(
    _remap,
    {
        "type": ["object", "array", "null"],
        "propertyNames": LABEL_REFERENCE,
        "additionalProperties": LABEL_REFERENCE,
        "items": LABEL_REFERENCE,
    },
)
