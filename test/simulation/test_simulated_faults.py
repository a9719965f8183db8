"""What is staged in a drive happens, with its amount, from its start to its end."""

import argparse
import math
from itertools import takewhile

import numpy as np
import pytest

from fleet_adapter.config import ConfigError
from fleet_adapter.node.wire.cdr import decode
from fleet_adapter.node.wire.frame import stamp_of, without_stamp
from fleet_adapter.node.wire.messages import ODOMETRY, RADAR_TRACKS
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.faults import Fault, parse
from fleet_adapter.simulation.options import add_drive_options
from fleet_adapter.simulation.radar import Source
from fleet_adapter.simulation.sensor import GHOST


def drive(fault=(), name="front", driver="ars408", **how):
    return Drive(
        {name: Source("/objects", "/info", driver)}, {name: fault}, rate=10, start=0, **how
    )


def frames(drive, start, end):
    until = takewhile(lambda frame: frame.measured < end * 1e9, drive.frames())
    return [frame for frame in until if frame.measured >= start * 1e9]


def messages(drive, topic, seconds):
    return [data for _, name, data in drive.messages(seconds) if name == topic]


def odometry(drive, seconds):
    """The position, heading, velocity and yaw rate, five times a second."""
    rows = []
    for data in messages(drive, "/localization/kinematic_state", seconds)[::10]:
        state = decode(ODOMETRY, data)
        (at, turn), (linear, angular) = (state[part][part].values() for part in ("pose", "twist"))
        vectors = [complex(each["x"], each["y"]) for each in (at, linear)]
        rows.append((vectors[0], complex(turn["w"], turn["z"]) ** 2, vectors[1], angular["z"]))
    return np.array(rows).T


def test_a_fault_has_an_amount_and_times_or_their_defaults():
    assert parse("turned:-3.5@20-40", Fault) == (Fault.TURNED, -3.5, 20, 40)
    assert parse("turned@.5", Fault) == (Fault.TURNED, 5, 0.5, math.inf)
    assert parse("gap", Fault)[2:] == (3, 7)


@pytest.mark.parametrize(
    ("argument", "cause"),
    [
        ("--fault=frozen", "expected RADAR=FAULT"),
        ("--fault=front=frosty", "is not one of: no-publisher"),
        ("--fault=front=frozen@soon", "expected NAME[:AMOUNT][@START[-END]]"),
        ("--fault=front=frozen:3", "takes no amount"),
        ("--fault=front=blind:10", "must be from 0 to 1"),
        ("--fault=front=blind@4-2", "must end after it starts"),
        ("--situation=car-park@90000", "must be within a day"),
        ("--odometry=missing@3", "takes no times"),
        ("--situation=bridge", "is not one of: empty-road"),
    ],
)
def test_a_mistake_is_named(capsys, argument, cause):
    add_drive_options(parser := argparse.ArgumentParser(), 1)
    with pytest.raises(SystemExit):
        parser.parse_args([argument])
    assert cause in capsys.readouterr().err


def test_one_radar_can_have_several_faults():
    add_drive_options(parser := argparse.ArgumentParser(), 1)
    faults = [f"--fault=rear_left={fault}" for fault in ("clock-ahead:0.15", "stops@1")]
    options = parser.parse_args([*faults, "--situation=wall@3", "--odometry=gyro-bias"])
    staged = Drive.from_options(options, None)
    last = messages(staged, "/sensing/radar/rear_left/radar_objects", 2)[-1]
    assert 1 < (stamp_of(last) - staged.start) / 1e9 < 1.15


@pytest.mark.parametrize(
    "fault", ["frozen", "blind", "short-range", "turned", "wrong-velocities", "nan", "clock-ahead"]
)
def test_a_fault_changes_the_frames_of_its_time_and_no_others(fault):
    healthy, staged = (messages(drive(each), "/objects", 3) for each in ((), f"{fault}@1-2"))
    changed = [
        n for n, (one, other) in enumerate(zip(healthy, staged, strict=True)) if one != other
    ]
    assert changed == list(range(10, 20))


