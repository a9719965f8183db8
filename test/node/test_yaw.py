"""The yaw fit, in a world that is harsher than the simulator's and shares no code with it."""

import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from fleet_adapter.node.watching.yaw import YawCheck

from fleet_adapter.node.ego import Ego, Transform, Twist
from fleet_adapter.node.objects import UUID
from fleet_adapter.node.watching.odometry import OdometryCheck
from fleet_adapter.node.watching.sample import PlacedFrame
from fleet_adapter.tools.inspect.mounting import MountSurvey

FRONT, CORNER, SIDE, REAR = MOUNTS = [(5.7, 0), (5.4 + 1.1j, 70), (-1.3 - 1.1j, -110), (-1.5, 180)]
HAZARDS = {
    "none": {},
    "echo from the nearest point": {"nearest": 1.0},
    "constant range bias": {"short": 0.15},
    "people who cross": {"walking": 0.4},
    "traffic that creeps": {"creeping": 0.7},
    "ids that pass on": {"ids": 12},
    "poor twist, late stamps": {"scale": 1.02, "gyro": 0.34, "late": 0.04},
}
ODOMETRY_FAULTS = {
    "gyro bias": {"gyro": 1.0},
    "gyro bias without a pose": {"gyro": 0.5, "pose": None},
    "gyro of the other sign": {"gyro_factor": -1},
    "the same without a pose": {"gyro_factor": -1, "pose": None},
    "speed in km/h": {"scale": 3.6},
    "speed of the other sign": {"scale": -1},
    "reversed without a pose": {"scale": -1, "pose": None},
    "twist in a turned frame": {"twist_turned": 5},
    "pose and twist in a turned frame": {"twist_turned": 4, "heading_off": -4},
    "heading that is off": {"heading_off": 3},
    "heading that jitters": {"heading_noise": 0.25},
    "heading that jitters more": {"heading_noise": 0.8},
    "heading left at zero": {"pose": "position"},
    "pose that jumps every 2 s": {"jumps": 0.5},
}


class Rig:
    """One radar's two judges, with just enough of a pipeline around them."""

    def __init__(self, seat, yaw):
        half = math.radians(yaw) / 2
        quaternion = 0, 0, math.sin(half), math.cos(half)
        mount = Transform.of_quaternion(quaternion, (seat.real, seat.imag, 0))
        self.ego = Ego("base_link", "/odometry", "/tf_static")
        self.ego.mounts = SimpleNamespace(between=lambda *_: mount)
        timing = SimpleNamespace(frames=1)
        radar = SimpleNamespace(mount_frame="radar", reads_tracks=True, timing=timing, latest=None)
        self.survey = MountSurvey(radar, self.ego, OdometryCheck(self.ego))
        self.check = YawCheck(self.survey.mounts, self.ego.motion)
        self.named = []  # The metres at which the check had a finding.
        self._looks = 0

    def frame(self, seconds, ids, beams, lengths):
        uuids = np.repeat(np.asarray(ids, np.uint64), 2).view(UUID)
        self.view = PlacedFrame(round(seconds * 1e9), uuids, beams, lengths)
        self.survey.add(self.view.stamp, self.view, seconds)

    def look(self, metres):
        """Sample as the node does. It never says here that the odometry is suspect."""
        self._looks += 1
        if self._looks % 2 or self.check.wants_more:
            speed = abs(self.ego.twist(self.view.stamp).x)
            self.check.add(self.view, self.survey.mounts.pose(), speed, bad_odometry=False)
        if self.check.finding:
            self.named.append(metres)


class Drive(NamedTuple):
    rig: Rig
    metres: np.ndarray  # At each 20 ms.


