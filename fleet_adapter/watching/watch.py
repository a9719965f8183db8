"""Sample each radar's objects now and then, and pass the samples to its checks."""

import cmath
import math
from functools import lru_cache

from fleet_adapter.ego import Ego, Transform, Twist
from fleet_adapter.events.report import Finding
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.watching.frozen import FrozenCheck
from fleet_adapter.watching.mount import MountFinder, looks_sideways
from fleet_adapter.watching.odometry import OdometryCheck
from fleet_adapter.watching.sample import Check, Sample
from fleet_adapter.watching.sight import SightCheck
from fleet_adapter.watching.velocities import VelocityCheck
from fleet_adapter.watching.yaw import YawCheck

_SPACING = 0.7e9  # ns between two samples at least, which matters in a slow replay.
_LONGEST_STEP = 3.0  # s over which the vehicle's way is still reckoned.
_STALE = 5.0  # s without a sample, after which a radar's findings are no longer known to hold.


class Watch:
    """Runs with the reports, twice a second, so it adds nothing to the path of a frame."""

    def __init__(self, radars: list[Pipeline], ego: Ego) -> None:
        self.odometry = OdometryCheck(ego)
        self._ego, self._reckoning, self._in_turn = ego, _DeadReckoning(), False
        sights: list[SightCheck] = []
        self._radars = {radar: _Watched(radar, ego, sights) for radar in radars}
        self._unmerged = [radar for radar in radars if not radar.keeps_latest]
        for radar in self._unmerged:
            radar.keeps_latest = True

    def look(self, now: float) -> None:
        """Check the odometry. Check the radars at every second call, and their yaw if it asks.

        All radars are taken at one call, since most of the cost is that of filling the caches.
        """
        self._in_turn = in_turn = not self._in_turn
        if self._radars:
            try:
                self.odometry.update()
            except Exception as error:  # A fault of ours must not disturb the outputs.
                next(iter(self._radars)).counters.crash(error, now)
        for radar, watched in self._radars.items():
            try:
                if (in_turn or watched.yaw.wants_more) and (sample := self._sample(radar, watched)):
                    watched.add(sample, in_turn, now)
            except Exception as error:
                radar.counters.crash(error, now)
        for radar in self._unmerged:  # Keeping a frame costs a copy, so skip those between looks.
            radar.keeps_latest = not in_turn or self._radars[radar].yaw.wants_more

    def findings(self, radar: Pipeline, now: float) -> list[Finding]:
        found: list[Finding | None] = []
        if (watched := self._radars.get(radar)) and now - watched.sampled < _STALE:
            found = [watched.frozen.finding, watched.yaw.finding]
            found += [check.finding for check in watched.checks]
        if self.has_suspect_twist(radar):
            found.append(self.odometry.finding)
        return [finding for finding in found if finding]

    def has_suspect_twist(self, radar: Pipeline) -> bool:
        """Say whether the radar's output has a twist in it that the pose does not bear out."""
        relative = radar.reads_tracks and radar.settings.velocities == "relative"
        return relative and self.odometry.is_suspect

    def _sample(self, radar: Pipeline, watched: "_Watched") -> Sample | None:
        if not (glance := radar.glance()):
            return None
        stamp, frame_id, position, velocity, ids = glance
        if stamp == watched.stamp or not (twist := self._ego.motion.at(stamp)):
            return None
        if frame_id != self._ego.frame:
            if not (placed := self._ego.mounts.between(frame_id, self._ego.frame)):
                return None
            position, velocity = placed.turn(position) + placed.position, placed.turn(velocity)
        return Sample(
            *(stamp, position, velocity, twist, self.odometry.is_suspect, ids),
            *_describe_mount(watched.mounts.find().transform),
            *self._reckoning.at(stamp, twist),
        )


@lru_cache(64)
def _describe_mount(mount: Transform | None) -> tuple[complex, complex | None, bool]:
    """Give a Sample's `seat`, `axis` and `is_lengthwise`."""
    if mount is None:
        return 0j, None, False
    return mount.position, cmath.rect(1, mount.yaw), not looks_sideways(mount)


class _Watched:
    """One radar's checks."""

    def __init__(self, radar: Pipeline, ego: Ego, sights: list[SightCheck]) -> None:
        self.mounts = MountFinder(radar, ego)
        self.frozen, self.yaw = FrozenCheck(), YawCheck(radar, ego)
        sights.append(SightCheck((radar.settings.input, radar.settings.velocities), sights))
        self.checks: list[Check] = [sights[-1], VelocityCheck(radar)]
        self.stamp, self.sampled = 0, -math.inf  # Of the last sample, and its steady time.
        self._checked = 0  # The stamp of the last sample that all checks had.

    def add(self, sample: Sample, in_turn: bool, now: float) -> None:
        """Out of turn, a sample is for the yaw alone."""
        self.stamp, self.sampled = sample.stamp, now
        if for_all := in_turn and not 0 <= sample.stamp - self._checked < _SPACING:
            self._checked = sample.stamp
            self.frozen.add(sample)
        if not self.frozen.finding:  # A frozen list would fail the other checks too.
            for check in self.yaw, *(self.checks if for_all else ()):
                check.add(sample)


class _DeadReckoning:
    def __init__(self) -> None:
        self._stamp, self._twist = 0, Twist(0, 0, 0, 0)
        self._place, self._heading = 0j, 0.0

    def at(self, stamp: int, twist: Twist) -> tuple[complex, complex]:
        """Go on to a stamp, or a little back, and give the vehicle's place and heading."""
        seconds = (stamp - self._stamp) / 1e9
        if abs(seconds) < _LONGEST_STEP:
            before = self._twist
            turned = (before.yaw_rate + twist.yaw_rate) / 2 * seconds
            travelled = complex(before.x + twist.x, before.y + twist.y) / 2 * seconds
            self._place += travelled * cmath.rect(1, self._heading + turned / 2)
            self._heading += turned
        self._stamp, self._twist = stamp, twist
        return self._place, cmath.rect(1, self._heading)
