"""Draft a vehicle file for the radars in a recording."""

import textwrap
from pathlib import Path
from tempfile import gettempdir
from typing import Any, NamedTuple

import yaml

from fleet_adapter import config
from fleet_adapter.config.models import MAX_RADARS
from fleet_adapter.config.names import check_topic
from fleet_adapter.config.text import printable
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.wire.messages import RADAR_INFO, TRACKED_OBJECTS
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.ego import DEFAULT_EGO, propose_ego
from fleet_adapter.tools.init.naming import NOT_RADAR, RADAR, folder_of, radar_info_for, radar_names
from fleet_adapter.tools.init.noise_filter import is_named_output
from fleet_adapter.tools.init.old_outputs import OldOutputs, find_old_outputs
from fleet_adapter.tools.init.sample import Sample
from fleet_adapter.tools.init.sources import FoundRadars, check_limit, find_radars
from fleet_adapter.tools.init.velocities import VelocityVerdict, judge_velocities
from fleet_adapter.tools.scratch import scratch_folder

_OUTPUTS = {"detections": "detected_objects", "tracks": "tracked_objects"}  # The usual names.


class Draft(NamedTuple):
    radars: dict[str, dict[str, Any]]  # Each one's keys, by its name.
    ego: dict[str, str]  # The keys that differ from their defaults.
    merged_topics: dict[str, str]
    notes: list[str]  # The comments at the top of the file.
    relays: dict[str, str]  # For each topic that repeats a radar's, that one.

    @property
    def undecided(self) -> list[str]:
        """The radars for which the bag cannot tell `velocities`."""
        return [name for name, keys in self.radars.items() if keys.get("velocities") == ""]

    def text(self, assume: str = "") -> str:
        """Write the file. `assume` stands in for `velocities` where the bag cannot tell."""
        content: dict[str, Any] = {"ego": self.ego} if self.ego else {}
        assumed = {name: self.radars[name] | {"velocities": assume} for name in self.undecided}
        content |= _with_common_topics(self.radars | assumed)
        if self.merged_topics:
            content["merge"] = {"topics": self.merged_topics}
        wrap = textwrap.TextWrapper(118, break_long_words=False, break_on_hyphens=False).wrap
        comments = "".join(f"# {line}\n" for note in self.notes for line in wrap(printable(note)))
        return comments + yaml.safe_dump(content, sort_keys=False, width=1000)

    def vehicle(self, assume: str = "") -> config.Vehicle:
        """Load the file. Without `assume`, an undecided radar is a ConfigError."""
        with scratch_folder(Path(gettempdir())) as folder:
            (folder / "vehicle.yaml").write_bytes(self.text(assume).encode())
            return config.load_vehicle(folder / "vehicle.yaml")


def draft(recording: Recording) -> Draft:
    found = find_radars(recording)
    sources, notes, infos = found.sources, found.notes, recording.topics(RADAR_INFO)
    check_limit(recording, max(len(sources), len(infos)), MAX_RADARS)
    old = {role: _old_outputs(recording, found, role) for role in _OUTPUTS}
    merged = {role: outputs.merged for role, outputs in old.items() if outputs.merged}
    ego = propose_ego(recording, found, list(old.values()), notes)
    ego_keys = {
        "frame": ego.frame,
        "odometry": ego.odometry.topic,
        "tf_static": recording.tf_static,
    }
    taken = [topic for outputs in old.values() for topic in (*outputs.own.values(), outputs.merged)]
    _check_names(recording, [*sources, *infos, ego.odometry.topic, recording.tf_static, *taken])

    judged = judge_velocities(recording, sources, ego)
    objects = [topic for topic, keys in sources.items() if keys["input"] == "radar_objects"]
    radars: dict[str, dict[str, Any]] = {}
    for topic, name in radar_names(list(sources)).items():
        keys = radars[name] = {} if topic in objects else dict(sources[topic])
        topics, folder = {"objects": topic}, _output_folder(topic, list(sources))
        if topic in judged:
            notes.append(_explain_velocities(name, judged[topic], keys.get("velocities", "")))
            keys["velocities"] = judged[topic].velocities or keys.get("velocities", "")
        elif topic in objects:
            info = radar_info_for(topic, objects, infos)
            topics["radar_info"] = info or f"{folder}/radar_info"
            if info is None:
                notes.append(f"The bag has no RadarInfo for {name}, so that topic is a guess.")
        if keys.get("input") == "radar_tracks" and is_named_output(topic):
            notes.append(
                f"{name} reads {topic}, since the bag lacks its driver's topic. To replace the "
                "noise filter too, read the driver's topic and set max_lateral_speed."
            )
        elif noise_filter := found.filters.get(topic):
            notes.append(noise_filter.explain(name))
            if noise_filter.limit:
                keys["max_lateral_speed"] = noise_filter.limit
        for role, usual in _OUTPUTS.items():
            topics[role] = old[role].own.get(topic, f"{folder}/{usual}")
        keys["topics"] = topics

    notes += _explain_outputs(old, found.sample, ego.frame)
    notes += _explain_left_out(recording, {*sources, *found.relays, *taken})
    own_ego = {key: value for key, value in ego_keys.items() if value != getattr(DEFAULT_EGO, key)}
    return Draft(radars, own_ego, merged, notes, found.relays)


