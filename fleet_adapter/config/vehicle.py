"""A loaded vehicle file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fleet_adapter.config.mistakes import KeyPath
from fleet_adapter.config.models import EgoSettings, Merge, Settings

MAX_RADARS = 64


@dataclass(frozen=True)
class Radar:
    name: str
    settings: Settings


@dataclass(frozen=True)
class Provenance:
    """How the values at start came about. The keys are the names of ROS parameters."""

    origins: dict[str, str] = field(default_factory=dict)  # Of each value that is written.
    overridden: dict[str, Any] = field(default_factory=dict)  # The files' value, if it differs.
    # Overrides that are not ours, each with our name that it resembles, if any.
    ignored: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Vehicle:
    """All its topics are fully resolved."""

    radars: list[Radar]  # Disabled ones too.
    ego: EgoSettings
    merge: Merge | None
    tf_static: str
    unremapped: Mapping[str, str]  # The name to give ROS for a topic, since it remaps by itself.
    provenance: Provenance = field(compare=False)

    @property
    def needs_ego(self) -> bool:
        """Whether mounts and odometry are of any use."""
        inputs = [radar.settings.input for radar in self.radars if radar.settings.enabled]
        return self.merge is not None or "radar_tracks" in inputs

    def topic_uses(self) -> list[tuple[KeyPath, KeyPath, str]]:
        """List each topic that the node reads or writes, after its section and its key."""
        radars = [radar for radar in self.radars if radar.settings.enabled]
        uses: list[tuple[KeyPath, KeyPath, str]] = []
        if self.needs_ego:
            uses += [(("ego",), ("tf_static",), self.tf_static)]
            uses += [(("ego",), ("odometry",), self.ego.odometry)]
        for radar in radars:
            uses += [
                (("radars", radar.name), ("topics", role), topic)
                for role, topic in radar.settings.topics
                if role != "radar_info" or radar.settings.input == "radar_objects"
            ]
        if self.merge:
            uses += [(("merge",), ("topics", role), topic) for role, topic in self.merge.topics]
        return uses
