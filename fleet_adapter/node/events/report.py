"""What the manager says twice a second, for a shell to publish, log or sum up."""

import math
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple

from fleet_adapter.node.events.causes import Cause

PERIOD = 0.5  # Seconds between two reports.
START_UP = 5.0  # Seconds that inputs may take to find their publishers.


@dataclass(slots=True)
class Event:
    """How often something happened, when it last did, and what was said about it then."""

    count: int = 0
    last: float = -math.inf
    detail: str = ""

    def record(self, now: float, detail: str = "") -> None:
        self.count += 1
        self.last = now
        self.detail = detail


class Level(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


class Finding:
    """A cause and its numbers. It becomes a sentence only where a person is to read it.

    `wording` follows the cause's phrase, and is a literal template for `str.format`:
    `Finding(Cause.LOW_RATE, " on {topic}: {rate:.1f} Hz", topic=topic, rate=1 / period)`.
    Names of topics, frames and radars go among the numbers too, never into the template.
    """

    __slots__ = "cause", "numbers", "wording"

    def __init__(self, cause: Cause, wording: str = "", **numbers: Any) -> None:
        self.cause, self.wording, self.numbers = cause, wording, numbers

    def followed_by(self, wording: str, **numbers: Any) -> "Finding":
        return Finding(self.cause, self.wording + wording, **self.numbers | numbers)

    def __str__(self) -> str:
        try:
            return self.cause.phrase + self.wording.format_map(self.numbers)
        except (LookupError, TypeError, ValueError):  # A slip in a wording must not end the node.
            return f"{self.cause.phrase}: {self.numbers}"

    def __repr__(self) -> str:
        return f"<{self.cause.code}: {self}>"


def on_topic(cause: Cause, topic: str, wording: str = "", **numbers: Any) -> Finding:
    """Make a finding of the usual form, "<phrase> on <topic>: <wording>"."""
    return Finding(cause, " on {topic}" + ": " * bool(wording) + wording, topic=topic, **numbers)


def of_event(cause: Cause, topic: str, event: Event) -> Finding:
    return on_topic(cause, topic, "{detail}", detail=event.detail)


class Status(NamedTuple):
    level: Level
    findings: list[Finding]

    @property
    def message(self) -> str:
        return "; ".join(map(str, self.findings)) or "OK"

    @property
    def codes(self) -> list[str]:
        """The code of each cause, once."""
        return list(dict.fromkeys(finding.cause.code for finding in self.findings))


class Report(NamedTuple):
    name: str  # A radar's, or "merged".
    status: Status
    values: dict[str, object]  # A name always has the same keys.
    starting_up: bool  # Inputs may still be finding their publishers, so a fault is no news.
    news: list[str]  # Lines to log once.
