"""When the merged output comes, and which frames it takes."""

from itertools import pairwise

import numpy as np
import pytest
from bench import EPOCH, ns, odometry

from fleet_adapter.node.timing.clock import Pace
from fleet_adapter.node.timing.stamps import common_offset

PLACES = {"a": 30 + 0j, "b": -30 + 0j, "c": 30j}
THREE = "merge:\nradars: {a: , b: , c: }"


def drive(bench, seconds, stamp=lambda radar, now: now, radars="abc", rate=20):
    """Send frames that are 70 ms late, each radar at its own phase. Return the new messages."""
    before, start = len(bench.messages("tracks")), bench.now
    for number in range(round(seconds * rate)):
        for phase, radar in enumerate(radars):
            bench.until(start + number / rate + 0.011 * phase + 0.001)
            bench.frame(
                radar, stamp(radar, bench.now) - 0.07, position=[PLACES[radar]], velocity=0j
            )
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


class Vehicle:
    """Plays radars of any rate, delay and clock into a bench, and odometry at 50 Hz.

    Each radar sees one standing object. With a `clock_rate`, it is a replay with /clock.
    """

    def __init__(self, bench, with_odometry=True, speed=1, clock_rate=None):
        self.bench, self.with_odometry = bench, with_odometry
        self.speed, self.clock_rate = speed, clock_rate
        self.radars = {name: {"rate": 20, "delay": 0.07, "off": 0} for name in PLACES}
        self.step = 0.0  # By how much the node's clock has been set.
        self.behind = 0.0  # How far all inputs are behind it.
        self.odometry_delay = 0.005
        self.sent = []  # The node's clock and the tracks, for each message.
        self.steady, self.pace = 0.0, Pace(bench.manager.clock)
        if clock_rate:
            self.pace.switch(True, 0.0)

    def clock(self):
        return self.steady * self.speed + self.step

    def run(self, seconds, radars="abc"):
        """Return the messages of so many seconds on the node's clock."""
        bench, start, before = self.bench, self.steady, len(self.sent)
        end = start + seconds / self.speed
        rates = {name: self.radars[name]["rate"] * self.speed for name in radars}
        rates |= {"odometry": 50 * self.speed} if self.with_odometry else {}
        rates |= {"clock": self.clock_rate} if self.clock_rate else {}
        events = [
            (steady, name)
            for name, rate in rates.items()
            for number in range(int(start * rate) - 1, int(end * rate) + 1)
            if start <= (steady := (number + 0.003 * (ord(name[-1]) % 5) * 61 % 1) / rate) < end
        ]
        for steady, name in [*sorted(events), (end, "")]:
            self.wait(steady)
            stamp = self.clock() - self.behind
            if name == "clock":
                self.pace.follow(EPOCH + self.clock(), steady)
            elif name == "odometry":
                bench.ego("odometry", odometry(stamp - self.odometry_delay))
            elif name:
                radar = self.radars[name]
                stamp += radar["off"] - radar["delay"]
                bench.frame(name, stamp, position=[PLACES[name]], velocity=0j)
            if self.clock_rate and name in self.radars:  # Then the node ticks for every frame.
                self.tick(steady)
        return [message for _, message in self.sent[before:]]

    def wait(self, end):
        manager, pace = self.bench.manager, self.pace
        while (due := self.steady + pace.seconds_until(manager.deadline, self.steady)) <= end:
            self.tick(due)
        self.wake(end)

    def wake(self, steady):
        self.steady, self.bench.now = steady, self.pace.now(steady)
        if not self.bench.manager.clock.simulated:
            self.bench.manager.clock.set(EPOCH + self.clock(), self.bench.now)

    def tick(self, steady):
        self.wake(steady)
        self.bench.tick(self.bench.now)
        if len(self.bench.sent["/fleet_adapter/merged/tracks"]) > len(self.sent):
            self.sent.append((self.clock(), self.bench.last()))

    def ages(self):
        return [clock - (message.stamp - ns(0)) / 1e9 for clock, message in self.sent]


@pytest.mark.parametrize("with_odometry", [True, False])
def test_radars_that_never_start_give_empty_messages_on_time_and_then_sparsely(
    bench, with_odometry
):
    vehicle = Vehicle(bench(THREE), with_odometry)
    assert [len(vehicle.run(seconds, "")) for seconds in (0.98, 1, 3)] == [0, 20, 6]
    assert vehicle.ages() == pytest.approx([0] * 26, abs=1e-6)
    assert radars_in(vehicle.run(0.11)[-1]) == "abc"
    assert increasing([message for _, message in vehicle.sent])


