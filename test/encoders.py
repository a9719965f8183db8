"""Make the object lists of other makers' radars: point clouds and TrackedObjects.

The clouds have the layouts that the drivers' sources give. No recording of either is known.
"""

import cmath
import math
import struct

import numpy as np

from fleet_adapter.node.wire import cdr
from fleet_adapter.node.wire.messages import TRACKED_OBJECTS

DATATYPES = ("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8", "i8", "u8")


def point_type(fields, **options):
    """Lay out a point as C does, from a mapping of types to the names of their fields."""
    named = [(name, kind) for kind, names in fields for name in names.split()]
    aligned = np.dtype([(name, kind) for name, kind in named], align=True)
    used = {name: field for name, field in aligned.fields.items() if name != "_"}
    kinds, offsets = zip(*used.values(), strict=True)
    layout = {"names": [*used], "formats": kinds, "offsets": offsets, "itemsize": aligned.itemsize}
    return np.dtype(layout | options)


SMARTMICRO = point_type(
    [
        ("f4", "x y z speed_absolute heading length mileage quality acceleration"),
        ("i2", "object_id"),
        ("u2", "idle_cycles spline_idx"),
        ("u1", "object_class"),
        ("u2", "status"),
    ]
)
SMARTMICRO_TARGETS = point_type(
    [("f4", "x y z radial_speed power rcs noise snr azimuth_angle elevation_angle range")]
)
BOSCH = point_type(
    [
        ("f4", "x y z _ v_x v_y time_since_meas rcs exist_probability"),
        ("u4", "can_id_a can_id_b"),
        ("u1", "id_a meas valid hist id_b zone moving near"),
    ],
    itemsize=64,
)


def points(kind, **columns):
    """Make points of a type. Fields without a column are 0."""
    made = np.zeros(np.broadcast_shapes(*map(np.shape, columns.values())), kind)
    for name, column in columns.items():
        made[name] = column
    return made


def point_cloud(stamp, frame_id, cloud, *, is_dense=True, row_padding=0, order="<", padding=0):
    """Write a PointCloud2 from a structured array of one or two dimensions. `stamp` is in ns.

    `order` is the message's byte order, while the points have that of their type. `padding` is the
    byte that alignment leaves, which Fast DDS does not clear.
    """
    data = bytearray(b"\0\1\0\0" if order == "<" else bytes(4))

    def write(form, *values):
        data.extend(bytes([padding]) * (-len(data) % struct.calcsize(order + form[0])))
        data.extend(struct.pack(order + form, *values))

    def write_text(content):
        raw = content.encode() + b"\0"
        write(f"I{len(raw)}s", len(raw), raw)

    rows, kind = np.atleast_2d(cloud), cloud.dtype
    write("iI", *divmod(stamp, 10**9))
    write_text(frame_id)
    write("III", *rows.shape, len(kind.names))
    for name, (field, offset) in kind.fields.items():
        write_text(name)
        write("IB", offset, DATATYPES.index(field.base.str[1:]) + 1)
        write("I", math.prod(field.shape))
    write("?", any(field.base.str[0] == ">" for field, _ in kind.fields.values()))
    content = b"".join(row.tobytes() + b"\xee" * row_padding for row in rows)
    write("III", kind.itemsize, rows.shape[1] * kind.itemsize + row_padding, len(content))
    return bytes(data) + content + bytes([is_dense])


def _xyz(plane=0j, z=0.0):
    return {"x": plane.real, "y": plane.imag, "z": z}


def _matrix(xx, xy, yy, yaw=0.0):
    return [xx, xy, 0, 0, 0, 0, xy, yy, *[0] * 27, yaw]


def tracked_object(
    number=1,
    position=20 + 0j,
    velocity=0j,
    *,
    yaw=None,
    z=0.0,
    acceleration=0j,
    yaw_rate=0.0,
    size=(4, 2, 1.5),
    classes=((1, 1.0),),
    existence=1.0,
    covariance=(1, 0, 4, 0.25),
    availability=2,
    is_stationary=False,
    shape=0,
    footprint=(),
):
    """Vectors are in the frame of the message. Each block has this xx, xy, yy and yaw variance."""
    yaw = cmath.phase(velocity) if yaw is None else yaw
    back, matrix = cmath.rect(1, -yaw), _matrix(*covariance)
    turn = _xyz(z=math.sin(yaw / 2)) | {"w": math.cos(yaw / 2)}
    pose = {"position": _xyz(position, z), "orientation": turn}
    twist = {"linear": _xyz(velocity * back), "angular": _xyz(z=yaw_rate)}
    accel = {"linear": _xyz(acceleration * back), "angular": _xyz()}
    return {
        "object_id": {"uuid": list(number.to_bytes(16, "little"))},
        "existence_probability": existence,
        "classification": [{"label": label, "probability": odds} for label, odds in classes],
        "kinematics": {
            "pose_with_covariance": {"pose": pose, "covariance": matrix},
            "twist_with_covariance": {"twist": twist, "covariance": matrix},
            "acceleration_with_covariance": {"accel": accel, "covariance": matrix},
            "orientation_availability": availability,
            "is_stationary": is_stationary,
        },
        "shape": {
            "type": shape,
            "footprint": {"points": list(map(_xyz, footprint))},
            "dimensions": dict(zip("xyz", size, strict=True)),
        },
    }


def tracked_objects(stamp, frame_id, *objects):
    """Write TrackedObjects. `stamp` is in ns."""
    sec, nanosec = divmod(stamp, 10**9)
    header = {"stamp": {"sec": sec, "nanosec": nanosec}, "frame_id": frame_id}
    return cdr.encode(TRACKED_OBJECTS, {"header": header, "objects": objects})
