"""Run a recording through the manager, on the clock of the recording."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial

from tqdm import tqdm

from fleet_adapter.config import Vehicle
from fleet_adapter.node.events.report import Report
from fleet_adapter.node.manager import Manager
from fleet_adapter.node.ports import ROLES, Input
from fleet_adapter.tools.advice import mount_advice
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.recording import Recording

_LONGEST_GAP = 60.0  # s. The rest of a longer gap between messages is skipped, without ticks.


class Replay:
    """Each `now` is in seconds from the start of the recording."""

    def __init__(self, recording: Recording, vehicle: Vehicle) -> None:
        self.recording = recording
        publishers: dict[str, list[str]] = defaultdict(list)  # Each one's type, by topic.
        for channel, count in recording.publishers.items():
            publishers[channel.topic] += [channel.type] * count
        self.manager = Manager(vehicle, publishers.__getitem__, 0.0)
        self.manager.clock.set(recording.clock_at(recording.start) / 1e9, 0.0)
        advice = partial(mount_advice, recording, vehicle.ego.frame)
        self.manager.ego.mount_advice = lru_cache(maxsize=256)(advice)
        self.time, self.now = recording.start, 0.0  # Of the message or tick at hand, in ns and s.
        self.on_status: list[Callable[[Report, float], object]] = []  # Each is given them all.

    def run(self, also: Iterable[Input] = ()) -> Iterator[tuple[Input, bytes]]:
        """Hand each message to its inputs, and yield each input with the message after that.

        `also` are inputs to serve besides the manager's.
        """
        return ((port, data) for port, data in self.steps(also) if port)

    def steps(self, also: Iterable[Input] = ()) -> Iterator[tuple[Input | None, bytes]]:
        """Do what `run` does, and also yield no input after each tick."""
        manager, recording = self.manager, self.recording
        readers: dict[Channel, list[Input]] = defaultdict(list)
        for port in dict.fromkeys((*manager.inputs, *also)):
            readers[Channel(port.topic, ROLES[port.role].type)].append(port)
        total, now = sum(recording.counts[channel] for channel in readers), 0.0
        steps = iter(recording.clock_steps)
        next_step = next(steps, math.inf)
        messages = recording.read(readers)
        with tqdm(messages, total=total, unit=" messages", leave=False, disable=None) as progress:
            for channel, time, data in progress:
                now = max(now, (time - recording.start) / 1e9)
                if manager.deadline < now:
                    yield from self._tick_until(now)
                self.time, self.now = time, now
                while next_step <= time:
                    manager.clock.set(recording.clock_at(time) / 1e9, now)
                    next_step = next(steps, math.inf)
                for port in readers[channel]:
                    port.receive(data, now)
                    yield port, data
        end = max(now, (recording.end - recording.start) / 1e9)
        yield from self._tick_until(end)
        self.time, self.now = recording.start + round(end * 1e9), end
        manager.merge(end)  # The last frames are still waiting.
        # Even if the bag is shorter than the node's start-up, what is still missing is a fault.
        self._tell(report._replace(starting_up=False) for report in manager.reports(end))
        yield None, b""

    def _tick_until(self, end: float) -> Iterator[tuple[None, bytes]]:
        manager = self.manager
        skip_from = manager.deadline + _LONGEST_GAP
        while (now := manager.deadline) < end:
            if now > skip_from:
                manager.resume()
                now = end
            self.time, self.now = self.recording.start + round(now * 1e9), now
            self._tell(manager.tick(now))
            yield None, b""

    def _tell(self, reports: Iterable[Report]) -> None:
        for report in reports:
            for listener in self.on_status:
                listener(report, self.now)
