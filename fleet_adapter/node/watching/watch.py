"""Sample each radar's newest frame now and then, and pass the samples to its checks."""

import math
from collections.abc import Callable

import numpy as np

from fleet_adapter.node.ego import Ego
from fleet_adapter.node.events.report import Finding
from fleet_adapter.node.objects import POSITION, VELOCITY
from fleet_adapter.node.pipeline import Pipeline
from fleet_adapter.node.watching.odometry import OdometryCheck
from fleet_adapter.node.watching.sample import Sample, pose_of
from fleet_adapter.node.watching.sight import SightCheck
from fleet_adapter.node.watching.standing import STRIDE
from fleet_adapter.node.watching.turned import TurnedCheck
from fleet_adapter.node.watching.velocities import VelocityCheck

_SPACING = 0.7e9  # ns between the stamps of two samples at least, which matters in a slow replay.
_STALE = 5.0  # s without a new frame, after which a radar's findings are no longer shown.
IN_STEP = 1e9  # ns between a frame and the newest odometry, beyond which a clock is wrong.
_ABSURD = 1e4  # m or m/s. Such values, and those that are not finite, have their own warning.


class Watch:
    """Runs with the reports, twice a second, so it adds nothing to the path of a frame."""

    def __init__(self, radars: list[Pipeline], ego: Ego) -> None:
        self.odometry = OdometryCheck(ego)
        # Each is given the samples that the alignment is judged by, with the radar's name.
        self.observers: list[Callable[[str, Sample], object]] = []
        self.turned: dict[str, TurnedCheck] = {}
        self._ego, self._all_checks_due = ego, False
        self.looks = 0  # Those for the alignment.
        self._next_stride = 0.0  # m of driving at which the next one is due.
        sights: list[SightCheck] = []
        self._checks = {radar: _Checks(radar, sights, self.turned) for radar in radars}
        for radar in radars:
            radar.keeps_latest = True

    @property
    def shared_finding(self) -> Finding | None:
        """The odometry's fault, or one that all radars show alike."""
        of_all = (check.shared_finding for check in self.turned.values())
        return self.odometry.finding or next(filter(None, of_all), None)

    def findings(self, radar: Pipeline, now: float) -> list[Finding]:
        """Give what puts this radar's objects in doubt."""
        if not (of := self._checks.get(radar)) or now - of.looked_at >= _STALE:
            return []
        return list(filter(None, (of.turned.finding, of.sight.finding, of.velocities.finding)))

    def look(self, now: float) -> None:
        """Check the odometry, each radar's alignment once a stride, and the rest once a second."""
        if not self._checks:
            return
        odometry, self._all_checks_due = self.odometry, not self._all_checks_due
        try:
            odometry.update()
        except Exception as error:  # A fault of ours must not disturb the outputs.
            next(iter(self._checks)).counters.crash(error, now)
        if has_moved := odometry.is_usable and odometry.driven >= self._next_stride:
            self.looks, self._next_stride = self.looks + 1, odometry.driven + STRIDE
        if has_moved or self._all_checks_due:
            for radar, checks in self._checks.items():
                try:
                    self._check(radar, checks, has_moved, now)
                except Exception as error:
                    radar.counters.crash(error, now)

    def _check(self, radar: Pipeline, checks: "_Checks", has_moved: bool, now: float) -> None:
        # A frozen list would fail the other checks too.
        if radar.frozen.found or not (sample := self._sample(radar)):
            return
        if sample.stamp == checks.last_stamp:
            return
        checks.last_stamp, checks.looked_at = sample.stamp, now
        if self._all_checks_due and not 0 <= sample.stamp - checks.sample_stamp < _SPACING:
            checks.sample_stamp = sample.stamp
            checks.sight.add(sample)
            checks.velocities.add(sample)
        if (mounting := (sample.radar, radar.settings.correction)) != checks.mounting:
            checks.mounting = mounting
            checks.turned.forget()
        in_step = abs(self._ego.motion.stamps[-1] - sample.stamp) < IN_STEP
        if has_moved and in_step and sample.radar.axis:
            checks.turned.add(sample)
            for observer in self.observers:
                observer(radar.name, sample)

    def _sample(self, radar: Pipeline) -> Sample | None:
        if not radar.latest:
            return None
        ego, (stamp, frame_id, objects) = self._ego, radar.latest
        stamp -= round(radar.settings.correction.delay * 1e9)
        if not (twist := ego.motion.at(stamp)):
            return None
        uuids, positions, velocities = objects.uuids, *map(objects.plane, (POSITION, VELOCITY))
        if frame_id != ego.frame:
            if not (placing := ego.mounts.between(frame_id, ego.frame)):
                return None
            positions = placing.turn(positions) + placing.position
            velocities = placing.turn(velocities)
        counted = abs(positions) + abs(velocities) < _ABSURD
        if ego.zones.by_name:
            counted &= ego.zones.outside(radar.name, positions)
        if np.count_nonzero(counted) < len(counted):
            uuids, positions, velocities = uuids[counted], positions[counted], velocities[counted]
        pose = pose_of(radar.mount.corrected())
        own_velocity = complex(twist.x, twist.y) + 1j * twist.yaw_rate * pose.position
        return Sample(
            self.looks,
            stamp,
            uuids,
            positions - pose.position,
            velocities,
            pose,
            own_velocity,
            twist.yaw_rate,
            self.odometry.is_suspect,
            *self.odometry.place_at(stamp, twist),
        )


class _Checks:
    """One radar's checks. The `finding` of each is its fault, for as long as that lasts."""

    def __init__(
        self, radar: Pipeline, sights: list[SightCheck], turned: dict[str, TurnedCheck]
    ) -> None:
        self.velocities = VelocityCheck(radar)
        self.turned = turned[radar.name] = TurnedCheck(turned)
        self.sight = SightCheck((radar.settings.input, radar.settings.velocities), sights)
        sights.append(self.sight)
        self.last_stamp, self.looked_at = 0, -math.inf  # The last frame taken, and the steady time.
        self.sample_stamp = 0  # Of the last frame that went to all checks.
        self.mounting: object = None  # The mount and the correction that `turned` has seen.
