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


class Settings(Section):
    """One radar."""

    enabled: Annotated[bool, SWITCH, "Whether the node reads this radar."] = True
    input: Annotated[str, rules.choice(*BUILT_IN_REMAP), "What the driver sends."] = "radar_objects"
    velocities: Annotated[
        str,
        rules.choice("relative", "absolute", ""),
        "Whether RadarTracks' velocities are relative to the vehicle, or absolute (over ground).",
    ] = ""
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


class EgoSettings(Section):
    frame: Annotated[str, rules.FRAME, "The vehicle's frame."] = "base_link"
    odometry: Annotated[str, VEHICLE_TOPIC, "Input topic for the vehicle's Odometry."] = (
        "/localization/kinematic_state"
    )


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
