"""Decide which clock is right, and how far a stamp may be from it."""

import math
from statistics import median

from fleet_adapter.node.timing.clock import Clock

EARLY = 0.15  # s by which a frame may arrive before its stamp.
LATE = 0.3  # s by which it may arrive after its stamp, unless `max_age` is more.

_USUAL_DELAY = 0.05  # s from a radar's stamp to the arrival of its frame.
_RECORDED = 5.0  # s. Stamps must be this far behind the node's clock to pass for a replay.
_REPLAY_JITTER = 0.2  # s by which frames may be later in a replay, which may be a fast one.
_ODOMETRY_LASTS = 0.6  # s after its last message, for which the odometry has a say.


class Reference:
    """The node's clock, unless the inputs show that they come from a recording.

    A bag that is played without `use_sim_time` has stamps far behind the node's clock, and is
    still to be merged. One radar with such stamps on a vehicle has a wrong clock, and is not.

    An offset is a stamp minus the node's clock at the message's arrival, in seconds.
    """

    def __init__(self, clock: Clock, odometry_stamps: list[int]) -> None:
        self.clock = clock
        self.max_age = 0.0  # Of the merged output, if there is one.
        self.is_node_clock = True
        self.offset = 0.0  # The right clock minus the node's.
        self.early, self.late = EARLY, LATE  # With the slack that a coarse /clock needs.
        self.slack = 0.0
        self.recorded_stamp = 0  # The newest of the odometry, while that sets the time.
        self._odometry_stamps = odometry_stamps
        self._odometry = 0, 0.0, -math.inf  # Its newest stamp, seen by `pace` and the steady clock.
        self._confirmed = False  # Something has kept to the node's clock.
        self._replay_slack = 0.0

    def fits_node_clock(self, offset: float) -> bool:
        return -self.late <= offset <= self.early

    def fits(self, offset: float, aged: float = 0.0) -> bool:
        """Say whether a frame keeps to the right clock. It may be `aged` seconds later as well."""
        return -self.late - self._replay_slack - aged <= offset - self.offset <= self.early

    def has_gone_back(self, stamp: int, now: float) -> bool:
        """Say whether a stamp that was right earlier now lies in the future."""
        return self.lead(stamp, now) > self.early + self._replay_slack + _USUAL_DELAY

    def lead(self, stamp: int, now: float) -> float:
        """Return by how many seconds a stamp is ahead of the right clock."""
        return stamp / 1e9 - self.clock.at(now) - self.offset

    def choose(self, offsets: list[float], unblamed: list[float], now: float) -> None:
        """Choose the right clock.

        `offsets` are those of all radars that are sending. `unblamed` are those among them that
        have not been wrong for long, and only one of these can begin a replay.
        """
        self.slack = self.clock.resolution
        self.early, self.late = EARLY + self.slack, max(LATE, self.max_age) + self.slack
        odometry, odometry_age = self._odometry_offset(now)
        if odometry is not None and abs(odometry) <= self.early:
            self._follow(None)
            return
        on_node_clock = self._agreeing(offsets, 0.0)
        unsettled = not (self.is_node_clock and self._confirmed) or self.clock.is_paused(now)
        if odometry is not None and (
            len(self._agreeing(offsets, odometry)) > len(on_node_clock)
            or (unsettled and not on_node_clock and self._may_be_recorded(odometry, now))
        ):
            self._follow(odometry, odometry_age)
            self.recorded_stamp = self._odometry[0]
        elif on_node_clock:
            self._follow(None)
        elif unsettled:
            self._follow_most_radars(offsets, unblamed, now)

    def _follow_most_radars(self, offsets: list[float], unblamed: list[float], now: float) -> None:
        """In a tie, the radars that have set the time so far go on doing so."""
        candidates = [] if self.is_node_clock else [self.offset]
        candidates += [
            offset + _USUAL_DELAY
            for offset in sorted(unblamed)
            if self._may_be_recorded(offset, now)
        ]
        groups = [self._agreeing(offsets, candidate) for candidate in candidates]
        if largest := max(groups, key=len, default=None):
            self._follow(median(largest) + _USUAL_DELAY)

    def _follow(self, offset: float | None, age: float = 0.0) -> None:
        """Take the clock with this offset for the right one. None is the node's own."""
        self.is_node_clock, self.offset, self.recorded_stamp = offset is None, offset or 0.0, 0
        self._confirmed |= self.is_node_clock
        self._replay_slack = 0.0 if self.is_node_clock else _REPLAY_JITTER + age

    def _agreeing(self, offsets: list[float], clock: float) -> list[float]:
        return [offset for offset in offsets if -self.late <= offset - clock <= self.early]

    def _may_be_recorded(self, offset: float, now: float) -> bool:
        return offset < -_RECORDED or self.clock.is_paused(now)

    def _odometry_offset(self, now: float) -> tuple[float | None, float]:
        """Return the offset of the newest odometry, if it is recent, and its age."""
        clock = self.clock
        if self._odometry_stamps and self._odometry_stamps[-1] != self._odometry[0]:
            self._odometry = self._odometry_stamps[-1], clock.pace(now), now
        stamp, paced, seen = self._odometry
        if now - seen > _ODOMETRY_LASTS:
            return None, 0.0
        age = clock.pace(now) - paced
        return stamp / 1e9 - clock.at(now) + age, age
