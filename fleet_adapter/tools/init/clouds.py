"""Tell what a PointCloud2 holds, and draft `fields` if it is a radar's list of objects."""

import math
import re
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from fleet_adapter.node.wire.cdr import DecodeError
from fleet_adapter.node.wire.frame import MAX_OBJECTS
from fleet_adapter.node.wire.messages import POINT_CLOUD
from fleet_adapter.node.wire.point_cloud import Cloud, read_cloud
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.naming import NOT_RADAR, RADAR

_MOST_READ = 600  # Messages, in search of one with several points.
# The usual names of each field, in lower case and without underscores. The first one wins.
_USUAL_NAMES = {
    "id": ("(object|obj|track)(id|number|nr)", "(uu|target)?id"),
    **{axis: (axis, f"(pos|position|dist){axis}|{axis}pos") for axis in "xyz"},
    **{
        f"v{axis}": (f"(v|vel|velocity|speed)(rel|abs)?({names})(rel|abs)?|{axis}(vel|speed)",)
        for axis, names in (("x", "x|long?"), ("y", "y|lat"))
    },
    "speed": ("(speed|velocity|vel)(abs|absolute)?",),
    "heading": ("(heading|yaw|course|orientation)(angle|deg|rad)?",),
    "length": ("(box|object)?length|sizex",),
    "width": ("(box|object)?width|sizey",),
    "existence": ("exist.*|prob(ability)?(of)?(exist.*)?",),
    "valid": ("(is)?valid",),
    "label": ("(object|obj)?(class|label|classification|type)(id)?",),
}
_OF_A_LIDAR = {"ring", "channel", "return_type", "laser_id", "reflectivity", "ambient"}
_OF_A_RADAR = re.compile("doppler|radial|range_?rate|rcs")


class CloudVerdict(NamedTuple):
    keys: dict[str, Any]  # Those of its radar, or none if it is no list of objects.
    note: str  # Empty if nothing suggests a radar.


_NO_RADAR = CloudVerdict({}, "")


def judge_cloud(recording: Recording, topic: str) -> CloudVerdict:
    if not (cloud := _telling_cloud(recording, topic)):
        return _NO_RADAR
    if known := _known_driver(topic, cloud):
        return known
    names = cloud.points.dtype.names or ()
    fields, listed = _guess_fields(cloud), ", ".join(names)[:600]
    has_velocity = "vx" in fields or "speed" in fields
    is_list = "id" in fields and has_velocity and cloud.points.size <= MAX_OBJECTS
    is_named_radar = RADAR.search(topic)
    seems_other = _OF_A_LIDAR & {*names} or NOT_RADAR.search(f"{topic} {cloud.frame_id}")
    if seems_other and not is_named_radar:
        note = f"{topic} seems to be another sensor's. If not, write `fields` from: {listed}."
        return CloudVerdict({}, note if is_list else "")
    if is_list:
        labels = " Translate its classes in `labels`, as in {3: CAR}." if "label" in fields else ""
        note = f"`fields` for {topic} is a guess. The cloud has: {listed}.{labels}"
        return CloudVerdict({"fields": fields}, note)
    if not (is_named_radar or _OF_A_RADAR.search(listed.lower())):
        return _NO_RADAR
    lack = "a velocity in the plane" if "id" in fields and not has_velocity else "ids"
    return CloudVerdict(
        {},
        f"{topic} seems to hold raw detections, without {lack}, which cannot be used: record the "
        f"radar's tracked objects. If these are such, write `fields` yourself, from: {listed}.",
    )


def _telling_cloud(recording: Recording, topic: str) -> Cloud | None:
    """Find a cloud with several points, or else the last that has fields."""
    found = None
    for _, _, data in islice(recording.read([Channel(topic, POINT_CLOUD)]), _MOST_READ):
        with suppress(DecodeError):
            cloud = read_cloud(data)
            found = cloud if cloud.points.dtype.names else found
            if cloud.points.size > 1:
                break
    return found


def _known_driver(topic: str, cloud: Cloud) -> CloudVerdict | None:
    """Recognise the layouts of off_highway_radar and of smartmicro_ros2_radars."""
    names = set(cloud.points.dtype.names or ())
    bosch = {"id": "id_a", "vx": "v_x", "vy": "v_y", "existence": "exist_probability"}
    if {*bosch.values(), "valid"} <= names:
        note = f"{topic} is a Bosch off-highway radar's. Its driver needs the sensor's frame."
        return CloudVerdict({"velocities": "relative", "fields": bosch | {"valid": "valid"}}, note)
    if {"object_id", "speed_absolute", "heading", "length", "acceleration"} <= names:
        # On CAN the heading is in degrees, and the driver may write the id one field too early.
        on_can = "can_objects" in topic or _is_in_degrees(cloud, "heading")
        shifted = on_can and cloud.points.size > 1 and not cloud.points["object_id"].any()
        fields = {"id": "acceleration" if shifted else "object_id", "speed": "speed_absolute"}
        fields |= {"heading_deg" if on_can else "heading": "heading", "length": "length"}
        note = f"{topic} is a smartmicro radar's."
        note += " Its object_id is always 0, and the id is in `acceleration`." if shifted else ""
        return CloudVerdict({"velocities": "absolute", "fields": fields}, note)
    return None


def _guess_fields(cloud: Cloud) -> dict[str, str]:
    """Give the keys of `fields` that differ from their defaults, with one kind of velocity."""
    usable = filter(re.compile(r"[\w ]{1,255}").fullmatch, cloud.points.dtype.names or ())
    plain = {name.lower().replace("_", ""): name for name in usable}
    fields = {}
    for key, patterns in _USUAL_NAMES.items():
        found = [plain[name] for usual in patterns for name in plain if re.fullmatch(usual, name)]
        if found and not (key in ("x", "y", "z") and found[0] == key):
            fields[key] = found[0]
    kinds = [("vx", "vy"), ("speed", "heading")]
    used = next((pair for pair in kinds if fields.keys() >= {*pair}), ())
    for key in {*kinds[0], *kinds[1]} - {*used}:
        fields.pop(key, None)
    if (name := fields.get("heading")) and ("deg" in name.lower() or _is_in_degrees(cloud, name)):
        fields["heading_deg"] = fields.pop("heading")
    if (name := fields.get("existence")) and (cloud.points[name] > 1).any():
        del fields["existence"]  # It is no probability.
    return fields


def _is_in_degrees(cloud: Cloud, field: str) -> bool:
    return bool((np.abs(cloud.points[field]) > math.tau + 0.01).any())
