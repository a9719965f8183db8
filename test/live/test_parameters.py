import math

import pytest
import yaml
from rig import Parameter, message_class, qos, rclpy, srv

from fleet_adapter.config import NodeName
from fleet_adapter.config.params_files import ParamsFiles
from fleet_adapter.node.ros.loop import parameter_overrides


def height_and_label(rig, radar):
    detections, tracks = rig.convert(radar)
    assert detections.objects[0].shape == tracks.objects[0].shape
    return tracks.objects[0].shape.dimensions.z, tracks.objects[0].classification[4].label


def all_parameters(rig):
    names = rig.call(srv.ListParameters, "list_parameters").result.names
    return dict(zip(names, rig.get(*names), strict=True))


def test_every_setting_is_a_described_parameter(rig):
    rig.adapter(rig.vehicle("a", "b"), "-p", "radars.b.enabled:=false")
    values = {name: v for name, v in all_parameters(rig).items() if name.startswith("radars.")}
    assert len(values) == 4 + 4 + 1 + 6 + 5 + 12 + 1
    assert values["radars.a.topics.objects"] == "/a/objects"
    assert values["radars.a.classification_remap.BICYCLE"] == "CAR"
    assert (values["radars.a.default_size_x"], values["radars.b.enabled"]) == (5.0, False)
    described = rig.call(srv.DescribeParameters, "describe_parameters", names=list(values))
    assert all(descriptor.description for descriptor in described.descriptors)
    assert [status.hardware_id for status in rig.until(lambda: rig.reports)[0].status] == ["a"]


def test_overrides_apply_and_those_for_other_nodes_pass(rig):
    shared = {"wheel_radius": 0.4, "radars": {"a": {"classification_remap": {"bicycle": "bus"}}}}
    (rig.folder / "p.yaml").write_text(yaml.safe_dump({"/**": {"ros__parameters": shared}}))
    overrides = ["-p", "common.default_size_z:=3", "-p", "default_position_z:=1e-3"]
    overrides += ["-p", "gnss.timeout:=1", "-p", "common.vehicle_id:=7", "-p", "radar.a.timeout:=1"]
    adapter = rig.adapter(rig.vehicle("a"), "--params-file", "p.yaml", *overrides)
    rig.drive("a")
    assert height_and_label(rig, "a") == (3.0, 3)
    assert rig.get("radars.a.default_position_z") == [0.001]
    assert "common.default_size_z sets default_size_z to 3.0; the vehicle file gives" in adapter.log
    assert "other nodes: wheel_radius, gnss.timeout, common.vehicle_id" in adapter.log
    assert "radar.a.timeout; did you mean 'radars.a.timeout'?" in adapter.log


def test_an_overlay_is_read_without_ros_as_ros_reads_it(rig):
    scalars = "010, 0x1F, -3, 08, 1e-3, .5, y, Off, oN, 'true', '', null, 1_0, 4.5.6, ~/x"
    lines = [f"v{n}: {scalar}" for n, scalar in enumerate(scalars.split(", "))]
    lines += ["list: [CAR, BUS]", "a: {b.c: 1}", "a: {d: 2}", "v0: 011", "wins: all"]
    patterns = "/*", "/*/*", "/**/n", "/car/**", "n", "car/n", "/car/n/**", "/n"
    file = rig.folder / "p.yaml"
    file.write_text(
        "/**:\n  ros__parameters:\n"
        + "".join(f"    {line}\n" for line in lines)
        + "".join(f"{p}: {{ros__parameters: {{p{n}: 1}}}}\n" for n, p in enumerate(patterns))
        + "car: {n: {ros__parameters: {wins: nested}}}\n/**: {ros__parameters: {wins: late}}\n"
    )
    arguments = ["--ros-args", "--params-file", str(file)]
    node = rclpy.create_node("n", namespace="car", context=rig.node.context, cli_args=arguments)
    ours = ParamsFiles([file]).parameters(NodeName("n", "car"))
    theirs = parameter_overrides(node)
    node.destroy_node()
    assert {name: repr(entry.value) for name, entry in ours.items()} == {
        name: repr(value) for name, value in theirs.items()
    }


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("radars.a.default_sise_x:=3", "did you mean 'default_size_x'?"),
        ("use_sim_time:=1", "use_sim_time"),
        ("locked:=1", "locked: must be true or false"),
    ],
)
def test_misspelt_override_is_refused(rig, override, message):
    adapter = rig.adapter(rig.vehicle("a"), "-p", override)
    assert rig.until(adapter.poll) == 78
    assert message in adapter.log


def test_tuning_holds_from_the_next_frame_for_that_radar_alone(rig):
    rig.start("a", "b")
    assert (
        rig.set({"radars.a.default_size_z": 3, "radars.a.classification_remap.BICYCLE": "bicycle"})
        == []
    )
    assert (height_and_label(rig, "a"), height_and_label(rig, "b")) == ((3.0, 6), (2.0, 1))
    assert (
        repr(rig.get("radars.a.default_size_z", "radars.a.classification_remap.BICYCLE"))
        == "[3.0, 'BICYCLE']"
    )
    assert rig.set({"radars.a.timeout": 1000}) == []
    rig.status("b", "objects stopped")
    assert rig.status("a").message == "OK"


