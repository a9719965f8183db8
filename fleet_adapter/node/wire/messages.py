"""The fields of every message that the adapter reads or writes, in wire order."""

RADAR_OBJECTS = "autoware_sensing_msgs/msg/RadarObjects"
RADAR_OBJECT = "autoware_sensing_msgs/msg/RadarObject"
RADAR_INFO = "autoware_sensing_msgs/msg/RadarInfo"
DETECTED_OBJECTS = "autoware_perception_msgs/msg/DetectedObjects"
DETECTED_OBJECT = "autoware_perception_msgs/msg/DetectedObject"
TRACKED_OBJECTS = "autoware_perception_msgs/msg/TrackedObjects"
TRACKED_OBJECT = "autoware_perception_msgs/msg/TrackedObject"
RADAR_TRACKS = "radar_msgs/msg/RadarTracks"
RADAR_TRACK = "radar_msgs/msg/RadarTrack"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
ODOMETRY = "nav_msgs/msg/Odometry"
TF_MESSAGE = "tf2_msgs/msg/TFMessage"
LOG = "rcl_interfaces/msg/Log"
MARKER_ARRAY = "visualization_msgs/msg/MarkerArray"

NOT_PROVIDED = -1.0
MEASUREMENT_INVALID, MEASUREMENT_MEASURED, MEASUREMENT_PREDICTED, MEASUREMENT_NEW = range(4)
MOVEMENT_DYNAMIC = 1
MOVEMENT_STATIC = 2
SHAPE_CYLINDER = 1
ORIENTATION_UNAVAILABLE, ORIENTATION_SIGN_UNKNOWN, ORIENTATION_AVAILABLE = range(3)

# Parts of a DetectedObject or a TrackedObject, by the dotted names that a `Layout` has.
POSE = "kinematics.pose_with_covariance"
TWIST = "kinematics.twist_with_covariance"
ACCEL = "kinematics.acceleration_with_covariance"
MOTIONS = f"{TWIST}.twist.linear", f"{ACCEL}.accel.linear"  # The velocity and the acceleration.
_MATRIX = {"xx": 0, "xy": 1, "yx": 6, "yy": 7, "yaw": 35}

_SENSING = "autoware_sensing_msgs/msg/"
_PERCEPTION = "autoware_perception_msgs/msg/"
_GEOMETRY = "geometry_msgs/msg/"
_VISUALIZATION = "visualization_msgs/msg/"
_HEADER = "std_msgs/msg/Header"
_VECTOR = _GEOMETRY + "Vector3"
_CLASSIFICATION = {"label": "uint8", "probability": "float32"}

