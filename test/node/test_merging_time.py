"""When the merged output comes, and which frames it takes."""

from itertools import pairwise

import numpy as np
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


class Vehicle:
    """Plays radars of any rate, delay and clock into a bench, and odometry at 50 Hz.

    Each radar sees one standing object. `step` is how far the true clock has been set.
    """

    def __init__(self, bench, with_odometry=True, speed=1, clock_rate=None):
        self.bench, self.with_odometry = bench, with_odometry
        self.speed, self.clock_rate = speed, clock_rate  # Of a replay with /clock.
        self.radars = {name: {"rate": 20, "delay": 0.07, "off": 0} for name in PLACES}
        self.step = self.recorded = 0.0  # The second: the age of a replay without /clock.
        self.sent = []  # The true clock and the tracks, for each message.
        bench.manager.clock.simulated = bool(clock_rate)

    def clock(self, now):
        return now * self.speed + self.step

    def run(self, seconds, radars="abc"):
        """Return the messages of so many seconds on the node's clock."""
        bench, start, before = self.bench, self.bench.now, len(self.sent)
        end = start + seconds / self.speed
        rates = {name: self.radars[name]["rate"] * self.speed for name in radars}
        rates |= {"odometry": 50 * self.speed} if self.with_odometry else {}
        rates |= {"clock": self.clock_rate} if self.clock_rate else {}
        events = [
            (now, name)
            for name, rate in rates.items()
            for number in range(int(start * rate) - 1, int(end * rate) + 1)
            if start <= (now := (number + 0.003 * (ord(name[-1]) % 5) * 61 % 1) / rate) < end
        ]
        for now, name in [*sorted(events), (end, "")]:
            self.advance(now)
            stamp = self.clock(now) - self.recorded
            if name == "clock":
                bench.manager.clock.set(EPOCH + stamp, now)
            elif name == "odometry":
                bench.ego("odometry", odometry(stamp - 0.005))
            elif name:
                radar = self.radars[name]
                stamp += radar["off"] - radar["delay"]
                bench.frame(name, stamp, position=[PLACES[name]], velocity=0j)
            if self.clock_rate and name in self.radars:  # Then the node ticks for every frame.
                self.tick(now)
        return [message for _, message in self.sent[before:]]

    def advance(self, now):
        while (due := self.bench.manager.deadline) <= now:
            self.tick(due)
        self.bench.now = now

    def tick(self, now):
        bench = self.bench
        if not self.clock_rate:
            bench.manager.clock.set(EPOCH + self.clock(now), now)
        bench.tick(now)
        if len(bench.sent["/fleet_adapter/merged/tracks"]) > len(self.sent):
            self.sent.append((self.clock(now), bench.last()))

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


def test_a_paused_replay_keeps_to_the_recordings_clock_and_goes_on(bench):
    vehicle = Vehicle(bench(THREE))
    vehicle.recorded = 1000
    played = vehicle.run(1)
    vehicle.with_odometry = False
    paused = vehicle.run(3, "")
    assert 0 < paused[-1].stamp - played[-1].stamp < 2e8
    vehicle.recorded, vehicle.with_odometry = 1003, True
    assert radars_in(vehicle.run(0.11)[-1]) == "abc"
    assert increasing([message for _, message in vehicle.sent])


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
        causes = [finding.cause for finding in vehicle.bench.report(name).status.findings]
        assert causes == (
            ["stamps are off", "left out of the merged output"] if name in wrong else []
        )


def test_without_odometry_a_radar_in_the_future_is_no_replay(bench):
    vehicle = Vehicle(bench(THREE), with_odometry=False)
    vehicle.radars["a"]["off"] = 37
    assert not any(vehicle.run(2, "a"))
    assert vehicle.ages() == pytest.approx([0] * len(vehicle.sent), abs=1e-6)


