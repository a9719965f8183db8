"""scripts/demo, as a newcomer runs it."""

import re
import signal
import sys

from helpers import ROOT
from rig import PATIENCE

DEMO = sys.executable, ROOT / "scripts/demo.py"


def levels(demo):
    assert demo.wait(10 * PATIENCE) == 0
    return dict(re.findall(r"^fleet_adapter: (\w+) +(\w+)", demo.log, re.M))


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


def test_staged_fault_stands_out(rig):
    found = levels(rig.run(*DEMO, "--seconds=3", "--fault=rear_left=no-info"))
    assert {name: level for name, level in found.items() if level != "OK"} == {
        "rear_left": "ERROR",
        "merged": "WARN",
    }
