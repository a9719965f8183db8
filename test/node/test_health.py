import math
from random import Random

import pytest
from bench import EPOCH, odometry
from helpers import ROOT, frame
from staged import STAGED

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.events.report import Cause, Level
from fleet_adapter.node.ports import ROLES
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.drivers import DECLARED, radar_info
from fleet_adapter.simulation.faults import Fault
from fleet_adapter.simulation.replay import manager_for, play

TWO = "radars: {front: , rear: }"


def steady(rate, seconds, start=0):
    return [start + step / rate for step in range(round(seconds * rate))]


def run(bench, stamps, offset=0.0, radars=("front",)):
    """Deliver frames 80 ms after their time."""
    for stamp in stamps:
        bench.until(max(bench.now, stamp + 0.08))
        for radar in radars:
            bench.frame(radar, stamp + offset, count=0)
    return bench


@pytest.mark.parametrize("fault", STAGED)
def test_each_fault_is_named_on_its_radar_alone_and_then_passes(bench, fault):
    level, cause, role = STAGED[fault]
    bench = bench(TWO, latched=False)
    manager = bench.manager

    def drive(faults, start, end):
        source, bench.publishers = Drive.of(manager.vehicle, faults), {}
        for stream in source.streams():
            bench.publishers.setdefault(stream.topic, []).append(ROLES[stream.role].type)
        ports = {p.topic: p for p in manager.inputs if source.roles.get(p.topic) == p.role}
        for time, topic, data in source.messages(end):
            if (now := time / 1e9 - EPOCH) >= start and topic in ports:
                bench.until(now)
                ports[topic].receive(data, now)
        bench.until(end)
        return bench.report("front").status

    faulty = drive({"front": Fault(fault)}, 0, 4)
    assert faulty.level == level
    assert faulty.message.startswith(cause)
    assert getattr(manager.pipelines["front"].settings.topics, role) in faulty.message
    assert drive({}, 4, 7) == (Level.OK, [])
    assert not bench.logged("rear")


@pytest.mark.parametrize("file", ["x2", "ars408_and_srr520"])
def test_healthy_vehicle_is_quiet_from_the_start(file):
    vehicle = load_vehicle(ROOT / f"config/{file}.yaml")
    drive = Drive.of(vehicle, seed=3)
    reports = [r for _, tick in play(manager_for(vehicle, drive), drive, 7) for r in tick]
    assert len(reports) > 50
    assert {report.status.message for report in reports if not report.starting_up} == {"OK"}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "stamps",
    [
        lambda _: steady(10, 40),
        lambda random: [t + random.uniform(-0.02, 0.02) for t in steady(14, 40)],
        lambda random: [t + random.gauss(0, 0.008) for t in steady(14, 40)],
        lambda random: [
            t + 0.04 * (t % 0.5 == 0 and random.random() < 0.3) for t in steady(20, 40)
        ],
        lambda random: [t := 0, *[t := t + random.uniform(0.045, 0.1) for _ in range(550)]],
    ],
)
def test_jitter_is_no_fault(bench, stamps, seed):
    assert not run(bench(TWO), stamps(Random(seed))).logged("front")


@pytest.mark.parametrize("lost", [0.02, 0.07, 0.33, 0.6])
@pytest.mark.parametrize(("rate", "jitter"), [(20, 0), (14, 0.004), (10, 0.002)])
def test_missed_frames_are_counted(bench, lost, rate, jitter):
    random, stamps = Random(1), steady(rate, 30)
    sent = [t for t in stamps[:-3] if not t or random.random() > lost] + stamps[-3:]
    bench = run(bench(TWO), [t + random.uniform(-jitter, jitter) for t in sent])
    assert (Cause.FRAMES_MISSED in bench.logged("front")) == (lost > 0.1)
    missed = bench.report("front").values["frames missed"]
    assert missed == pytest.approx(len(stamps) - len(sent), rel=0.06)
    assert bench.report("front").values["frames converted"] == len(sent)


@pytest.mark.parametrize("rate", [5, 10, 12])
def test_a_lower_rate_never_becomes_the_usual_one(bench, rate):
    bench = run(bench(TWO), steady(20, 4) + steady(rate, 60, start=4))
    assert bench.message("front").startswith("rate is low")
    assert f"{rate}.0 Hz, usually 20.0" in bench.message("front")
    assert run(bench, steady(20, 3, start=64)).message("front") == "OK"


def test_a_burst_does_not_become_the_usual_rate(bench):
    stamps = steady(20, 5) + steady(200, 1, start=5) + steady(20, 6, start=6)
    assert run(bench(TWO), stamps).message("front") == "OK"