def drive(seed, mount, error, speed=9.0, bend=0.012, seconds=30, **hazard):
    """Pass parked cars and trucks. `error` is in degrees, or a function of the time."""
    random, (seat, yaw), rig = np.random.default_rng(seed), mount, Rig(*mount)
    time = np.arange(0, seconds, 0.02)
    speeds = speed * (1 + 0.3 * np.sin(time / 3) * ("overtaking" not in hazard))
    metres = np.cumsum(speeds) * 0.02
    rates = bend * speeds * np.sin(metres / 40 + seed)
    heading = (np.cumsum(rates) - rates / 2) * 0.02 + 0.3
    forward = np.exp(1j * heading)
    path = (np.cumsum(speeds * forward) - speeds * forward / 2) * 0.02

    count = round(speed * seconds / 4) + 40
    beyond = random.uniform(-100, metres[-1] + 100, count)
    at = metres.searchsorted(beyond).clip(0, len(time) - 1)
    start = path[at] + forward[at] * (
        beyond - metres[at] + 1j * random.choice([-9, -4, 6, 12], count)
    )
    size = random.choice([4.5 + 1.8j, 4.5 + 1.8j, 12 + 2.5j, 0.4 + 0.4j], count)
    walks, creeps = (random.random(count) < hazard.get(k, 0) for k in ("walking", "creeping"))
    velocity = walks * 1.2 * np.exp(2j * np.pi * random.random(count))
    velocity += creeps * forward[at] * random.uniform(0, 1.5, count)
    if hazard.get("overtaking"):
        velocity = 2 * speed * forward[at]

    said = speeds * hazard.get("scale", 1) * np.exp(1j * np.radians(hazard.get("twist_turned", 0)))
    gyro = rates * hazard.get("gyro_factor", 1) + math.radians(hazard.get("gyro", 0))
    jumps = hazard.get("jumps", 0) * (time // 2)
    place, half = (
        path + 1j * forward[0] * jumps,
        (heading + np.radians(hazard.get("heading_off", 0))) / 2,
    )
    half += np.radians(hazard.get("heading_noise", 0)) * np.sin(time * 977) / 2
    half *= hazard.get("pose") != "position"
    noise = random.standard_normal((2, count))
    for step, now in enumerate(time.tolist()):
        pose = (
            place[step].real,
            place[step].imag,
            0,
            0,
            0,
            math.sin(half[step]),
            math.cos(half[step]),
        )
        twist = Twist(said[step].real, said[step].imag, 0, gyro[step])
        rig.ego.motion.add(round(now * 1e9), twist, hazard.get("pose", True) and (pose, None))
        if step % 5 or not step:
            continue
        noise = 0.82 * noise + 0.57 * random.standard_normal(noise.shape)
        centre = start + velocity * (now - time[at]) - path[step] - forward[step] * seat
        inside = -centre / forward[at]
        corner = np.clip(inside.real, -size.real / 2, size.real / 2)
        corner = corner + 1j * np.clip(inside.imag, -size.imag / 2, size.imag / 2)
        beam = (centre + hazard.get("nearest", 0) * corner * forward[at] + 1e-6) / forward[step]
        (seen,) = np.nonzero(
            (abs(beam) < 120) & (abs(np.angle(beam * np.exp(-1j * math.radians(yaw)))) < 1.05)
        )
        ranging = (0.2 + 0.05 * size.real) * noise[0] - hazard.get("short", 0) * size.real
        turn = error(now) if callable(error) else error
        beam *= (1 + ranging / abs(beam)) * np.exp(1j * np.radians(turn + 0.25 * noise[1]))
        ids = seen
        if "ids" in hazard:  # The nearest object has the first id.
            seen = seen[abs(beam[seen]).argsort()][: hazard["ids"]]
            ids = np.arange(len(seen))
        if "absurd" in hazard:
            beam[seen[:4]] = [math.nan, math.inf, 1e300, 0][: len(seen)]
        rig.frame(now - hazard.get("late", 0), ids, beam[seen], size.real[seen])
        if step % 25 == 0:
            rig.look(metres[step])
    return Drive(rig, metres)


@pytest.mark.parametrize("hazard", HAZARDS)
def test_the_fit_is_near_and_its_uncertainty_honest(hazard):
    for seed, (mount, error) in enumerate(zip(MOUNTS, (0.3, -1, 10, -4), strict=True)):
        road = {"speed": 25, "bend": 5e-4, "seconds": 15} if seed % 2 else {}
        rig, _ = drive(seed, mount, error, **road, **HAZARDS[hazard])
        (period,) = rig.survey.judge().periods
        assert abs(period.yaw.error - error) < 1.5 * period.yaw.uncertainty < 1.8
        # Ids that pass on several times a second leave nothing to follow in the node's samples.
        assert bool(rig.named) == (abs(error) > 3) or ("ids" in HAZARDS[hazard] and not rig.named)


@pytest.mark.parametrize("fault", ODOMETRY_FAULTS)
def test_a_fault_of_the_odometry_is_never_blamed_on_the_mount(fault):
    for seed, (speed, bend) in enumerate([(4, 0.012), (20, 8e-4)]):
        rig, _ = drive(seed, FRONT, 0.3, speed, bend, 20, **ODOMETRY_FAULTS[fault])
        mounting = rig.survey.judge()
        assert (rig.named, mounting.is_off) == ([], False)
        assert len(mounting.periods) < 2


@pytest.mark.parametrize("pose", [{"pose": None}, {"pose": "position"}, {"heading_noise": 0.8}])
def test_without_a_good_pose_the_twist_serves_with_a_wider_uncertainty(pose):
    by_pose, by_twist = (drive(1, FRONT, 4, **how).rig for how in ({}, pose))
    sure, unsure = by_pose.survey.judge().yaw, by_twist.survey.judge().yaw
    assert unsure.error == pytest.approx(4, abs=0.5)
    assert unsure.uncertainty > 1.5 * sure.uncertainty
    assert by_twist.named


@pytest.mark.parametrize(
    ("mount", "speed", "within"), [(FRONT, 8, 100), (REAR, 22, 100), (CORNER, 15, 500)]
)
def test_a_knock_is_named_in_time_dated_and_cleared(mount, speed, within):
    knock, cure = 150 // speed, (300 + within) // speed
    rig, metres = drive(
        3, mount, lambda now: 3.0 * (knock < now < cure), speed, 0.002, cure + 150 // speed
    )
    assert 0 < rig.named[0] - metres[50 * knock] < within
    assert 0 < rig.named[-1] - metres[50 * cure] < 150
    assert not rig.check.finding
    periods = rig.survey.judge().periods
    assert [period.yaw.error for period in periods] == pytest.approx([0, 3, 0], abs=0.8)
    assert [period.start for period in periods[1:]] == pytest.approx([knock, cure], abs=30 / speed)


def test_the_finding_gives_the_yaw_that_tf_should_have():
    finding = str(drive(0, CORNER, 5).rig.check.finding)
    assert "to the left" in finding
    assert float(finding.split(" is ")[-1].split("°")[0]) == pytest.approx(65, abs=0.8)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_absurd_positions_do_not_disturb_the_fit():
    rig, _ = drive(0, FRONT, 4, seconds=15, absurd=True)
    assert rig.named
    assert rig.survey.judge().yaw.error == pytest.approx(4, abs=0.5)


def test_a_vehicle_that_hardly_moves_gets_no_number():
    assert drive(0, FRONT, 3, speed=0.2, seconds=10).rig.survey.judge().yaw is None


def test_traffic_at_twice_the_speed_is_no_reversed_radar():
    rig, _ = drive(0, FRONT, 0, speed=3, bend=0, overtaking=True)
    assert (rig.survey.judge().yaw, rig.named) == (None, [])
