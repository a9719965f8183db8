"""Write the simulated drive as a bag."""

import math
from pathlib import Path

from tqdm import trange

from fleet_adapter.bags.writer import new_bag
from fleet_adapter.simulation.drive import RATE, Drive

_START = 1_700_000_000 * 10**9  # Any fixed time makes the bag repeatable.


def record(drive: Drive, seconds: float, target: Path, storage: str = "mcap") -> None:
    with new_bag(target, storage, drive.roles) as write:
        for step in trange(math.ceil(seconds * RATE), unit=" steps", leave=False, disable=None):
            time = _START + step * 10**9 // RATE
            for topic, data in drive.messages(step, time):
                write(topic, time, data)
