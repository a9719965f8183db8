"""The types in which a bag's contents are passed around. All times are in nanoseconds."""

from typing import NamedTuple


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
