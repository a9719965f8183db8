"""What became of one track over its life."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from fleet_adapter.tools.ledger.lives import Life

_MOST_PERIODS = 12  # In one timeline.
_LONGEST_BREAK = 0.6  # s, within one period.


class TrackState(NamedTuple):
    """What an output does with a track."""

    fate: str  # Or "" if the track was not sent and nothing says why.
    reason: str = ""
    uuid: bytes = b""  # Under which it was published, or to which it was joined.
    values_of: tuple[str, bytes] | None = None  # If it was joined: that track's radar and UUID.

    @property
    def is_present(self) -> bool:
        return self.fate in ("published", "joined")


@dataclass(slots=True)
class StatePeriod:
    state: TrackState
    first: float
    last: float
    least: float  # s. If it is shorter, it does not count.

    @property
    def counts(self) -> bool:
        return self.last - self.first >= self.least


@dataclass(slots=True)
class StateTimeline:
    """The states of one track in one output. Of very many, it keeps those nearest to the moment."""

    periods: list[StatePeriod] = field(default_factory=list)
    omitted: int = 0

    def add(self, state: TrackState, now: float, moment: float, least: float = 0.0) -> None:
        periods = self.periods
        if periods and (periods[-1].state != state or now - periods[-1].last > _LONGEST_BREAK):
            self.forget_if_brief()
        if periods and periods[-1].state == state and now - periods[-1].last < _LONGEST_BREAK:
            periods[-1].last = now
            return
        if len(periods) >= _MOST_PERIODS:
            periods.remove(max(periods, key=lambda of: max(of.first - moment, moment - of.last)))
            self.omitted += 1
        periods.append(StatePeriod(state, now, now, least))

    def forget_if_brief(self) -> None:
        if self.periods and not self.periods[-1].counts:
            self.periods.pop()

    def shown(self) -> list[StatePeriod]:
        return [period for period in self.periods if period.counts]


def _by_output() -> dict[str, StateTimeline]:
    return defaultdict(StateTimeline)


@dataclass(eq=False, slots=True)
class Track(Life):
    existence: tuple[float, float] = (1.0, 0.0)  # The least and the greatest probability.
    merges: int = 0  # The merged messages in which it could be joined.
    joins: Counter[str] = field(default_factory=Counter)  # How many joined it to each other radar.
    partners: dict[str, bytes] = field(default_factory=dict)  # Those radars' tracks at the moment.
    decided: dict[str, StateTimeline] = field(default_factory=_by_output)  # By the vehicle file.
    sent: dict[str, StateTimeline] = field(default_factory=_by_output)  # As the bag shows.
    instead: dict[str, StateTimeline] = field(default_factory=_by_output)  # Where those differ.
