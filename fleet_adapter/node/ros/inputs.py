"""Subscribe to the manager's inputs, and choose which of them are worth waking for."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from time import monotonic

from fleet_adapter.node.ports import Input
from fleet_adapter.node.ros.arrivals import Arrivals
from fleet_adapter.node.ros.loop import Inbox, Loop
from fleet_adapter.node.ros.topics import message_class, qos
from fleet_adapter.node.wire.roles import ROLES

_ORDER = ("tf_static", "odometry", "radar_info")  # Frames come last, since they need the others.
_FRAMES = ("objects", "radar_tracks")
_RARE = ("tf_static", "radar_info")
_RARE_INTERVAL = 0.4  # s between two reads of those, since even an empty queue takes time to read.
_CROWDED = 0.8  # A queue that fills this far between two ticks is read as its messages come.
_CROWDED_FOR = 2.0  # s
_urgent = attrgetter("urgent")


class _Queue:
    """The subscription of one input."""

    __slots__ = ("_arrivals", "_depth", "_receive", "_take", "inbox", "port", "taken")

    def __init__(self, loop: Loop, port: Input, topic: str) -> None:
        self.port, self._receive = port, port.receive
        self._arrivals, self._depth = Arrivals(), ROLES[port.role].depth
        self.inbox = loop.subscribe(message_class(port.role), topic, qos(port.role))
        self._take = self.inbox.take
        self.taken = 0  # Since the last drain.

    def deliver(self, now: float) -> None:
        """Pass on the message that has just ended a wait."""
        if message := self._take():
            self.taken += 1
            self._arrivals.earliest = now
            self._receive(message[0], self._arrivals.of(message[1], now))

    def drain(self, now: float) -> bool:
        """Pass on one queue's worth at most, and say whether the queue is crowded."""
        arrivals, count = self._arrivals, 0
        while count < self._depth and (message := self._take()):
            count += 1
            self._receive(message[0], arrivals.of(message[1], now))
        if arrivals.earliest < now:
            arrivals.earliest = now
        count, self.taken = count + self.taken, 0
        return count >= _CROWDED * self._depth


class Inputs:
    """Each queue is either watched, and ends a wait, or keeps its messages until the next tick."""

    def __init__(self, loop: Loop, ports: Sequence[Input], unremapped: Mapping[str, str]) -> None:
        self._loop = loop
        self._ports = sorted(ports, key=lambda port: (*_ORDER, port.role).index(port.role))
        queues = [_Queue(loop, port, unremapped[port.topic]) for port in self._ports]
        self._queues = {queue.inbox: queue for queue in queues}
        self._crowded: dict[_Queue, float] = {}  # Watched until then, though not urgent.
        self._chosen_for: object = None
        self._next_rare = 0.0

    def choose(self, simulated: bool) -> None:
        """Watch the queues of urgent inputs, and crowded ones.

        Simulated time may run at any speed, so under it no frame can wait for a tick.
        """
        self._simulated = simulated
        if self._crowded:
            now = monotonic()
            self._crowded = {queue: end for queue, end in self._crowded.items() if now < end}
        state = (simulated, *map(_urgent, self._ports), *self._crowded)
        if state == self._chosen_for:
            return
        self._chosen_for = state
        self._each_tick: list[_Queue] = []
        self._rare: list[_Queue] = []
        self._odometry: list[_Queue] = []
        watched = []
        for inbox, queue in self._queues.items():
            role, queue.taken = queue.port.role, 0
            urgent = queue.port.urgent or (simulated and role in _FRAMES)
            if urgent or queue in self._crowded:
                watched.append(inbox)
            if not urgent:
                (self._rare if role in _RARE else self._each_tick).append(queue)
                if role == "odometry":
                    self._odometry.append(queue)
        self._loop.watch(watched)

    def deliver(self, ready: list[Inbox], now: float) -> None:
        """Serve one message of each, so that none can crowd out the others."""
        if self._odometry and self._queues[ready[-1]] not in self._odometry:
            self._drain(self._odometry, now)
        for inbox in ready:
            self._queues[inbox].deliver(now)

    def before_tick(self, now: float) -> None:
        if now >= self._next_rare:
            self._next_rare = now + _RARE_INTERVAL
            for queue in self._rare:
                queue.drain(now)
        self._drain(self._each_tick, now)

    def catch_up(self) -> None:
        """Empty every queue, after a stall or after work that may have taken long."""
        now = monotonic()
        for queue in self._queues.values():
            queue.drain(now)

    def _drain(self, queues: list[_Queue], now: float) -> None:
        for queue in queues:
            if queue.drain(now):
                self._crowded[queue] = now + _CROWDED_FOR
                self.choose(self._simulated)