@pytest.mark.parametrize("step", [-3600, -2, -0.5, -0.3, -0.12, -0.05, 0.12, 0.3, 0.5, 2, 3600])
@pytest.mark.parametrize("whose", ["all", "all, simulated", "the node's"])
def test_a_step_of_the_clock_costs_at_most_two_messages(bench, step, whose):
    vehicle = Vehicle(bench(THREE), clock_rate=100 if "simulated" in whose else None)
    vehicle.radars["a"] |= {"rate": 10, "delay": 0.01}
    first = vehicle.run(1.02)[-1]
    vehicle.step = step
    vehicle.recorded = step if whose == "the node's" else 0
    messages = vehicle.run(1)
    assert sum(radars_in(message) == "abc" for message in messages) >= 18
    assert increasing(messages[1:])
    assert abs(vehicle.ages()[-1] - vehicle.recorded) < 0.15
    assert [seen.uuid for seen in messages[-1]] == [seen.uuid for seen in first]
    if whose != "the node's":
        assert not any("stamps are off" in vehicle.bench.logged(name) for name in PLACES)


@pytest.mark.parametrize("with_odometry", [True, False])
def test_a_replay_at_ten_times_the_speed_with_a_coarse_clock_loses_nothing(bench, with_odometry):
    vehicle = Vehicle(bench(THREE), with_odometry, speed=10, clock_rate=40)
    vehicle.radars["a"]["rate"] = 10
    vehicle.run(1)
    messages = vehicle.run(7)
    assert len(messages) > 7 * 15
    assert {radars_in(message) for message in messages} == {"abc"}
    assert increasing(messages)
    assert not any(vehicle.bench.logged(name) for name in PLACES)


def test_frames_that_waited_in_a_queue_are_not_published(bench):
    vehicle = Vehicle(bench(THREE))
    vehicle.run(1)
    bench = vehicle.bench
    bench.frame("a", 1.0, position=[PLACES["a"]])  # It comes as the node stalls.
    vehicle.tick(7.0)
    assert (vehicle.sent[-1][1], vehicle.ages()[-1]) == ([], pytest.approx(0, abs=1e-6))


def random_radar(random):
    off = random.choice([0, 0, random.uniform(-0.5, 0.4), 37, -37, -1e9])
    return {"rate": random.uniform(8, 25), "delay": random.uniform(0.005, 0.09), "off": off}


def random_plan(random):
    """Give the lengths of some stretches of a drive, with the radars that send in each."""
    return [
        (random.uniform(0.1, 1.3), [name for name in PLACES if random.random() < 0.6])
        for _ in range(5)
    ]


@pytest.mark.parametrize("seed", range(12))
def test_a_further_radar_takes_no_object_and_no_message_away(bench, seed):
    random = np.random.default_rng(seed)
    radars, plan, sent = {name: random_radar(random) for name in PLACES}, random_plan(random), []
    for present in "ab", "abc":
        vehicle = Vehicle(bench(THREE))
        vehicle.radars = radars
        for seconds, sending in plan:
            vehicle.run(seconds, [name for name in sending if name in present])
        sent.append({clock: set(radars_in(message)) for clock, message in vehicle.sent})
    without, with_it = sent
    assert all(seen <= with_it.get(clock, set()) for clock, seen in without.items())


@pytest.mark.parametrize("seed", range(12))
def test_no_fault_of_the_radars_holds_the_trackers_time_back(bench, seed):
    random = np.random.default_rng(seed)
    vehicle = Vehicle(bench(THREE))
    vehicle.radars = {name: random_radar(random) for name in PLACES}
    for seconds, sending in [*random_plan(random), (2, "")]:
        vehicle.run(seconds, sending)
    times = [clock for clock, _ in vehicle.sent]
    assert max(np.diff([0.5, *times, vehicle.bench.now])) < 0.56
    assert all(-0.151 < age < 0.351 for age in vehicle.ages())
    assert all(
        second.stamp - first.stamp >= 10**7 for (_, first), (_, second) in pairwise(vehicle.sent)
    )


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
def test_a_loop_is_followed(bench, simulated):
    bench, start = bench(THREE), -5000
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


def test_rare_frames_show_that_simulated_time_has_begun(bench):
    bench = bench("radars: {a: }")
    bench.manager.clock.simulated = True
    bench.manager.clock.set(0.0, 0.0)
    for number in range(20):
        if number == 8:
            bench.manager.clock.set(EPOCH - 1000, bench.now)
        bench.frame("a", number * 1e-6 - 1000 * (number >= 8))
        bench.until(bench.now + (0.5 if number >= 8 else 0.05))
    assert "stamps are off" not in bench.message("a")
