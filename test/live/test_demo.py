"""scripts/demo, as a newcomer runs it."""

import re
import signal
import sys
from itertools import pairwise

from helpers import ROOT
from rig import PATIENCE
from staged import STAGED

from fleet_adapter.node.events.report import Level

DEMO = sys.executable, ROOT / "scripts/demo.py"


def statuses(demo):
    assert demo.wait(10 * PATIENCE) == 0
    rows = re.findall(r"^fleet_adapter: (\w+) +(\w+) +(.*)", demo.log, re.M)
    return {name: (level, message) for name, level, message in rows}


def levels(demo):
    return {name: level for name, (level, _) in statuses(demo).items()}


def test_demo_is_all_ok_on_a_machine_that_stands_still_now_and_then(rig):
    demo = rig.run(*DEMO, "--seconds=3")
    rig.until(lambda: "serving" in demo.log)
    for _ in range(3):
        rig.pause(0.7)
        demo.send_signal(signal.SIGSTOP)
        rig.pause(1.5)
        demo.send_signal(signal.SIGCONT)
    assert list(levels(demo).values()) == ["OK"] * 7
    assert not re.search(r"\[(WARN|ERROR)\]", demo.log)
    logged = re.findall(r"\[fleet_adapter\]: (?:\w+: )?(\w+)", demo.log)
    assert logged == ["serving"] + ["latched"] * 6


def test_staged_fault_stands_out(rig):
    found = levels(rig.run(*DEMO, "--seconds=3", "--fault=rear_left=no-info"))
    assert {name: level for name, level in found.items() if level != "OK"} == {
        "rear_left": "ERROR",
        "merged": "WARN",
    }


def test_vehicle_with_radar_tracks_is_all_ok(rig):
    found = levels(rig.run(*DEMO, "--seconds=3", f"--config={ROOT}/config/ars408_and_srr520.yaml"))
    assert list(found.values()) == ["OK"] * 6


def test_every_staged_fault_is_reported_and_logged_once(rig):
    radars = {fault.replace("-", "_"): fault for fault in STAGED}
    faults = [f"--fault={radar}={fault}" for radar, fault in radars.items()]
    demo = rig.run(*DEMO, "--seconds=9", "--config", rig.vehicle("healthy", *radars), *faults)
    found = statuses(demo)
    assert found["healthy"] == ("OK", "OK")
    for radar, fault in radars.items():
        (level, message), (expected_level, cause, role) = found[radar], STAGED[fault]
        assert level == Level(expected_level).name, radar
        assert message.startswith(cause)
        assert f"/{radar}/{role}" in message
        # A cause that lasts is logged again after a time by the wall clock.
        logged = map(float, re.findall(rf"\[([\d.]+)\] \S+ {radar}: {cause}", demo.log))
        first, *again = logged
        assert all(later - earlier > 20 for earlier, later in pairwise([first, *again]))
