"""A counter with a time."""

import math
from dataclasses import dataclass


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
