"""What tests share that needs no optional library."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from fleet_adapter.manager import Manager
from fleet_adapter.simulation.ars548 import radar_objects
from fleet_adapter.simulation.objects import sample

ROOT = Path(__file__).resolve().parent.parent
SYNTHETIC = ROOT / "test/data/synthetic"
ARS548 = ROOT.parent / "shared/conformance/ars548"
CHECKOUT_FIRST = {"PYTHONPATH": f"{ROOT}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"}


def frame(count=3, stamp=0, frame_id="base_link", **changes):
    """A healthy frame. Keywords replace a column of `Objects`; the heading follows velocity."""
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


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    env = os.environ | CHECKOUT_FIRST
    return subprocess.run(command, env=env, text=True, capture_output=True, **options)


def cli(*arguments, **options):
    done = python("-m", "fleet_adapter", *arguments, **options)
    assert "Traceback" not in done.stderr
    return done