def test_tuning_a_default_that_the_radar_never_uses_says_so(rig):
    adapter = rig.start("a")
    tuned = [Parameter(f"radars.a.default_size_{a}", value=3).to_parameter_msg() for a in "xz"]
    unused, used = rig.call(srv.SetParameters, "set_parameters", parameters=tuned).results
    assert (unused.successful, used.successful, used.reason) == (True, True, "")
    assert unused.reason.startswith("radars.a.default_size_x: has no effect")
    rig.until(lambda: unused.reason in adapter.log)


def test_merged_output_is_tuned_live(rig):
    adapter = rig.adapter(rig.vehicle("a"), "-p", "merge.enabled:=true", "-p", "merge.max_age:=5")
    rig.drive("a")
    merged = []
    topic, kind = "/fleet_adapter/merged/tracks", message_class("merged_tracks")
    rig.node.create_subscription(kind, topic, merged.append, qos("merged_tracks"))

    def count():
        rig.convert("a")
        return len(merged[-1].objects) if merged else 0

    rig.until(count)
    assert rig.set({"merge.keep.tracks.min_range": 5000, "merge.keep.tracks.labels": "car"}) == []
    rig.until(lambda: count() == 0)
    own_limit = "merge.keep.tracks.by_label.CAR.min_range"
    assert rig.set({own_limit.lower(): 0}) == []
    rig.until(count)
    assert repr(rig.get(own_limit)) == "[0.0]"
    assert rig.set({own_limit: 1}) == []
    rig.until(lambda: f"setting changed: {own_limit} from 0.0 to 1.0" in adapter.log)
    assert "setting changed: merge.keep.tracks.min_range from 0.0 to 5000.0" in adapter.log
    assert rig.set({"merge.rate": 10}) == ["merge.rate: cannot be changed while the node runs"]


def test_refused_value_gives_its_reason_and_changes_nothing(rig):
    rig.start("a", "b")
    before = all_parameters(rig)
    for name, value, reason in (
        ("radars.a.default_size_x", 0, "must be greater than 0"),
        ("radars.a.default_size_x", True, "must be a finite number"),
        ("radars.a.default_size_x", None, "must be a finite number"),
        ("radars.a.default_size_x", [1.0], "must be a finite number"),
        ("radars.a.timeout", math.inf, "must be a finite number"),
        ("radars.a.classification_remap.CAR", "CAT", "did you mean 'CAR'?"),
        ("radars.a.topics.tracks", "/elsewhere", "cannot be changed"),
        ("radars.a.enabled", False, "cannot be changed"),
        ("radars.a.timeot", 1, "did you mean 'radars.a.timeout'?"),
        ("config", "other.yaml", "cannot be changed"),
        ("locked", True, "cannot be changed"),
        ("use_sim_time", 0, "cannot be changed"),
    ):
        [refusal] = rig.set({name: value})
        assert refusal.startswith(name)
        assert reason in refusal
        assert rig.set({"radars.b.default_size_z": 9.0, name: value}, atomically=True) == [refusal]
    assert all_parameters(rig) == before
    assert height_and_label(rig, "a") == height_and_label(rig, "b") == (2.0, 1)


def test_locked_node_refuses_every_change_but_takes_its_own_dump(rig):
    file = rig.vehicle("a", sections="merge: {}")
    rig.adapter(file, "-p", "locked:=true", "-p", "default_size_z:=3")
    before = all_parameters(rig)
    described = rig.call(srv.DescribeParameters, "describe_parameters", names=list(before))
    assert all(descriptor.read_only for descriptor in described.descriptors)
    for name, value in {
        "radars.a.default_size_z": 1.0,
        "merge.keep.tracks.by_label.CAR.min_range": 1.0,
        "use_sim_time": True,
        "locked": False,
    }.items():
        refusal = f"{name}: read-only, since the node was started with locked:=true"
        assert rig.set({name: value}) == rig.set({name: value}, atomically=True) == [refusal]
    assert rig.set(before) == []
    assert all_parameters(rig) == before
    rig.drive("a")
    assert height_and_label(rig, "a") == (3.0, 1)


def test_all_values_can_be_set_back_and_start_another_node(rig):
    first = rig.adapter(rig.vehicle("a", "b"), "-p", "radars.b.enabled:=false")
    assert rig.set({"radars.a.default_size_z": 1e-7}) == []
    dump = all_parameters(rig)
    assert rig.set(dump) == rig.set(dump, atomically=True) == []
    first.end()
    dump["radars.a.default_size_z"] = 7.0
    (rig.folder / "dump.yaml").write_text(
        yaml.safe_dump({"/fleet_adapter": {"ros__parameters": dump}})
    )
    rig.program("node", "--ros-args", "--params-file", "dump.yaml")
    rig.drive("a")
    assert height_and_label(rig, "a") == (7.0, 1)
