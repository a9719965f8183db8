"""The keys of a vehicle file, each with its rule, its description and its built-in default."""

import math
from collections.abc import Iterator
from typing import Annotated

from fleet_adapter.config import rules
from fleet_adapter.config.keep import Keeps
from fleet_adapter.config.mistakes import KeyPath
from fleet_adapter.config.names import LABELS
from fleet_adapter.config.rules import MAPPING, NUMBER, POSITIVE, SWITCH, TOPIC, VEHICLE_TOPIC
from fleet_adapter.config.section import LIVE, Section, keys

_SAME_LABELS = {label: label for label in LABELS}
# The default `classification_remap`, by the kind of input.
BUILT_IN_REMAP = {
    "radar_objects": {
        **_SAME_LABELS,
        **dict.fromkeys(("MOTORCYCLE", "BICYCLE"), "CAR"),  # Radars mistake far cars for bikes.
        **dict.fromkeys(("HAZARD", "OVER_DRIVABLE", "UNDER_DRIVABLE"), "UNKNOWN"),
    },
    "radar_tracks": _SAME_LABELS,
    "point_cloud": _SAME_LABELS,
    "tracked_objects": _SAME_LABELS,
}


class Topics(Section):
    objects: Annotated[str, TOPIC, "Input topic for RadarObjects or RadarTracks."] = (
        "~/{name}/input/objects"
    )
    radar_info: Annotated[str, TOPIC, "Input topic for RadarInfo."] = "~/{name}/input/radar_info"
    detections: Annotated[str, TOPIC, "Output topic for DetectedObjects."] = (
        "~/{name}/output/detections"
    )
    tracks: Annotated[str, TOPIC, "Output topic for TrackedObjects."] = "~/{name}/output/tracks"


class Correction(Section):
    """What is added to a radar's mount and taken from its stamps."""

    yaw_deg: Annotated[float, rules.between(-360, 360), "Added to the yaw, in degrees."] = 0.0
    x: Annotated[float, rules.between(-50, 50), "Added to the mount's x, in m."] = 0.0
    y: Annotated[float, rules.between(-50, 50), "Added to the mount's y, in m."] = 0.0
    delay: Annotated[float, rules.between(-1, 1), "Age of the objects at their stamp, in s."] = 0.0
    mirrored: Annotated[bool, SWITCH, "Whether the radar swaps left and right."] = False


class CloudFields(Section):
    """The name of the point cloud's field for each value. Empty means that it has none."""

    id: Annotated[str, rules.NAME, "The object's id."] = ""
    x: Annotated[str, rules.NAME, "Position x, in m."] = "x"
    y: Annotated[str, rules.NAME, "Position y, in m."] = "y"
    z: Annotated[str, rules.NAME, "Position z, in m."] = "z"
    vx: Annotated[str, rules.NAME, "Velocity x, in m/s."] = ""
    vy: Annotated[str, rules.NAME, "Velocity y, in m/s."] = ""
    speed: Annotated[str, rules.NAME, "Speed in m/s, in place of vx and vy."] = ""
    heading: Annotated[str, rules.NAME, "Direction of that speed, in rad."] = ""
    length: Annotated[str, rules.NAME, "Box length, in m."] = ""
    width: Annotated[str, rules.NAME, "Box width, in m."] = ""
    existence: Annotated[str, rules.NAME, "Existence probability."] = ""
    valid: Annotated[str, rules.NAME, "A point in which this is 0 is no object."] = ""
    label: Annotated[str, rules.NAME, "The class, as a number that `labels` translates."] = ""


