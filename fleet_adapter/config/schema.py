"""Print the JSON Schema of the vehicle file: `python -m fleet_adapter.config.schema`."""

import json
from typing import Any

from fleet_adapter.config.models import Model, Settings, Topics, TopLevel, keys
from fleet_adapter.config.names import TOKEN
from fleet_adapter.config.rules import LABEL_SCHEMA, MAPPING
from fleet_adapter.config.vehicle import MAX_RADARS


def vehicle_schema() -> dict[str, Any]:
    """Build the schema from our own rules, so that it is the same under every pydantic."""
    settings = {"$ref": "#/definitions/Settings"}
    top = _section(TopLevel)
    top["properties"]["common"]["allOf"] = [settings]
    top["properties"]["radars"] |= {
        "type": "object",
        "minProperties": 1,
        "maxProperties": MAX_RADARS,
        "propertyNames": {"pattern": f"^{TOKEN}$"},
        "additionalProperties": settings,
    }
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "fleet_adapter vehicle file",
        **top,
        "type": "object",
        "required": ["radars"],
        "definitions": {"Settings": _section(Settings), "Label": LABEL_SCHEMA},
    }


def _section(model: type[Model]) -> dict[str, Any]:
    properties = {}
    for name, default in model():
        key = keys(model)[name]
        properties[name] = {"description": key.description, **key.rule.schema}
        if key.type is Topics:
            properties[name] |= _section(Topics)
        elif default not in ("", {}):
            properties[name]["default"] = default
    return {**MAPPING.schema, "properties": properties, "additionalProperties": False}


if __name__ == "__main__":
    print(json.dumps(vehicle_schema(), indent=2))
