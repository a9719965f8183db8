"""The keys of a vehicle file, each with its type, its built-in default and its description."""

from collections.abc import Iterator
from math import inf
from typing import Any, Literal

from pydantic import StrictBool

from fleet_adapter.config import values
from fleet_adapter.config.keep import Keeps
from fleet_adapter.config.mistakes import KeyPath
from fleet_adapter.config.names import LABELS, TF_STATIC
from fleet_adapter.config.section import Section, key, keys
from fleet_adapter.config.values import FieldName, FilePath, Label, Name, Topic, VehicleTopic

MAX_RADARS = 64
MAX_ZONES = 32

# The default `classification_remap`: RadarObjects have the second, other inputs the first.
SAME_LABELS = {label: label for label in LABELS}
_BUILT_IN_REMAP = {
    **SAME_LABELS,
    **dict.fromkeys(("MOTORCYCLE", "BICYCLE"), "CAR"),  # Radars mistake far cars for bikes.
    **dict.fromkeys(("HAZARD", "OVER_DRIVABLE", "UNDER_DRIVABLE"), "UNKNOWN"),
}
_MOTION_FIELDS = ("vx", "vy", "speed", "heading", "heading_deg")


class Topics(Section):
    objects: Topic = key("~/{name}/input/objects", "Input topic for the radar's objects.")
    radar_info: Topic = key("~/{name}/input/radar_info", "Input topic for RadarInfo.")
    detections: Topic = key("~/{name}/output/detections", "Output topic for DetectedObjects.")
    tracks: Topic = key("~/{name}/output/tracks", "Output topic for TrackedObjects.")


class Correction(Section):
    yaw_deg: float = key(0.0, "Added to the mount's yaw, in degrees to the left.", ge=-360, le=360)
    x: float = key(0.0, "Added to the mount's x in ego.frame, in m.", ge=-50, le=50)
    y: float = key(0.0, "Added to the mount's y in ego.frame, in m.", ge=-50, le=50)
    delay: float = key(0.0, "How much older the objects are than their stamp, in s.", ge=-1, le=1)
    mirrored: StrictBool = key(False, "Whether left and right are swapped about the radar's axis.")


class CloudFields(Section):
    """The name of the point cloud's field for each value. Empty means that it has none."""

    id: FieldName = key("", "The field with the object's id.")
    x: FieldName = key("x", "The field with position x, in m.")
    y: FieldName = key("y", "The field with position y, in m.")
    z: FieldName = key("z", "The field with position z, in m.")
    vx: FieldName = key("", "The field with velocity x, in m/s.")
    vy: FieldName = key("", "The field with velocity y, in m/s.")
    speed: FieldName = key("", "The field with the speed in m/s, in place of vx and vy.")
    heading: FieldName = key("", "The field with the direction of that speed, in rad.")
    heading_deg: FieldName = key("", "The same in degrees, in place of heading.")
    length: FieldName = key("", "The field with the length, in m.")
    width: FieldName = key("", "The field with the width, in m.")
    existence: FieldName = key("", "The field with the existence probability.")
    valid: FieldName = key("", "The field that is 0 in a point that is no object.")
    label: FieldName = key("", "The field with the class, as a number that `labels` translates.")


class Settings(Section):
    """One radar."""

    enabled: StrictBool = key(True, "Whether the node reads this radar.")
    input: Literal["radar_objects", "radar_tracks", "point_cloud", "tracked_objects"] = key(
        "radar_objects", "What the driver sends."
    )
    velocities: Literal["relative", "absolute", ""] = key(
        "", "Whether RadarTracks' or a cloud's velocities are relative, or absolute (over ground)."
    )
    fields: CloudFields = key(CloudFields(), "The names of a point cloud's fields.")
    labels: dict[values.ClassNumber, Label] = key({}, "The label for each number in fields.label.")
    correction: Correction = key(Correction(), "Mends the radar's mount and stamps.", live=True)
    max_lateral_speed: float = key(
        inf, "Drop objects whose |velocity.y| reaches this, in m/s.", live=True, gt=0
    )
    merged: StrictBool = key(True, "Whether its objects are in the merged output.", live=True)
    topics: Topics = key(Topics(), "Topic names; {name} is the radar's name.")
    timeout: float = key(1.0, "Seconds of silence until it is reported.", live=True, gt=0)
    default_position_z: float = key(0.0, "Position z in m, if not provided.", live=True)
    default_velocity_z: float = key(0.0, "Velocity z in m/s, if not provided.", live=True)
    default_acceleration_z: float = key(0.0, "Acceleration z in m/s^2, if not provided.", live=True)
    default_size_x: float = key(5.0, "Box length in m, if not provided.", live=True, gt=0)
    default_size_y: float = key(2.0, "Box width in m, if not provided.", live=True, gt=0)
    default_size_z: float = key(2.0, "Box height in m, if not provided.", live=True, gt=0)
    classification_remap: dict[Label, Label] = key(
        _BUILT_IN_REMAP,
        "The output label for a label of the radar.",
        live=True,
        schema=dict.fromkeys(("propertyNames", "items"), values.LABEL_SCHEMA),
    )
    # Always empty after loading, which puts the values of that file in its place.
    param_file: FilePath = key("", "A parameter file of Autoware's adapter.")

    @classmethod
    def prepare(cls, field: str, value: Any) -> Any:
        is_remap = field == "classification_remap"
        return super().prepare(field, values.as_remap(value) if is_remap else value)

    def conflicts(self) -> Iterator[tuple[KeyPath, str]]:
        if self.enabled and self.input in ("radar_tracks", "point_cloud") and not self.velocities:
            cause = (
                f"{self.input} needs 'velocities: relative' (as an ARS408 sends) or "
                "'velocities: absolute' (as Nebula sends), since the message does not say"
            )
            yield ("input",), cause
        if self.enabled and self.input == "point_cloud":
            motion = [name for name in _MOTION_FIELDS if getattr(self.fields, name)]
            if not self.fields.id:
                cause = (
                    "point_cloud needs 'fields.id', since a cloud of raw detections, without ids, "
                    "cannot be used; `fleet-adapter init BAG` drafts 'fields'"
                )
                yield ("input",), cause
            if motion not in (["vx", "vy"], ["speed", "heading"], ["speed", "heading_deg"]):
                cause = "'fields' needs either vx and vy, or speed and heading (or heading_deg)"
                has = f", but has {', '.join(motion)}" if motion else ""
                yield ("fields", motion[-1]) if motion else ("input",), cause + has


