"""Bags whose recorder had its clock set, and bags that are merely out of order."""

import pytest

pytest.importorskip("rosbags", reason="the tests write bags with the pip extra `test`")

from bag_files import STORAGES, read, write_bag

from fleet_adapter.tools.bags.recording import Recording

S, NOW = 10**9, 1_790_000_000 * 10**9
KIND = "std_msgs/msg/String"
DRIVE = [
    ("/slow" if n % 7 == 3 else "/fast", KIND, NOW + n * S // 50, b"%d" % n) for n in range(400)
]


def with_clock_set(messages, at, by):
    """The messages as a recorder dates them whose clock is wrong until a time."""
    return [(topic, kind, t - by * (t < at), data) for topic, kind, t, data in messages]


@STORAGES
@pytest.mark.parametrize("by", [-S // 2, -3 * S, -3600 * S, NOW - 5000 * S])
@pytest.mark.parametrize("message", [100, 101, 102])
def test_a_clock_that_was_set_is_undone(tmp_path, storage, by, message):
    at = DRIVE[message][2]
    write_bag(tmp_path / "a", with_clock_set(DRIVE, at, by), storage)
    recording, found = Recording(tmp_path / "a"), read(tmp_path / "a")
    assert [m[3] for m in found] == [m[3] for m in DRIVE]
    assert [m[2] for m in found] == pytest.approx([m[2] for m in DRIVE], abs=S // 20)
    assert recording.clock_sets == [pytest.approx((at, by), abs=S // 20)]
    assert [recording.clock_at(m[2]) for m in found[:99]] == [m[2] - by for m in DRIVE[:99]]
    assert (recording.start, recording.end) == (found[0][2], found[-1][2])
    assert read(tmp_path / "a", (found[50][2], found[200][2])) == found[50:200]


def test_earlier_parts_are_dated_by_the_clock_as_it_was_set_later(tmp_path):
    dated = with_clock_set(DRIVE, DRIVE[200][2], -5 * S)
    (bag := tmp_path / "bag").mkdir()
    for part, messages in enumerate([dated[:150], dated[150:300], dated[300:]]):
        write_bag(tmp_path / f"{part}", messages).rename(bag / f"a_{part}.mcap")
    found = read(bag)
    assert [m[3] for m in found] == [m[3] for m in DRIVE]
    assert read(bag, (found[50][2], found[350][2])) == found[50:350]


@STORAGES
@pytest.mark.parametrize(
    "written",
    [
        DRIVE[200:] + DRIVE[:200],
        DRIVE[:100] + DRIVE[200:300] + DRIVE[100:200] + DRIVE[300:],
        DRIVE[:100] + DRIVE[101:200] + DRIVE[100:101] + DRIVE[200:],
    ],
)
def test_messages_out_of_place_are_sorted(tmp_path, storage, written):
    write_bag(tmp_path / "a", written, storage)
    assert (read(tmp_path / "a"), Recording(tmp_path / "a").clock_sets) == (DRIVE, [])
