"""Draft a vehicle file for the radars in a recording."""

import textwrap
from collections import Counter
from pathlib import Path
from tempfile import gettempdir
from typing import Any, NamedTuple

import yaml

from fleet_adapter import config
from fleet_adapter.bags import BagError
from fleet_adapter.bags.recording import Recording
from fleet_adapter.bags.storage import Channel
from fleet_adapter.config.names import check_topic
from fleet_adapter.config.vehicle import MAX_RADARS
from fleet_adapter.ego import Ego
from fleet_adapter.offline.drafting.naming import radar_info_for, radar_names, radar_of
from fleet_adapter.offline.drafting.velocities import VelocityVerdict, judge_velocities
from fleet_adapter.scratch import scratch_folder
from fleet_adapter.text import printable
from fleet_adapter.wire.messages import ODOMETRY, RADAR_INFO, RADAR_OBJECTS, RADAR_TRACKS
from fleet_adapter.wire.roles import TF_STATIC

__all__ = ["Draft", "draft", "draft_vehicle", "radar_names"]

_DEFAULT = config.EgoSettings()


class Draft(NamedTuple):
    topics: dict[str, dict[str, str]]  # By radar and role.
    verdicts: dict[str, VelocityVerdict]  # Of each radar that sends RadarTracks.
    odometry: str
    notes: list[str]

    def text(self, assume: str = "") -> str:
        """Write the file. `assume` stands in for `velocities` where the bag cannot tell."""
        content = _factored(self.topics)
        for name, verdict in self.verdicts.items():
            kind = {"input": "radar_tracks", "velocities": verdict.velocities or assume}
            content["radars"][name] = kind | content["radars"][name]
        if self.odometry != _DEFAULT.odometry:
            content = {"ego": {"odometry": self.odometry}} | content
        lines = (line for note in self.notes for line in textwrap.wrap(printable(note), 118))
        comments = "".join(f"# {line}\n" for line in lines)
        return comments + yaml.safe_dump(content, sort_keys=False, width=1000)

    def vehicle(self, assume: str = "") -> config.Vehicle:
        """Load the file. Without `assume`, an open question is a ConfigError."""
        with scratch_folder(Path(gettempdir())) as folder:
            (folder / "vehicle.yaml").write_bytes(self.text(assume).encode())
            return config.load_vehicle(folder / "vehicle.yaml")


def draft_vehicle(bag: Path, transforms: Path | None = None) -> str:
    return draft(Recording(bag, transforms)).text()


def draft(recording: Recording) -> Draft:
    objects, tracks = _inputs(recording)
    infos = recording.topics(RADAR_INFO)
    odometry, notes = _odometry(recording)
    if not objects + tracks:
        raise BagError(f"{recording.path} has no topic of type {RADAR_OBJECTS} or {RADAR_TRACKS}")
    if max(len(objects + tracks), len(infos)) > MAX_RADARS:
        raise BagError(f"{recording.path} has more radars than the limit of {MAX_RADARS}")
    try:
        for topic in *objects, *tracks, *infos, odometry:
            check_topic(topic)
    except ValueError as error:
        raise BagError(f"{recording.path}: {error}") from None

    names = radar_names(sorted(objects + tracks))
    folders = Counter(topic.rpartition("/")[0] for topic in names)
    judged = judge_velocities(recording, tracks, Ego(_DEFAULT.frame, odometry, TF_STATIC))
    radars = {}
    for topic, name in names.items():
        folder = topic.rpartition("/")[0]
        if folders[folder] > 1 or topic.endswith(("/detected_objects", "/tracked_objects")):
            folder = topic
        radars[name] = topics = {"objects": topic}
        if topic in judged:
            notes.append(_explain(name, judged[topic]))
        else:
            info = radar_info_for(topic, objects, infos)
            topics["radar_info"] = info or f"{folder}/radar_info"
            if info is None:
                notes.append(
                    f"The bag has no RadarInfo for {name}, so its radar_info topic is a guess."
                )
        topics["detections"] = f"{folder}/detected_objects"
        topics["tracks"] = f"{folder}/tracked_objects"
    return Draft(radars, {names[topic]: judged[topic] for topic in tracks}, odometry, notes)


def _inputs(recording: Recording) -> tuple[list[str], list[str]]:
    """Where a radar has both kinds, take RadarObjects, unless only the other has messages."""
    objects, tracks = recording.topics(RADAR_OBJECTS), recording.topics(RADAR_TRACKS)

    def sending(topics: list[str], kind: str) -> set[tuple[str, ...]]:
        return {radar_of(topic) for topic in topics if recording.counts[Channel(topic, kind)]}

    only_tracks = sending(tracks, RADAR_TRACKS) - sending(objects, RADAR_OBJECTS)
    objects = [topic for topic in objects if radar_of(topic) not in only_tracks]
    served = set(map(radar_of, objects))
    return objects, [topic for topic in tracks if radar_of(topic) not in served]


def _odometry(recording: Recording) -> tuple[str, list[str]]:
    counts = +Counter(
        {t: recording.counts[Channel(t, ODOMETRY)] for t in recording.topics(ODOMETRY)}
    )
    if not counts or _DEFAULT.odometry in counts:
        return _DEFAULT.odometry, []
    busiest, *others = (topic for topic, _ in counts.most_common())
    note = f"ego.odometry is a guess: the bag also has {', '.join(others)}."
    return busiest, [note] if others else []


def _explain(name: str, verdict: VelocityVerdict) -> str:
    if verdict.velocities:
        return f"{name} has {verdict.velocities} velocities: {verdict.evidence}."
    return (
        f"Are the velocities of {name} relative (as an ARS408 sends) or absolute (as Nebula "
        f"sends)? Fill in `velocities` below. The bag cannot tell: {verdict.evidence}."
    )


def _factored(radars: dict[str, dict[str, str]]) -> dict[str, Any]:
    """Move the topics to `common` if one pattern gives them all."""
    patterns = [
        {role: topic.replace(f"/{name}/", "/{name}/") for role, topic in topics.items()}
        for name, topics in radars.items()
    ]
    if len(patterns) > 1 and all(pattern == patterns[0] for pattern in patterns):
        return {"common": {"topics": patterns[0]}, "radars": {name: {} for name in radars}}
    return {"radars": {name: {"topics": topics} for name, topics in radars.items()}}
