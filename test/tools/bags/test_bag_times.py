"""Bags of simulators, which have a /clock, and of recorders that wrote odd record times."""

import struct
from collections import Counter

import pytest
from bag_files import CASES, read, write_mcap
from bench import EPOCH, odometry, radar_tracks, track

from fleet_adapter.config import load_vehicle
from fleet_adapter.node.merging.fates import PUBLISHED
from fleet_adapter.node.wire.frame import header_at, stamp_of
from fleet_adapter.node.wire.messages import ODOMETRY, RADAR_TRACKS
from fleet_adapter.tools.bags.clock import CLOCK
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.transforms import STATIC
from fleet_adapter.tools.convert import convert
from fleet_adapter.tools.init.draft import draft
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.summary import Summary

S, MS, WALL = 10**9, 10**6, 1_790_000_000 * 10**9
RADAR = "/radar/front/objects_raw", RADAR_TRACKS
LATCHED = b"\0\1\0\0\0\0\0\0"


def tick(record, shown):
    return *CLOCK, record, b"\0\1\0\0" + struct.pack("<iI", *divmod(shown, S))


def frame(record, stamp):
    return *RADAR, record, header_at(stamp, "base_link", 0)


def simulation(wall, first=20 * S, seconds=4):
    """/clock at 50 Hz, and frames at 10 Hz that are 30 ms old. `wall` gives their record times."""
    ticks = [tick(wall(t), first + t) for t in range(0, seconds * S, 20 * MS)]
    return ticks, [frame(wall(t + 30 * MS), first + t) for t in range(0, seconds * S, 100 * MS)]


def ages(recording):
    return [recording.clock_at(time) - stamp_of(data) for _, time, data in recording.read([RADAR])]


def causes(recording):
    replay = Replay(recording, draft(recording).vehicle(assume="absolute"))
    summary = Summary(replay)
    assert len(list(replay.run())) >= 40
    return list(summary.causes["front"])


PACES = {
    "slow": lambda t: WALL + 5 * t,
    "fast": lambda t: WALL + t // 10,
    "slowing down": lambda t: WALL + t + t * t // S,
    "paused": lambda t: WALL + t + 100 * S * (t > 2050 * MS),
}


@pytest.mark.parametrize("first", [20 * S, WALL])
@pytest.mark.parametrize("pace", PACES)
def test_stamps_that_follow_the_clock_are_read_on_it(tmp_path, pace, first):
    ticks, frames = simulation(PACES[pace], first)
    file = write_mcap(tmp_path / "a.mcap", ticks + frames)
    recording = Recording(file)
    assert (recording.start, recording.end) == (first, first + 3980 * MS)
    assert ages(recording) == pytest.approx([30 * MS] * 40, abs=12 * MS)
    assert causes(recording) == []
    span = first + 1500 * MS, first + 2500 * MS
    assert read(file, span) == [m for m in read(file) if span[0] <= m[2] < span[1]] != []


def test_frames_before_and_after_the_recorded_clock_keep_their_pace(tmp_path):
    ticks, frames = simulation(PACES["slow"])
    waiting = [(*STATIC, WALL - 30 * S, LATCHED), tick(WALL - 20 * S, 0)]
    after = [("/rosout", "rcl_interfaces/msg/Log", WALL + 50 * S, b"the simulator has ended")]
    recording = Recording(write_mcap(tmp_path / "a.mcap", waiting + ticks[50:-50] + frames + after))
    assert ages(recording) == pytest.approx([30 * MS] * 40, abs=MS)
    assert (recording.end - recording.start) / S == pytest.approx(3.9)


@pytest.mark.parametrize("again", [20 * S, 5000 * S])
def test_a_clock_that_jumps_keeps_the_order_and_the_ages(tmp_path, again):
    runs = simulation(PACES["slow"]), simulation(lambda t: WALL + 20 * S + 5 * t, again)
    messages = [message for run in runs for kind in run for message in kind]
    recording = Recording(write_mcap(tmp_path / "a.mcap", messages))
    assert (recording.end - recording.start) / S == pytest.approx(8, abs=0.1)
    assert ages(recording) == pytest.approx([30 * MS] * 80, abs=MS)
    assert causes(recording) == []


def test_a_clock_that_the_stamps_do_not_follow_is_ignored(tmp_path):
    ticks, _ = simulation(PACES["slow"])
    frames = [frame(WALL + t, WALL + t) for t in range(0, 20 * S, 100 * MS)]
    assert [
        m for m in read(write_mcap(tmp_path / "a.mcap", ticks + frames)) if m[:2] == RADAR
    ] == frames


