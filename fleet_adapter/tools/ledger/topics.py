"""Find the topics of detections and tracks in a recording, and tell whose they are."""

import fnmatch
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from fleet_adapter.config import Vehicle
from fleet_adapter.node.inputs import MESSAGE_OF
from fleet_adapter.tools.bags import BagError, Channel
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.naming import folder_of, radar_names
from fleet_adapter.tools.ledger.object_list import TYPES


class ObjectTopic(NamedTuple):
    name: str
    kind: str  # "detections" or "tracks"
    radar: str = ""  # Unless it is a merged topic.

    @property
    def channel(self) -> Channel:
        return Channel(self.name, TYPES[self.kind])


def has_frames(recording: Recording, vehicle: Vehicle | None) -> bool:
    """Say whether a bag has a driver's frames. Without a vehicle, tracks count as outputs."""
    if vehicle:
        read = {radar.settings.topics.objects for radar in vehicle.radars}
        return any(channel.topic in read for channel in +recording.counts)
    types = {*MESSAGE_OF.values()} - {TYPES["tracks"]}
    return any(channel.type in types for channel in +recording.counts)


def outputs_of(vehicle: Vehicle) -> list[ObjectTopic]:
    """List a vehicle's outputs, the merged ones first."""
    merged = (
        [ObjectTopic(name, kind) for kind, name in vehicle.merge.topics] if vehicle.merge else []
    )
    return merged + [
        ObjectTopic(getattr(radar.settings.topics, kind), kind, radar.name)
        for radar in vehicle.radars
        if radar.settings.enabled
        for kind in TYPES
    ]


def object_topics(recording: Recording, vehicle: Vehicle | None = None) -> list[ObjectTopic]:
    """A topic is a radar's if it is that radar's output, or has the radar's name in its path."""
    outputs = {topic[:2]: topic for topic in outputs_of(vehicle)} if vehicle else {}
    inputs = {
        radar.name: radar.settings.topics.objects.split("/")
        for radar in (vehicle.radars if vehicle else ())
        if radar.settings.enabled
    }
    # A name such as `radar` may be a part of every radar's topics, and then it tells nothing.
    telling = {name for name in inputs if sum(name in parts for parts in inputs.values()) < 2}
    read = {radar.settings.topics.objects for radar in (vehicle.radars if vehicle else ())}
    found = []
    for kind, message_type in TYPES.items():
        for name in sorted(set(recording.topics(message_type)) - read):
            named = telling.intersection(name.split("/"))
            guess = ObjectTopic(name, kind, named.pop() if len(named) == 1 else "")
            found.append(outputs.get((name, kind), guess))
    return found


def named_topics(
    recording: Recording, names: Sequence[str], vehicle: Vehicle | None = None
) -> list[ObjectTopic]:
    """Look up the topics that a user has typed, in which * stands for anything."""
    known = {topic.name: topic for topic in object_topics(recording, vehicle)}
    patterns = [
        name if name[:1] in "/*" else "/" + name
        for name in (of.strip().rstrip("/") for of in names)
    ]
    matches = {pattern: fnmatch.filter(known, pattern) for pattern in patterns}
    if missing := [pattern for pattern, found in matches.items() if not found]:
        raise BagError(
            f"{recording.path} has no detections or tracks on {', '.join(missing)}.",
            *topics_on_offer(recording, vehicle),
        )
    return [known[name] for name in dict.fromkeys(chain(*matches.values()))]


def recorded_outputs(
    recording: Recording, vehicle: Vehicle | None, names: Sequence[str] = ()
) -> list[ObjectTopic]:
    """Give the named topics, or else the vehicle's outputs, as far as the bag has messages.

    Without a vehicle it gives all, and tells the radars and the merged topics by their names.
    """
    topics = named_topics(recording, names, vehicle) if names else object_topics(recording, vehicle)
    topics = [of for of in topics if recording.counts[of.channel]]
    if vehicle:
        return topics if names else [topic for topic in outputs_of(vehicle) if topic in topics]
    merged = merged_by_name([topic.name for topic in object_topics(recording)])
    radars = {}
    for kind in TYPES:
        if alike := [of.name for of in topics if of.kind == kind and of.name not in merged]:
            radars.update(radar_names(alike))
    return [topic._replace(radar=radars.get(topic.name, "")) for topic in topics]


def merged_by_name(topics: list[str]) -> list[str]:
    """Pick those with `merged` in their path, and those that lie above two radars' folders."""
    folders = set(map(folder_of, topics))
    return [
        topic
        for topic in topics
        if "merged" in topic.split("/")
        or sum(folder_of(folder) == folder_of(topic) != folder for folder in folders) > 1
    ]


def topics_on_offer(recording: Recording, vehicle: Vehicle | None) -> list[str]:
    """List the topics that a user can choose from."""
    names = [f"  {topic.name}" for topic in object_topics(recording, vehicle)]
    return ["It has them on:", *names] if names else ["It has none on any topic."]
