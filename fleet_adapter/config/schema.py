"""Print the JSON Schema of the vehicle file: `python -m fleet_adapter.config.schema`."""

import json
import math
from typing import Any

from fleet_adapter.config.compat import json_schema
from fleet_adapter.config.models import VehicleFile


def vehicle_schema() -> dict[str, Any]:
    """Take pydantic's schema, made the same for both its versions and as lenient as `prepare`."""
    top = json_schema(VehicleFile)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        **_section(top),
        "title": "fleet_adapter vehicle file",
        "type": "object",
        "definitions": {name: _section(inner) for name, inner in top["definitions"].items()},
    }


def _section(section: dict[str, Any]) -> dict[str, Any]:
    properties = {name: _key(about) for name, about in section["properties"].items()}
    return {"type": ["object", "null"], "properties": properties, "additionalProperties": False}


def _key(about: dict[str, Any]) -> dict[str, Any]:
    about = {word: value for word, value in about.items() if word not in ("title", "live")}
    default = about.pop("default", None)
    if isinstance(default, str | float | bool) and default not in ("", math.inf, -math.inf):
        about["default"] = default
    if "$ref" in about:  # Draft 7 ignores what stands beside it.
        about["allOf"] = [{"$ref": about.pop("$ref")}]
    if "enum" in about:
        del about["type"]
        about["enum"] = [word or None for word in about["enum"]]
    elif about.get("type") == "object":  # It may be empty. One with `items` may be a list.
        about["type"] = ["object", "null", *(["array"] if "items" in about else [])]
    elif about.get("type") == "array":  # One text may stand for a list, and numbers for pairs.
        item = about["items"]
        if item["type"] == "array":
            about["items"] = {"anyOf": [item, item["items"]]}
        else:
            about["anyOf"] = [item, {"type": about.pop("type")}]
    elif default == "" and "minLength" not in about:  # An empty value unsets it.
        about["type"] = ["string", "null"]
    return about


if __name__ == "__main__":
    print(json.dumps(vehicle_schema(), indent=2, sort_keys=True))
