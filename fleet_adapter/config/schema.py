"""Print the JSON Schema of the vehicle file: `python -m fleet_adapter.config.schema`."""

import json
import math
from typing import Any

from fleet_adapter.config.keep import Limits
from fleet_adapter.config.label_rules import LABEL_SCHEMA
from fleet_adapter.config.models import VEHICLE_SECTIONS, TopLevel, WrittenSettings
from fleet_adapter.config.names import TOKEN
from fleet_adapter.config.rules import MAPPING
from fleet_adapter.config.section import Section, keys
from fleet_adapter.config.vehicle import MAX_RADARS

_UNSET = ("", math.inf, -math.inf)


def vehicle_schema() -> dict[str, Any]:
    """Build the schema from our own rules, so that it is the same under every pydantic.

    It requires no key, since another layer may have it.
    """
    settings = {"$ref": "#/definitions/Settings"}
    top = _section(TopLevel)
    top["properties"]["common"]["allOf"] = [settings]
    top["properties"]["radars"] |= {
        "maxProperties": MAX_RADARS,
        "propertyNames": {"pattern": f"^{TOKEN}$"},
        "additionalProperties": settings,
    }
    for name, model in VEHICLE_SECTIONS.items():
        top["properties"][name] |= _section(model)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "fleet_adapter vehicle file",
        **top,
        "type": "object",
        "definitions": {
            "Settings": _section(WrittenSettings),
            "Limits": _section(Limits, with_defaults=False),  # A label's are the general limits.
            "Label": LABEL_SCHEMA,
        },
    }


def _section(model: type[Section], with_defaults: bool = True) -> dict[str, Any]:
    properties = {}
    for name, default in model():
        key = keys(model)[name]
        properties[name] = {"description": key.description, **key.rule.schema}
        if key.is_section:
            properties[name] |= _section(key.type)
        elif with_defaults and isinstance(default, str | float | bool) and default not in _UNSET:
            properties[name]["default"] = default
    return {**MAPPING.schema, "properties": properties, "additionalProperties": False}


if __name__ == "__main__":
    print(json.dumps(vehicle_schema(), indent=2))
