"""The estimator, in a world that is harsher than the simulator's and shares no code with it."""

import math
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from fleet_adapter.config import Settings
from fleet_adapter.node.ego import Ego, Transform, Twist
from fleet_adapter.node.events.report import Cause
from fleet_adapter.node.objects import CLASSES, UUID, Objects, RadarFrame, X, Y
from fleet_adapter.node.watching.alignment import own_fault
from fleet_adapter.node.watching.watch import Watch
from fleet_adapter.tools.calibrate.solving import calibrate
from fleet_adapter.tools.calibrate.survey import Survey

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
    "speed in km/h": {"scale": 3.6},
    "speed of the other sign": {"scale": -1},
    "twist in a turned frame": {"twist_turned": 5},
    "pose and twist in a turned frame": {"twist_turned": 4, "heading_off": -4},
    "heading that is off": {"heading_off": 3},
    "heading that jitters": {"heading_noise": 0.25},
    "heading that jitters more": {"heading_noise": 0.8},
    "heading left at zero": {"pose": "position"},
    "pose that jumps every 2 s": {"jumps": 0.5},
}


class Rig:
    """One radar's checks and its survey, with just enough of a pipeline around them."""

    name, settings, frozen, latest = "radar", Settings(), SimpleNamespace(found=None), None

    def __init__(self, seat, yaw):
        half = math.radians(yaw) / 2
        quaternion = 0, 0, math.sin(half), math.cos(half)
        mount = Transform.of_quaternion(quaternion, (seat.real, seat.imag, 0))
        self.seat, self.mount = seat, SimpleNamespace(corrected=lambda: mount)
        self.ego = Ego("base_link", "/odometry", "/tf_static")
        self.watch, self.survey = Watch([self], self.ego), Survey()
        self.manager = SimpleNamespace(watch=self.watch, ego=self.ego, pipelines={})
        self.survey.listen(self.manager)
        self.named = []  # The metres at which the check had a finding.

    @property
    def finding(self):
        return self.watch.turned["radar"].finding

    def frame(self, seconds, ids, beams):
        values = np.zeros((CLASSES, len(ids)))
        values[X], values[Y] = (beams + self.seat).real, (beams + self.seat).imag
        uuids = np.repeat(np.asarray(ids, np.uint64), 2).view(UUID)
        self.latest = RadarFrame(round(seconds * 1e9), "base_link", Objects(values, uuids))

    def look(self, now, metres):
        self.watch.look(now)
        if self.finding:
            self.named.append(metres)

    def judge(self):
        self.survey.finish(self.manager)
        return calibrate(self.survey.samples).radars.get("radar")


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
    if hazard.get("pose") == "once a second":
        place, half = place[::50].repeat(50)[: len(time)], half[::50].repeat(50)[: len(time)]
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
        if hazard.get("mirrored"):
            beam = beam.conj() * np.exp(2j * math.radians(yaw))
        ids = seen
        if "ids" in hazard:  # The nearest object has the first id.
            seen = seen[abs(beam[seen]).argsort()][: hazard["ids"]]
            ids = np.arange(len(seen))
        if "absurd" in hazard:
            beam[seen[:4]] = [math.nan, math.inf, 1e300, 0][: len(seen)]
        rig.frame(now - hazard.get("late", 0), ids, beam[seen])
        if step % 25 == 0:
            rig.look(now, metres[step])
    return Drive(rig, metres)


@pytest.mark.parametrize("hazard", HAZARDS)
def test_the_fit_is_near_and_its_uncertainty_honest(hazard):
    for seed, (mount, error) in enumerate(zip(MOUNTS, (0.3, -1, 10, -4), strict=True)):
        road = {"speed": 25, "bend": 5e-4, "seconds": 20} if seed % 2 else {}
        rig, _ = drive(seed, mount, error, **road, **HAZARDS[hazard])
        # Ids that pass on several times a second may leave nothing to follow.
        if (found := rig.judge()) and found.yaw:
            assert abs(found.yaw.value - error) < 1.5 * found.yaw.uncertainty
        else:
            assert "ids" in HAZARDS[hazard]
        assert bool(rig.named) == (abs(error) > 3) or ("ids" in HAZARDS[hazard] and not rig.named)


