"""Subscribe to the manager's inputs, and choose which of them are worth waking for."""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from time import monotonic

from fleet_adapter.ports import Input
from fleet_adapter.ros.loop import Inbox, Loop
from fleet_adapter.ros.topics import message_class, qos

_ORDER = ("tf_static", "odometry", "radar_info")  # Frames come last.
_RARE, _RARELY = ("tf_static", "radar_info"), 0.4  # s. Even an empty inbox takes time to ask.
_FRAMES = ("objects", "radar_tracks")
_CROWDED = 0.8  # The share of a queue from which the next drain might come too late.
_CROWDED_FOR = 2.0  # s
_urgent = attrgetter("urgent")


class Inputs:
    """Each inbox is either watched, and ends a wait, or keeps its messages until it is drained."""

    def __init__(self, loop: Loop, ports: Sequence[Input], unremapped: Mapping[str, str]) -> None:
        self._loop = loop
        self._ports = sorted(ports, key=lambda port: (*_ORDER, port.role).index(port.role))
        self._inboxes = [self._subscribe(port, unremapped[port.topic]) for port in self._ports]
        self._crowded: dict[Inbox, float] = {}  # Watched until then, though not urgent.
        self._chosen_for: object = None
        self._next_rare = 0.0
        self.choose(simulated=False)

    def _subscribe(self, port: Input, topic: str) -> Inbox:
        receive = port.receive
        return self._loop.subscribe(
            message_class(port.role), topic, qos(port.role), lambda data: receive(data, monotonic())
        )

    def choose(self, simulated: bool) -> None:
        """Follow the ports. Simulated time may run at any rate, so then no frame can wait."""
        if self._crowded:
            now = monotonic()
            self._crowded = {inbox: end for inbox, end in self._crowded.items() if now < end}
        state = (simulated, *map(_urgent, self._ports), *self._crowded)
        if state == self._chosen_for:
            return
        self._chosen_for = state
        self._patient: list[Inbox] = []
        self._rare: list[Inbox] = []
        self._ego: list[Inbox] = []
        watched = []
        for port, inbox in zip(self._ports, self._inboxes, strict=True):
            urgent = port.urgent or (simulated and port.role in _FRAMES)
            if urgent or inbox in self._crowded:
                watched.append(inbox)
            inbox.taken = 0
            if not urgent:
                (self._rare if port.role in _RARE else self._patient).append(inbox)
                if port.role == "odometry":
                    self._ego.append(inbox)
        self._loop.watch(watched)

    def deliver(self, ready: list[Inbox]) -> None:
        """Serve one message of each, so that none can crowd out the others."""
        if self._ego and ready[-1] not in self._ego:
            self._drain(self._ego)
        for inbox in ready:
            inbox.deliver()

    def before_tick(self) -> None:
        if (now := monotonic()) >= self._next_rare:
            self._next_rare = now + _RARELY
            for inbox in self._rare:
                inbox.drain()
        self._drain(self._patient)

    def catch_up(self) -> None:
        """Empty every queue, after work that may have taken long."""
        for inbox in self._inboxes:
            inbox.drain()

    def _drain(self, inboxes: list[Inbox]) -> None:
        for inbox in inboxes:
            if inbox.drain() >= _CROWDED:
                self._crowded[inbox] = monotonic() + _CROWDED_FOR
