"""Nothing beside the frames may cost frames."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from helpers import ROOT, frame
from rig import EMULATED, FEW, PATIENCE, PEER, rclpy, srv

from rcl_interfaces.msg import Log  # isort: skip

fast_dds = pytest.mark.skipif(
    "fastrtps" not in rclpy.get_rmw_implementation_identifier(), reason="concerns only Fast DDS"
)
NODE = [sys.executable, "-m", "fleet_adapter.node.ros", "--ros-args", "-p", "config:=vehicle.yaml"]
PROFILE = '<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">{}</profiles>'


def profile(rig, content):
    (file := rig.folder / "profile.xml").write_text(PROFILE.format(content))
    return {f"{prefix}_DEFAULT_PROFILES_FILE": str(file) for prefix in ("FASTRTPS", "FASTDDS")}


def segment_megabytes(process):
    """The size of the largest shared segment that a process has mapped."""
    lines = Path(f"/proc/{process.pid}/maps").read_text().splitlines()
    files = [Path(line.split()[5]) for line in lines if "/dev/shm/fast" in line]
    return max(file.stat().st_size for file in files if file.exists()) / 2**20


def has_our_udp_transport(process):
    """Only that one has a socket that does not block. It would widen a localhost-only setting."""
    proc = Path(f"/proc/{process.pid}")
    udp = {f"socket:[{line.split()[9]}]" for line in (proc / "net/udp").read_text().splitlines()}
    infos = []
    for descriptor in proc.glob("fd/*"):
        with suppress(FileNotFoundError):
            if os.readlink(descriptor) in udp:
                infos.append((proc / "fdinfo" / descriptor.name).read_text().split())
    assert infos
    return any(int(info[info.index("flags:") + 1], 8) & os.O_NONBLOCK for info in infos)


def unshare(*options):
    command = ["unshare", "--map-root-user", *options]
    if not shutil.which("unshare") or subprocess.run([*command, "true"]).returncode:
        pytest.skip("needs unshare and user namespaces")
    return command


@pytest.mark.alone
def test_frozen_subscriber_costs_a_best_effort_one_nothing(rig):
    radars = "a", "b", "c"
    adapter = rig.adapter(rig.vehicle(*radars))
    rig.stream(*radars, like="objects", count=200)
    subscriber = rig.run(sys.executable, PEER, "subscribe", *radars)
    rig.until(lambda: len(set(subscriber.log.split())) >= 2 * len(radars))
    rig.slow_down(*radars)

    def freeze_between_messages():
        """In the middle of one, it may hold a lock of Fast DDS for which the node then waits."""
        with ExitStack() as quiet:
            for driver in rig.drivers.values():
                quiet.enter_context(driver.sending)
            rig.pause(1)
            subscriber.send_signal(signal.SIGSTOP)
            rig.pause(0.1)

    assert rig.lost(*radars, during=freeze_between_messages) < FEW
    adapter.terminate()
    assert adapter.wait(PATIENCE) == 0


@fast_dds
def test_large_segment_yields_to_a_users_profile(rig):
    ours = rig.adapter(rig.vehicle("a"))
    rig.status("a")
    assert segment_megabytes(ours) > 8
    assert not has_our_udp_transport(ours)
    ours.end()
    theirs = rig.adapter(rig.vehicle("b"), env=profile(rig, ""))
    rig.status("b")
    assert segment_megabytes(theirs) < 1


@fast_dds
def test_large_segment_and_udp_that_never_waits_without_localhost_only(rig):
    alone = 'ip link set lo up; unset ROS_LOCALHOST_ONLY ROS_AUTOMATIC_DISCOVERY_RANGE; exec "$@"'
    if not shutil.which("ip"):
        pytest.skip("needs iproute2")
    rig.vehicle("a")
    adapter = rig.run(*unshare("--net"), "sh", "-c", alone, "sh", *NODE)
    rig.until(lambda: "serving a" in adapter.log)
    assert segment_megabytes(adapter) > 8
    assert has_our_udp_transport(adapter)


@fast_dds
@pytest.mark.parametrize("size", ["3m", "20m"])
def test_small_shared_memory_does_not_end_the_node(rig, size):
    mount = f'mount -t tmpfs -o size={size} tmpfs /dev/shm && exec "$@"'
    rig.vehicle("a")
    adapter = rig.run(*unshare("--mount"), "sh", "-c", mount, "sh", *NODE)
    rig.until(lambda: "serving a" in adapter.log or adapter.poll() is not None)
    assert adapter.poll() is None


@fast_dds
@pytest.mark.alone
def test_writer_with_incompatible_qos_does_not_keep_the_node_awake(rig):
    deadline = "<deadline><period><sec>100</sec></period></deadline>"  # More than a writer offers.
    reader = f'<data_reader profile_name="/b/objects"><qos>{deadline}</qos></data_reader>'
    adapter = rig.adapter(rig.vehicle("a", "b"), env=profile(rig, reader))
    rig.stream("a")
    rig.run(sys.executable, PEER, "flood", "b")
    rig.until(lambda: rig.node.count_publishers("/b/objects"))
    rig.pause(1)

    def busy_seconds():
        return int(Path(f"/proc/{adapter.pid}/schedstat").read_text().split()[0]) / 1e9

    before, started = busy_seconds(), time.monotonic()
    assert rig.lost("a", seconds=2) < FEW
    assert busy_seconds() - before < (time.monotonic() - started) / 3
    assert rig.values("b")["frames dropped: no RadarInfo"] == "0"


@pytest.mark.alone
def test_full_stderr_pipe_costs_no_frames(rig):
    reader, writer = os.pipe()
    adapter = rig.adapter(rig.vehicle("good", "bad"), stderr=writer)
    rig.stream("good")
    rosout = []
    rig.node.create_subscription(Log, "/rosout", rosout.append, 100)
    with open(reader), open(writer), open(f"/proc/self/fd/{writer}", "wb", 0) as filler:
        os.set_blocking(filler.fileno(), False)
        while filler.write(b"."):
            pass
        with suppress(BlockingIOError):  # Whatever stands between the node and the pipe, too.
            own = os.open(f"/proc/{adapter.pid}/fd/2", os.O_WRONLY | os.O_NONBLOCK)
            with open(own):
                while True:
                    os.write(own, bytes(4096))
                    time.sleep(0.002)
        assert rig.lost("good", during=lambda: rig.stream("bad", size=float("nan"))) < FEW
        rig.until(lambda: any("bad: non-finite" in line.msg for line in rosout))
        adapter.terminate()
        assert adapter.wait(PATIENCE) == 0


def test_log_reaches_a_pipe_that_is_read(rig):
    adapter = rig.adapter("missing.yaml", stderr=subprocess.PIPE)
    assert b"missing.yaml" in adapter.communicate(timeout=PATIENCE)[1]
    adapter = rig.adapter(rig.vehicle("a"), stderr=subprocess.PIPE)
    rig.status("a")
    adapter.terminate()
    assert b"serving a" in adapter.communicate(timeout=PATIENCE)[1]


@pytest.mark.alone
def test_burst_of_requests_costs_no_frames(rig):
    rig.adapter(rig.vehicle("a", "b"))
    rig.stream("a", "b")
    names = rig.call(srv.ListParameters, "list_parameters").result.names

    def dump():
        for name in names * 3:
            assert rig.call(srv.GetParameters, "get_parameters", names=[name]).values[0].type

    assert rig.lost("a", "b", seconds=2, during=dump) < FEW


@pytest.mark.alone
def test_subscriber_behind_a_slow_link_costs_local_ones_nothing(rig):
    if EMULATED:
        pytest.skip("an emulated node cannot carry six radars of 50 objects")
    unshare("--net")
    if not shutil.which("tc"):
        pytest.skip("needs iproute2")
    benchmark = rig.run(sys.executable, ROOT / "benchmarks/slow_link.py", "--seconds=5")
    assert benchmark.wait(3 * PATIENCE) == 0
    [result] = [json.loads(line) for line in benchmark.log.splitlines() if line.startswith("{")]
    assert result["reached the remote subscriber (%)"] > 10
    assert result["lost of the other topics (%)"] < 100 * FEW
    assert result["lost of the watched topics (%)"] < 100 * FEW
    assert result["warnings of a replaced socket"] <= 1


def test_message_published_without_the_gil_arrives_whole(rig):
    from fleet_adapter.node.ros.outputs import publish_without_gil

    received = rig.listen("/a/objects", "objects", like="objects")
    publisher = rig.advertise("/a/objects", "objects")
    publish_without_gil(publisher.handle.pointer, data := frame(50))
    rig.until(lambda: received)
    assert received[0][: len(data)] == data  # The middleware may pad it.
    with pytest.raises(RuntimeError, match="Failed to publish"):
        publish_without_gil(0, data)


def test_first_replacement_of_a_socket_is_logged_once(rig):
    """test/node/test_sockets.py shows when `used` is set."""
    from fleet_adapter.node.ros.loop import Loop
    from fleet_adapter.node.ros.outputs import Outputs
    from fleet_adapter.node.ros.sockets import Sockets

    sockets, warnings = Sockets("a middleware whose sockets are never replaced"), []
    outputs = Outputs(Loop(rig.node), sockets, warnings.append)
    outputs.poll()
    assert not warnings
    sockets.used = True
    for _ in range(2):
        outputs.poll()
    [warning] = warnings
    assert "protect_slow_links:=false" in warning


def test_large_merged_messages_are_not_sent_in_one_burst(rig):
    """What that saves a reader of both is in `benchmarks/live.py --scenarios chain-330`."""
    from fleet_adapter.node.ports import Output
    from fleet_adapter.node.ros.loop import Loop
    from fleet_adapter.node.ros.outputs import Outputs

    outputs = Outputs(Loop(rig.node), None, print)
    ports = [Output(f"/{role}", role, True) for role in ("merged_detections", "merged_tracks")]
    for port in ports:
        outputs.advertise(port, port.topic)
    padded, started = frame(0) + bytes(600_000), time.monotonic()
    for port in ports:
        port.send(padded)
    assert time.monotonic() - started >= 0.005
