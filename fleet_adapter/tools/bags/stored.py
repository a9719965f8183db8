"""Read all parts of a bag as they were stored, and make sure that no message is missed."""

from collections import Counter
from collections.abc import Collection, Iterator
from functools import lru_cache, partial
from itertools import combinations, islice, pairwise
from pathlib import Path

from fleet_adapter.config import TF_STATIC
from fleet_adapter.tools.bags import FOREVER, BagError, Channel, Message, Span
from fleet_adapter.tools.bags.folder import (
    METADATA,
    PartFiles,
    find_parts,
    plain_name,
    read_metadata,
    series,
)
from fleet_adapter.tools.bags.ordering import merged
from fleet_adapter.tools.bags.part import open_part, shortfall

_SAMPLED_PLACES, _SAMPLE_SIZE = 5, 300
# A latched message belongs to the drive if it was recorded at most so many ns before the rest.
_LONGEST_LEAD = 60 * 10**9
_LONGEST_LEAD_FROM_ZERO = 10**9  # A record time of 0 is true only at the start of a simulation.


class StoredBag:
    """A rosbag2 folder or a bare storage file, with the times that its recorder wrote.

    If its clock was set meanwhile, earlier times are those that the new setting would have given.

    The storage files are the truth. The metadata serves only to notice that something is missing.
    """

    def __init__(self, path: Path) -> None:
        self.path = path = path.parent if path.name == METADATA else path
        # The last part stays open, so a bag of one file is decompressed and indexed only once.
        self._open = lru_cache(maxsize=1)(partial(open_part, bag=path))
        self._parts = {files: self._open(files).contents for files in find_parts(path)}

        self.steps: list[tuple[int, int]] = []  # When the clock was set, and by how much forward.
        self._shifts: dict[PartFiles, int] = {}  # By how much it was set after each part.
        shift = 0
        for files, part in reversed(self._parts.items()):
            self._shifts[files] = shift
            self._parts[files] = part._replace(span=(part.span[0] + shift, part.span[1] + shift))
            for step in reversed(part.steps):
                self.steps.insert(0, (step.after + shift, step.size))
                shift += step.size

        self.counts: Counter[Channel] = Counter()
        self.publishers: Counter[Channel] = Counter()
        for contents in self._parts.values():
            self.counts.update(contents.counts)
            self.publishers |= contents.publishers

        self._check_against_metadata()
        if not self._parts:
            raise BagError(f"{path} is not a bag: it has no .mcap or .db3 file")
        self._refuse_copies()

        times = [time for part in self._parts.values() if part.counts.total() for time in part.span]
        self.end = max(times, default=0)  # In nanoseconds.
        self.start = self._start_of_drive(min(times, default=0))

    def read(self, wanted: Collection[Channel], span: Span = FOREVER) -> Iterator[Message]:
        """Yield messages by record time, from the span's start up to but without its end."""

        def messages(files: PartFiles) -> Iterator[Message]:
            shift = self._shifts[files]  # The part is opened only when it is reached.
            own = span[0] - shift * (span[0] > FOREVER[0]), span[1] - shift * (span[1] < FOREVER[1])
            for channel, time, data in self._open(files).read(wanted, own):
                yield channel, time + shift, data

        return merged(
            (part.span[0], messages(files))
            for files, part in sorted(self._parts.items(), key=lambda item: item[1].span[0])
            if part.span[0] < span[1] and part.span[1] >= span[0]
            if any(part.counts[channel] for channel in wanted)
        )

    def shown_at(self, time: int) -> int:
        """Give what the recorder's clock showed at a time."""
        return time - sum(size for when, size in self.steps if time < when)

    def first(self, wanted: Collection[Channel], span: Span, count: int = 1) -> Iterator[Message]:
        """Read no more than the first messages of a span."""
        return islice(self.read(wanted, span), count)

    def samples(self, wanted: Collection[Channel]) -> Iterator[Iterator[Message]]:
        """Yield a short run of messages from each of a few times that are spread over the drive."""
        length = self.end + 1 - self.start
        edges = (self.start + length * n // _SAMPLED_PLACES for n in range(_SAMPLED_PLACES + 1))
        return (self.first(wanted, piece, _SAMPLE_SIZE) for piece in pairwise(edges))

    def _start_of_drive(self, earliest: int) -> int:
        """Give the first record time, but skip latched messages that have a far older one.

        Old recorders wrote 0 for whatever came before their clock ran, and converted bags may keep
        the time at which a latched message was first sent.
        """
        lead = _LONGEST_LEAD if earliest else _LONGEST_LEAD_FROM_ZERO
        if self.end - earliest <= lead:
            return earliest
        # A latched topic has at most one message for each of its publishers.
        streams = {
            channel for channel in self.counts - self.publishers if channel.topic != TF_STATIC
        }
        first = next(self.read(streams or self.counts, (1, FOREVER[1])), None)
        return first[1] if first and first[1] - earliest > lead else earliest

    def _check_against_metadata(self) -> None:
        names, expected = read_metadata(self.path)
        present = {plain_name(files[0]): part.counts for files, part in self._parts.items()}
        if missing := sorted(names - set(present)):
            # Files that were only renamed still hold just the messages that are listed.
            renamed = +expected and +expected == +self.counts and len(names) == len(present)
            lack = "" if renamed else ", ".join(missing)
        else:  # A part that is not listed must not make up for one that is.
            lack = shortfall(expected, sum(map(present.__getitem__, names or present), Counter()))
        if lack:
            raise BagError(
                f"{self.path} lacks {lack}, which its {METADATA} lists.",
                f"To read the rest nonetheless, move {METADATA} out of the folder.",
            )

    def _refuse_copies(self) -> None:
        """Refuse a copy of a part beside the part, since each message would be read twice."""
        if len({series(files[0]) for files in self._parts}) < 2:
            return
        for ((one, *_), first), ((other, *_), second) in combinations(self._parts.items(), 2):
            overlap = max(first.span[0], second.span[0]) < min(first.span[1], second.span[1])
            if overlap and series(one) != series(other) and (both := first.counts & second.counts):
                raise BagError(
                    f"{self.path} has {one.name} and {other.name}, which both hold "
                    f"{min(both).topic} for the same time. Move one out of the folder, or name one "
                    "as the bag."
                )
