"""Sample each radar's newest frame now and then, and pass the samples to its checks."""

import math

from fleet_adapter.node.ego import Ego
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.objects import VELOCITY
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.watching.dead_reckoning import DeadReckoning
from fleet_adapter.node.watching.frozen import FrozenCheck
from fleet_adapter.node.watching.mount import MountFinder
from fleet_adapter.node.watching.odometry import OdometryCheck
from fleet_adapter.node.watching.sample import PlacedFrame, Sample
from fleet_adapter.node.watching.sight import SightCheck
from fleet_adapter.node.watching.velocities import VelocityCheck
from fleet_adapter.node.watching.yaw import YawCheck

_SPACING = 0.7e9  # ns between the stamps of two samples at least, which matters in a slow replay.
_STALE = 5.0  # s without a new frame, after which a radar's findings are no longer shown.


class Watch:
    """Runs with the reports, twice a second, so it adds nothing to the path of a frame."""

    def __init__(self, radars: list[Pipeline], ego: Ego) -> None:
        self.odometry = OdometryCheck(ego)
        self._ego, self._reckoning = ego, DeadReckoning(ego.motion)
        self._all_checks_due = False
        sights: list[SightCheck] = []
        self._checks = {radar: _Checks(radar, ego, sights) for radar in radars}
        self._unmerged = [radar for radar in radars if not radar.keeps_latest]
        for radar in self._unmerged:
            radar.keeps_latest = True

    def look(self, now: float) -> None:
        """Check the odometry, and at every second call the radars. A yaw check may ask for both.

        The radars do not take turns, since most of the cost is that of filling the CPU's caches.
        """
        if not self._checks:
            return
        self._all_checks_due = due = not self._all_checks_due
        try:
            self.odometry.update()
            if stamps := self._ego.motion.stamps:
                self._reckoning.advance(stamps[-1])
        except Exception as error:  # A fault of ours must not disturb the outputs.
            next(iter(self._checks)).counters.crash(error, now)
        for radar, checks in self._checks.items():
            if due or checks.yaw.wants_more:
                try:
                    self._check(radar, checks, now)
                except Exception as error:
                    radar.counters.crash(error, now)
        for radar in self._unmerged:  # Keeping a frame costs a copy, so skip those between looks.
            radar.keeps_latest = not due or self._checks[radar].yaw.wants_more

    def findings(self, radar: Pipeline, now: float) -> list[Finding]:
        if not (of := self._checks.get(radar)) or now - of.looked_at >= _STALE:
            return []
        found = of.frozen.finding, of.yaw.finding, of.sight.finding, of.velocities.finding
        return list(filter(None, found))

    def _check(self, radar: Pipeline, checks: "_Checks", now: float) -> None:
        ego, reading, pose = self._ego, radar.latest, checks.mounts.pose()
        if not reading or (stamp := reading.stamp) == checks.last_stamp:
            return
        if not ((twist := ego.motion.at(stamp)) and (frame := PlacedFrame.of(reading, pose, ego))):
            return
        checks.last_stamp, checks.looked_at = stamp, now
        suspect = self.odometry.is_suspect
        if self._all_checks_due and not 0 <= stamp - checks.sample_stamp < _SPACING:
            checks.sample_stamp = stamp
            ids, velocities = frame.uuids.tolist(), reading.objects.plane(VELOCITY)
            if reading.frame_id != ego.frame:
                velocities = ego.mount(reading.frame_id).turn(velocities)
            own = complex(twist.x, twist.y) + 1j * twist.yaw_rate * pose.position
            place, forward = self._reckoning.extrapolate(stamp, twist)
            sample = Sample(stamp, ids, frame.beams, velocities, pose, own, suspect, place, forward)
            checks.frozen.add(sample)
            if not checks.frozen.finding:  # A frozen list would fail the other checks too.
                checks.sight.add(sample)
                checks.velocities.add(sample)
        if not checks.frozen.finding:
            checks.yaw.add(frame, pose, abs(twist.x), suspect)


class _Checks:
    """One radar's checks. The `finding` of each is its fault, for as long as that lasts."""

    def __init__(self, radar: Pipeline, ego: Ego, sights: list[SightCheck]) -> None:
        self.mounts = MountFinder(radar, ego)
        self.frozen, self.velocities = FrozenCheck(), VelocityCheck(radar)
        self.yaw = YawCheck(self.mounts, ego.motion)
        self.sight = SightCheck((radar.settings.input, radar.settings.velocities), sights)
        sights.append(self.sight)
        self.last_stamp, self.looked_at = 0, -math.inf  # The last frame taken, and the steady time.
        self.sample_stamp = 0  # Of the last frame that went to all checks.
