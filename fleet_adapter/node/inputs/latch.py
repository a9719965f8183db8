"""Hold a radar's frames back until it has said which fields it fills."""

from dataclasses import dataclass
from functools import cached_property

from fleet_adapter.config import DEFAULTED
from fleet_adapter.node.ego.radar_mount import RadarMount
from fleet_adapter.node.wire.cdr import decode
from fleet_adapter.node.wire.frame import without_stamp
from fleet_adapter.node.wire.messages import RADAR_INFO

REQUIRED = (
    "existence_probability",
    "position_x",
    "position_y",
    "velocity_x",
    "velocity_y",
    "acceleration_x",
    "acceleration_y",
    "orientation",
)
KNOWN = (*REQUIRED, *DEFAULTED, "orientation_std", "orientation_rate", "orientation_rate_std")


class NoRadarInfo(Exception):
    """A frame has come before the first complete RadarInfo."""


@dataclass(frozen=True)
class Declaration:
    """What one RadarInfo says. Field names that mean nothing to the adapter are left out."""

    fields: frozenset[str]
    absolute_dynamics: bool
    frame_id: str  # The mount's.

    @classmethod
    def decode(cls, data: bytes) -> "Declaration":
        info = decode(RADAR_INFO, data)
        names = frozenset(field["field_name"]["data"] for field in info["object_fields_info"])
        return cls(names.intersection(KNOWN), info["absolute_dynamics"], info["header"]["frame_id"])

    @property
    def missing(self) -> list[str]:
        return [name for name in REQUIRED if name not in self.fields]

    @cached_property
    def defaulted(self) -> list[str]:
        return [name for name in DEFAULTED if name not in self.fields]


@dataclass
class Latch:
    """The first complete declaration, which is final, and the latest one, for diagnostics."""

    mount: RadarMount  # It learns its frame from the first.
    latched: Declaration | None = None
    latest: Declaration | None = None
    _content: bytes | None = None

    def offer(self, data: bytes) -> None:
        """Take a RadarInfo, or raise DecodeError. The same one comes again and again."""
        if (content := without_stamp(data)) == self._content:
            return
        self.latest = declaration = Declaration.decode(data)
        self._content = content
        if self.latched is None and not declaration.missing:
            self.latched, self.mount.named_frame = declaration, declaration.frame_id