def test_a_radar_that_was_always_far_too_slow_says_so_unless_its_timeout_is_raised(bench):
    assert run(bench(TWO), steady(2, 10)).message("front").endswith(": 2.0 Hz")
    assert run(bench("radars: {front: {timeout: 3}}"), steady(2, 10)).message("front") == "OK"


@pytest.mark.parametrize(
    ("front", "rear", "own", "cause", "words"),
    [
        (
            37,
            0,
            None,
            "stamps_off",
            "36.9 s ahead of the clock (the difference between TAI and UTC)",
        ),
        (-1.5, 0, None, "stamps_off", "1.6 s behind the clock. Synchronise the radar"),
        (-5000, -5000, 0, "stamps_off", "on arrival; left out of the merged output"),
        (-5000, None, None, "stamps_off", "a replay needs --clock and use_sim_time"),
        (-5000, -5000, None, "clock_off", "a replay needs --clock and use_sim_time"),
        (3, 3, 3, "clock_off", "this computer's clock"),
        (-5000, None, -5000, "clock_off", "use_sim_time"),
    ],
)
def test_the_clock_that_is_off_is_blamed(bench, front, rear, own, cause, words):
    bench = bench("merge:\n" + TWO)
    for now in steady(20, 2):
        run(bench, [now], front)
        if rear is not None:
            bench.frame("rear", now + rear)
        if own is not None:
            bench.ego("odometry", odometry(bench.now + own))
    status = bench.report("front").status
    assert (status.codes, words in status.message) == ([cause, "left_out"], True)
    assert ("clock_off" in bench.report("merged").status.codes) == (cause == "clock_off")


def test_stamps_at_zero_are_the_drivers_fault_on_any_number_of_radars(bench):
    bench = bench(TWO)
    for now in steady(20, 2):
        run(bench, [now], -EPOCH - now, ("front", "rear"))
    assert bench.message("front").startswith("stamps are off on /")
    assert "left at 0" in bench.message("front")


def test_simulated_time_without_a_clock_is_named(bench):
    bench = bench(TWO)
    bench.manager.clock.simulated, bench.manager.clock.is_set = True, False
    assert "nothing has come on /clock" in run(bench, steady(20, 2)).message("front")


@pytest.mark.parametrize("step", [-3, 1e8])
def test_a_clock_that_is_set_is_no_radars_fault(bench, step):
    bench = run(bench("merge:\n" + TWO), steady(20, 6), radars=("front", "rear"))
    bench.manager.clock.set(EPOCH + bench.now + step, bench.now)
    run(bench, steady(20, 3, start=6), step, ("front", "rear"))
    assert Cause.CLOCK_SET in bench.logged("merged")
    assert not bench.logged("front")
    assert bench.report("front").values["frames missed"] == 0


def test_odometry_at_one_hertz_is_called_slow(bench):
    bench = bench("merge:\nradars: {front: }")
    for now in steady(20, 8):
        run(bench, [now])
        if now % 1 == 0:
            bench.ego("odometry", odometry(now))
    assert bench.logged("merged") - {Cause.OLD_ODOMETRY} == {Cause.SLOW_ODOMETRY}
    assert ": 1.0 Hz" in bench.message("merged")


@pytest.mark.parametrize("stopping", [("front",), ("front", "rear")])
def test_radars_that_stop_together_say_so(bench, stopping):
    bench = run(bench(TWO), steady(20, 2), radars=("front", "rear"))
    run(bench, steady(20, 2, start=2), radars={"front", "rear"} - {*stopping})
    assert ("all radars stopped at once" in bench.message("front")) == (len(stopping) == 2)


@pytest.mark.parametrize("enabled", ["0", "1"])
def test_agnocasts_bridge_is_named_where_it_is_in_use(bench, monkeypatch, enabled):
    monkeypatch.setenv("ENABLE_AGNOCAST", enabled)
    assert ("Agnocast's bridge" in bench(TWO).message("front")) == (enabled == "1")


@pytest.mark.parametrize(
    ("fault", "cause"), [("frozen@2", "radars_missing"), ("wrong-velocities", "radars_in_doubt")]
)
def test_merged_warns_of_a_radar_that_it_lacks_or_doubts(tmp_path, fault, cause):
    (tmp_path / "v.yaml").write_text("merge:\n" + TWO)
    vehicle = load_vehicle(tmp_path / "v.yaml")
    drive = Drive.of(vehicle, {"front": fault}, rate=10)
    *_, (*_, merged) = (tick for _, tick in play(manager_for(vehicle, drive), drive, 7) if tick)
    assert (merged.status.level, merged.status.codes) == (Level.WARN, [cause])
    assert "front" in merged.status.message


