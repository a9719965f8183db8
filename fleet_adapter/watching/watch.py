"""Sample each radar's objects now and then, and pass the samples to its checks."""

from fleet_adapter.ego import Ego
from fleet_adapter.events.report import Finding
from fleet_adapter.pipeline import Pipeline
from fleet_adapter.watching.odometry import OdometryCheck
from fleet_adapter.watching.sample import Check, Sample


class Watch:
    """Runs with the reports, twice a second, so it adds nothing to the path of a frame."""

    def __init__(self, radars: list[Pipeline], ego: Ego) -> None:
        self.odometry = OdometryCheck(ego)
        self.checks: dict[Pipeline, list[Check]] = {radar: [] for radar in radars}
        self._ego, self._looks = ego, 0
        self._sampled = dict.fromkeys(radars, 0)  # The stamp of each radar's last sample.
        for radar in radars:
            radar.keeps_latest = True

    def look(self, now: float) -> None:
        """Check the odometry, and half of the radars."""
        self.odometry.update()
        self._looks += 1
        for radar in list(self.checks)[self._looks % 2 :: 2]:
            try:
                if sample := self._sample(radar):
                    for check in self.checks[radar]:
                        check.add(sample)
            except Exception as error:  # A fault of ours must not disturb the outputs.
                radar.counters.crash(error, now)

    def findings(self, radar: Pipeline) -> list[Finding]:
        found = [check.finding for check in self.checks.get(radar, ())]
        if radar.reads_tracks and radar.settings.velocities == "relative":
            found.append(self.odometry.finding)  # Its output has the twist in it.
        return [finding for finding in found if finding]

    def _sample(self, radar: Pipeline) -> Sample | None:
        if not (glance := radar.glance()):
            return None
        stamp, frame_id, position, velocity = glance
        if stamp == self._sampled[radar] or not (twist := self._ego.motion.at(stamp)):
            return None
        self._sampled[radar] = stamp
        if frame_id != self._ego.frame:
            if not (mount := self._ego.mounts.between(frame_id, self._ego.frame)):
                return None
            position, velocity = mount.turn(position) + mount.position, mount.turn(velocity)
        return Sample(stamp, position, velocity, twist, self.odometry.is_suspect)
