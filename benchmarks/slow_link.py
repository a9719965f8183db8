#!/usr/bin/env python3
"""Measure what a subscriber behind a slow link costs a subscriber on the node's own machine.

The node, the radars and the local subscriber run in one new network namespace, and the remote
subscriber in another. It watches the merged outputs, or those of one radar. A throttled veth pair
joins the two and leads nowhere else. Needs a sourced ROS 2, `unshare`, `ip` and `tc`, and user
namespaces or root.
"""

import argparse
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "scripts")]
from loopback import isolate

RADARS = [f"radar_{index}" for index in range(6)]
OUTPUTS = "detections", "tracks"
RATE = 20
# wmem_max is the whole machine's, so the node is made to ask for no more instead.
NODE = """
from fleet_adapter.node.ros import main, sockets
sockets.SEND_BUFFER = {wmem_max}
main.node()
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mbit", type=int, default=10, help="the link's speed")
    parser.add_argument("--queue", type=int, default=1_500_000, help="the link's queue in bytes")
    parser.add_argument(
        "--wmem-max", type=int, default=212_992, help="act as if net.core.wmem_max were no higher"
    )
    parser.add_argument("--watch", choices=("merged", RADARS[0]), default="merged")
    parser.add_argument("--objects", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--best-effort", action="store_true", help="of the remote subscriber")
    parser.add_argument("--unprotected", action="store_true", help="protect_slow_links:=false")
    parser.add_argument("--side", choices=("near", "far"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    again = [sys.executable, __file__, *sys.argv[1:], "--side"]
    if options.side is None:
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *again, "near"])
    elif options.side == "near":
        near(options, again)
    else:
        far(options)


def shell(commands: str) -> None:
    subprocess.run(["sh", "-ec", commands], check=True)


@contextmanager
def process(command: list[str], **options):
    with subprocess.Popen(command, text=True, **options) as child:
        try:
            yield child
        finally:
            child.send_signal(signal.SIGINT)


def near(options: argparse.Namespace, again: list[str]) -> None:
    if len(json.loads(subprocess.check_output(["ip", "-json", "route", "show", "table", "all"]))):
        sys.exit("This is not a new network namespace")
    isolate()
    for name in "ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE":
        os.environ.pop(name, None)
    os.environ["PYTHONPATH"] = f"{ROOT}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["ROS_LOG_DIR"] = str(folder)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        remote = stack.enter_context(
            process(["unshare", "--net", "--mount", *again, "far"], **pipes)
        )
        remote.stdout.readline()
        shell(f"""ip link set lo up
            ip link add near type veth peer name far netns {remote.pid}
            ip address add 192.0.2.1/24 dev near
            ip link set near up
            tc qdisc add dev near root tbf rate {options.mbit}mbit \
                burst {options.mbit * 1600} limit {options.queue}""")
        print(file=remote.stdin, flush=True)
        remote.stdout.readline()

        roles = "objects", "radar_info", *OUTPUTS
        topics = {role: f"/{{name}}/{role}" for role in roles}
        vehicle = {"common": {"topics": topics}, "radars": dict.fromkeys(RADARS)}
        if options.watch == "merged":
            vehicle["merge"] = {"topics": {role: f"/merged/{role}" for role in OUTPUTS}}
        (file := folder / "vehicle.yaml").write_text(json.dumps(vehicle))
        program = NODE.format(wmem_max=options.wmem_max)
        node = [sys.executable, "-c", program, "--ros-args", "-p", f"config:={file}"]
        node += ["-p", f"protect_slow_links:={not options.unprotected}"]
        log = folder / "stderr"
        stack.enter_context(process(node, stderr=stack.enter_context(log.open("w"))))
        result = measure(options, remote)
        result["warnings of a replaced socket"] = log.read_text().count("socket is replaced")
        print(json.dumps(result))


def far(options: argparse.Namespace) -> None:
    """Subscribe when told to, and answer each further line with the count of messages so far."""
    print(flush=True)
    input()
    shell("""mount -t tmpfs tmpfs /dev/shm
        ip link set lo up
        ip address add 192.0.2.2/24 dev far
        ip link set far up""")
    print(flush=True)
    input()
    from fleet_adapter.node.ros.main import ros_program

    with ros_program("far") as stopped:
        from rclpy.node import Node

        from fleet_adapter.node.ros.loop import Loop
        from fleet_adapter.node.ros.topics import message_class, qos

        loop, received = Loop(Node("far")), []
        profile = qos("objects" if options.best_effort else "merged_tracks")
        loop.watch(
            [
                loop.subscribe(
                    message_class(role), f"/{options.watch}/{role}", profile, received.append
                )
                for role in OUTPUTS
            ]
        )
        while not stopped():
            loop.spin_once(0.05)
            if select.select([sys.stdin], [], [], 0)[0] and sys.stdin.readline():
                print(len(received), flush=True)


def measure(options: argparse.Namespace, remote: subprocess.Popen) -> dict[str, object]:
    import numpy as np
    import rclpy

    from fleet_adapter.node.ros.loop import Loop
    from fleet_adapter.node.ros.topics import message_class, qos
    from fleet_adapter.simulation.drivers import radar_info, radar_objects
    from fleet_adapter.simulation.objects import sample

    rclpy.init()
    loop = Loop(rclpy.create_node("near"))
    others = [radar for radar in RADARS if radar != options.watch]
    sent, delays, watched = {}, [], []

    def on_other(data):
        if when := sent.get(data[4:12]):
            delays.append(time.monotonic() - when)

    def subscribe(name, role, receive):
        profile = qos(f"merged_{role}" if name == "merged" else role)
        return loop.subscribe(message_class(role), f"/{name}/{role}", profile, receive)

    inboxes = [subscribe(radar, role, on_other) for radar in others for role in OUTPUTS]
    inboxes += [
        subscribe(options.watch, role, lambda d: watched.append(len(d))) for role in OUTPUTS
    ]
    loop.watch(inboxes)
    send = {
        (radar, role): loop.advertise(message_class(role), f"/{radar}/{role}", qos(role))
        for radar in RADARS
        for role in ("objects", "radar_info")
    }
    # All radars see the same objects, so a merged message is as large as one radar's.
    frame, info = radar_objects(0, sample(options.objects)), radar_info(0, "radar")

    def spin(seconds):
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            loop.spin_once(left)

    def play(seconds):
        due = time.monotonic()
        for step in range(round(seconds * RATE)):
            for radar in RADARS:
                stamp = np.array(divmod(time.time_ns(), 10**9), "<u4").tobytes()
                sent[stamp] = time.monotonic()
                send[radar, "objects"](frame[:4] + stamp + frame[12:])
                if step % (RATE // 2) == 0:
                    send[radar, "radar_info"](info)
                due += 1 / RATE / len(RADARS)
                spin(max(0.001, due - time.monotonic()))

    def remote_count():
        print(file=remote.stdin, flush=True)
        return int(remote.stdout.readline())

    while not (delays and watched):
        play(1)
    print(file=remote.stdin, flush=True)
    play(4)
    sent.clear()
    delays.clear()
    watched.clear()
    before, started = remote_count(), time.monotonic()
    play(options.seconds)
    received, seconds = len(watched), time.monotonic() - started
    arrived = remote_count() - before
    spin(1)

    expected = round(options.seconds * RATE) * len(OUTPUTS)
    due = seconds * RATE * len(OUTPUTS) if options.watch == "merged" else expected
    return {
        "lost of the other topics (%)": round(100 - 100 * len(delays) / expected / len(others), 1),
        "their 99th percentile (ms)": round(np.percentile(delays, 99) * 1e3, 1),
        "a watched message (kB)": round(np.mean(watched) / 1e3),
        "lost of the watched topics (%)": max(round(100 - 100 * received / due, 1), 0),
        "reached the remote subscriber (%)": round(100 * arrived / due, 1),
    }


if __name__ == "__main__":
    main()
