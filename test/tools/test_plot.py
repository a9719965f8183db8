import math
import resource
from itertools import takewhile

import numpy as np
import pytest
from helpers import ROOT, SYNTHETIC, cli

pytest.importorskip("mcap", reason="plots need the pip extra `plot`")
pytest.importorskip("matplotlib", reason="plots need the pip extra `plot`")
from bag_files import read, write_mcap

from fleet_adapter.config import LABELS, load_vehicle
from fleet_adapter.node.ego import Transform
from fleet_adapter.node.inputs.track_ids import radar_id
from fleet_adapter.node.objects import (
    CLASS_COUNT,
    CLASSES,
    POSITION,
    SIZES,
    VELOCITY,
    YAW,
    Objects,
    X,
    Y,
)
from fleet_adapter.node.wire.cdr import decode, encode
from fleet_adapter.simulation.drive import START, Drive
from fleet_adapter.simulation.objects import Targets
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.writer import new_bag
from fleet_adapter.tools.ledger.object_list import read_objects
from fleet_adapter.tools.ledger.poses import Poses
from fleet_adapter.tools.ledger.rows import labels_of
from fleet_adapter.tools.pictures.plot import draw, plot
from fleet_adapter.tools.pictures.snapshot import TopicView, snapshot


def views_at(bag, seconds):
    return snapshot(Recording(bag), START + round(seconds * 1e9))


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drive")
    assert cli("simulate", "drive", "--seconds=2", cwd=folder).returncode == 0
    assert cli("convert", "drive", "out", "--config=drive/vehicle.yaml", cwd=folder).returncode == 0
    return folder / "out"


def test_command_writes_a_picture(converted, tmp_path):
    assert cli("plot", converted, "-o", tmp_path / "a.png", "--range=50").returncode == 0
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def test_boxes_are_the_scene_at_the_chosen_time(converted):
    drive, views = Drive(), views_at(converted, 1.5)
    frames = takewhile(lambda frame: frame.measured < drive.after(1.7), drive.frames())
    near = [frame.objects for frame in frames if frame.measured > drive.after(1.3)]
    scene = Targets(*map(np.concatenate, zip(*near, strict=True)))
    assert len(views) == 7
    own = [view.objects for view in views.values() if not view.merged]
    boxes = Objects.joined(own)
    assert (boxes.plane(VELOCITY).real < -5).any()  # Oncoming, so its twist is positive.
    for position, velocity, label in zip(
        boxes.plane(POSITION), boxes.plane(VELOCITY), labels_of(boxes), strict=True
    ):
        index = abs(scene.position - position).argmin()
        assert abs(scene.position[index] - position) < 1e-6
        assert velocity == pytest.approx(scene.velocity[index], abs=1e-5)
        true = scene.label[index]
        assert LABELS[label] == {"BICYCLE": "CAR", "HAZARD": "UNKNOWN"}.get(true, true)


def cars(positions):
    values = np.zeros((CLASSES + 2, len(positions)))
    values[X], values[Y], values[YAW] = np.real(positions), np.imag(positions), math.pi / 2
    values[SIZES], values[CLASS_COUNT:] = [[4], [2], [1]], 1
    return Objects(values, np.full(len(positions), b"\7" * 16, "V16"))


def boxes_in(axes):
    return [of for of in axes.collections if type(of).__name__ == "PolyCollection"]


def test_forward_is_up_and_each_frame_has_a_panel():
    car = cars([20 + 5j])
    views = {
        "a": TopicView("one", car),
        "b": TopicView("one", car),
        "c": TopicView("two", cars([])),
    }
    first, second = draw(views, ["title"], math.inf).axes
    assert (first.get_title(), second.get_title()) == ("one", "two")
    assert first.xaxis_inverted()
    assert first.get_aspect() == 1
    a, b = boxes_in(first)
    assert set(map(tuple, a.get_paths()[0].vertices.round(9))) == {
        (7, 19),
        (7, 21),
        (3, 19),
        (3, 21),
    }
    assert (a.get_edgecolor() != b.get_edgecolor()).any()


def test_labels_of_a_crowd_are_few_and_do_not_cover_each_other():
    crowd = cars(np.random.default_rng(0).normal(0, 60, 18_000).view(complex))
    figure = draw({"a": TopicView("one", crowd)}, [], math.inf, ids=True)
    figure.draw_without_rendering()
    extents = [text.get_window_extent().shrunk(0.85, 0.6) for text in figure.axes[0].texts]
    assert 20 < len(extents) <= 150
    assert all(of.count_overlaps(extents) == 1 for of in extents)
    assert f"no room for {9000 - len(extents):,} labels" in figure.texts[0].get_text()


