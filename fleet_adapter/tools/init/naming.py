"""Tell from the names of topics which radar they belong to."""

import os
import re

# Words that say what kind of topic it is, and not whose.
_KINDS = {"", "radar", "object", "objects", "track", "tracks", "raw", "output", "filtered", "noise"}
_KINDS |= {"points", "pointcloud", "cloud", "pcl", "detection", "detections", "scan", "targets"}
RADAR = re.compile(r"(?i)radar|umrr|(?<![a-z])(ars|srr|esr|mrr|lrr)(?![a-z])")
NOT_RADAR = re.compile("(?i)lidar|velodyne|ouster|hesai|livox|pandar|robosense|camera|perception")


def moves_with_vehicle(frame: str) -> bool:
    return frame.rpartition("/")[2] not in ("map", "odom", "world", "earth")


def words(name: str) -> set[str]:
    return set(re.split("[/_]", name)) - {""}


def folder_of(topic: str) -> str:
    return topic.rpartition("/")[0]


def radar_of(topic: str) -> tuple[str, ...]:
    """Give the words that all topics of one radar's driver have in common.

    /radar/front/objects_raw and /radar/front/noise_objects both give ("front",).
    """
    return tuple(word for word in re.split("[/_]", topic) if word not in _KINDS)


def radar_names(topics: list[str]) -> dict[str, str]:
    """Name each topic's radar after the parts that set the topic apart from the others.

    /radar/front/objects and /radar/rear/objects give "front" and "rear".
    """
    paths = [topic.strip("/").split("/") for topic in topics]
    shared = set(paths[0]).intersection(*paths)
    if len({tuple(path[:-1]) for path in paths}) == len(paths):  # The folders tell them apart.
        shared.update({path[-1] for path in paths}.difference(*(path[:-1] for path in paths)))
    names: dict[str, str] = {}
    for topic, path in zip(topics, paths, strict=True):
        own = [part for part in path if part not in shared]
        name = "_".join(own or path[-2:-1]) or "radar"
        while name in names.values():
            name += "_"
        names[topic] = name
    return names


def radar_info_for(topic: str, objects: list[str], infos: list[str]) -> str | None:
    """Pick the most similar RadarInfo topic, unless it is more like another radar's."""

    def distance(one: str, other: str) -> tuple[int, int]:
        return len(words(one) ^ words(other)), -len(os.path.commonpath([one, other]))

    for info in sorted(infos, key=lambda info: distance(topic, info)):
        if all(distance(topic, info) <= distance(other, info) for other in objects):
            return info
    return None