class Settings(Section):
    """One radar."""

    enabled: Annotated[bool, SWITCH, "Whether the node reads this radar."] = True
    input: Annotated[str, rules.choice(*BUILT_IN_REMAP), "What the driver sends."] = "radar_objects"
    velocities: Annotated[
        str,
        rules.choice("relative", "absolute", ""),
        "Whether RadarTracks' velocities are relative to the vehicle, or absolute (over ground).",
    ] = ""
    fields: Annotated[CloudFields, MAPPING, "The fields of a point cloud."] = CloudFields()
    labels: Annotated[dict[str, str], rules.BY_NUMBER, "The label for a cloud's class."] = {}
    correction: Annotated[Correction, MAPPING, "Mends the mount and stamps.", LIVE] = Correction()
    max_lateral_speed: Annotated[
        float, rules.LIMIT, "Drop RadarTracks whose |velocity.y| reaches this, in m/s.", LIVE
    ] = math.inf
    merged: Annotated[bool, SWITCH, "Whether its objects are in the merged output.", LIVE] = True
    topics: Annotated[Topics, MAPPING, "Topic names; {name} is the radar's name."] = Topics()
    timeout: Annotated[float, POSITIVE, "Seconds of silence until it is reported.", LIVE] = 1.0
    default_position_z: Annotated[float, NUMBER, "Position z in m, if not provided.", LIVE] = 0.0
    default_velocity_z: Annotated[float, NUMBER, "Velocity z in m/s, if not provided.", LIVE] = 0.0
    default_acceleration_z: Annotated[
        float, NUMBER, "Acceleration z in m/s^2, if not provided.", LIVE
    ] = 0.0
    default_size_x: Annotated[float, POSITIVE, "Box length in m, if not provided.", LIVE] = 5.0
    default_size_y: Annotated[float, POSITIVE, "Box width in m, if not provided.", LIVE] = 2.0
    default_size_z: Annotated[float, POSITIVE, "Box height in m, if not provided.", LIVE] = 2.0
    classification_remap: Annotated[
        dict[str, str], rules.REMAP, "The output label for a label of the radar.", LIVE
    ] = BUILT_IN_REMAP["radar_objects"]
    # Always empty after loading, which puts the values of that file in its place.
    param_file: Annotated[str, rules.FILE, "A parameter file of Autoware's adapter."] = ""

    def conflicts(self) -> Iterator[tuple[KeyPath, str]]:
        if self.enabled and self.input == "radar_tracks" and not self.velocities:
            cause = (
                "radar_tracks needs 'velocities: relative' (as an ARS408 sends) or "
                "'velocities: absolute' (as Nebula sends), since the message does not say"
            )
            yield ("input",), cause


# The fields of an object that have a setting `default_<field>`.
DEFAULTED = tuple(
    key.removeprefix("default_") for key in keys(Settings) if key.startswith("default_")
)
# The keys that autoware_radar_objects_adapter has too, under the same names.
ADAPTER_KEYS = (*(f"default_{field}" for field in DEFAULTED), "classification_remap")


class Zone(Section):
    """An area that moves with the vehicle, such as a trailer. Reports inside it are filtered."""

    polygon: Annotated[
        tuple[tuple[float, float], ...], rules.POLYGON, "The corners as [x, y] in ego.frame, in m."
    ] = ()
    enabled: Annotated[bool, SWITCH, "Whether the zone is in force.", LIVE] = True
    radars: Annotated[tuple[str, ...], rules.NAMES, "The radars it is for; by default all."] = ()

    def applies_to(self, radar: str) -> bool:
        return self.enabled and (not self.radars or radar in self.radars)


class EgoSettings(Section):
    frame: Annotated[str, rules.FRAME, "The vehicle's frame."] = "base_link"
    odometry: Annotated[str, VEHICLE_TOPIC, "Input topic for the vehicle's Odometry."] = (
        "/localization/kinematic_state"
    )
    exclude: Annotated[dict[str, Zone], rules.BY_RADAR, "Zones without objects, by name."] = {}


class MergedTopics(Section):
    detections: Annotated[str, VEHICLE_TOPIC, "Output topic for the merged DetectedObjects."] = (
        "~/merged/detections"
    )
    tracks: Annotated[str, VEHICLE_TOPIC, "Output topic for the merged TrackedObjects."] = (
        "~/merged/tracks"
    )


class Merge(Section):
    enabled: Annotated[bool, SWITCH, "Whether the merged output is published."] = True
    topics: Annotated[MergedTopics, MAPPING, "Topic names."] = MergedTopics()
    rate: Annotated[float, rules.between(1, 100), "Merged messages per second."] = 20.0
    max_age: Annotated[
        float, rules.between(0.01, 5), "Age in s at which a radar's frame is left out.", LIVE
    ] = 0.25
    keep: Annotated[Keeps, MAPPING, "Which objects to publish; by default all.", LIVE] = Keeps()


class VehicleFile(Section):
    """One file. It may leave out any key, since another layer may have it."""

    extends: Annotated[
        tuple[str, ...], rules.FILES, "Vehicle files to build on, relative to this file."
    ] = ()
    common: Annotated[Settings, MAPPING, "Settings for every radar."] = Settings()
    radars: Annotated[dict[str, Settings], rules.BY_RADAR, "The radars by name."] = {}
    ego: Annotated[EgoSettings, MAPPING, "The vehicle's frame and its motion."] = EgoSettings()
    merge: Annotated[Merge, MAPPING, "Turns the merged output on."] = Merge()