def test_japanese_names_print_no_warning(converted, tmp_path):
    (tmp_path / "走行試験").symlink_to(converted)
    done = cli("plot", tmp_path / "走行試験", "-o", tmp_path / "a.png")
    assert (done.returncode, done.stderr) == (0, "")


def test_the_drivers_frames_are_drawn_as_the_node_reads_them(converted, tmp_path):
    bag, moment = Recording(converted.parent / "drive"), START + 15 * 10**8
    views = snapshot(bag, moment)
    for name, view in views.items():
        topic = f"/sensing/radar/{name}/tracked_objects"
        (sent,) = snapshot(Recording(converted), moment, [topic]).values()
        assert view.objects.plane(POSITION).tolist() == sent.objects.plane(POSITION).tolist()
    assert len(views) == 6
    (file := tmp_path / "a.yaml").write_text(
        f"extends: {bag.path}/vehicle.yaml\ncommon: {{correction: {{x: 1}}}}"
    )
    moved = snapshot(bag, moment, vehicle=load_vehicle(file))["rear_left"].objects.plane(POSITION)
    assert moved == pytest.approx(views["rear_left"].objects.plane(POSITION) + 1)


def test_text_stays_text(converted, tmp_path):
    (tmp_path / r"$\nonsense$").symlink_to(converted)
    plot(Recording(tmp_path / r"$\nonsense$"), tmp_path / "a.svg", None, math.inf)
    assert r"$\nonsense$" in (tmp_path / "a.svg").read_text()


def test_empty_and_non_finite_frames_can_be_drawn(tmp_path):
    plot(Recording(SYNTHETIC / "upstream_output"), tmp_path / "a.png", None, math.inf)
    assert (tmp_path / "a.png").stat().st_size


def test_an_object_of_absurd_size_is_counted_and_not_drawn(converted, tmp_path):
    topic, kind, time, data = [of for of in read(converted) if "Tracked" in of[1]][20]
    content = decode(kind, data)
    content["objects"][0]["shape"]["dimensions"]["x"] = 1e300
    bag = Recording(write_mcap(tmp_path / "a.mcap", [(topic, kind, time, encode(kind, content))]))
    plot(bag, tmp_path / "a.svg", None, math.inf)
    assert "(1 absurd, not drawn)" in (tmp_path / "a.svg").read_text()


def test_mistakes_are_named(converted, tmp_path):
    for bag, name, seconds, reach, cause in (
        (converted, "a.png", "60", 50, "is outside"),
        (converted, "a.png", None, -1, "--range must be"),
        (converted, "out.mcap", None, 50, "must end in"),
    ):
        with pytest.raises(BagError, match=cause):
            plot(Recording(bag), tmp_path / name, seconds, reach)


def test_merged_objects_are_outlines_over_the_radars_own(converted):
    views = views_at(converted, 1.5)
    assert [name for name, view in views.items() if view.merged] == ["merged"]
    (axes,) = draw(views, [], math.inf).axes
    *own, outlines = boxes_in(axes)
    assert [of.get_facecolor()[0][3] == 0 for of in (outlines, *own)] == [True] + [False] * 6
    assert len(outlines.get_paths()) < sum(len(of.get_paths()) for of in own)
    assert outlines.zorder > max(of.zorder for of in own)


def test_merged_topic_is_found_under_any_name(converted, tmp_path):
    recording = Recording(converted)
    tracks = [channel for channel in recording.counts if "Tracked" in channel.type]
    names = {channel.topic: channel.topic for channel in tracks}
    names["/sensing/radar/tracked_objects"] = "/perception/all/objects"
    with new_bag(tmp_path / "b", "mcap", dict.fromkeys(names.values(), "tracks")) as write:
        for channel, time, data in recording.read(tracks):
            write(names[channel.topic], time, data)
    renamed, usual = (views_at(of, 1.5)["merged"].objects for of in (tmp_path / "b", converted))
    assert renamed.plane(POSITION).tolist() == usual.plane(POSITION).tolist()


def test_ids_and_the_clock_time_are_shown(converted, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "JST-9")
    assert not cli("plot", converted, "-o", tmp_path / "a.svg", "--ids", "--time=7:13:21").stderr
    text, own = (tmp_path / "a.svg").read_text(), views_at(converted, 1)["front_center"].objects
    assert "2023-11-15 07:13:21.0 JST (UTC+09:00)" in text
    assert any(f"car {radar_id(uuid)} " in text for uuid in own.uuids.tolist())