@pytest.mark.parametrize("off", [0, 0.15])
def test_radars_that_stop_give_empty_messages_on_time_and_then_sparsely(bench, off):
    vehicle = Vehicle(bench(THREE))
    for radar in vehicle.radars.values():
        radar["off"] = off
    vehicle.run(1)
    vehicle.run(0.3, "")
    assert [len(vehicle.run(seconds, "")) for seconds in (0.9, 3.2)] == pytest.approx(
        [18, 7], abs=1
    )
    assert not any(message for _, message in vehicle.sent[-25:])
    assert vehicle.ages()[-25:] == pytest.approx([0] * 25, abs=1e-6)
    assert vehicle.bench.message("merged").startswith("no radar is used")


def test_a_long_max_age_holds_the_tracks_but_not_the_trackers_time(bench):
    vehicle = Vehicle(bench("merge: {max_age: 1}\nradars: {a: , b: , c: }"))
    vehicle.run(1)
    held = vehicle.run(0.9, "")
    assert max(np.diff([clock for clock, _ in vehicle.sent])) < 0.31
    assert (radars_in(held[-1]), vehicle.bench.last("detections")) == ("abc", [])
    assert vehicle.ages()[-1] == pytest.approx(0, abs=1e-6)
    assert vehicle.run(0.3, "")[-1] == []


@pytest.mark.parametrize("merge", ["{max_age: 0.01}", "{rate: 1}"])
def test_a_max_age_below_the_tick_still_gives_each_tick_its_frames(bench, merge):
    vehicle = Vehicle(bench(f"merge: {merge}\nradars: {{a: , b: , c: }}"))
    vehicle.radars["a"]["rate"] = 21
    assert {radars_in(message) for message in vehicle.run(3.01)} == {"abc"}


def test_radars_that_boot_on_an_old_clock_do_not_put_the_stamps_back(bench):
    vehicle = Vehicle(bench(THREE), with_odometry=False)
    vehicle.behind = 1000
    assert not any(vehicle.run(2))
    assert common_offset(
        [radar.timing for radar in vehicle.bench.manager.pipelines.values()], 1
    ) == pytest.approx(-1000.07)
    vehicle.behind, vehicle.with_odometry = 0, True
    assert radars_in(vehicle.run(1)[-1]) == "abc"
    assert all(-0.01 < age < 0.15 for age in vehicle.ages())


def test_late_odometry_and_one_late_frame_do_not_stop_the_stamps(bench):
    vehicle = Vehicle(bench(THREE))
    vehicle.odometry_delay = 0.2
    vehicle.run(1, "a")
    vehicle.radars["a"]["delay"] = 0.45
    vehicle.run(0.05, "a")
    vehicle.with_odometry = False
    assert len(vehicle.run(4, "")) > 20
    assert vehicle.ages()[-20:] == pytest.approx([0] * 20, abs=1e-6)


def test_a_driver_that_leaves_the_stamp_at_zero_gives_empty_messages_on_time(bench):
    rig = bench(THREE)
    messages = drive(rig, 5, lambda *_: 0.07 - EPOCH, "a")
    assert not any(messages)
    assert len(messages) > 25
    assert messages[-1].stamp > ns(4.4)


def test_radars_that_are_not_merged_have_no_say_in_the_time(bench):
    rig = bench("merge:\nradars: {a: , b: {merged: false}, c: {merged: false}}")
    messages = drive(rig, 2, lambda radar, now: now - 1000 * (radar != "a"))
    assert [radars_in(message) for message in messages] == ["a"] * 40


@pytest.mark.parametrize("strays", [(9,), (9, 10)])
def test_stray_stamps_neither_replace_a_frame_nor_count_as_missed_frames(bench, strays):
    rig = bench(THREE)
    messages = drive(
        rig, 2.5, lambda of, now: now - EPOCH * (of == "a" and round(now * 20) % 25 in strays), "ab"
    )
    timing = rig.manager.pipelines["a"].timing
    assert {radars_in(message) for message in messages} == {"ab"}
    assert (timing.stray.count, timing.off.count, timing.missed_frames) == (2 * len(strays), 0, 0)


