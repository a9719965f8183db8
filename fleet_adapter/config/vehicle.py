"""A loaded vehicle file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fleet_adapter.config.models import EgoSettings, Merge, Settings


@dataclass(frozen=True)
class Radar:
    name: str
    settings: Settings


@dataclass(frozen=True)
class Provenance:
    """Where the values at start came from. The keys are the names of ROS parameters."""

    # Where each value that is not a default was written, such as "base.yaml:6".
    origins: dict[str, str] = field(default_factory=dict)
    # For each value that an override changed: what the files give (None if nothing), and what the
    # override gives. Topics are as written, so they may have {name}.
    overridden: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    # Other nodes' parameters, each with the parameter of ours that it resembles, if any.
    ignored: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class Vehicle:
    """A vehicle's effective settings. Every topic in them is absolute and remapped."""

    radars: list[Radar]  # Disabled ones too.
    ego: EgoSettings
    merge: Merge | None
    # Each topic's name before remapping. ROS must be given that, or it would remap twice.
    unremapped: Mapping[str, str]
    provenance: Provenance = field(compare=False)

    @property
    def needs_ego(self) -> bool:
        """Whether the node needs the mounts and the odometry."""
        inputs = [radar.settings.input for radar in self.radars if radar.settings.enabled]
        return bool(self.merge or self.ego.exclude or set(inputs) - {"radar_objects"})