def test_radar_in_its_own_frame_joins_the_panel_where_tf_allows(converted, tmp_path):
    recording, before = Recording(converted), views_at(converted, 1.5)
    frames = {"front_left": "front_left/radar_link", "rear_left": "nowhere"}
    wanted = [c for c in recording.counts if "Tracked" in c.type or c.topic == "/tf_static"]
    roles = {c.topic: "tracks" for c in wanted} | {"/tf_static": "tf_static"}
    with new_bag(tmp_path / "b", "mcap", roles) as write:
        for (topic, kind), time, data in recording.read(wanted):
            if (frame := frames.get(topic.split("/")[-2])) and abs(time - START - 1.5e9) < 3e8:
                message = decode(kind, data, 5000)
                message["header"]["frame_id"] = frame
                data = encode(kind, message)
            write(topic, time, data)
    views, turn = views_at(tmp_path / "b", 1.5), np.exp(1j * math.radians(70))
    assert [name for name, view in views.items() if view.frame_id != "base_link"] == ["rear_left"]
    box, own = views["front_left"].objects, before["front_left"].objects
    assert box.plane(POSITION) == pytest.approx(5.37 + 1.08j + turn * own.plane(POSITION))
    assert box.plane(VELOCITY) == pytest.approx(turn * own.plane(VELOCITY))


def test_radar_tracks_radars_are_drawn(tmp_path):
    config = f"--config={ROOT}/config/ars408_and_srr520.yaml"
    assert cli("simulate", "drive", "--seconds=2", config, cwd=tmp_path).returncode == 0
    assert cli("convert", "drive", "out", config, cwd=tmp_path).returncode == 0
    views = views_at(tmp_path / "out", 1.5)
    assert sum(len(view.objects.uuids) > 0 and not view.merged for view in views.values()) == 5
    assert {view.frame_id for view in views.values()} == {"base_link"}


def test_two_chains_lie_side_by_side_unless_topics_are_chosen(converted, tmp_path):
    ours = [message for message in read(converted) if "Tracked" in message[1]]
    theirs = [(topic.replace("/sensing/radar", "/old"), *rest) for topic, *rest in ours]
    recording, moment = Recording(write_mcap(tmp_path / "a.mcap", ours + theirs)), START + 10**9
    views = snapshot(recording, moment)
    assert list(views) == ["/old/tracked_objects", "/sensing/radar/tracked_objects"]
    assert [axes.get_title().split()[0] for axes in draw(views, [], math.inf).axes] == list(views)
    views = snapshot(recording, moment, ["/old/front_*", "old/tracked_objects"])
    assert list(views) == ["front_center", "front_left", "front_right", "/old/tracked_objects"]
    assert len(draw(views, [], math.inf).axes) == 1
    with pytest.raises(BagError, match="no detections or tracks on /typo"):
        snapshot(recording, moment, ["/typo"])


def test_tracks_on_the_map_are_drawn_around_the_vehicle():
    recording = Recording(ROOT / "test/data/stock_chain/ars548.mcap")
    views = snapshot(recording, recording.start + 5 * 10**8, ["/sensing/radar/*"])
    assert {view.frame_id for view in views.values()} == {"base_link"}
    detected, tracked = (of.objects.plane(POSITION) for of in views.values())
    assert np.median(abs(detected - tracked[:, np.newaxis]).min(axis=1)) < 2


def test_a_sloping_vehicle_high_on_the_map_has_its_objects_in_place(converted):
    pitch = math.radians(5)
    on_map = Transform.of_quaternion((0, math.sin(pitch / 2), 0, math.cos(pitch / 2)), (7, 8, 300))
    message = next(
        of for of in read(ROOT / "test/data/stock_chain/ars548.mcap") if "Tracked" in of[1]
    )
    objects = read_objects("tracks", message[3])
    objects.quantity("position")[:] = on_map.rotation @ (40, 2, 0.5) + on_map.translation
    poses = Poses(Recording(converted), None)
    poses.between = lambda *_: on_map.inverse()
    assert poses.placed(objects)[1].plane(POSITION)[0] == pytest.approx(40 + 2j)


def test_full_disk_leaves_the_old_picture(converted, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (picture := tmp_path / "a.png").write_text("old")
    done = cli("plot", converted, "-o", picture, preexec_fn=limit)
    assert done.returncode == 1
    assert "a.png was not written" in done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
