"""Read and write recordings. These modules need the pip extras, and are imported when used.

Reading has four layers, each of which uses only the next:

- `recording` gives a bag as the nodes saw it, with the help of `clock` and `transforms`.
- `stored` joins the parts that `folder` finds, with the record times as they were written.
- `part` opens one storage file, after `packing` has decompressed it, and names it in errors.
- `mcap_file` and `sqlite_file` know the two storage formats.

All times are in nanoseconds.
"""

from typing import NamedTuple

from fleet_adapter.config.text import printable


class BagError(Exception):
    """A bag cannot be read or written, or does not hold what is needed."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(map(printable, lines)))


class Channel(NamedTuple):
    topic: str
    type: str

    @classmethod
    def stored(cls, topic: str, kind: str) -> "Channel":
        """Resolve a relative topic in the root namespace, as a player does."""
        return cls(topic if topic[:1] == "/" else "/" + topic, kind)


Message = tuple[Channel, int, bytes]  # Its channel, its record time and its content.
FileMessage = tuple[int, int, bytes]  # The same, with the id that its file gives the channel.

Span = tuple[int, int]  # A start and an end.
FOREVER: Span = (-(2**63), 2**63 - 1)
