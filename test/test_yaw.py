"""The yaw fit, in a world that is harsher than the simulator's and shares no code with it."""

import math

import numpy as np
import pytest

from fleet_adapter.ego.motion import Motion, Twist
from fleet_adapter.offline.inspecting.passes import Passes
from fleet_adapter.offline.inspecting.yaw import fit_yaw

MOUNTS = [(5.7, 0), (5.4 + 1.1j, 70), (-1.3 - 1.1j, -110), (-1.5, 180)]
HAZARDS = {
    "none": {},
    "echo from the nearest point": {"nearest": 1.0},
    "echo from halfway to it": {"nearest": 0.5},
    "constant range bias": {"short": 0.15},
    "people who cross": {"walking": 0.4},
    "traffic that creeps": {"creeping": 0.7},
    "ids that pass on": {"ids": 12},
    "poor odometry": {"scale": 1.02, "gyro": 4e-4, "late": 0.04},
}


def fit(seed, mount, error, speed=9.0, bend=0.012, seconds=40, **hazard):
    """Drive past parked cars and trucks, and give the fit's miss and uncertainty in degrees."""
    random, (seat, yaw) = np.random.default_rng(seed), mount
    time = np.arange(0, seconds, 0.02)
    speeds = speed * (1 + 0.3 * np.sin(time / 3) * ("overtaking" not in hazard))
    rates = bend * speeds * np.sin(np.cumsum(speeds) * 0.02 / 40 + seed)
    forward = np.exp(1j * (np.cumsum(rates) - rates / 2) * 0.02)
    path = (np.cumsum(speeds * forward) - speeds * forward / 2) * 0.02

    count = round(speed * seconds / 5)
    at = random.integers(len(time), size=count)
    start = path[at] + forward[at] * 1j * random.choice([-9, -4, 6, 12], count)
    size = random.choice([4.5 + 1.8j, 4.5 + 1.8j, 12 + 2.5j, 0.4 + 0.4j], count)
    walks, creeps = (random.random(count) < hazard.get(k, 0) for k in ("walking", "creeping"))
    velocity = walks * 1.2 * np.exp(2j * np.pi * random.random(count))
    velocity += creeps * forward[at] * random.uniform(0, 1.5, count)

    if hazard.get("overtaking"):
        velocity = 2 * speed * forward[at]

    motion, noise = Motion(), random.standard_normal((2, count))
    passes = Passes(motion)
    for step, now in enumerate(time):
        rate = rates[step] + hazard.get("gyro", 0)
        motion.add(round(now * 1e9), Twist(speeds[step] * hazard.get("scale", 1), 0, 0, rate))
        if step % 5 or not passes.due(round((now - hazard.get("late", 0)) * 1e9)):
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
        beam *= (1 + ranging / abs(beam)) * np.exp(1j * np.radians(error + 0.25 * noise[1]))
        keys = seen
        if "ids" in hazard:  # The nearest object has the first id.
            seen = seen[abs(beam[seen]).argsort()][: hazard["ids"]]
            keys = np.arange(len(seen))
        passes.add(keys.tolist(), seat + beam[seen], size.real[seen], seat)
    passes.close()
    found = fit_yaw(passes.kept.items)
    return found and (math.degrees(found.error) - error, math.degrees(found.uncertainty))


@pytest.mark.parametrize("hazard", HAZARDS)
@pytest.mark.parametrize("fast", [False, True])
def test_the_fit_is_near_and_its_uncertainty_honest(hazard, fast):
    for seed, (mount, error) in enumerate(zip(MOUNTS, (0.3, -1, 10, -4), strict=True)):
        road = {"speed": 25, "bend": 5e-4, "seconds": 20} if fast else {}
        miss, uncertainty = fit(seed, mount, error, **road, **HAZARDS[hazard])
        assert abs(miss) < min(0.5, 1.5 * uncertainty)
        assert uncertainty < 0.8


def test_a_vehicle_that_hardly_moves_gets_no_number():
    assert fit(0, MOUNTS[0], 3, speed=0.2, seconds=20) is None


def test_traffic_at_twice_the_speed_is_no_reversed_radar():
    assert fit(0, MOUNTS[0], 0, speed=3, bend=0, seconds=60, overtaking=True) is None
