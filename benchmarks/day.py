"""Measure the worst time of a tick, and the memory, over a simulated day. Needs no ROS.

Six radars send at 20 Hz, and both merged outputs are built, unfiltered. Each object gets a new id
every half second and a new size in each frame, and one frame in five is cut to a random length.

A whole day takes hours of CPU. So by default only the first seconds of each hour are driven, at the
full rate, and the clock then skips to the next hour. That shows what grows with frames, ids, sizes
or the time of day, but a slow leak is smaller by the share that was skipped. `--seconds 3600` skips
nothing.

A tick's time is the CPU time of merging, drawing and reporting, and of reading the frames that came
since the tick before. The middleware's time and memory come on top.
"""

import argparse
import gc
import heapq
import multiprocessing
import os
import sys
import time
from array import array
from collections.abc import Iterator
from itertools import islice, takewhile
from multiprocessing.connection import Connection
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np

from fleet_adapter.config import load_vehicle
from fleet_adapter.config.text import columns
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.ports import ROLES
from fleet_adapter.node.ros.main import keep_freed_memory
from fleet_adapter.simulation.drive import START, Drive, interleave
from fleet_adapter.simulation.drivers import radar_objects

VEHICLE = ROOT / "config/x2.yaml"
HOURS, HOUR = 24, 3600 * 10**9
SHOWN = 1, 6, 12, 18, 24  # The hours after which the resident memory is shown.
ID_LIFE = 10  # Frames.
Message = tuple[int, str, bytes]  # Time in ns, topic and content.


def messages(objects: int, hour: int, seconds: float) -> Iterator[Message]:
    start, random = START + hour * HOUR, np.random.default_rng(hour)
    drive = Drive.of(load_vehicle(VEHICLE), seed=hour, rate=20, objects=objects, start=start)

    def frames(radar) -> Iterator[Message]:
        for number, frame in enumerate(radar.frames(start), hour * 2700):
            seen = frame.objects
            generation = (number + seen.id) // ID_LIFE % 2**16
            sizes = seen.size * random.uniform(0.9, 1.1, len(seen.id))
            seen = seen._replace(id=seen.id % 2**16 + generation * 2**16, size=sizes)
            if random.random() < 0.2:
                seen = seen.select(slice(random.integers(len(seen.id) + 1)))
            yield frame.arrives, radar.source.objects, radar_objects(frame.measured, seen)

    streams = [stream for stream in drive.streams() if stream.role != "objects"]
    end = drive.after(seconds)
    others = ((at, streams[index].topic, data) for at, index, data in interleave(streams, end))
    merged = heapq.merge(others, *map(frames, drive.radars.values()))
    return takewhile(lambda message: message[0] < end, merged)


def megabytes() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def node(pipe: Connection, markers: bool) -> None:
    """Run in a process of its own, so that the simulator's memory does not count."""
    keep_freed_memory()
    types: dict[str, list[str]] = {}
    manager = Manager(load_vehicle(VEHICLE), lambda topic: types.get(topic, []), 0.0, live=True)
    types |= {port.topic: [ROLES[port.role].type] for port in manager.inputs}
    inputs = {port.topic: port for port in manager.inputs}
    for port in manager.outputs:
        port.wanted = port.role.startswith("merged")
    manager.markers.output.wanted = markers
    manager.clock.set(START / 1e9, 0.0)
    gc.freeze()
    ticks, memory, frames = array("f"), [], 0
    for hour in range(HOURS):
        manager.deadline, work = hour * HOUR / 1e9, 0.0
        while batch := pipe.recv():
            for at, topic, data in batch:
                now, began = (at - START) / 1e9, time.thread_time()
                while manager.deadline <= now:
                    manager.tick(manager.deadline)
                    ticks.append(work + time.thread_time() - began)
                    work, began = 0.0, time.thread_time()
                inputs[topic].receive(data, now)
                work += time.thread_time() - began
                frames += inputs[topic].role == "objects"
        memory.append(megabytes() - ticks.itemsize * len(ticks) / 1e6)
    if manager.merger.counters.crashed.count or not manager.merger.counters.published.count:
        sys.exit(f"The merger did not work: {manager.merger.counters.crashed.detail}")
    pipe.send((frames, np.percentile(ticks, [50, 99.9, 100]) * 1e3, memory))


def measure(objects: int, seconds: float) -> Iterator[tuple[object, ...]]:
    context, pipes = multiprocessing.get_context("spawn"), {}
    for markers in False, True:
        pipes[markers], theirs = context.Pipe()
        context.Process(target=node, args=(theirs, markers), daemon=True).start()
        theirs.close()
    for hour in range(HOURS):
        print(f"\r{objects} objects: hour {hour + 1} of {HOURS}", end="", file=sys.stderr)
        drive, batch = messages(objects, hour, seconds), True
        while batch:  # An empty one ends the hour.
            batch = list(islice(drive, 20))
            for pipe in pipes.values():
                pipe.send(batch)
    print(file=sys.stderr)
    for markers, pipe in pipes.items():
        frames, times, memory = pipe.recv()
        sizes = *(memory[hour - 1] for hour in SHOWN), max(memory)
        numbers = *(f"{ms:.1f}" for ms in times), *(f"{size:.0f}" for size in sizes)
        yield objects, "yes" if markers else "no", frames, *numbers


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--objects", type=int, nargs="+", default=[50, 200], help="of each radar")
    parser.add_argument("--seconds", type=float, default=20, help="driven in each hour")
    options = parser.parse_args()
    ticks = "tick ms: median", "99.9%", "worst"
    memory = *(f"MB at {hour} h" for hour in SHOWN), "most"
    rows = [row for objects in options.objects for row in measure(objects, options.seconds)]
    print(columns([("objects", "markers", "frames", *ticks, *memory), *rows]))


if __name__ == "__main__":
    main()
