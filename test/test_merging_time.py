"""When the merged output comes, and which frames it takes."""

from itertools import pairwise

import pytest
from bench import EPOCH, ns, odometry

PLACES = {"a": 30 + 0j, "b": -30 + 0j, "c": 30j}
THREE = "merge:\nradars: {a: , b: , c: }"


def drive(bench, seconds, stamp=lambda radar, now: now, radars="abc", rate=20):
    """Send frames that are 70 ms late, each radar at its own phase. Return the new messages."""
    before, start = len(bench.messages("tracks")), bench.now
    for number in range(round(seconds * rate)):
        for phase, radar in enumerate(radars):
            bench.until(start + number / rate + 0.011 * phase + 0.001)
            if bench.manager.clock.simulated:
                bench.manager.clock.set(EPOCH + stamp("clock", bench.now), bench.now)
            bench.frame(
                radar, stamp(radar, bench.now) - 0.07, position=[PLACES[radar]], velocity=0j
            )
            if bench.manager.clock.simulated:
                bench.tick(bench.now)
    bench.until(start + seconds)
    return bench.messages("tracks")[before:]


def radars_in(message):
    return "".join(name for name, place in PLACES.items() if place in [s.position for s in message])


def increasing(messages):
    return all(first.stamp < second.stamp for first, second in pairwise(messages))


def test_detections_have_each_measurement_once_and_tracks_hold_it_until_max_age(bench):
    bench = bench(THREE)
    drive(bench, 0.05, radars="ab")
    drive(bench, 0.45, radars="a")
    assert [radars_in(m) for m in bench.messages("detections")] == ["ab"] + ["a"] * 9
    assert [radars_in(m) for m in bench.messages("tracks")] == ["ab"] * 5 + ["a"] * 5


def test_a_slow_radar_alone_gives_a_message_for_each_frame(bench):
    messages = drive(bench(THREE), 1, radars="a", rate=10)
    assert [m.stamp for m in messages] == [ns(n / 10 - 0.069) for n in range(10)]


@pytest.mark.parametrize("offset", [0, -1000])
def test_silence_gives_empty_messages_and_returning_frames_are_used_at_once(bench, offset):
    bench = bench(THREE)
    drive(bench, 1, lambda _, now: now + offset)
    silent = drive(bench, 3, radars="")
    assert (len(silent) >= 54, any(silent)) == (True, False)
    assert (silent[-1].stamp - silent[0].stamp > 2e9) == (offset == 0)
    assert bench.message("merged").startswith("no radar is used")
    paused = 3 if offset else 0  # A replay goes on where it stopped.
    assert radars_in(drive(bench, 0.05, lambda _, now: now + offset - paused)[0]) == "abc"
    assert increasing(bench.messages("tracks"))


def test_a_vehicle_whose_radars_never_start_gets_empty_messages(bench):
    bench = bench(THREE)
    assert len(drive(bench, 6, radars="")) >= 19
    assert radars_in(drive(bench, 0.05)[0]) == "abc"
    assert increasing(bench.messages("tracks"))


@pytest.mark.parametrize("replay", [0, -5000])
@pytest.mark.parametrize("off", [0.35, 1, 37, -0.5, -37, -1e9, 4e8])
def test_a_wrong_clock_costs_only_its_own_radar(bench, off, replay):
    bench = bench(THREE)
    messages = drive(bench, 3, lambda radar, now: now + replay + off * (radar == "a"))
    assert [radars_in(message) for message in messages] == ["bc"] * 60
    assert "left out of the merged output: its stamps are" in bench.message("a")
    assert "left out" not in bench.message("b")


@pytest.mark.parametrize("off", [0.05, 0.1, 0.15, 0.2, 0.25, -0.1, -0.2, -0.25])
@pytest.mark.parametrize("rate", [10, 20])
def test_a_slightly_wrong_clock_hides_no_other_radar(bench, off, rate):
    messages = drive(bench(THREE), 3, lambda radar, now: now + off * (radar == "a"), rate=rate)
    assert len(messages) >= 3 * rate - 3
    assert all("bc" in radars_in(message) for message in messages)
    assert increasing(messages)


def test_a_wrong_clock_does_not_take_over_when_the_others_pause(bench):
    bench = bench(THREE)
    for seconds, radars in (2, "abc"), (2, "a"), (1, "abc"):
        drive(bench, seconds, lambda radar, now: now + 37 * (radar == "a"), radars)
    assert not any("a" in radars_in(message) for message in bench.messages("tracks"))
    assert increasing(bench.messages("tracks"))
    assert radars_in(drive(bench, 0.1)[-1]) == "abc"


def test_of_two_radars_in_a_replay_odometry_shows_the_right_one(bench):
    bench = bench(THREE)
    bench.ego("odometry", odometry(-5000))
    messages = drive(bench, 0.1, lambda radar, now: now - 5000 + 37 * (radar == "a"), "ab")
    assert radars_in(messages[0]) == "b"


def test_a_repeated_frame_does_not_keep_its_objects_alive(bench):
    bench = bench(THREE)
    assert radars_in(drive(bench, 1, lambda radar, now: 0 if radar == "a" else now)[-1]) == "bc"
    assert "its stamps do not advance" in bench.message("a")


@pytest.mark.parametrize("simulated", [False, True])
@pytest.mark.parametrize("start", [0, -5000])
def test_a_loop_is_followed_and_forgets_old_uuids(bench, simulated, start):
    bench = bench(THREE)
    bench.manager.clock.simulated = simulated
    first = drive(bench, 2, lambda _, now: now + start)
    second = drive(bench, 2, lambda _, now: now + start - 2)
    assert len(second) >= 38
    assert increasing(second[1:])
    assert second[2].stamp < first[-1].stamp
    assert [seen.uuid for seen in second[-1]] == [seen.uuid for seen in first[-1]]
    assert all(radars_in(message) == "abc" for message in second[2:])


@pytest.mark.parametrize("speed", [0.1, 1, 1.5])
def test_simulated_time_sets_the_pace_and_a_pause_changes_nothing(bench, speed):
    bench = bench(THREE)
    bench.manager.clock.simulated = True
    messages = drive(bench, 3 / speed, lambda _, now: now * speed, rate=20 * speed)
    assert len(messages) >= 58
    assert all(radars_in(message) == "abc" for message in messages[2:])
    assert all(drive(bench, 2, radars=""))


def test_frames_flow_while_simulated_time_stands(bench):
    bench = bench(THREE)
    bench.manager.clock.simulated = True
    assert len(drive(bench, 2, lambda radar, now: 0 if radar == "clock" else now)) > 30
