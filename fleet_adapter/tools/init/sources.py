"""Find the topics of a recording that are radars, one topic for each radar."""

import re
from itertools import permutations
from statistics import median
from typing import NamedTuple

from fleet_adapter.config.models import MAX_RADARS
from fleet_adapter.node.ego import Ego
from fleet_adapter.node.inputs import MESSAGE_OF
from fleet_adapter.node.wire.messages import DETECTED_OBJECTS, POINT_CLOUD, TRACKED_OBJECTS
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.clouds import judge_cloud
from fleet_adapter.tools.init.naming import radar_of
from fleet_adapter.tools.init.noise_filter import NoiseFilter, find_noise_filters, is_named_output
from fleet_adapter.tools.init.old_outputs import is_another_adapters, is_named_behind_the_radars
from fleet_adapter.tools.init.sample import Sample, Sources, mostly, read_sample, readers_of

_TOPICS_PER_RADAR = 6  # Its four kinds of object list, and the two topics of a noise filter.
_MOST_LISTED = 12
# What to do with a bag without radars, by the types that it has.
_WAYS_ON = {
    r"nebula_msgs/|continental_\w*msgs/": "If that is a radar's, replay it through Nebula with "
    "launch_hw:=false, and record radar_objects and radar_info, or objects_raw.",
    "can_msgs/|udp_msgs/|ros2_socketcan_msgs/": "If that is a radar's, replay it through the "
    "radar's driver, and record the objects.",
    "off_highway_radar_msgs/": "Record the driver's point cloud, objects_pcl.",
    "radar_msgs/msg/RadarScan": "Those are raw detections, without ids. Record tracked objects.",
    "autoware_auto_perception_msgs/": "Autoware replaced the autoware_auto_* types in 2024, and "
    "they are not read. Record the radars' drivers, or convert it to autoware_perception_msgs.",
    r"\w+/\w+$": "That is a ROS 1 type. Convert the recording with rosbags-convert.",
    "autoware_perception_msgs/msg/(Tracked|Detected)Objects": "That seems to be the output of "
    "Autoware's radar nodes or of a tracker. Record the radars' drivers or, if TrackedObjects are "
    "one radar's after all, write a vehicle file with `input: tracked_objects`.",
}


class FoundRadars(NamedTuple):
    sources: Sources
    filters: dict[str, NoiseFilter]  # By the driver's topic.
    relays: dict[str, str]  # For each topic that repeats a radar's, that one.
    sample: Sample
    notes: list[str]


def find_radars(recording: Recording) -> FoundRadars:
    """Raises BagError if there is none."""
    clouds = {topic: judge_cloud(recording, topic) for topic in recording.topics(POINT_CLOUD)}
    sources: Sources = {
        topic: {"input": kind, **(clouds[topic].keys if message == POINT_CLOUD else {})}
        for kind, message in MESSAGE_OF.items()
        for topic in recording.topics(message)
        if message != POINT_CLOUD or clouds[topic].keys
    }
    tracked = recording.topics(TRACKED_OBJECTS)
    twins = (sources.keys() - tracked) | {*recording.topics(DETECTED_OBJECTS)}
    for topic in tracked:
        if is_named_behind_the_radars(topic, twins):
            del sources[topic]
    check_limit(recording, len(sources), _TOPICS_PER_RADAR * MAX_RADARS)
    readers = readers_of(sources, Ego("", "", ""))
    sample = read_sample(recording, readers)

    relays = _find_relays(sources, sample)
    tracks = [t for t, keys in sources.items() if keys["input"] == "radar_tracks"]
    unrelayed = {of: readers[of] for of in readers if of.topic in set(tracks) - set(relays)}
    filters = {found.raw: found for found in find_noise_filters(recording, unrelayed, sample)}
    repeats = {*relays, *(topic for found in filters.values() for topic in found.outputs)}
    left = {topic: keys for topic, keys in sources.items() if topic not in repeats}
    adapted = [topic for topic, keys in left.items() if keys["input"] == "tracked_objects"]
    silent = {channel.topic for channel in readers if not recording.counts[channel]}
    drivers = _best_kinds({t: keys for t, keys in left.items() if t not in adapted}, silent)
    adapters = {
        topic: left[topic]
        for topic in adapted
        if is_another_adapters(topic, [t for t in drivers or adapted if t != topic], twins, sample)
    }
    sources = dict(sorted((drivers | adapters).items()))

    radars = set(map(radar_of, sources))
    notes = [
        verdict.note
        for topic, verdict in clouds.items()
        if verdict.note and (topic in sources or not (verdict.keys or radar_of(topic) in radars))
    ]
    if not sources:
        raise BagError(*_without_radars(recording), *notes)
    notes += [
        f"{topic} is taken for one radar's objects, from another adapter." for topic in adapters
    ]
    relays = {relay: topic for relay, topic in relays.items() if topic in sources}
    notes += [f"{relay} repeats {topic}, so they are one radar." for relay, topic in relays.items()]
    return FoundRadars(sources, filters, relays, sample, notes)


def check_limit(recording: Recording, topics: int, most: int) -> None:
    if topics > most:
        raise BagError(f"{recording.path} has more radars than the limit of {MAX_RADARS}")


def _find_relays(sources: Sources, sample: Sample) -> dict[str, str]:
    """Find the topics whose frames come on another topic first, though these differ over time."""
    arrivals = {  # Of each set of positions.
        topic: {hash(of.positions.tobytes()): of.time for of in sample[topic] if of.length}
        for topic in sources
    }
    relays: dict[str, str] = {}
    for one, other in permutations(sources, 2):
        if one in relays or other in relays or is_named_output(other):
            continue
        first, times = arrivals[one], arrivals[other]
        repeats = mostly([frame in first for frame in times])
        if repeats and sources[one]["input"] == sources[other]["input"]:
            # A noise filter's output has the same stamps too, but now and then fewer objects.
            lengths = {of.stamp: of.length for of in sample[one]}
            is_whole = all(lengths.get(of.stamp, of.length) == of.length for of in sample[other])
            later = median(times[frame] - first[frame] for frame in times.keys() & first)
            if is_whole and later >= 0:
                relays[other] = one
    return relays


def _best_kinds(sources: Sources, silent: set[str]) -> Sources:
    """Where a radar sends several kinds of list, take the first in INPUT_TYPES with messages."""
    best: dict[tuple[str, ...], str] = {}
    for topic in sorted(sources, key=lambda topic: topic in silent):
        best.setdefault(radar_of(topic), sources[topic]["input"])
    return {t: keys for t, keys in sources.items() if keys["input"] == best[radar_of(t)]}


def _without_radars(recording: Recording) -> list[str]:
    """Say what the bag has, and how to get to a recording that can be used."""
    channels = sorted(recording.counts)
    listed = [f"{topic} ({kind})" for topic, kind in channels[:_MOST_LISTED]]
    listed += [f"and {len(channels) - len(listed)} more"] if len(channels) > len(listed) else []
    lines = [
        f"{recording.path} has no topic of type RadarObjects or RadarTracks, and no PointCloud2 or "
        "TrackedObjects with one radar's objects.",
        f"It has {', '.join(listed) or 'no topic at all'}.",
    ]
    for pattern, way_on in _WAYS_ON.items():
        if fitting := [channel for channel in channels if re.match(pattern, channel.type)]:
            topic, kind = min(fitting, key=lambda channel: "radar" not in channel.topic)
            lines.append(f"{topic} has {kind}. {way_on}")
    return lines