# The fields of an object that have a setting `default_<field>`.
DEFAULTED = tuple(
    name.removeprefix("default_") for name in keys(Settings) if name.startswith("default_")
)
# The keys that autoware_radar_objects_adapter has too, under the same names.
ADAPTER_KEYS = (*(f"default_{field}" for field in DEFAULTED), "classification_remap")


class Zone(Section):
    """An area that moves with the vehicle, such as a trailer. Reports inside it are filtered."""

    polygon: values.Polygon = key((), "The corners in order, as [x, y] in ego.frame, in m.")
    enabled: StrictBool = key(True, "Whether the zone is in force.", live=True)
    radars: tuple[Name, ...] = key((), "The radars that it is for; by default all.")

    @classmethod
    def prepare(cls, field: str, value: Any) -> Any:
        if field == "radars" and value == []:
            raise ValueError("must have at least one radar; without this key, it is for all")
        return values.as_polygon(value) if field == "polygon" else super().prepare(field, value)

    def applies_to(self, radar: str) -> bool:
        return self.enabled and (not self.radars or radar in self.radars)


class EgoSettings(Section):
    frame: values.FrameName = key("base_link", "The vehicle's frame.")
    odometry: VehicleTopic = key("/localization/kinematic_state", "Input topic for Odometry.")
    tf_static: VehicleTopic = key(TF_STATIC, "Input topic for the mounts.")
    exclude: dict[Name, Zone] = key(
        {},
        "Zones whose objects are filtered, by name.",
        schema={"propertyNames": values.NAME_SCHEMA, "maxProperties": MAX_ZONES},
    )

    def conflicts(self) -> Iterator[tuple[KeyPath, str]]:
        if len(self.exclude) > MAX_ZONES:
            yield ("exclude",), f"{len(self.exclude)} zones are over the limit of {MAX_ZONES}"
        for name, zone in self.exclude.items():
            if not zone.polygon:
                written = "radars" if zone.radars else "enabled"
                yield ("exclude", name, written), f"no file gives the zone {name} a 'polygon'"


class MergedTopics(Section):
    detections: VehicleTopic = key("~/merged/detections", "Output topic for DetectedObjects.")
    tracks: VehicleTopic = key("~/merged/tracks", "Output topic for TrackedObjects.")


class Merge(Section):
    enabled: StrictBool = key(True, "Whether the merged output is published.")
    topics: MergedTopics = key(MergedTopics(), "Topic names.")
    rate: float = key(20.0, "Merged messages per second.", ge=1, le=100)
    max_age: float = key(0.25, "For how many s a frame is used.", live=True, ge=0.01, le=5)
    keep: Keeps = key(Keeps(), "Which objects to publish; by default all.", live=True)


class VehicleFile(Section):
    """One file. It may leave out any key, since another layer may have it."""

    extends: tuple[FilePath, ...] = key((), "Vehicle files to build on, relative to this file.")
    common: Settings = key(Settings(), "Settings for every radar.")
    radars: dict[str, Settings] = key(
        {},
        "The radars by name.",
        schema={"propertyNames": values.NAME_SCHEMA, "maxProperties": MAX_RADARS},
    )
    ego: EgoSettings = key(EgoSettings(), "The vehicle's frame, its motion and its zones.")
    merge: Merge = key(Merge(), "Turns the merged output on.")