def _old_outputs(recording: Recording, found: FoundRadars, role: str) -> OldOutputs:
    inputs = {topic: [topic] for topic in found.sources}
    for topic in inputs.keys() & found.filters:
        inputs[topic] += found.filters[topic].passed
    free = [t for t in recording.topics(ROLES[role].type) if t not in found.sources | found.relays]
    return find_old_outputs(inputs, free, found.sample)


def _check_names(recording: Recording, topics: list[str]) -> None:
    try:
        for topic in filter(None, topics):
            check_topic(topic)
    except ValueError as error:
        raise BagError(f"{recording.path}: {error}") from None


def _output_folder(topic: str, inputs: list[str]) -> str:
    """Put outputs in their input's namespace or, if their names would clash there, under it."""
    shared = sum(folder_of(other) == folder_of(topic) for other in inputs) > 1
    return topic if shared or topic.rpartition("/")[2] in _OUTPUTS.values() else folder_of(topic)


def _explain_velocities(name: str, verdict: VelocityVerdict, usual: str) -> str:
    if verdict.velocities:
        return f"{name} has {verdict.velocities} velocities: {verdict.evidence}."
    if usual:
        return (
            f"{name} is assumed to have {usual} velocities, so check that with `inspect` on a "
            f"drive. This bag cannot tell: {verdict.evidence}."
        )
    return (
        f"Are the velocities of {name} relative (as an ARS408 sends) or absolute (as Nebula "
        f"sends)? Fill in `velocities` below. The bag cannot tell: {verdict.evidence}."
    )


def _explain_outputs(old: dict[str, OldOutputs], sample: Sample, frame: str) -> list[str]:
    notes = []
    if any(found.own or found.merged for found in old.values()):
        notes.append(
            "The outputs take over topics that the bag has. On the vehicle, remove the nodes that "
            "publish those, or choose other names."
        )
    for role, found in old.items():
        if (lists := sample.get(found.merged)) and lists[0].frame_id != frame:
            notes.append(f"The merged {role} were in {lists[0].frame_id}, and will be in {frame}.")
    return notes


def _explain_left_out(recording: Recording, used: set[str]) -> list[str]:
    return [
        f"{topic} is left out, as it seems to come from Autoware's radar nodes or a tracker. If it "
        "is all there is of a radar, add that with `input: tracked_objects`."
        for topic in recording.topics(TRACKED_OBJECTS)
        if topic not in used and RADAR.search(topic) and not NOT_RADAR.search(topic)
    ]


def _with_common_topics(radars: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Move the topics to `common` if one pattern gives them all."""
    patterns = [
        {role: topic.replace(f"/{name}/", "/{name}/") for role, topic in keys["topics"].items()}
        for name, keys in radars.items()
    ]
    if len(patterns) > 1 and all(pattern == patterns[0] for pattern in patterns):
        rest = {
            name: {key: value for key, value in keys.items() if key != "topics"}
            for name, keys in radars.items()
        }
        return {"common": {"topics": patterns[0]}, "radars": rest}
    return {"radars": radars}
