"""Read a bag as the nodes on the vehicle saw it: on their clock, with the latched topics first."""

from collections.abc import Collection, Generator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from fleet_adapter.tools.bags import FOREVER, BagError, Channel, Message, Span
from fleet_adapter.tools.bags.clock import recorded_clock
from fleet_adapter.tools.bags.folder import first_part_beside
from fleet_adapter.tools.bags.stored import StoredBag
from fleet_adapter.tools.bags.transforms import STATIC, RecordedTransforms, is_static, tf_message


class Recording:
    """A rosbag2 folder or a bare storage file. `transforms` is a bag to take the mounts from.

    All times are in nanoseconds, and never go back. They are the record times or, if the stamps
    follow the bag's /clock, the times of that clock.
    """

    def __init__(self, path: Path, transforms: Path | None = None) -> None:
        self._stored = stored = StoredBag(path)
        self.path = stored.path
        self.counts, self.publishers = stored.counts.copy(), stored.publishers.copy()
        self.start, self.end = stored.start, stored.end
        self.clock = clock = recorded_clock(stored)
        # When the recorder's clock was set, and by how many ns forward.
        self.clock_sets = [] if clock else stored.steps
        # The times at which the nodes' clock jumped, also as when a simulator restarts.
        self.clock_steps: Sequence[int] = clock.steps if clock else [at for at, _ in stored.steps]
        if clock:
            self.start, self.end = clock.time_of(self.start), clock.time_of(self.end)

        self.transforms_from: Path | None = None
        self.tf_static = RecordedTransforms(stored).topic  # One in a namespace serves too.
        self._borrowed: list[bytes] = []  # That bag's transforms, as a message for /tf_static.
        if transforms:
            self._borrow_transforms(transforms, with_fixed=True)
            if not self._borrowed:
                raise BagError(
                    f"{transforms} has no transform on /tf_static, nor a fixed one on /tf"
                )
        elif self.tf_static != STATIC.topic:
            self._borrow_transforms(self.path, with_fixed=False)
            self.transforms_from = None
        elif not self.counts[STATIC] and (first_part := first_part_beside(self.path)):
            with suppress(BagError):  # Damage there must not make this part unreadable.
                self._borrow_transforms(first_part, with_fixed=False)

    def topics(self, message_type: str) -> list[str]:
        return sorted(channel.topic for channel in self.counts if channel.type == message_type)

    def clock_at(self, time: int) -> int:
        """Give what the nodes' clock showed. It differs from `time` only if that has jumped."""
        return (self.clock or self._stored).shown_at(time)

    @cached_property
    def transforms(self) -> RecordedTransforms:
        """What the bag says of the mounts, with the transforms that were taken from another."""
        return RecordedTransforms(self._stored, self._borrowed)

    def read(
        self, wanted: Collection[Channel], span: Span = FOREVER
    ) -> Generator[Message, None, None]:
        """Yield messages by time, from the span's start up to but without its end."""
        start, clock = self.start, self.clock
        borrowed = [(of, data) for of in filter(is_static, wanted) for data in self._borrowed]
        if span[0] <= start < span[1]:
            yield from ((of, start, data) for of, data in borrowed)
        first, stop = clock.record_span(span) if clock else span
        # Messages that were recorded before the drive count as sent at its start.
        stored_span = FOREVER[0] if span[0] <= start else first, stop
        for channel, recorded, data in self._stored.read(wanted, stored_span):
            time = max(clock.time_of(recorded) if clock else recorded, start)
            if span[0] <= time < span[1]:
                yield channel, time, data
                if borrowed and is_static(channel):  # They overrule the bag's own.
                    yield from ((of, time, data) for of, data in borrowed)

    def _borrow_transforms(self, source: Path, with_fixed: bool) -> None:
        found = RecordedTransforms(self._stored if source == self.path else StoredBag(source))
        if links := (found.fixed if with_fixed else {}) | found.static:
            self.transforms_from, self._borrowed = source, [tf_message(links)]
            # `read` yields them at the start, and again after each of the bag's own messages.
            self.counts[STATIC] += 1 + self.counts[STATIC]
            self.publishers.setdefault(STATIC, 1)
