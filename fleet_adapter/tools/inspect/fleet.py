"""Inspect many bags of one vehicle on all cores, and point out a yaw that drifts between them."""

import gc
import io
import math
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NamedTuple, cast

from tqdm import tqdm

from fleet_adapter.config import ConfigError
from fleet_adapter.config.text import printable
from fleet_adapter.node.watching.alignment import Estimate
from fleet_adapter.tools.bags import BagError
from fleet_adapter.tools.inspect.inspection import Inspection

Inspect = Callable[[Path], Inspection]

_EARLY_DRIVES = 5  # The first half of the drives, but at most this many, say what is usual.
_LEAST_TURN = 0.3  # Degrees, beyond both uncertainties together.


def inspect_all(bags: Sequence[Path], inspect: Inspect) -> tuple[list[Inspection], list[str]]:
    """Give the inspections in the order of time, and say why each other bag has none.

    Each bag has a process of its own, so that none can stop the others.
    """
    tqdm.monitor_interval = 0  # Its thread must not hold a lock when a worker is forked.
    with tqdm(
        _results(bags, inspect), total=len(bags), unit=" bags", leave=False, disable=None
    ) as done:
        results = dict(done)
    drives = [result for bag in bags if isinstance(result := results[bag], Inspection)]
    failures = [
        f"{printable(str(bag))} was skipped: {result}"
        for bag in bags
        if isinstance(result := results[bag], str)
    ]
    return sorted(drives, key=lambda drive: drive.start), failures


def _results(bags: Sequence[Path], inspect: Inspect) -> Iterator[tuple[Path, Inspection | str]]:
    context = multiprocessing.get_context("fork")  # A worker starts with everything imported.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    waiting = sorted(bags, key=_size)  # The largest goes first, so that all cores end together.
    gc.freeze()  # Or each worker's first collection would copy all the parent's memory.
    running: dict[Connection, tuple[Path, BaseProcess]] = {}
    while waiting or running:
        while waiting and len(running) < cores:
            bag, (receiver, sender) = waiting.pop(), context.Pipe(duplex=False)
            started = context.Process(target=_work, args=(inspect, bag, sender), daemon=True)
            started.start()
            sender.close()
            running[receiver] = bag, started
        for receiver in cast("list[Connection]", wait(list(running))):
            bag, worker = running.pop(receiver)
            with receiver:
                try:
                    result = receiver.recv()
                except (EOFError, OSError):
                    result = None
            worker.join()
            yield bag, result or f"its process ended with the code {worker.exitcode}"


def _work(inspect: Inspect, bag: Path, sender: Connection) -> None:
    # The terminal is the parent's, for its progress bar and its message on an interrupt.
    sys.stderr = io.StringIO()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    try:
        sender.send(inspect(bag))
    except (BagError, ConfigError) as error:
        sender.send(str(error))
    except Exception as error:
        sender.send(printable(f"{type(error).__name__}: {error}"))


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _size(bag: Path) -> int:
    try:
        return sum(file.stat().st_size for file in (bag.iterdir() if bag.is_dir() else [bag]))
    except OSError:  # Its worker will say why.
        return 0


class Drift(NamedTuple):
    radar: str
    before: Estimate
    after: Estimate
    since: Inspection  # The first of the drives that show it.

    def __str__(self) -> str:
        change = f"from {self.before} to {self.after}"
        return f"{self.radar}: its yaw error has drifted {change}, since {self.since.bag}"


def find_drifts(drives: Sequence[Inspection]) -> Iterator[Drift]:
    """The drives are those of one vehicle, in the order of time."""
    for name in dict.fromkeys(name for drive in drives for name in drive.radars):
        known = [
            (drive, yaw)
            for drive in drives
            if name in drive.radars and (yaw := drive.radars[name].mounting.yaw)
        ]
        if len(known) > 1 and (drift := _drift_of(name, known)):
            yield drift


def _drift_of(name: str, known: list[tuple[Inspection, Estimate]]) -> Drift | None:
    early = [yaw for _, yaw in known[: min(len(known) // 2, _EARLY_DRIVES)]]
    usual = sorted(early)[len(early) // 2] if len(early) > 2 else early[0]

    def differs(yaw: Estimate) -> bool:
        turn = abs(math.remainder(yaw.value - usual.value, 360))
        return turn > yaw.uncertainty + usual.uncertainty + _LEAST_TURN

    drifted = list(takewhile(lambda of: differs(of[1]), reversed(known)))
    return Drift(name, usual, known[-1][1], drifted[-1][0]) if drifted else None
