import pytest
from helpers import ROOT, cli, python


def test_check_prints_resolved_topics_and_settings():
    done = cli("check", ROOT / "config/single_radar.yaml", "--namespace", "car", "--name", "front")
    assert done.returncode == 0
    rows = [line.split()[:2] for line in done.stdout.splitlines()]
    assert ["topics.objects", "/car/front/input/objects"] in rows
    assert ["default_size_x", "5.0"] in rows


def test_check_goes_through_all_files_and_fails_for_one(vehicle_file):
    bad = vehicle_file("radars: {a: {timeout: 0}}")
    done = cli("check", bad, "missing.yaml", ROOT / "config/six_radars.yaml")
    assert done.returncode == 1
    assert f"{bad}:1: radars.a.timeout: must be greater than 0" in done.stderr
    assert "missing.yaml: cannot be read" in done.stderr
    assert "six_radars.yaml: OK" in done.stdout


@pytest.mark.parametrize("option", ["--name", "--namespace"])
def test_check_refuses_an_illegal_node_name(option):
    done = cli("check", ROOT / "config/six_radars.yaml", option, "a-b")
    assert done.returncode == 1
    assert "'a-b' is not a legal" in done.stderr


@pytest.mark.parametrize(
    ("library", "arguments", "last"),
    [
        ("mcap", ["init", "bag"], "tqdm"),
        ("matplotlib", ["plot", "bag", "-o", "a.png"], "matplotlib"),
    ],
)
def test_missing_extra_gives_the_install_command(library, arguments, last):
    if library != "mcap":
        pytest.importorskip("mcap", reason="without it, the hint is first that for mcap")
    hide = f"import sys; sys.modules['{library}'] = None; import fleet_adapter.__main__"
    done = python("-c", hide, *arguments)
    assert done.returncode == 1
    assert "Run: pip install mcap" in done.stderr
    assert done.stderr.split()[-1] == last
