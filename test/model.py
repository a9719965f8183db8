"""The conversion written plainly, one object at a time."""

import math

from codec import DETECTIONS, TRACKS, assert_close, decode, plain

from fleet_adapter.node.inputs.track_ids import topic_hash

NAMES = [
    "UNKNOWN",
    "CAR",
    "TRUCK",
    "BUS",
    "TRAILER",
    "MOTORCYCLE",
    "BICYCLE",
    "PEDESTRIAN",
    "ANIMAL",
    "HAZARD",
    "OVER_DRIVABLE",
    "UNDER_DRIVABLE",
]


def cos_sin(angle):
    return (math.cos(angle), math.sin(angle)) if math.isfinite(angle) else (math.nan, math.nan)


def usable(six):
    """xx, xy and yy without what is not provided, and whether xy is impossible."""
    xx, yy = (0.0 if six[i] <= 0 else float(six[i]) for i in (0, 3))
    xy = 0.0 if six[1] == -1 else float(six[1])
    impossible = xy * xy > 1.001 * xx * yy
    return xx, 0.0 if impossible else xy, yy, impossible


def covariance(six, yaw=None, yaw_variance=0.0):
    xx, xy, yy, _ = usable(six)
    if yaw is not None:
        c, s = cos_sin(yaw)
        xx, xy, yy = (
            c * c * xx + 2 * s * c * xy + s * s * yy,
            s * c * (yy - xx) + (c * c - s * s) * xy,
            s * s * xx - 2 * s * c * xy + c * c * yy,
        )
    matrix = [0.0] * 36
    matrix[0], matrix[1], matrix[6], matrix[7], matrix[35] = xx, xy, xy, yy, yaw_variance
    return matrix


def has_variances(six):
    return not (six[0] <= 0 or six[3] <= 0)


def vector(x=0.0, y=0.0, z=0.0):
    return {"x": x, "y": y, "z": z}


def convert_object(source, declared, settings):
    def optional(field, axis):
        if f"{field}_{axis}" in declared:
            return getattr(getattr(source, field), axis)
        return getattr(settings, f"default_{field}_{axis}")

    def variance(field):
        return getattr(source, field) * getattr(source, field) if field in declared else 0.0

    def turned(field):
        (c, s), v = cos_sin(yaw), getattr(source, field)
        return vector(c * v.x + s * v.y, c * v.y - s * v.x, optional(field, "z"))

    def label(number):
        return NAMES.index(settings.classification_remap[NAMES[number]]) if number < 12 else 0

    yaw = source.orientation
    w, z = cos_sin(yaw / 2)
    common = {
        "existence_probability": source.existence_probability,
        "classification": [
            {"label": label(entry.label), "probability": entry.probability}
            for entry in source.classifications
        ],
        "shape": {
            "type": 0,
            "footprint": {"points": []},
            "dimensions": vector(*(optional("size", axis) for axis in "xyz")),
        },
    }
    kinematics = {
        "pose_with_covariance": {
            "pose": {
                "position": vector(source.position.x, source.position.y, optional("position", "z")),
                "orientation": vector(z=z) | {"w": w},
            },
            "covariance": covariance(source.position_covariance, None, variance("orientation_std")),
        },
        "twist_with_covariance": {
            "twist": {"linear": turned("velocity"), "angular": vector(z=source.orientation_rate)},
            "covariance": covariance(
                source.velocity_covariance, yaw, variance("orientation_rate_std")
            ),
        },
        "orientation_availability": 2,
    }
    detected = {
        "has_position_covariance": has_variances(source.position_covariance),
        "has_twist": True,
        "has_twist_covariance": has_variances(source.velocity_covariance),
    }
    tracked = {
        "acceleration_with_covariance": {
            "accel": {"linear": turned("acceleration"), "angular": vector()},
            "covariance": covariance(source.acceleration_covariance, yaw),
        },
        "is_stationary": source.movement_status == 2,
    }
    uuid = (source.object_id + (topic_hash(settings.topics.objects) << 32)).to_bytes(16, "little")
    return (
        common | {"kinematics": kinematics | detected},
        common | {"kinematics": kinematics | tracked, "object_id": {"uuid": list(uuid)}},
    )


def assert_converted(sent, message, declared, settings):
    """Check both outputs against the model, and return the expected tracks."""
    pairs = [convert_object(source, declared, settings) for source in message.objects]
    for index, kind in enumerate((DETECTIONS, TRACKS)):
        expected = {"header": plain(message.header), "objects": [pair[index] for pair in pairs]}
        assert_close(plain(decode(sent[index], kind)), expected)
    return expected["objects"]