@pytest.mark.parametrize(
    ("latched", "first", "start"),
    [
        (0, WALL, WALL),
        (0, 20 * S, 20 * S),
        (WALL - 3600 * S, WALL, WALL),
        (WALL - 5 * S, WALL, WALL - 5 * S),  # The radar was silent at first.
        (0, 30 * MS, 0),
    ],
)
def test_an_old_latched_message_comes_first_and_does_not_stretch_the_drive(
    tmp_path, latched, first, start
):
    old = [(*STATIC, latched, LATCHED), ("/map", "a/msg/Map", latched, b"map")]
    frames = [frame(first + t, first + t) for t in range(0, 3 * S, 100 * MS)]
    write_mcap(tmp_path / "a_0.mcap", old)  # A recorder that splits by duration does so at once.
    write_mcap(tmp_path / "a_1.mcap", frames)
    assert Recording(tmp_path).start == start
    expected = [(topic, kind, start, data) for topic, kind, _, data in old] + frames
    assert read(tmp_path) == read(tmp_path, (start, first + 3 * S)) == expected


@pytest.mark.parametrize("case", ["slow_simulator", "recorded_at_zero"])
def test_sound_radars_convert_and_merge_without_a_finding(tmp_path, case):
    found = draft(Recording(CASES / f"{case}.mcap"))._replace(merged_topics={"tracks": "/merged"})
    table = convert(CASES / f"{case}.mcap", tmp_path / "out", found.vehicle())
    assert table.splitlines()[1].split() == ["front", "84", "84", "0", "OK"]
    assert table.splitlines()[2].endswith("OK")
    assert ("/clock" in table) == (case == "slow_simulator")
    written = Recording(tmp_path / "out")
    assert 6 <= (written.end - written.start) / S < 6.2
    merged = [data for topic, _, _, data in read(tmp_path / "out") if topic == "/merged"]
    assert sum(len(data) > 100 for data in merged) >= 80


def merged_radars(tmp_path, vehicle_file, wall, offsets, odometry_offset, odometry_span=(0, 6)):
    """Record 6 s of three radars, each with one object, and count the messages that have each."""
    messages, topics = [], {name: f"/radar/{name}" for name in offsets}
    for t in range(0, 6 * S, 20 * MS):
        if odometry_offset is not None and odometry_span[0] <= t / S < odometry_span[1]:
            data = odometry(t / S + odometry_offset)
            messages.append(("/localization/kinematic_state", ODOMETRY, wall(t), data))
        for number, (name, offset) in enumerate(offsets.items(), 1):
            if t % (100 * MS) == number * 20 * MS:
                data = radar_tracks(t / S - 0.07 + offset, "base_link", track(1, 30j * number))
                messages.append((topics[name], RADAR_TRACKS, wall(t + MS), data))
    radars = {name: {"topics": {"objects": topic}} for name, topic in topics.items()}
    text = f"merge:\ncommon: {{input: radar_tracks, velocities: absolute}}\nradars: {radars}"
    file = write_mcap(tmp_path / "a.mcap", messages)
    replay, counts = Replay(Recording(file), load_vehicle(vehicle_file(text))), Counter()

    def count(fates):
        sent = fates.detections.fate == PUBLISHED
        counts.update(frame.radar for frame in fates.frames if sent[frame.columns].any())

    replay.manager.merger.observers.append(count)
    assert list(replay.run())
    assert all(count >= 55 for count in counts.values())
    return "".join(sorted(counts))


@pytest.mark.parametrize("odometry_offset", [0, None])
@pytest.mark.parametrize("pace", [*PACES, "as fast"])
def test_a_replay_that_was_recorded_again_is_merged_on_its_stamps(
    tmp_path, vehicle_file, pace, odometry_offset
):
    wall, offsets = PACES.get(pace, lambda t: WALL + t), {"a": 37, "b": 0, "c": 0}
    assert merged_radars(tmp_path, vehicle_file, wall, offsets, odometry_offset) == "bc"


@pytest.mark.parametrize("span", [(0, 2), (4, 6)])
@pytest.mark.parametrize("off", [-1, 37])
def test_odometry_in_a_part_of_the_bag_shows_the_clock(tmp_path, vehicle_file, off, span):
    offsets, wall = dict.fromkeys("abc", off), lambda t: EPOCH * S + t
    assert merged_radars(tmp_path, vehicle_file, wall, offsets, off, span) == "abc"


@pytest.mark.parametrize(
    ("offsets", "odometry_offset", "merged"),
    [
        ((0, 0, 0), 18, "abc"),
        ((18, 18, 18), 18, "abc"),  # The recorder's clock is the wrong one.
        ((-2, -2, 0), -2, "ab"),
        ((-2, 0, 0), -2, "bc"),
        ((-1000, -1000, 0), 0, "c"),
        ((-1000, -1000, 0), None, "c"),
        ((-1000, -1000, -1000), 0, ""),
        ((37, 37, 37), None, ""),
        ((-0.25, -0.25, -0.25), -0.25, "abc"),  # It is a little wrong.
        ((-0.28, 0, 0), -0.2, "bc"),  # The odometry is late, and so is one radar.
    ],
)
def test_the_record_time_holds_unless_the_inputs_agree_against_it(
    tmp_path, vehicle_file, offsets, odometry_offset, merged
):
    offsets, wall = dict(zip("abc", offsets, strict=True)), lambda t: EPOCH * S + t
    assert merged_radars(tmp_path, vehicle_file, wall, offsets, odometry_offset) == merged
