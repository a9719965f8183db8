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

    # Where each value that is no default was written, such as "base.yaml:6".
    origins: dict[str, str] = field(default_factory=dict)
    # What the files give for each value that an override changed; None if they give nothing.
    overridden: dict[str, Any] = field(default_factory=dict)
    # Overrides that are not ours, each with our name that it resembles, if any.
    ignored: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Vehicle:
    """A vehicle's effective settings. Every topic in them is absolute and remapped."""

    radars: list[Radar]  # Disabled ones too.
    ego: EgoSettings
    merge: Merge | None
    tf_static: str
    # Each topic's name before remapping. ROS must be given that, or it would remap twice.
    unremapped: Mapping[str, str]
    provenance: Provenance = field(compare=False)

    @property
    def needs_ego(self) -> bool:
        """Whether the node needs the mounts and the odometry."""
        inputs = [radar.settings.input for radar in self.radars if radar.settings.enabled]
        return self.merge is not None or "radar_tracks" in inputs

    def topic_uses(self) -> list[tuple[KeyPath, KeyPath, str]]:
        """List the section, the key and the name of each topic that the node reads or writes."""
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
