"""Draft a vehicle file for the radars in a recording."""

import os
import re
from collections import Counter
from pathlib import Path

import yaml

from fleet_adapter.bags import BagError
from fleet_adapter.bags.recording import Recording
from fleet_adapter.config.names import check_topic
from fleet_adapter.config.vehicle import MAX_RADARS
from fleet_adapter.wire.messages import RADAR_INFO, RADAR_OBJECTS


def draft_vehicle(bag: Path) -> str:
    recording = Recording(bag)
    objects, infos = recording.topics(RADAR_OBJECTS), recording.topics(RADAR_INFO)
    if not objects:
        raise BagError(f"{bag} has no topic of type {RADAR_OBJECTS}")
    if max(len(objects), len(infos)) > MAX_RADARS:
        raise BagError(f"{bag} has more radars than the limit of {MAX_RADARS}")
    try:
        for topic in objects + infos:
            check_topic(topic)
    except ValueError as error:
        raise BagError(f"{bag}: {error}") from None

    folders = Counter(topic.rpartition("/")[0] for topic in objects)
    radars, notes = {}, ""
    for topic, name in radar_names(objects).items():
        folder = topic.rpartition("/")[0]
        if folders[folder] > 1 or topic.endswith(("/detected_objects", "/tracked_objects")):
            folder = topic
        info = _radar_info_for(topic, objects, infos)
        if info is None:
            notes += f"# The bag has no RadarInfo for {name}, so its radar_info topic is a guess.\n"
        radars[name] = {
            "objects": topic,
            "radar_info": info or f"{folder}/radar_info",
            "detections": f"{folder}/detected_objects",
            "tracks": f"{folder}/tracked_objects",
        }
    return notes + yaml.safe_dump(_factored(radars), sort_keys=False, width=1000)


def radar_names(topics: list[str]) -> dict[str, str]:
    """Name each topic's radar after the parts that set the topic apart from the others."""
    paths = [topic.strip("/").split("/") for topic in topics]
    shared = set(paths[0]).intersection(*paths)
    names: dict[str, str] = {}
    for topic, path in zip(topics, paths, strict=True):
        own = [part for part in path if part not in shared]
        name = "_".join(own or path[-2:-1]) or "radar"
        while name in names.values():
            name += "_"
        names[topic] = name
    return names


def _radar_info_for(topic: str, objects: list[str], infos: list[str]) -> str | None:
    """Pick the most similar RadarInfo topic, unless it is more like another radar's."""

    def distance(one: str, other: str) -> tuple[int, int]:
        words, other_words = (set(re.split("[/_]", name)) for name in (one, other))
        return len(words ^ other_words), -len(os.path.commonpath([one, other]))

    ours = [
        info for info in infos if distance(topic, info) == min(distance(t, info) for t in objects)
    ]
    return min(ours, key=lambda info: distance(topic, info), default=None)


def _factored(radars: dict[str, dict[str, str]]) -> dict[str, object]:
    """Move the topics to `common` if one pattern gives them all."""
    patterns = [
        {role: topic.replace(f"/{name}/", "/{name}/") for role, topic in topics.items()}
        for name, topics in radars.items()
    ]
    if len(patterns) > 1 and all(pattern == patterns[0] for pattern in patterns):
        return {"common": {"topics": patterns[0]}, "radars": {name: {} for name in radars}}
    return {"radars": {name: {"topics": topics} for name, topics in radars.items()}}
