"""The twist against the pose, for the poses that real localisations give."""

import cmath
import math
from random import Random

import pytest
from bench import about_z, ns, transforms

from fleet_adapter.node.ego import Ego, Twist
from fleet_adapter.node.watching.odometry import OdometryCheck

SOUND = Twist(10, 0, 0, 0.1)


def circle(seconds):
    """The position and the heading that the sound twist leads to."""
    heading = 1 + SOUND.yaw_rate * seconds
    return SOUND.x / SOUND.yaw_rate * cmath.rect(1, heading) / 1j, heading


def as_sent(position, heading):
    return position.real, position.imag, 0, *about_z(heading)


def run(pose, twist=SOUND, seconds=20):
    """Give each half second's finding, and whether the odometry was suspect then."""
    ego = Ego("base_link", "/odometry", "/tf_static")
    check, states = OdometryCheck(ego), []
    for step in range(10 * seconds):
        ego.motion.add(ns(step / 10), twist, (pose(step / 10), None))
        if step % 5 == 0:
            check.update()
            states.append((check.finding, check.is_suspect))
    return states


def shifted(by):
    return lambda t: as_sent(circle(t)[0] + by(t), circle(t)[1])


POSES = {
    "exact": shifted(lambda _: 0),
    "not filled in": lambda _: (0,) * 7,
    "constant": lambda _: as_sent(5 + 5j, 1),
    "not finite": lambda _: (math.nan,) * 7,
    "default orientation": lambda t: as_sent(circle(t)[0], 0),
    "no orientation": lambda t: (*as_sent(*circle(t))[:3], 0, 0, 0, 0),
    "noisy": shifted(lambda t: complex(Random(t).gauss(0, 1.5), Random(-t - 1).gauss(0, 1.5))),
    "in stairs": lambda t: as_sent(*circle(math.floor(t))),
    "in stairs that are out of step": lambda t: as_sent(*circle(math.floor(t * 1.1 + 0.3) / 1.1)),
    "jumps": shifted(lambda t: 20 * (t // 2.2)),
    "slides to a new place": shifted(lambda t: 10j * (1 - math.exp(-max(t - 5, 0)))),
    "heading jumps": lambda t: as_sent(*(circle(t) if t < 5 else circle(t + 10))),
}


@pytest.mark.parametrize("pose", POSES)
def test_a_poor_pose_is_no_fault(pose):
    assert not any(finding for finding, _ in run(POSES[pose]))


@pytest.mark.parametrize(
    "pose", ["noisy", "in stairs", "in stairs that are out of step", "default orientation"]
)
def test_a_pose_that_is_always_poor_does_not_stop_the_other_checks(pose):
    assert not any(suspect for _, suspect in run(POSES[pose])[20:])


def test_a_jump_makes_the_odometry_suspect_for_one_step():
    states = run(shifted(lambda t: 5 * (t > 5.2)))
    assert [step for step, (_, suspect) in enumerate(states) if suspect] == [11]


def test_worn_tyres_side_slip_and_a_gyros_bias_are_no_fault():
    assert not any(suspect for _, suspect in run(POSES["exact"], Twist(10.5, 0.3, 0, 0.11)))


@pytest.mark.parametrize(
    ("pose", "twist", "words"),
    [
        ("exact", Twist(22.4, 0, 0, 0.1), "not in mph"),
        ("exact", Twist(0, 0, 0, 0), "odometry has no twist"),
        ("exact", Twist(0, 10, 0, 0.1), "90° away"),
        ("exact", Twist(10, 0, 0, -0.1), "Correct the yaw rate's sign"),
        ("exact", Twist(10, 0, 0, 0), "Fill in the yaw rate"),
        ("exact", Twist(10, 0, 0, 0.3), "Check the gyro"),
        ("in degrees", SOUND, "not in degrees of latitude"),
        ("in stairs", Twist(36, 0, 0, 0.1), "not in km/h"),
        ("default orientation", Twist(36, 0, 0, 0.1), "not in km/h"),
        ("noisy", Twist(36, 0, 0, 0.1), "Publish the twist in m/s"),
    ],
)
def test_a_contradiction_is_named_within_five_seconds(pose, twist, words):
    poses = POSES | {
        "in degrees": lambda t: as_sent(circle(t)[0] / 111_000 + 139 + 35j, circle(t)[1])
    }
    assert words in str(run(poses[pose], twist, 5)[-1][0])


def test_the_pose_is_interpolated_across_the_half_turn_and_carried_on_by_the_twist():
    motion = Ego("base_link", "/odometry", "/tf_static").motion
    motion.add(ns(0), Twist(10, 0, 0, 0), (as_sent(0j, math.pi - 0.1), None))
    motion.add(ns(0.2), Twist(10, 0, 0, 0), (as_sent(-2 + 0j, 0.1 - math.pi), None))
    assert motion.pose_at(ns(0.1)) == pytest.approx((-1, math.pi))
    assert motion.pose_at(ns(0.3)).position == pytest.approx(-2 - cmath.rect(1, 0.1))
    assert motion.pose_at(ns(0.8)) is None


def test_the_pose_of_another_frame_is_brought_to_the_vehicles():
    ego = Ego("base_link", "/odometry", "/tf_static")
    ego.tf_static.receive(transforms(("base_link", "imu", (2, 0, 1), about_z(0.5))), 0)
    ego.motion.add(ns(0), SOUND, (as_sent(7 + 2j, math.pi / 2 + 0.5), ego.mount("imu")))
    assert ego.motion.pose_at(ns(0)) == pytest.approx((7, math.pi / 2))
