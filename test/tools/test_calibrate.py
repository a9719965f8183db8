"""`calibrate`, on simulated drives and with errors planted into real ones."""

import json
import sys

import pytest
import yaml
from helpers import ROOT

from fleet_adapter.config import load_vehicle

pytest.importorskip("mcap", reason="calibrate reads bags")
sys.path.append(str(ROOT / "benchmarks"))
import calibration
import planting

from fleet_adapter.node.events.report import Cause
from fleet_adapter.simulation.drive import Drive
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.calibrate import survey
from fleet_adapter.tools.calibrate.drives import measure
from fleet_adapter.tools.cli import command_line
from fleet_adapter.tools.init.draft import draft
from fleet_adapter.tools.inspect.inspection import inspect
from fleet_adapter.tools.subcommands import calibrate, record

REAL, CASES = ROOT.parent / "shared/real", ROOT / "test/data/cases"
needs_real_drives = pytest.mark.skipif(not REAL.exists(), reason=f"{REAL} is absent")
TRACKS = "common: {input: radar_tracks, velocities: relative}\n"
FRONT = "radars: {front_center: , front_left: , front_right: }\n"
TOLERANCES = {"yaw_deg": 0.3, "delay": 0.025, "x": 0.4, "y": 0.4}


@pytest.fixture
def run(capsys):
    def run(*arguments):
        calibrate(command_line().parse_args(["calibrate", *map(str, arguments)]))
        return capsys.readouterr().out

    return run


def corrections(file):
    return {radar.name: radar.settings.correction for radar in load_vehicle(file).radars}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """A drive with a fault in each radar."""
    folder = tmp_path_factory.mktemp("town")
    (config := folder / "my vehicle: #1.yaml").write_text(TRACKS + FRONT)
    faults = {"front_center": "mirrored", "front_left": "turned:3", "front_right": "late:0.12"}
    record(Drive.of(load_vehicle(config), faults, rate=5), 50, folder / "bag")
    return folder / "bag", config


def test_the_printed_file_mends_the_faults_from_any_folder(town, run, tmp_path, monkeypatch):
    bag, config = town
    monkeypatch.chdir(config.parent)
    (printed := tmp_path / "calibrated.yaml").write_text(run(bag, "--config", config.name))
    monkeypatch.chdir(tmp_path)
    centre, left, right = corrections(printed).values()
    assert [centre.mirrored, left.mirrored, right.mirrored] == [True, False, False]
    assert left.yaw_deg == pytest.approx(-3, abs=0.5)
    assert [left.delay, right.delay] == pytest.approx([0, 0.12], abs=0.025)
    assert "# ± " in printed.read_text()

    again = run(bag, "--config", printed)
    assert yaml.safe_load(again) == {"extends": str(printed)}
    assert not inspect(bag, load_vehicle(printed)).has_fault


def test_a_wrong_correction_is_taken_back_on_its_own_radar(town, run, tmp_path):
    bag, config = town
    wrong = {"front_left": {"correction": {"y": 1.0, "yaw_deg": 10, "mirrored": True}}}
    (file := tmp_path / "wrong.yaml").write_text(
        yaml.safe_dump({"extends": str(config), "radars": wrong})
    )
    result = json.loads(run(bag, "--config", file, "--json"))
    assert result["mirrored"] == ["front_center"]
    assert result["radars"]["front_left"]["yaw_deg"]["value"] == pytest.approx(-3, abs=0.5)
    for numbers in result["radars"].values():
        assert numbers.keys() == TOLERANCES.keys()
        assert [numbers[key]["value"] for key in "xy"] == pytest.approx([0, 0], abs=0.4)


def test_of_two_radars_that_disagree_neither_is_moved(town, run, tmp_path):
    bag, config = town
    radars = {"front_left": {"correction": {"y": 1.5}}, "front_right": {"enabled": False}}
    (file := tmp_path / "two.yaml").write_text(
        yaml.safe_dump({"extends": str(config), "radars": radars})
    )
    printed = run(bag, "--config", file)
    assert not any("y" in of["correction"] for of in yaml.safe_load(printed)["radars"].values())
    assert "front_center and front_left disagree" in printed