def test_the_manual_lists_every_cause_with_its_code():
    page = (ROOT / "docs/diagnostics.md").read_text()
    assert [of for of in Cause if f"`{of.code}`" not in page] == []


def test_a_looping_replay_is_quiet(bench):
    bench = bench("merge:\n" + TWO)
    bench.manager.clock.simulated = True
    for step in range(400):
        bench.until(step / 20)
        bench.manager.clock.set(EPOCH + (step - 1) % 100 / 20, bench.now)  # It jumps last.
        bench.ego("odometry", odometry(step % 100 / 20))
        bench.frame("front", step % 100 / 20 - 0.08)
        bench.frame("rear", (step - 1) % 100 / 20 - 0.03)
    assert not bench.logged("front") | bench.logged("rear") | bench.logged("merged")


def test_frames_in_pairs_are_named_without_a_view_of_the_graph(bench):
    stamps = [t + lag for t in steady(20, 3) for lag in (0, 0.012)]
    assert run(bench(TWO), stamps).message("front").endswith("come in pairs, 12 ms apart")


def test_the_rate_of_two_streams_is_forgotten_when_one_ends(bench):
    doubled = [stamp for t in steady(14, 5) for stamp in (t, t + min(0.012 + t / 100, 1 / 28))]
    bench = run(bench(TWO), doubled + steady(14, 3, start=5))
    assert bench.message("front") == "OK"


def test_odometry_that_is_ahead_is_blamed_also_when_its_old_messages_fit(bench):
    bench = bench("merge:\n" + TWO)
    for now in steady(20, 5):
        run(bench, [now], radars=("front", "rear"))
        bench.ego("odometry", odometry(bench.now + 2))
    assert bench.report("merged").status.codes == ["odometry_stamps_off"]


def test_interleaved_streams_are_named_without_a_view_of_the_graph(bench):
    stamps = [t - lag for t in steady(20, 3) for lag in (0, 0.02)]
    assert "as from two publishers" in run(bench(TWO), stamps).message("front")


@pytest.mark.parametrize("seconds", [0.6, 3, 30])
def test_a_stall_is_the_nodes_fault_but_a_dead_radar_stays_dead(bench, seconds):
    bench = bench("merge:\n" + TWO)
    bench.frame("rear")
    run(bench, steady(20, 6))
    bench.tick(6 + seconds)
    assert bench.message("front").startswith("node fell behind: it stood still for ")
    assert bench.message("rear").startswith("objects stopped")
    run(bench, steady(20, 4, start=6 + seconds - 0.25))
    assert bench.logged("front") == {Cause.FELL_BEHIND}
    assert bench.message("front") == "OK"


@pytest.mark.parametrize(
    ("live", "cause"), [(True, "node fell behind"), (False, "frames are missed")]
)
def test_frames_lost_while_the_node_is_fully_busy_are_its_own_fault(bench, live, cause):
    bench = run(bench(TWO, live=live), steady(20, 2))
    bench.manager.pipelines["rear"].counters.processing_seconds += 1
    assert run(bench, steady(20, 0.5, start=2.5)).message("front").startswith(cause)


def test_silence_is_measured_by_the_radars_timeout(bench):
    bench = bench("radars: {front: {timeout: 3}}")
    bench.frame("front", count=0)
    bench.until(2.9)
    assert bench.message("front") == "OK"
    bench.until(3.1)
    assert bench.message("front").startswith("objects stopped: no publisher on ")


def test_a_single_bad_frame_shows_however_short_the_timeout(bench):
    bench = bench("radars: {front: {timeout: 0.1}}")
    bench.frame("front", count=1, position=[math.nan])
    bench.now = 0.45
    bench.frame("front")
    assert bench.report("front").status.level == Level.WARN


def test_frames_without_any_radar_info_publisher_say_so(bench):
    bench = bench(TWO, latched=False)
    bench.send("front", frame())
    assert bench.message("front").startswith("no RadarInfo yet: no publisher on ")


