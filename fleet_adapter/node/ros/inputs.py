"""Subscribe to the manager's inputs, and choose which of them are worth waking for."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter, itemgetter
from time import monotonic

from fleet_adapter.node.inputs import FRAME_ROLES
from fleet_adapter.node.ports import ROLES, Input
from fleet_adapter.node.ros.arrivals import STALL, Arrivals
from fleet_adapter.node.ros.loop import Inbox, Loop
from fleet_adapter.node.ros.topics import message_class, qos
from fleet_adapter.node.timing.clock import Pace

_RARE = ("tf_static", "radar_info")
_RARE_INTERVAL = 0.4  # s between two reads of those, since even an empty queue takes time to read.
_CROWDED = 0.8  # A queue that fills this far between two ticks is read as its messages come.
_CROWDED_FOR = 2.0  # s
_WAKING = 0.02  # s from a message in a watched queue to its taking, unless the node stalls.
_urgent, _arrival = attrgetter("urgent"), itemgetter(0)

_Message = tuple[float, Input, bytes]  # With its arrival, by the steady clock.


class _Queue:
    """The subscription of one input."""

    __slots__ = ("arrivals", "depth", "inbox", "port", "taken")

    def __init__(self, loop: Loop, port: Input, topic: str) -> None:
        self.port, self.arrivals, self.depth = port, Arrivals(), ROLES[port.role].depth
        self.inbox = loop.subscribe(message_class(port.role), topic, qos(port.role))
        self.taken = 0  # Since the last tick.

    def take(self, most: int, now: float, into: list[_Message]) -> None:
        take, arrival = self.inbox.take, self.arrivals.of
        while most and (message := take()):
            most -= 1
            self.taken += 1
            into.append((arrival(message[1], now), self.port, message[0]))


class Inputs:
    """Each queue is either watched, and ends a wait, or keeps its messages until the next tick."""

    def __init__(
        self, loop: Loop, ports: Sequence[Input], unremapped: Mapping[str, str], pace: Pace
    ) -> None:
        """`ports` may grow. `choose` subscribes to each."""
        self._loop, self._ports, self._unremapped, self._pace = loop, ports, unremapped, pace
        self._queues: dict[Inbox, _Queue] = {}
        self._crowded: dict[_Queue, float] = {}  # Watched until then, though not urgent.
        self._chosen_for: object = None
        self._next_rare = self._served = self._backlog_until = 0.0

    def choose(self, simulated: bool) -> None:
        """Watch the queues of urgent inputs, and crowded ones.

        Simulated time may run at any speed, so under it no frame can wait for a tick. If all frames
        can, then so can the rest, and the node sleeps by the steady clock. Cyclone DDS times a wait
        by the system's: if that is set back, only a message ends the wait.
        """
        self._simulated = simulated
        for port in self._ports[len(self._queues) :]:
            queue = _Queue(self._loop, port, self._unremapped[port.topic])
            self._queues[queue.inbox] = queue
        if self._crowded:
            now = monotonic()
            self._crowded = {queue: end for queue, end in self._crowded.items() if now < end}
        state = (simulated, *map(_urgent, self._ports), *self._crowded)
        if state == self._chosen_for:
            return
        self._chosen_for = state
        queues = self._queues.values()
        frames = [queue for queue in queues if queue.port.role in FRAME_ROLES]
        awaited = {queue for queue in frames if queue.port.urgent or simulated}
        if awaited:
            awaited |= {queue for queue in queues if queue.port.urgent}
        self._rare = [of for of in queues if of.port.role in _RARE and not of.port.urgent]
        self._each_tick = [of for of in queues if of not in awaited and of not in self._rare]
        self._odometry = [queue for queue in self._each_tick if queue.port.role == "odometry"]
        self._loop.watch([of.inbox for of in queues if of in awaited or of in self._crowded])
        for queue in queues:
            queue.taken = 0

    def deliver(self, ready: list[Inbox]) -> None:
        """Serve one message of each, so that none can crowd out the others."""
        self._serve(self._odometry, [self._queues[inbox] for inbox in ready])

    def before_tick(self) -> None:
        queues = self._each_tick
        if (now := monotonic()) >= self._next_rare:
            self._next_rare, queues = now + _RARE_INTERVAL, self._rare + queues
        self._serve(queues)
        for queue in self._each_tick:
            is_crowded, queue.taken = queue.taken >= _CROWDED * queue.depth, 0
            if is_crowded:
                self._crowded[queue] = now + _CROWDED_FOR
                self.choose(self._simulated)

    def catch_up(self) -> None:
        """Empty every queue, after a stall or after work that may have taken long."""
        self._serve(self._queues.values())

    def _serve(self, drained: Iterable[_Queue], awaited: Iterable[_Queue] = ()) -> None:
        """Empty some queues, take one message from some others, and pass all on as they came.

        So a frame meets the same odometry whether or not it has waited for a tick.
        """
        now = monotonic()
        messages: list[_Message] = []
        # After a stall, the middleware's own thread may still be filling the queues.
        if now - self._served > STALL:
            self._backlog_until = now + STALL
        self._served, is_complete = now, now > self._backlog_until
        for queue in drained:
            queue.take(queue.depth, now, messages)
            if is_complete and queue.arrivals.earliest < now:
                queue.arrivals.earliest = now
        for queue in awaited:
            if is_complete:
                queue.arrivals.earliest = max(queue.arrivals.earliest, now - _WAKING)
            queue.take(1, now, messages)
        messages.sort(key=_arrival)
        for arrival, port, data in messages:
            port.receive(data, self._pace.at(arrival))
