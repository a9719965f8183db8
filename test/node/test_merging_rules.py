"""The three rules that stand above the rest, on seeded drives that aim at the edges."""

from itertools import compress, product

import numpy as np
import pytest
from bench import ns
from random_drive import SECONDS, drive, run, vehicle_text

from fleet_adapter.config import LABELS, load_vehicle
from fleet_adapter.node.merging import fates as kinds
from fleet_adapter.node.objects import POSITION, VELOCITY
from fleet_adapter.node.wire.frame import stamp_of
from fleet_adapter.tools.ledger.object_list import read_objects

MERGED = "merged_detections", "merged_tracks"
PEDESTRIAN, VEHICLES = LABELS.index("PEDESTRIAN"), {LABELS.index("CAR"), LABELS.index("TRUCK")}


@pytest.fixture
def vehicle(vehicle_file, seed):
    return load_vehicle(vehicle_file(vehicle_text(seed)))


def observe(vehicle, messages):
    """Return the fates by the tick's time, for each tick that has sent a message."""
    told = {}
    run(vehicle, messages, lambda *_: False, told.__setitem__)
    return {now: fates for now, fates in told.items() if fates.stamp is not None}


def columns(fates):
    """Name each report by its radar, its frame's stamp and its place in that frame."""
    return {
        (frame.radar, frame.time.stamp, column - frame.columns.start): column
        for frame in fates.frames
        for column in range(frame.columns.start, frame.columns.stop)
    }


@pytest.mark.parametrize("seed", range(12))
def test_a_further_radar_takes_no_object_class_motion_or_message_away(vehicle, seed):
    messages, further = drive(seed, (0, 0, 0, 0, 0.14, -0.2, 37)), "abc"[seed // 4]
    without = observe(vehicle, [of for of in messages if of.topic != f"/{further}/objects"])
    with_it, compared = observe(vehicle, messages), 0
    for now, before in without.items():
        if not len(before.detections.columns):
            continue
        after = with_it[now]
        where, labels = columns(after), after.reports.likeliest_labels()
        for name in "detections", "tracks":
            had, has, groups = getattr(before, name), getattr(after, name), set()
            for key, column in columns(before).items():
                if had.fate[column] != kinds.PUBLISHED:
                    continue
                column = where[key]
                [row] = np.flatnonzero(has.columns == has.source[column])
                assert (key[0], row) not in groups
                groups.add((key[0], row))
                label, speed = (
                    has.objects.likeliest_labels()[row],
                    abs(has.objects.plane(VELOCITY)[row]),
                )
                assert label or not labels[column]
                assert not (PEDESTRIAN in (pair := {label, labels[column]}) and pair & VEHICLES)
                assert speed > 0.4 or abs(after.reports.plane(VELOCITY)[column]) < 3
                assert (
                    abs(has.objects.plane(POSITION)[row] - after.reports.plane(POSITION)[column])
                    < 6
                )
                compared += 1
    assert compared > 10


@pytest.mark.parametrize("seed", range(100, 112))
def test_no_fault_of_the_radars_holds_the_trackers_time_back(vehicle, seed):
    sent = run(vehicle, drive(seed), lambda port, _: port.role == MERGED[0])[MERGED[0]]
    times, stamps = (
        np.array(list(sent)),
        np.array([stamp_of(data) - ns(0) for data in sent.values()]),
    )
    assert np.diff([0.55, *times, SECONDS]).max() < 0.51
    assert np.diff(stamps).min() >= 10**7
    late = max(0.3, vehicle.merge.max_age) + 1 / vehicle.merge.rate
    assert -0.151 < min(times - stamps / 1e9) <= max(times - stamps / 1e9) < late


@pytest.mark.parametrize("seed", range(4))
def test_an_output_has_the_same_bytes_for_every_set_of_subscribers(vehicle, seed):
    messages = drive(seed, (0, 0, 0.14, -0.2))
    everything = run(vehicle, messages)
    assert all(max(map(len, everything[role].values())) > 2000 for role in MERGED)
    for chosen in product((False, True), repeat=4):
        roles = set(compress((*MERGED, "tracks", "markers"), chosen))
        if roles & set(MERGED) and not all(chosen):
            sent = run(vehicle, messages, lambda port, _, roles=roles: port.role in roles)
            assert all(sent[role] == everything[role] for role in roles & set(MERGED))


@pytest.mark.parametrize("role", MERGED)
@pytest.mark.parametrize("seed", range(4, 8))
def test_others_who_come_and_go_change_nothing_even_for_a_late_subscriber(vehicle, seed, role):
    messages, random = drive(seed, (0, 0, -0.2)), np.random.default_rng(seed)

    def is_mine(port, now):
        return port.role == role and now > 0.7 and not 1.4 < now < 1.6

    def with_others(port, now):
        return is_mine(port, now) if port.role == role else random.random() < 0.7

    alone = run(vehicle, messages, is_mine)[role]
    assert max(map(len, alone.values())) > 2000
    assert run(vehicle, messages, with_others)[role] == alone
    assert run(vehicle, messages, with_others, lambda *_: None)[role] == alone


@pytest.mark.parametrize("seed", range(8, 12))
def test_the_fates_have_exactly_what_is_published_and_each_measurement_once(vehicle, seed):
    messages, measurements = drive(seed, (0, 0, 0.14)), []
    sent, told = run(vehicle, messages), observe(vehicle, messages)
    assert list(told) == list(sent[MERGED[0]])
    for now, fates in told.items():
        outputs = fates.detections, fates.tracks
        for role, kind, output in zip(MERGED, ("detections", "tracks"), outputs, strict=True):
            message = read_objects(kind, sent[role][now])
            assert message.plane("position").tolist() == output.objects.plane(POSITION).tolist()
            assert (
                output.columns.tolist() == np.flatnonzero(output.fate == kinds.PUBLISHED).tolist()
            )
        assert all(uuid in sent[MERGED[1]][now] for uuid in fates.tracks.objects.uuids.tolist())
        measurements += [
            key for key, at in columns(fates).items() if at in fates.detections.columns
        ]
    assert len(set(measurements)) == len(measurements) > 50


@pytest.mark.parametrize("seed", range(4))
def test_a_bag_gives_the_bytes_of_the_vehicle(vehicle, seed, tmp_path):
    files = pytest.importorskip("bag_files")
    convert = pytest.importorskip("fleet_adapter.tools.convert").convert
    messages = drive(seed, (0, 0, 0.14, -0.2))
    bag = files.write_mcap(tmp_path / "in.mcap", [message.recorded for message in messages])
    convert(bag, tmp_path / "out", vehicle)
    for role, topic in zip(MERGED, dict(vehicle.merge.topics).values(), strict=True):
        written = [data for name, _, _, data in files.read(tmp_path / "out") if name == topic]
        live = list(
            run(vehicle, messages, lambda port, _, role=role: port.role == role)[role].values()
        )
        count = min(len(written), len(live)) - 1  # The last tick is at the bag's end.
        assert count > 20
        assert written[:count] == live[:count]
