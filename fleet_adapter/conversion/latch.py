"""Hold a radar's frames back until it has said which fields it fills."""

from dataclasses import dataclass

from fleet_adapter.wire.cdr import decode
from fleet_adapter.wire.messages import RADAR_INFO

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
# Each of these has a setting `default_<field>` for radars that do not declare it.
DEFAULTED = ("position_z", "velocity_z", "acceleration_z", "size_x", "size_y", "size_z")
KNOWN = (*REQUIRED, *DEFAULTED, "orientation_std", "orientation_rate", "orientation_rate_std")


@dataclass(frozen=True)
class Declaration:
    """What one RadarInfo says. Field names that mean nothing to the adapter are left out."""

    fields: frozenset[str]
    absolute_dynamics: bool

    @classmethod
    def decode(cls, data: bytes) -> "Declaration":
        info = decode(RADAR_INFO, data)
        names = frozenset(field["field_name"]["data"] for field in info["object_fields_info"])
        return cls(names.intersection(KNOWN), info["absolute_dynamics"])

    @property
    def missing(self) -> list[str]:
        return [name for name in REQUIRED if name not in self.fields]

    @property
    def defaulted(self) -> list[str]:
        return [name for name in DEFAULTED if name not in self.fields]


@dataclass
class Latch:
    """The first complete declaration, which is final, and the latest one, for diagnostics."""

    latched: Declaration | None = None
    latest: Declaration | None = None

    def offer(self, declaration: Declaration) -> None:
        self.latest = declaration
        if self.latched is None and not declaration.missing:
            self.latched = declaration