def test_a_full_survey_thins_its_samples_and_still_measures(town, monkeypatch):
    monkeypatch.setattr(survey, "_MOST_OBJECTS", 10_000)
    kept, found = measure([town[0]], load_vehicle(town[1]))
    assert sum(len(of.beams) for own in kept.samples.values() for of in own) < 10_000
    assert found.radars["front_left"].yaw.value == pytest.approx(3, abs=0.6)


def test_the_picture_is_drawn(town, run, tmp_path):
    pytest.importorskip("matplotlib", reason="it draws the picture")
    run(town[0], "--config", town[1], "-o", tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("seconds", [0.4, 0.8, 3])
def test_a_drive_that_is_too_short_says_once_what_would_help(vehicle_file, tmp_path, seconds):
    vehicle = load_vehicle(vehicle_file(TRACKS + FRONT))
    record(Drive.of(vehicle), seconds, tmp_path / "bag")
    with pytest.raises(BagError, match="front_center, front_left, front_right: too little driving"):
        measure([tmp_path / "bag"], vehicle)


def test_odometry_that_never_moves_is_not_called_too_little_driving(vehicle_file, tmp_path):
    vehicle = load_vehicle(vehicle_file(TRACKS + FRONT))
    record(Drive.of(vehicle, rate=5), 3, tmp_path / "bag")
    plants = {vehicle.ego.odometry: lambda data, _: data[:-680] + bytes(680)}  # Pose and twist.
    with pytest.raises(BagError, match="stands still, but the objects move"):
        measure([planting.copy(tmp_path / "bag", tmp_path / "zeros", plants)], vehicle)


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("left_handed_odometry", "odometry is left-handed"),
        ("swapped", "radars are swapped"),
        ("same_frame", "radars share a frame"),
        ("no_twist", "wrong odometry"),
    ],
)
def test_what_no_correction_should_hide_is_refused(case, words):

    bag = CASES / f"{case}.mcap"
    with pytest.raises(BagError, match=words):
        measure([bag], draft(Recording(bag)).vehicle(assume="relative"))


def test_radars_that_are_all_turned_alike_are_not_blamed(vehicle_file, tmp_path):
    vehicle = load_vehicle(vehicle_file(TRACKS + FRONT))
    faults = {radar.name: "turned:5" for radar in vehicle.radars}
    record(Drive.of(vehicle, faults, scene="motorway", rate=5), 25, tmp_path / "bag")
    inspection = inspect(tmp_path / "bag", vehicle)
    assert [fault.cause for fault in inspection.faults] == [Cause.ALL_TURNED]
    assert not any(verdict.findings for verdict in inspection.radars.values())


@needs_real_drives
def test_a_shift_along_the_vehicle_is_given_to_no_neighbour_and_no_delay(tmp_path):
    """In the second minute the side radars overlap little, and posts are evenly spaced."""
    vehicle, bag = load_vehicle(REAL / "radarscenes/vehicle.yaml"), REAL / "radarscenes/105.mcap"
    plants = {"/sensing/radar/front_left/objects_raw": planting.misaligned(x=1.0)}
    found = measure([planting.copy(bag, tmp_path / "bag", plants, 61)], vehicle)[1]
    for name, radar in found.radars.items():
        assert not radar.x or radar.x.value == pytest.approx(name == "front_left", abs=0.4)
        assert radar.delay.value == pytest.approx(found.radars["front_left"].delay.value, abs=0.025)


@needs_real_drives
def test_errors_that_are_planted_into_a_real_drive_are_found_on_their_radars(tmp_path):
    errors = {
        "front_left": {"y": 1.0, "yaw_deg": -2.0},
        "front_right": {"delay": 0.1, "mirrored": True},
        "left": {"yaw_deg": 4.0},
    }
    vehicle, bag = load_vehicle(REAL / "radarscenes/vehicle.yaml"), REAL / "radarscenes/105.mcap"
    plants = {
        f"/sensing/radar/{name}/objects_raw": planting.misaligned(**error)
        for name, error in errors.items()
    }
    sound, planted = (
        measure([planting.copy(bag, tmp_path / str(len(of)), of, end=50)], vehicle)[1]
        for of in ({}, plants)
    )
    misses = calibration.misses(sound, planted, errors)
    assert misses.keys() >= {("front_left", "y"), ("front_right", "delay"), ("left", "yaw_deg")}
    assert {at: miss for at, miss in misses.items() if miss > TOLERANCES[at[1]]} == {}
    assert [name for name, radar in planted.radars.items() if radar.mirrored] == ["front_right"]
