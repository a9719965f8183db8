"""In the live node, frames that only the merger needs are read together. Nothing may show it."""

from random import Random

import numpy as np
import pytest
from bench import ns, odometry
from helpers import frame, mutate

TWELVE = """
merge:
radars:
  tall: {default_size_z: 4}
  remapped: {classification_remap: {CAR: BUS}}
""" + "".join(f"  plain_{number}:\n" for number in range(10))


def merged_only(bench, live):
    rig = bench(TWELVE, live=live)
    for radar in rig.manager.pipelines.values():
        for output in radar.outputs:
            output.wanted = False
    return rig


def some_frame(random, seconds):
    count = random.choice([0, 1, 7, 7, 20, 20, 128, 129])
    position = np.array(
        [complex(random.uniform(5, 90), random.uniform(-9, 9)) for _ in range(count)]
    )
    data = frame(count, ns(seconds), position=position)
    return mutate(random, data) if random.random() < 0.3 else data


def said(rig):
    """The reports, without the time that the work took."""
    return [
        (report.status, {**report.values, "processing time (ms)": 0})
        for reports in rig.history.values()
        for report in reports
    ]


@pytest.mark.parametrize("seed", range(3))
def test_messages_and_reports_are_those_of_frames_read_one_by_one(bench, seed):
    rigs, waited = [merged_only(bench, live) for live in (False, True)], []
    for rig in rigs:
        random, radars = Random(seed), rig.manager.pipelines
        for _ in range(22):
            rig.ego("odometry", odometry(rig.now))
            for name in radars:
                for late in range(random.choice([0, 1, 1, 1, 1, 2])):
                    rig.send(name, some_frame(random, rig.now + late / 100))
            waited.append(sum(radar.waiting is not None for radar in radars.values()))
            rig.until(rig.now + 0.05)
    one_by_one, together = rigs
    assert max(waited[:22]) == 0 < 8 < max(waited[22:])
    assert together.sent == one_by_one.sent
    assert said(together) == said(one_by_one) != []


def test_frames_of_one_pass_keep_their_own_ages_and_last_until_the_next_tick(bench):
    rigs = [merged_only(bench, live) for live in (False, True)]
    for rig in rigs:
        for radars in [2, 0, 1], [1], [0, 1, 2]:
            rig.ego("odometry", odometry(rig.now, velocity=10 + 0j, yaw_rate=0.1))
            for number in radars:
                place = [30.0 * (number + 1) + 0j]
                rig.frame(f"plain_{number}", rig.now - number / 50, position=place, velocity=9j)
            rig.until(rig.now + 0.05)
    assert [len(message) for message in rigs[1].messages("tracks")] == [3, 3, 3]
    assert rigs[1].sent == rigs[0].sent


@pytest.mark.parametrize("count", [3, 100])
@pytest.mark.parametrize(
    ("velocity", "counter"),
    [
        (np.nan, "frames with non-finite values"),
        (-np.inf, "frames with non-finite values"),
        (301, "frames with values out of range"),
        (-301, "frames with values out of range"),
    ],
)
def test_a_wrong_value_is_blamed_on_its_own_radar(bench, count, velocity, counter):
    rig, velocities = merged_only(bench, live=True), np.zeros((3, count), complex)
    velocities[1, -1] = velocity
    for number in range(3):
        rig.frame(f"plain_{number}", count=count, velocity=velocities[number], heading=0.0)
    rig.until(0.05)
    assert [rig.report(f"plain_{number}").values[counter] for number in range(3)] == [0, 1, 0]


def test_a_fault_of_ours_with_one_frame_spares_those_read_with_it(bench):
    rig = merged_only(bench, live=True)
    rig.manager.pipelines["plain_0"].feed.offer = lambda *_: 1 / 0
    for number in range(3):
        rig.frame(f"plain_{number}", position=[30.0 * (number + 1) + 0j])
    rig.until(0.05)
    assert [seen.position for seen in rig.last()] == [60, 90]
    assert rig.message("plain_0").startswith("internal error")
    assert rig.message("plain_1") == "OK"


def test_a_new_subscriber_gets_the_frames_in_order(bench):
    rig = merged_only(bench, live=True)
    rig.frame("tall", 0.0)
    rig.manager.pipelines["tall"].outputs[1].wanted = True
    rig.frame("tall", 0.01)
    rig.until(0.05)
    assert [message.stamp for message in rig.messages("tracks", "tall")] == [ns(0), ns(0.01)]
    assert rig.last().stamp == ns(0.01)