def test_an_older_frame_never_replaces_a_newer_one(bench):
    rig = bench(THREE)
    for ticks in 0, 1:
        rig.frame("a", rig.now - 0.01, position=[30 + 0j])
        rig.until(rig.now + 0.05 * ticks)
        rig.frame("a", rig.now - 0.1, position=[60 + 0j])
        rig.frame("b", position=[-30 + 0j])
        rig.until(rig.now + 0.05)
        assert [seen.position for seen in rig.last()] == [30, -30]


def test_a_slow_radar_with_little_delay_does_not_thin_the_messages(bench):
    vehicle = Vehicle(bench(THREE))
    vehicle.radars["a"] |= {"rate": 10, "delay": 0.005}
    messages = vehicle.run(2.01)
    assert len(messages) == 40
    assert min(second.stamp - first.stamp for first, second in pairwise(messages)) == 10**7


@pytest.mark.parametrize(("wrong", "off"), [("a", 37), ("a", 0.23), ("ab", -0.3), ("abc", -37)])
def test_wrong_clocks_are_blamed_whether_first_alone_or_in_the_majority(bench, wrong, off):
    vehicle = Vehicle(bench(THREE))
    for name in wrong:
        vehicle.radars[name]["off"] = off
    assert not any(vehicle.run(2, wrong))
    right = "".join(name for name in PLACES if name not in wrong)
    assert {radars_in(message) for message in vehicle.run(2)[2:]} == {right}
    assert all(-0.01 < age < 0.15 for age in vehicle.ages())
    for name in PLACES:
        assert bool(vehicle.bench.manager.pipelines[name].timing.off.count) == (name in wrong)
        if right:
            assert (vehicle.bench.message(name) == "OK") == (name in right)


def test_without_odometry_a_radar_in_the_future_is_no_replay(bench):
    vehicle = Vehicle(bench(THREE), with_odometry=False)
    vehicle.radars["a"]["off"] = 37
    assert not any(vehicle.run(2, "a"))
    assert vehicle.ages() == pytest.approx([0] * len(vehicle.sent), abs=1e-6)


@pytest.mark.parametrize("step", [-3600, -2, -0.5, -0.3, -0.12, -0.05, 0.12, 0.3, 0.5, 2, 3600])
@pytest.mark.parametrize("whose", ["system", "simulated"])
def test_a_step_of_the_clock_costs_at_most_two_messages(bench, step, whose):
    vehicle = Vehicle(bench(THREE), clock_rate=100 if "simulated" in whose else None)
    vehicle.radars["a"] |= {"rate": 10, "delay": 0.01}
    first = vehicle.run(1.02)[-1]
    vehicle.step = step
    messages = vehicle.run(1)
    assert sum(radars_in(message) == "abc" for message in messages) >= 18
    assert increasing(messages[1:])
    assert abs(vehicle.ages()[-1]) < 0.15
    assert [seen.uuid for seen in messages[-1]] == [seen.uuid for seen in first]
    assert [vehicle.bench.logged(name) for name in PLACES] == [set()] * 3


@pytest.mark.parametrize("step", [-3600, -0.5, -0.05, 0.05, 0.2, 0.5, 3600])
def test_a_step_that_the_radars_do_not_follow_stops_no_message(bench, step):
    vehicle = Vehicle(bench(THREE))
    vehicle.run(1.02)
    vehicle.step = vehicle.behind = step
    messages = vehicle.run(1.2)
    assert len(messages) >= 22 - 4 * (abs(step) > 0.2)  # Until `max_age`, as when they stop.
    assert increasing(messages)
    assert -0.15 < vehicle.ages()[-1] < 0.35
    assert radars_in(messages[-1]) == ("abc" if abs(step) <= 0.2 else "")


@pytest.mark.parametrize("with_odometry", [True, False])
def test_a_replay_at_ten_times_the_speed_with_a_coarse_clock_loses_nothing(bench, with_odometry):
    vehicle = Vehicle(bench(THREE), with_odometry, speed=10, clock_rate=40)
    vehicle.radars["a"]["rate"] = 10
    vehicle.run(1)
    messages = vehicle.run(7)
    assert len(messages) > 7 * 15
    assert {radars_in(message) for message in messages} == {"abc"}
    assert increasing(messages)
    assert [vehicle.bench.logged(name) for name in PLACES] == [set()] * 3