def test_a_radar_returns_from_a_long_silence_with_new_ids():
    sent = frames(drive("stops@1-3600"), 0, 3601)
    assert [frame.measured // 10**9 for frame in sent] == [0] * 10 + [3600] * 10
    assert sent[9].objects.id.max() < sent[10].objects.id.min()


def test_a_frozen_radar_repeats_one_list_with_fresh_stamps():
    sent = messages(drive("frozen@1"), "/objects", 3)[9:]
    assert len(set(map(without_stamp, sent))) == 1 < len(sent) == len(set(map(stamp_of, sent)))


def test_amounts_are_what_is_left_of_the_objects_the_range_and_the_frames():
    def count(fault):
        return sum(len(frame.truth) for frame in frames(drive(fault), 0, 20))

    healthy = count(())
    assert count("blind") == 0
    assert count("blind:0.1") / healthy == pytest.approx(0.1, abs=0.03)
    assert count("missed-frames:0.33") / healthy == pytest.approx(0.67, abs=0.07)
    positions = np.concatenate([f.objects.position for f in frames(drive("short-range:30"), 0, 5)])
    assert 28 < abs(positions - 5.69).max() < 30


@pytest.mark.parametrize(("driver", "speed"), [("ars408", 25), ("srr520", -25)])
def test_wrong_velocities_make_posts_move(driver, speed):
    staged = drive("wrong-velocities", driver=driver, scene="motorway")
    objects = next(staged.frames()).objects
    assert objects.velocity[objects.label == "HAZARD"].mean() == pytest.approx(speed, abs=3)


def test_sequential_publish_sends_a_growing_list_in_a_burst():
    staged = drive("sequential-publish", scene="motorway")
    count, sent = len(next(staged.frames()).truth), messages(staged, "/objects", 0.3)
    lengths = [len(decode(RADAR_TRACKS, data)["tracks"]) for data in sent[: count + 2]]
    assert lengths == [*range(count + 1), count]
    assert set(np.diff([stamp_of(data) for data in sent[: 3 * count + 1]])) == {250_000}


@pytest.mark.parametrize(
    ("fault", "twist"),
    [
        ("speed-factor", lambda _, velocity, rate: (3.6 * velocity, rate)),
        ("yaw-rate-factor:-1", lambda _, velocity, rate: (velocity, -rate)),
        ("unsigned-speed", lambda _, velocity, rate: (abs(velocity), rate)),
        ("map-frame", lambda forward, velocity, rate: (forward * velocity, rate)),
        ("gyro-bias:2", lambda _, velocity, rate: (velocity, rate + math.radians(2))),
    ],
)
def test_a_fault_of_the_odometry_changes_its_twist_and_not_its_pose(fault, twist):
    expected = odometry(drive("no-objects", situations="car-park@0-3"), 3)
    expected[2:, 5:10] = twist(*expected[1:, 5:10])
    staged = drive("no-objects", situations="car-park@0-3", odometry=f"{fault}@1-2")
    assert odometry(staged, 3) == pytest.approx(expected)


def test_the_localisation_jumps_once_and_its_twist_goes_on():
    healthy = odometry(drive("no-objects"), 2)
    jumped = odometry(drive("no-objects", situations="localisation-jump@1"), 2)
    assert abs(jumped[0] - healthy[0])[:6] == pytest.approx([0, 0, 0, 0, 0, 3])
    steps = [np.delete(np.diff(at) / forward[:-1], 4) for at, forward, *_ in (healthy, jumped)]
    assert steps[0] == pytest.approx(steps[1])
    assert (jumped[2:] == healthy[2:]).all()


@pytest.mark.parametrize(("situation", "top"), [("standstill", 0), ("car-park", 2.5)])
def test_the_vehicle_brakes_stands_or_shunts_and_drives_on(situation, top):
    world = drive(scene="motorway", situations=f"{situation}@10-30").world
    speed = world.ego(np.arange(0, 40, 0.1)).velocity.real
    assert (speed[101:300].min(), speed[101:300].max()) == pytest.approx((-top, top), abs=0.01)
    assert min(speed[0], speed[-1]) > 20
    assert abs(np.diff(speed)).max() < 0.4
    with pytest.raises(ConfigError, match="at least 8 s apart"):
        drive(situations=[f"{situation}@10-30", "standstill@33"])


@pytest.mark.parametrize(
    ("situation", "radar", "count", "reach"),
    [
        ("empty-road", "front", (0, 0), 0),
        ("wall", "right", (0, 3), 22),
        ("tunnel", "right", (2, 20), 60),
        ("car-park", "front", (20, 50), 210),
    ],
)
def test_a_situation_changes_what_a_healthy_radar_sees(situation, radar, count, reach):
    staged = drive(name=radar, scene="motorway", situations=f"{situation}@20-26")
    seen = [frame.objects.position[frame.truth != GHOST] for frame in frames(staged, 0, 26)]
    assert all(count[0] <= len(each) <= count[1] for each in seen[210:250])
    assert max(abs(each - 2).max(initial=0) for each in seen[210:250]) <= reach
    healthy = frames(drive(name=radar, scene="motorway"), 0, 2)
    assert [*map(len, seen[:20])] == pytest.approx(
        [(f.truth != GHOST).sum() for f in healthy], abs=4
    )