@pytest.mark.parametrize("fault", ODOMETRY_FAULTS)
def test_a_fault_of_the_odometry_is_never_blamed_on_the_mount(fault):
    for seed, (speed, bend) in enumerate([(4, 0.012), (20, 8e-4)]):
        rig, _ = drive(seed, FRONT, 0.3, speed, bend, 25, **ODOMETRY_FAULTS[fault])
        found = rig.judge()
        assert not rig.named
        assert not (found and own_fault(found, is_alone=True))


@pytest.mark.parametrize("sign", ["gyro_factor", "scale"])
def test_with_one_radar_and_no_pose_a_wrong_sign_is_named_as_a_possible_cause(sign):
    rig, _ = drive(1, FRONT, 0.3, 20, 8e-4, 25, pose=None, **{sign: -1})
    assert "or the odometry" in str(rig.finding)


@pytest.mark.parametrize(
    "pose",
    [{"pose": None}, {"pose": "position"}, {"pose": "once a second"}, {"heading_noise": 0.8}],
)
def test_without_a_good_pose_the_twist_serves(pose):
    rig, _ = drive(1, FRONT, 4, **pose)
    assert rig.judge().yaw.value == pytest.approx(4, abs=0.5)
    assert rig.named


@pytest.mark.parametrize(("mount", "speed"), [(FRONT, 8), (REAR, 22), (CORNER, 15)])
def test_a_knock_is_named_within_500_m_and_cleared(mount, speed):
    knock, cure = 150 // speed, 750 // speed
    rig, metres = drive(3, mount, lambda now: 4.0 * (knock < now < cure), speed, 0.002, cure + 20)
    assert 0 < rig.named[0] - metres[50 * knock] < 500
    assert not rig.finding


def test_after_a_knock_the_survey_gives_the_new_yaw():
    rig, _ = drive(3, FRONT, lambda now: 4.0 * (now > 40), seconds=70)
    yaw = rig.judge().yaw
    assert abs(yaw.value - 4) < yaw.uncertainty < 1.2
    assert rig.survey.knocked == {"radar"}


def test_the_finding_sends_the_user_to_calibrate_and_prescribes_no_value():
    finding = drive(0, CORNER, 5).rig.finding
    assert "calibrate" in str(finding)
    assert not any(map(str.isdigit, str(finding)))
    assert math.degrees(finding.numbers["direction"]) == pytest.approx(65, abs=1)


@pytest.mark.parametrize("mount", [FRONT, CORNER, REAR])
def test_a_mirrored_radar_is_told_from_a_turned_one_in_bends(mount):
    rig, _ = drive(0, mount, 0, mirrored=True)
    assert rig.finding.cause is Cause.MIRRORED
    assert rig.judge().mirrored


def test_on_a_straight_road_a_corner_radar_may_be_either():
    rig, _ = drive(0, CORNER, 0, speed=15, bend=0, mirrored=True)
    assert "or as if it were mirrored" in str(rig.finding)
    assert rig.judge().may_be_mirrored


def test_a_delay_is_measured():
    delay = drive(0, FRONT, 0, seconds=60, late=-0.12).rig.judge().delay
    assert delay.value == pytest.approx(0.12, abs=0.025)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_absurd_positions_do_not_disturb_the_fit():
    rig, _ = drive(0, FRONT, 4, absurd=True)
    assert rig.named
    assert rig.judge().yaw.value == pytest.approx(4, abs=0.5)


def test_a_vehicle_that_hardly_moves_gets_no_number():
    assert drive(0, FRONT, 3, speed=0.2, seconds=10).rig.judge() is None


def test_traffic_at_twice_the_speed_is_no_reversed_radar():
    rig, _ = drive(0, FRONT, 0, speed=3, bend=0, overtaking=True)
    assert (rig.judge(), rig.named) == (None, [])
