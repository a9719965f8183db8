"""What tests share that needs no optional library."""

import os
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np

from fleet_adapter.node.manager import Manager
from fleet_adapter.simulation.drivers import radar_objects
from fleet_adapter.simulation.objects import sample

ROOT = Path(__file__).resolve().parent.parent
SYNTHETIC = ROOT / "test/data/synthetic"
ARS548 = ROOT.parent / "shared/conformance/ars548"
CHECKOUT_FIRST = {"PYTHONPATH": f"{ROOT}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"}


def frame(count=3, stamp=0, frame_id="base_link", **changes):
    """A healthy frame. Keywords replace a column of `Targets`; the heading follows velocity."""
    objects = sample(count)._replace(**changes)
    heading = changes.get("heading", np.angle(objects.velocity))
    return radar_objects(stamp, objects._replace(heading=heading), frame_id)


def manage(vehicle):
    return Manager(vehicle, lambda _: [], 0)


def outputs(pipeline, data, now=0.0):
    """Detections and tracks, or nothing for a dropped frame."""
    sent = []
    for port in pipeline.outputs:
        port.send = sent.append
    pipeline.on_objects(data, now)
    return sent


def mutate(random, data):
    data = bytearray(data)
    for _ in range(random.randint(1, 4)):
        at = random.randrange(len(data) if random.random() < 0.6 else min(40, len(data)))
        word = at & ~3
        match random.randrange(5):
            case 0:
                data[at] = random.getrandbits(8)
            case 1:
                data[word : word + 4] = struct.pack("<I", random.randrange(12))
            case 2:
                data[word : word + 4] = random.choice(
                    [b"\xff" * 4, b"\0\0\x80\x7f", b"\1\0\xf0\x7f"]
                )
            case 3:
                data[at:at] = random.randbytes(random.choice([1, 4, 8]))
            case 4:
                del data[at + 1 : at + random.choice([2, 5, 9, 1000])]
    return bytes(data)


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    env = os.environ | CHECKOUT_FIRST
    return subprocess.run(command, env=env, text=True, capture_output=True, **options)


def cli(*arguments, **options):
    done = python("-m", "fleet_adapter", *arguments, **options)
    assert "Traceback" not in done.stderr
    return done