def test_frames_that_waited_in_a_queue_are_not_published(bench):
    vehicle = Vehicle(bench(THREE))
    vehicle.run(1)
    bench = vehicle.bench
    bench.frame("a", 1.0, position=[PLACES["a"]])  # It comes as the node stalls.
    vehicle.tick(7.0)
    assert (vehicle.sent[-1][1], vehicle.ages()[-1]) == ([], pytest.approx(0, abs=1e-6))


@pytest.mark.parametrize("off", [0.35, 1, 37, -0.5, -37, -1e9, 4e8])
def test_a_wrong_clock_costs_only_its_own_radar(bench, off):
    bench = bench(THREE)
    messages = drive(bench, 3, lambda radar, now: now + off * (radar == "a"))
    assert [radars_in(message) for message in messages] == ["bc"] * 60
    assert [bench.message(name) == "OK" for name in "ab"] == [False, True]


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


def test_a_repeated_frame_does_not_keep_its_objects_alive(bench):
    bench = bench(THREE)
    assert radars_in(drive(bench, 1, lambda radar, now: 0 if radar == "a" else now)[-1]) == "bc"


def test_a_loop_is_followed_and_leaves_nothing_behind_when_use_sim_time_goes_off(bench):
    vehicle = Vehicle(bench(THREE), clock_rate=40)
    first = vehicle.run(2)
    vehicle.step = -60
    second = vehicle.run(2)
    assert sum(radars_in(message) == "abc" for message in second) >= 38
    assert increasing(second[1:])
    assert second[2].stamp < first[-1].stamp

    vehicle.clock_rate, vehicle.step, vehicle.radars["a"]["off"] = None, 500, 60
    vehicle.pace.switch(False, vehicle.steady)
    assert {radars_in(message) for message in vehicle.run(2)[6:]} == {"bc"}
    assert 0 < vehicle.ages()[-1] < 0.15


@pytest.mark.parametrize("speed", [0.05, 1, 1.5])
def test_simulated_time_sets_the_pace_and_a_pause_changes_nothing(bench, speed):
    vehicle = Vehicle(bench(THREE), speed=speed, clock_rate=100 * speed)
    messages = vehicle.run(3)
    assert 58 <= len(messages) <= 62
    vehicle.wait(vehicle.steady + 10)
    vehicle.step -= 10 * speed
    assert len(vehicle.sent) <= len(messages) + 1
    messages += vehicle.run(4)
    assert all(radars_in(message) == "abc" for message in messages[2:])
    assert increasing(messages)
    assert not any(vehicle.bench.logged(name) for name in (*PLACES, "merged"))


def test_nothing_is_merged_while_use_sim_time_waits_for_the_clock(bench):
    rig = bench(THREE)
    Pace(rig.manager.clock).switch(True, 0.0)
    assert drive(rig, 2) == []
    assert "/clock" in rig.message("a") + rig.message("merged")


def test_a_fault_in_the_health_code_stops_no_output(bench, monkeypatch):
    rig = bench(THREE)
    monkeypatch.setattr(rig.manager.reporter, "reports", lambda _: 1 / 0)
    assert len(drive(rig, 2)) == 40
    for name in (*PLACES, "merged"):
        assert rig.report(name).status.codes == ["internal_error"]
    assert sum("Traceback" in line for report in rig.history["a"] for line in report.news) == 1


def test_a_lasting_fault_in_merging_keeps_the_trackers_time_going(bench, monkeypatch):
    monkeypatch.setattr("fleet_adapter.node.merging.output.passing", lambda *_: 1 / 0)
    rig = bench(THREE)
    messages = drive(rig, 2)
    assert [message.stamp for message in messages] == pytest.approx(
        [ns(0.05 + n / 2) for n in range(4)], abs=1000
    )
    assert "internal_error" in rig.report("merged").status.codes
    assert len(rig.messages("tracks", "a")) == 40


def test_a_failing_observer_changes_no_message_on_a_vehicle(bench):
    rig, plain = bench(THREE, live=True), bench(THREE)
    rig.manager.merger.observers.append(lambda _: 1 / 0)
    assert len(drive(rig, 1)) == len(drive(plain, 1)) == 20
    assert rig.sent == plain.sent
    assert "internal_error" in rig.report("merged").status.codes
