import math
from itertools import takewhile

import numpy as np
import pytest
from helpers import SYNTHETIC, cli

pytest.importorskip("rosbags", reason="plots need the pip extra `plot`")
pytest.importorskip("matplotlib", reason="plots need the pip extra `plot`")
from fleet_adapter.analysis.plot import draw, plot
from fleet_adapter.analysis.snapshot import Box, View, snapshot
from fleet_adapter.bags import BagError
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.simulation.objects import Objects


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
    drive, (_, views) = Drive(), snapshot(converted, 1.5)
    frames = takewhile(lambda frame: frame.measured < drive.after(1.7), drive.frames())
    near = [frame.objects for frame in frames if frame.measured > drive.after(1.3)]
    scene = Objects(*map(np.concatenate, zip(*near, strict=True)))
    boxes = [box for view in views.values() for box in view.boxes]
    assert len(views) == 7
    assert any(box.velocity.real < -5 for box in boxes)  # Oncoming, so its twist is positive.
    for box in boxes:
        index = abs(scene.position - box.position).argmin()
        assert abs(scene.position[index] - box.position) < 1e-6
        assert box.velocity == pytest.approx(scene.velocity[index], abs=1e-5)
        label = scene.label[index]
        assert box.label == {"BICYCLE": "CAR", "HAZARD": "UNKNOWN"}.get(label, label)


def test_forward_is_up_and_each_frame_has_a_panel():
    box = Box(position=20 + 5j, heading=1j, size=4 + 2j, velocity=0, label="CAR")
    views = {"a": View("one", [box], 0), "b": View("one", [box], 0), "c": View("two", [], 0)}
    first, second = draw(views, "title", math.inf).axes
    assert (first.get_title(), second.get_title()) == ("one", "two")
    assert first.xaxis_inverted()
    assert first.get_aspect() == 1
    assert set(map(tuple, first.patches[0].get_xy())) == {(7, 19), (7, 21), (3, 19), (3, 21)}
    assert first.patches[0].get_edgecolor() != first.patches[1].get_edgecolor()


def test_text_stays_text(converted, tmp_path):
    (tmp_path / r"$\nonsense$").symlink_to(converted)
    plot(tmp_path / r"$\nonsense$", tmp_path / "a.svg", None, math.inf)
    assert r"$\nonsense$" in (tmp_path / "a.svg").read_text()


def test_empty_and_non_finite_frames_can_be_drawn(tmp_path):
    plot(SYNTHETIC / "upstream_output", tmp_path / "a.png", None, math.inf)
    assert (tmp_path / "a.png").stat().st_size


def test_mistakes_are_named(converted, tmp_path):
    for bag, name, seconds, reach, cause in (
        (converted, "a.png", 60, 50, "is outside"),
        (converted, "a.png", None, -1, "--range must be"),
        (converted, "out.mcap", None, 50, "must end in"),
        (converted.parent / "drive", "a.png", None, 50, "run `fleet-adapter convert`"),
    ):
        with pytest.raises(BagError, match=cause):
            plot(bag, tmp_path / name, seconds, reach)
