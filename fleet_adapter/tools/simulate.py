"""Write the simulated drive as a bag."""

import math
from collections import Counter
from pathlib import Path

from tqdm import tqdm

from fleet_adapter.simulation.drive import Drive
from fleet_adapter.tools.bags.writer import new_bag


def record(drive: Drive, seconds: float, target: Path, storage: str = "mcap") -> None:
    publishers = Counter(stream.topic for stream in drive.streams())
    with (
        new_bag(target, storage, drive.roles, publishers) as write,
        tqdm(total=math.ceil(seconds), unit=" s", leave=False, disable=None) as progress,
    ):
        for time, topic, data in drive.messages(seconds):
            write(topic, time, data)
            progress.update((time - drive.start) // 10**9 - progress.n)
