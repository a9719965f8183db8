"""Describe a topic as rosbag2 stores it: definition, type hash and QoS."""

import json
from hashlib import sha256

import yaml

from fleet_adapter.node.ports import Role
from fleet_adapter.node.wire.messages import FIELDS, definition

# The numbers of type_description_interfaces/msg/FieldType.
_TYPE_IDS = {"uint8": 3, "uint16": 5, "int32": 6, "uint32": 7, "float32": 10, "float64": 11}
_TYPE_IDS |= {"bool": 15, "string": 17}
_NESTED, _ARRAY, _SEQUENCE = 1, 48, 144


def topic_metadata(topic: str, role: Role, publishers: int = 1) -> dict[str, str]:
    return {
        "name": topic,
        "type": role.type,
        "serialization_format": "cdr",
        "offered_qos_profiles": "\n".join([_qos(role)] * publishers),
        "type_description_hash": type_hash(role.type),
    }


def full_definition(message: str) -> str:
    """Write a message's .msg text, followed by that of each message inside it."""
    return definition(message) + "".join(
        f"{'=' * 80}\nMSG: {inner.replace('/msg/', '/')}\n{definition(inner)}"
        for inner in _inside(message)
    )


def type_hash(message: str) -> str:
    """Compute the hash of REP 2016."""
    description = {
        "type_description": _described(message),
        "referenced_type_descriptions": [_described(inner) for inner in _inside(message)],
    }
    return f"RIHS01_{sha256(json.dumps(description).encode()).hexdigest()}"


def _inside(message: str) -> list[str]:
    direct = {kind.partition("[")[0] for kind in FIELDS[message].values()} & set(FIELDS)
    return sorted(direct.union(*map(_inside, direct)))


def _described(message: str) -> dict[str, object]:
    fields = []
    for name, kind in FIELDS[message].items():
        item, is_list, length = kind.rstrip("]").partition("[")
        container = _ARRAY if length else _SEQUENCE if is_list else 0
        field_type = {
            "type_id": container + (_NESTED if item in FIELDS else _TYPE_IDS[item]),
            "capacity": int(length or 0),
            "string_capacity": 0,
            "nested_type_name": item if item in FIELDS else "",
        }
        fields.append({"name": name, "type": field_type})
    return {"type_name": message, "fields": fields}


def _qos(role: Role) -> str:
    """Write rmw's numbers, as metadata version 8 has them."""
    seconds, nanoseconds = divmod(2**63 - 1, 10**9)
    limits = "deadline", "lifespan", "liveliness_lease_duration"
    profile = {
        "history": 1,  # Keep last.
        "depth": role.depth,
        "reliability": 1 if role.reliable else 2,
        "durability": 1 if role.transient_local else 2,
        "liveliness": 1,  # Automatic.
        "avoid_ros_namespace_conventions": False,
        **{limit: {"sec": seconds, "nsec": nanoseconds} for limit in limits},
    }
    return yaml.safe_dump([profile], default_flow_style=None).strip()
