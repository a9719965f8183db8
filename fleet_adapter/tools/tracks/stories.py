"""What became of one track over its life."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from fleet_adapter.tools.ledger.lives import LONGEST_ABSENCE, Life

_MOST_PERIODS = 12  # In one timeline.
_SHORTEST_DISAGREEMENT = 0.3  # s. The vehicle and the replay do not tick at the same moments.
_LEAST_ABSENCE = {"tracks": 0.15, "detections": 0.3}  # s. Detections wait for the next frame.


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


@dataclass(slots=True)
class StateTimeline:
    """The states of one track in one output. Of very many, it keeps those nearest to the moment."""

    periods: list[StatePeriod] = field(default_factory=list)
    omitted: int = 0

    def add(self, state: TrackState, since: float, now: float, moment: float) -> None:
        periods = self.periods
        if periods and periods[-1].state == state and now - periods[-1].last < 2 * LONGEST_ABSENCE:
            periods[-1].last = now
            return
        if len(periods) >= _MOST_PERIODS:
            periods.remove(max(periods, key=lambda of: max(of.first - moment, moment - of.last)))
            self.omitted += 1
        periods.append(StatePeriod(state, since, now))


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
    _instead: dict[str, StateTimeline] = field(default_factory=_by_output)
    _unsent_since: dict[str, float] = field(default_factory=dict)

    def note_sent(
        self,
        output: str,
        state: TrackState | None,
        decided: TrackState | None,
        now: float,
        moment: float,
    ) -> None:
        """Take what a recorded message did with it, if anything, and what the vehicle file does."""
        timeline, since = self.sent[output], now
        if state:
            self._unsent_since.pop(output, None)
        else:
            unsent_since = self._unsent_since.setdefault(output, now)
            if now - unsent_since < _LEAST_ABSENCE[output]:
                return
            if not timeline.periods or timeline.periods[-1].last < unsent_since:
                since = unsent_since
            state = decided if decided and not decided.is_present else TrackState("")
        timeline.add(state, since, now, moment)
        if decided and decided.is_present != state.is_present:  # Whose values is no matter.
            instead = TrackState("published") if decided.is_present else decided
            self.note_disagreement(output, instead, since, now, moment)

    def note_disagreement(
        self, output: str, instead: TrackState, since: float, now: float, moment: float
    ) -> None:
        periods = self._instead[output].periods
        if periods and now - periods[-1].last > _SHORTEST_DISAGREEMENT:
            periods[:] = self.disagreements(output)
        self._instead[output].add(instead, since, now, moment)

    def disagreements(self, output: str) -> list[StatePeriod]:
        """Give what the vehicle file would have done instead of what was sent."""
        periods = self._instead[output].periods
        return [of for of in periods if of.last - of.first >= _SHORTEST_DISAGREEMENT]
