"""Print the JSON Schema of the vehicle file: `python -m fleet_adapter.config.schema`."""

import json
import math
import re
from typing import Any, get_args

from fleet_adapter.config.models import VehicleFile
from fleet_adapter.config.names import LABELS, TOKEN
from fleet_adapter.config.rules import BY_LABEL, BY_RADAR, MAPPING
from fleet_adapter.config.section import Section, keys
from fleet_adapter.config.vehicle import MAX_RADARS

_UNSET = ("", math.inf, -math.inf)


def vehicle_schema() -> dict[str, Any]:
    """Build the schema from the keys' rules, so that it is the same under every pydantic."""
    any_case = re.sub("[A-Z]", lambda letter: f"[{letter[0]}{letter[0].lower()}]", "|".join(LABELS))
    label = {"anyOf": [{"enum": list(LABELS)}, {"type": "string", "pattern": f"^({any_case})$"}]}
    definitions: dict[str, Any] = {"Label": label}
    top = _section(VehicleFile, definitions)
    names = {"maxProperties": MAX_RADARS, "propertyNames": {"pattern": f"^{TOKEN}$"}}
    top["properties"]["radars"] |= names
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "fleet_adapter vehicle file",
        **top,
        "type": "object",
        "definitions": definitions,
    }


def _section(model: type[Section], definitions: dict[str, Any]) -> dict[str, Any]:
    """Describe a section, and add the sections inside it to `definitions`."""

    def reference(inner: type[Section]) -> dict[str, str]:
        definitions[inner.__name__] = _section(inner, definitions)
        return {"$ref": f"#/definitions/{inner.__name__}"}

    properties, defaults = {}, dict(model())
    for name, key in keys(model).items():
        about = properties[name] = {"description": key.description, **key.rule.schema}
        if key.rule is MAPPING:
            about["allOf"] = [reference(key.type)]
        elif key.rule in (BY_RADAR, BY_LABEL):
            about["additionalProperties"] = reference(get_args(key.type)[1])
        elif isinstance(defaults.get(name), str | float | bool) and defaults[name] not in _UNSET:
            about["default"] = defaults[name]
    return {**MAPPING.schema, "properties": properties, "additionalProperties": False}


if __name__ == "__main__":
    print(json.dumps(vehicle_schema(), indent=2))
