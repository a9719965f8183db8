"""Run a recording through the manager, on the clock of the recording."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import lru_cache, partial

from tqdm import tqdm

from fleet_adapter.bags.recording import Recording
from fleet_adapter.bags.storage import Channel
from fleet_adapter.config import Vehicle
from fleet_adapter.events.report import Report
from fleet_adapter.manager import Manager
from fleet_adapter.offline.advice import mount_advice
from fleet_adapter.ports import Input
from fleet_adapter.wire.roles import ROLES

_LONGEST_VOID = 60.0  # s. A recording that has nothing for longer is not ticked through.


class Replay:
    def __init__(self, recording: Recording, vehicle: Vehicle) -> None:
        self.recording = recording
        self.manager = Manager(vehicle, self._publishers, 0.0)
        self.manager.clock.set(recording.clock_at(recording.start) / 1e9, 0.0)
        advice = partial(mount_advice, recording, vehicle.ego.frame)
        self.manager.ego.mount_advice = lru_cache(maxsize=256)(advice)
        self.time = recording.start  # Of the message or tick at hand, in ns.
        self.on_reports: Callable[[list[Report], float], object] = lambda _reports, _now: None
        self._types: dict[str, list[str]] = defaultdict(list)
        for channel in recording.counts:
            self._types[channel.topic] += [channel.type] * recording.publishers[channel]

    def run(self, also: Iterable[Input] = ()) -> Iterator[tuple[Input, bytes]]:
        """Yield each message with its input, once that has received it."""
        manager, recording = self.manager, self.recording
        readers: dict[Channel, list[Input]] = defaultdict(list)
        for port in dict.fromkeys((*manager.inputs, *also)):
            readers[Channel(port.topic, ROLES[port.role].type)].append(port)
        total, now = sum(recording.counts[channel] for channel in readers), 0.0
        steps = iter(recording.clock_steps)
        next_step = next(steps, math.inf)
        with (
            closing(recording.read(readers)) as messages,
            tqdm(messages, total=total, unit=" messages", leave=False, disable=None) as progress,
        ):
            for channel, time, data in progress:
                now = max(now, (time - recording.start) / 1e9)
                if manager.deadline < now:
                    self._tick_until(now)
                self.time = time
                while next_step <= time:
                    manager.clock.set(recording.clock_at(time) / 1e9, now)
                    next_step = next(steps, math.inf)
                for port in readers[channel]:
                    port.receive(data, now)
                    yield port, data
        end = max(now, (recording.end - recording.start) / 1e9)
        self._tick_until(end)
        if manager.merger:  # The last frames are still waiting.
            self.time = recording.start + round(end * 1e9)
            manager.merger.merge(end)
        self.on_reports(
            [report._replace(starting_up=False) for report in manager.reports(end)], end
        )

    def _tick_until(self, end: float) -> None:
        manager = self.manager
        give_up = manager.deadline + _LONGEST_VOID
        while (now := manager.deadline) < end:
            if now > give_up:
                manager.resume()
                now = end
            self.time = self.recording.start + round(now * 1e9)
            if reports := manager.tick(now):
                self.on_reports(reports, now)

    def _publishers(self, topic: str) -> list[str]:
        return self._types[topic]
