"""Choose the frames that belong to the present, whatever some radars' clocks say."""

from typing import TypeVar

from fleet_adapter.events.report import START_UP
from fleet_adapter.timing.arrivals import JUMP, Arrivals

Feed = TypeVar("Feed", bound=Arrivals)

_LEAST_STEP = 1000  # ns. A stamp in float64 seconds still shows it.

_LONGEST_PERIOD = 0.1  # s
_LEAD = 0.2  # s. Latencies and the wait for a tick put healthy radars less far ahead of others.
_USUAL_LEAD = 0.05  # s
_SETTLING = 1.0  # s. When a replay loops, the radars jump one after the other.


def agrees(present: float, clock: float) -> bool:
    """Say whether a frame's time is a little before a clock's, as it is on a healthy vehicle."""
    return -JUMP < present - clock < _USUAL_LEAD


def in_step(
    feeds: list[Feed], witnesses: list[float], time: float, now: float, max_age: float
) -> list[Feed]:
    """Return the feeds to merge, and tell the others why not.

    `witnesses` are what other clocks show, the best first. The radars that agree with one set the
    time. If none does, as in a replay on the system's clock, the majority does.
    """
    present = {
        feed: feed.stamp / 1e9 + min(time - feed.arrived, _LONGEST_PERIOD)
        for feed in feeds
        if abs(time - feed.arrived) <= max_age
    }
    for witness in witnesses:
        if trusted := [shown for shown in present.values() if agrees(shown, witness)]:
            break
    voters = sorted(trusted or (shown for feed, shown in present.items() if not feed.outcast))
    if not voters:
        for feed in present:
            feed.left_out.record(now, feed.left_out.detail)
        return []
    middle = voters[(len(voters) - 1) // 2], voters[len(voters) // 2]
    anchor = middle[1]
    if not trusted and middle[1] - middle[0] > _LEAD:  # Stay with the radar that was used last.
        anchor = present[max((f for f in present if present[f] in middle), key=lambda f: f.used)]

    newest = max(feed.stamp for feed, shown in present.items() if shown - anchor <= _LEAD) / 1e9
    oldest = min(newest, anchor + _USUAL_LEAD) - max_age
    chosen = []
    for feed, shown in present.items():
        lead = shown - anchor
        # Once out, a radar must come well within the limit, so that it does not come and go.
        limit = _LEAD / 2 if now - feed.left_out.last < _SETTLING else _LEAD
        if lead <= limit and feed.stamp / 1e9 >= oldest:
            feed.outcast = False
            chosen.append(feed)
        elif feed.fresh and now - feed.jumped > _SETTLING:
            feed.outcast = feed.outcast or (bool(trusted) and abs(lead) > _LEAD)
            side = "ahead of" if lead > 0 else "behind"
            feed.left_out.record(now, f"its stamps are {abs(lead):.2f} s {side} the other radars'")
    return chosen


class MergedStamps:
    def __init__(self, now: float) -> None:
        self._silent_until = now + START_UP  # The first frame says best what the time is.
        self._stamp: int | None = None  # Of the last message.
        self._newest = -(2**63)  # The last stamp that came from a frame.
        self._lag: float | None = JUMP  # Of the frames behind the node's clock, if they keep to it.

    def went_back(self, stamp: int) -> bool:
        return stamp < self._newest - JUMP * 1e9

    def advance(self, stamp: int, clock: float) -> bool:
        if stamp <= self._newest and not self.went_back(stamp):
            return False
        self._lag = clock - stamp / 1e9 if agrees(stamp / 1e9, clock) else None
        self._stamp = self._newest = stamp
        return True

    def of_silence(self, clock: float, max_age: float, now: float) -> int | None:
        stamp = 0 if self._lag is None else round((clock - self._lag - max_age) * 1e9)
        if self._stamp is not None:
            stamp = max(stamp, self._stamp + _LEAST_STEP)
        elif now < self._silent_until or stamp <= 0:
            return None
        self._stamp = stamp
        return stamp
