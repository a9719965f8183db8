"""A codec that shares nothing with the product: rosbags, on the recordings' own definitions."""

import dataclasses

import numpy as np
import pytest
from helpers import SYNTHETIC

pytest.importorskip("rosbags", reason="the separate codec needs rosbags, which rosdep lacks")
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

OBJECTS = "autoware_sensing_msgs/msg/RadarObjects"
INFO = "autoware_sensing_msgs/msg/RadarInfo"
DETECTIONS = "autoware_perception_msgs/msg/DetectedObjects"
TRACKS = "autoware_perception_msgs/msg/TrackedObjects"

STORE = get_typestore(Stores.EMPTY)
for bag in "input", "upstream_output":
    with Reader(SYNTHETIC / bag) as reader:
        for connection in reader.connections:
            STORE.register(get_types_from_msg(connection.msgdef.data, connection.msgtype))


def new(kind, *fields, **named):
    [cls] = [cls for name, cls in STORE.types.items() if name.endswith(f"/{kind}")]
    return cls(*fields, **named)


def encode(message, little_endian=True):
    return bytes(STORE.serialize_cdr(message, message.__msgtype__, little_endian=little_endian))


def decode(data, kind):
    return STORE.deserialize_cdr(data, kind)


def plain(value):
    """A message as dictionaries and lists."""
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        return {n: plain(getattr(value, n)) for n in names if n.islower() and n[0] != "_"}
    if isinstance(value, np.ndarray):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list) else value


def read_bag(path):
    """Topic, type, record time and bytes of each message."""
    with Reader(path) as reader:
        return [(c.topic, c.msgtype, time, bytes(data)) for c, time, data in reader.messages()]


def assert_close(actual, expected, tolerance=1e-9, path="", scale=1.0):
    """Floats may differ by `tolerance` times their vector's or matrix's largest entry."""
    if isinstance(expected, dict | list):
        assert len(actual) == len(expected), path
        keys = expected if isinstance(expected, dict) else range(len(expected))
        sizes = [abs(expected[key]) for key in keys if isinstance(expected[key], float)]
        scale = max([1.0, *filter(np.isfinite, sizes)])
        for key in keys:
            assert_close(actual[key], expected[key], tolerance, f"{path}.{key}", scale)
    elif not isinstance(expected, float):
        assert actual == expected, path
    elif np.isfinite(expected):
        assert abs(actual - expected) <= tolerance * scale, (path, actual, expected)
    else:
        assert not np.isfinite(actual), (path, actual, expected)