FIELDS: dict[str, dict[str, str]] = {
    "builtin_interfaces/msg/Time": {"sec": "int32", "nanosec": "uint32"},
    _HEADER: {"stamp": "builtin_interfaces/msg/Time", "frame_id": "string"},
    "std_msgs/msg/String": {"data": "string"},
    "unique_identifier_msgs/msg/UUID": {"uuid": "uint8[16]"},
    _VECTOR: dict.fromkeys("xyz", "float64"),
    _GEOMETRY + "Point": dict.fromkeys("xyz", "float64"),
    _GEOMETRY + "Point32": dict.fromkeys("xyz", "float32"),
    _GEOMETRY + "Quaternion": dict.fromkeys("xyzw", "float64"),
    _GEOMETRY + "Polygon": {"points": _GEOMETRY + "Point32[]"},
    _GEOMETRY + "Pose": {"position": _GEOMETRY + "Point", "orientation": _GEOMETRY + "Quaternion"},
    _GEOMETRY + "Twist": {"linear": _VECTOR, "angular": _VECTOR},
    _GEOMETRY + "Accel": {"linear": _VECTOR, "angular": _VECTOR},
    _GEOMETRY + "PoseWithCovariance": {"pose": _GEOMETRY + "Pose", "covariance": "float64[36]"},
    _GEOMETRY + "TwistWithCovariance": {"twist": _GEOMETRY + "Twist", "covariance": "float64[36]"},
    _GEOMETRY + "AccelWithCovariance": {"accel": _GEOMETRY + "Accel", "covariance": "float64[36]"},
    RADAR_OBJECTS: {"header": _HEADER, "objects": RADAR_OBJECT + "[]"},
    RADAR_OBJECT: {
        "object_id": "uint32",
        "age": "uint16",
        "measurement_status": "uint8",
        "movement_status": "uint8",
        "position": _GEOMETRY + "Point",  # m
        "velocity": _VECTOR,  # m/s
        "acceleration": _VECTOR,  # m/s²
        "size": _VECTOR,  # m
        "position_covariance": "float32[6]",  # xx, xy, xz, yy, yz, zz
        "velocity_covariance": "float32[6]",
        "acceleration_covariance": "float32[6]",
        "size_covariance": "float32[6]",
        "orientation": "float32",  # yaw, rad
        "orientation_std": "float32",
        "orientation_rate": "float32",  # rad/s
        "orientation_rate_std": "float32",
        "existence_probability": "float32",
        "classifications": _SENSING + "RadarClassification[]",
    },
    _SENSING + "RadarClassification": _CLASSIFICATION,
    RADAR_INFO: {
        "header": _HEADER,
        "object_fields_info": _SENSING + "RadarFieldInfo[]",
        "detection_fields_info": _SENSING + "RadarFieldInfo[]",
        "available_classes": "uint32[]",
        "absolute_dynamics": "bool",
    },
    _SENSING + "RadarFieldInfo": {
        "field_name": "std_msgs/msg/String",
        "min_value_available": "bool",
        "max_value_available": "bool",
        "resolution_available": "bool",
        "min_value": "float32",
        "max_value": "float32",
        "resolution": "float32",
    },
    RADAR_TRACKS: {"header": _HEADER, "tracks": RADAR_TRACK + "[]"},
    RADAR_TRACK: {
        "uuid": "unique_identifier_msgs/msg/UUID",
        "position": _GEOMETRY + "Point",
        "velocity": _VECTOR,
        "acceleration": _VECTOR,
        "size": _VECTOR,
        "classification": "uint16",
        "position_covariance": "float32[6]",
        "velocity_covariance": "float32[6]",
        "acceleration_covariance": "float32[6]",
        "size_covariance": "float32[6]",
    },
    POINT_CLOUD: {
        "header": _HEADER,
        "height": "uint32",
        "width": "uint32",
        "fields": "sensor_msgs/msg/PointField[]",
        "is_bigendian": "bool",
        "point_step": "uint32",
        "row_step": "uint32",
        "data": "uint8[]",
        "is_dense": "bool",
    },
    "sensor_msgs/msg/PointField": {
        "name": "string",
        "offset": "uint32",
        "datatype": "uint8",
        "count": "uint32",
    },
    ODOMETRY: {
        "header": _HEADER,
        "child_frame_id": "string",
        "pose": _GEOMETRY + "PoseWithCovariance",
        "twist": _GEOMETRY + "TwistWithCovariance",  # In the child frame.
    },
    TF_MESSAGE: {"transforms": _GEOMETRY + "TransformStamped[]"},
    _GEOMETRY + "TransformStamped": {
        "header": _HEADER,
        "child_frame_id": "string",
        "transform": _GEOMETRY + "Transform",
    },
    _GEOMETRY + "Transform": {"translation": _VECTOR, "rotation": _GEOMETRY + "Quaternion"},
    _PERCEPTION + "ObjectClassification": _CLASSIFICATION,
    _PERCEPTION + "Shape": {
        "type": "uint8",
        "footprint": _GEOMETRY + "Polygon",
        "dimensions": _VECTOR,
    },
    DETECTED_OBJECTS: {"header": _HEADER, "objects": DETECTED_OBJECT + "[]"},
    DETECTED_OBJECT: {
        "existence_probability": "float32",
        "classification": _PERCEPTION + "ObjectClassification[]",
        "kinematics": _PERCEPTION + "DetectedObjectKinematics",
        "shape": _PERCEPTION + "Shape",
    },
    _PERCEPTION + "DetectedObjectKinematics": {
        "pose_with_covariance": _GEOMETRY + "PoseWithCovariance",
        "has_position_covariance": "bool",
        "orientation_availability": "uint8",
        "twist_with_covariance": _GEOMETRY + "TwistWithCovariance",
        "has_twist": "bool",
        "has_twist_covariance": "bool",
    },
    TRACKED_OBJECTS: {"header": _HEADER, "objects": TRACKED_OBJECT + "[]"},
    TRACKED_OBJECT: {
        "object_id": "unique_identifier_msgs/msg/UUID",
        "existence_probability": "float32",
        "classification": _PERCEPTION + "ObjectClassification[]",
        "kinematics": _PERCEPTION + "TrackedObjectKinematics",
        "shape": _PERCEPTION + "Shape",
    },
    _PERCEPTION + "TrackedObjectKinematics": {
        "pose_with_covariance": _GEOMETRY + "PoseWithCovariance",
        "twist_with_covariance": _GEOMETRY + "TwistWithCovariance",
        "acceleration_with_covariance": _GEOMETRY + "AccelWithCovariance",
        "orientation_availability": "uint8",
        "is_stationary": "bool",
    },
    LOG: {
        "stamp": "builtin_interfaces/msg/Time",
        "level": "uint8",
        **dict.fromkeys(("name", "msg", "file", "function"), "string"),
        "line": "uint32",
    },
    # Humble, Jazzy and Kilted have the same fields here, and differ only in the constants.
    MARKER_ARRAY: {"markers": _VISUALIZATION + "Marker[]"},
    _VISUALIZATION + "Marker": {
        "header": _HEADER,
        "ns": "string",
        "id": "int32",
        "type": "int32",
        "action": "int32",
        "pose": _GEOMETRY + "Pose",
        "scale": _VECTOR,
        "color": "std_msgs/msg/ColorRGBA",
        "lifetime": "builtin_interfaces/msg/Duration",
        "frame_locked": "bool",
        "points": _GEOMETRY + "Point[]",
        "colors": "std_msgs/msg/ColorRGBA[]",
        "texture_resource": "string",
        "texture": "sensor_msgs/msg/CompressedImage",
        "uv_coordinates": _VISUALIZATION + "UVCoordinate[]",
        "text": "string",
        "mesh_resource": "string",
        "mesh_file": _VISUALIZATION + "MeshFile",
        "mesh_use_embedded_materials": "bool",
    },
    _VISUALIZATION + "UVCoordinate": dict.fromkeys("uv", "float32"),
    _VISUALIZATION + "MeshFile": {"filename": "string", "data": "uint8[]"},
    "std_msgs/msg/ColorRGBA": dict.fromkeys("rgba", "float32"),
    "builtin_interfaces/msg/Duration": {"sec": "int32", "nanosec": "uint32"},
    "sensor_msgs/msg/CompressedImage": {"header": _HEADER, "format": "string", "data": "uint8[]"},
}

# The format character of each primitive, as struct and numpy both read it.
PRIMITIVES = {
    "bool": "?",
    "uint8": "B",
    "uint16": "H",
    "int32": "i",
    "uint32": "I",
    "float32": "f",
    "float64": "d",
}


def definition(message: str) -> str:
    """Write a message's fields as the text of a .msg file."""
    return "".join(
        f"{kind.replace('/msg/', '/')} {name}\n" for name, kind in FIELDS[message].items()
    )


def entries(entry: str, *blocks: str) -> list[str]:
    """Name the field of one entry, such as "xy", in each block's covariance."""
    return [f"{block}.covariance.{_MATRIX[entry]}" for block in blocks]
