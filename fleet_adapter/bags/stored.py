"""Read all parts of a bag as they were stored, and make sure that no message is missed."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import lru_cache, partial
from itertools import combinations, islice, pairwise
from pathlib import Path

from fleet_adapter.bags import BagError
from fleet_adapter.bags.folder import (
    METADATA,
    PartFiles,
    find_parts,
    plain_name,
    read_metadata,
    series,
)
from fleet_adapter.bags.ordering import merged
from fleet_adapter.bags.part import Contents, open_part, shortfall
from fleet_adapter.bags.storage import FOREVER, Channel, Message, Span

_SAMPLED_PLACES, _SAMPLE_SIZE = 5, 300


class StoredBag:
    """A rosbag2 folder or a bare storage file, with the times that its recorder wrote.

    The storage files are the truth. The metadata serves only to notice that something is missing.
    """

    def __init__(self, path: Path) -> None:
        self.path = path = path.parent if path.name == METADATA else path
        # The last part stays open, so a bag of one file is decompressed and indexed only once.
        self._open = lru_cache(maxsize=1)(partial(open_part, bag=path))
        self._parts = {files: self._open(files).contents for files in find_parts(path)}

        self.counts: Counter[Channel] = Counter()
        for contents in self._parts.values():
            self.counts.update(contents.counts)
        self.publishers: Mapping[Channel, int] = {
            channel: max(1, *(contents.publishers[channel] for contents in self._parts.values()))
            for channel in self.counts
        }
        times = [time for part in self._parts.values() if part.counts.total() for time in part.span]
        self.start, self.end = min(times, default=0), max(times, default=0)  # In nanoseconds.

        self._check_against_metadata()
        if not self._parts:
            raise BagError(f"{path} is not a bag: it has no .mcap or .db3 file")
        self._refuse_copies()

    def read(self, wanted: Collection[Channel], span: Span = FOREVER) -> Iterator[Message]:
        """Yield messages by record time, from the span's start up to but without its end."""

        def messages(files: PartFiles) -> Iterator[Message]:
            yield from self._open(files).read(wanted, span)  # Opens it only when it is reached.

        return merged(
            (part.span[0], messages(files))
            for files, part in self._parts.items()
            if part.span[0] < span[1] and part.span[1] >= span[0]
            if any(part.counts[channel] for channel in wanted)
        )

    def first(self, wanted: Collection[Channel], span: Span, count: int = 1) -> list[Message]:
        """Read no more than the first messages of a span."""
        return list(islice(self.read(wanted, span), count))

    def samples(self, wanted: Collection[Channel], span: Span) -> Iterator[list[Message]]:
        """Yield a short run of messages from each of a few places that are spread over a span."""
        start, length = span[0], span[1] - span[0]
        edges = (start + length * n // _SAMPLED_PLACES for n in range(_SAMPLED_PLACES + 1))
        return (self.first(wanted, piece, _SAMPLE_SIZE) for piece in pairwise(edges))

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
        for ((one, *_), part), ((other, *_), other_part) in combinations(self._parts.items(), 2):
            if series(one) != series(other) and (topic := _topic_in_both(part, other_part)):
                raise BagError(
                    f"{self.path} has {one.name} and {other.name}, which both hold {topic} for "
                    "the same time. Move one out of the folder, or name one as the bag."
                )


def _topic_in_both(one: Contents, other: Contents) -> str | None:
    """Name a topic that both parts have messages on, if their times overlap."""
    if max(one.span[0], other.span[0]) >= min(one.span[1], other.span[1]):
        return None
    return next((channel.topic for channel in one.counts & other.counts), None)
