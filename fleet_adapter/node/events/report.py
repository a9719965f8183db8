"""What the manager says twice a second, for a shell to publish, log or sum up."""

from enum import IntEnum
from typing import NamedTuple

PERIOD = 0.5  # Seconds between two reports.
START_UP = 5.0  # Seconds that inputs may take to find their publishers.


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


class Finding(NamedTuple):
    """A cause, which is one of a few fixed phrases, and the particulars that follow it."""

    cause: str
    detail: str

    def __str__(self) -> str:
        return self.cause + self.detail


class Status(NamedTuple):
    level: Level
    findings: list[Finding]

    @property
    def message(self) -> str:
        return "; ".join(map(str, self.findings)) or "OK"


class Report(NamedTuple):
    name: str  # A radar's, or "merged".
    status: Status
    values: dict[str, object]  # A name always has the same keys.
    starting_up: bool  # Inputs may still be finding their publishers, so a fault is no news.
    news: list[str]  # Lines to log once.