def test_a_refusing_middleware_is_named_and_costs_one_output_only(bench):
    def refuse(_):
        raise RuntimeError("out of memory")

    bench = run(bench(TWO), steady(20, 1))
    bench.manager.pipelines["front"].outputs[0].send = refuse
    assert run(bench, [1]).message("front").startswith("some frames cannot be published from ")
    assert run(bench, steady(20, 2, 1.05)).message("front").startswith("frames cannot be published")
    assert len(bench.messages("tracks", "front")) == 61
    bench.manager.pipelines["front"].outputs[1].send = refuse
    assert run(bench, [3.05]).report("front").values["frames dropped: failed"] == 42


def test_a_fault_of_ours_is_called_so_with_one_traceback(bench, monkeypatch):
    bench = bench(TWO)
    with monkeypatch.context() as patch:
        patch.setattr("fleet_adapter.node.conversion.pack_rows", lambda *_, **__: 1 / 0)
        bench.frame("front")
        bench.frame("front", 0.05)
    bench.frame("rear")
    report = bench.report("front")
    assert report.status.message.startswith("internal error on ")
    assert "\n".join(report.news).count("Traceback") == 1
    assert (bench.report("front").news, bench.message("rear")) == ([], "OK")


def test_a_tuned_default_without_effect_is_named(bench):
    news = bench("radars: {front: {default_size_x: 4, default_size_z: 1}}").report("front").news
    assert news[1:] == ["default_size_x=4.0 has no effect, since the radar declares size_x"]


def test_unknown_field_names_never_matter(bench):
    bench = run(bench(TWO), [0])
    bench.manager.pipelines["front"].on_radar_info(radar_info(9, "", [*DECLARED, "colour"]), 0)
    assert bench.message("front") == "OK"


@pytest.mark.parametrize("seed", range(3))
def test_what_healthy_radars_miss_is_counted_and_no_fault(bench, seed):
    random, stamps = Random(seed), steady(13.3, 120)
    worst = {stamps[n] for n in (400, 404, 409, 410, 420)}  # 19% of two seconds.
    sent = [t for t in stamps if t not in worst and (28 < t < 34 or random.random() > 0.07)]
    bench = run(bench(TWO), sent)
    assert not bench.logged("front")
    assert bench.report("front").values["frames missed"] == pytest.approx(
        len(stamps) - len(sent), abs=2
    )


@pytest.mark.parametrize("rate", [10, 13.3, 20])
def test_a_third_of_the_frames_lost_is_a_warning_within_seconds(bench, rate):
    lossy = [t for n, t in enumerate(steady(rate, 5, start=10)) if n % 3]
    bench = run(bench(TWO), steady(rate, 10) + lossy)
    assert bench.message("front").startswith("frames are missed")
    assert run(bench, steady(rate, 3.5, start=15)).message("front") == "OK"


@pytest.mark.parametrize("apart", [0, 0.00025])
def test_bursts_are_named_and_miss_no_frame_but_a_single_one_is_no_fault(bench, apart):
    bursts = [t + n * apart for t in steady(14, 3) for n in range(6)]
    report = run(bench(TWO), bursts).report("front")
    assert report.status.codes == ["bursts"]
    assert report.values["frames missed"] == 0
    once = steady(14, 2) + steady(4000, 0.002, start=2) + steady(14, 2, start=2.07)
    assert not run(bench(TWO), once).logged("front")


@pytest.mark.parametrize("live", [True, False])
def test_a_second_publisher_on_an_output_is_a_warning_on_the_vehicle_only(bench, live):
    bench = run(bench("merge:\nradars: {front: }", live=live), steady(20, 1))
    manager = bench.manager
    bench.publishers |= {port.topic: [ROLES[port.role].type] for port in manager.outputs}
    for name, port in ("front", manager.outputs[1]), ("merged", manager.outputs[2]):
        assert "another node" not in bench.message(name)
        bench.publishers[port.topic] *= 2
        assert (
            f"another node publishes our output on {port.topic}." in bench.message(name)
        ) == live


def test_a_radar_that_is_not_merged_is_not_missing(bench):
    bench = bench("merge:\nradars: {front: , rear: {merged: false}}")
    for now in steady(20, 2):
        bench.ego("odometry", odometry(now))
        run(bench, [now], radars=("front", "rear"))
    assert (bench.message("merged"), bench.message("rear")) == ("OK", "OK")
    assert bench.report("merged").values["radars with merged: false"] == "rear"


def test_an_odometry_topic_of_another_type_is_named(bench):
    bench = bench("merge:\nradars: {front: }")
    bench.publishers["/localization/kinematic_state"] = ["geometry_msgs/msg/TwistStamped"]
    message = run(bench, steady(20, 2)).message("merged")
    assert "it has geometry_msgs/msg/TwistStamped, not nav_msgs/msg/Odometry. Set ego." in message
