"""What the readers of both storage formats have in common."""

from collections import Counter
from typing import NamedTuple

Span = tuple[int, int]  # Record times in nanoseconds.
FOREVER: Span = (-(2**63), 2**63 - 1)


class Channel(NamedTuple):
    topic: str
    type: str

    @classmethod
    def stored(cls, topic: str, kind: str) -> "Channel":
        """Resolve a relative topic in the root namespace, as a player does."""
        return cls(topic if topic[:1] == "/" else "/" + topic, kind)


Message = tuple[Channel, int, bytes]  # With its record time in nanoseconds.


class Contents(NamedTuple):
    counts: Counter[Channel]
    publishers: Counter[Channel]  # 0 where the recorder noted no QoS.
    span: Span  # The first and the last record time, if there is a message.


def count_profiles(offered_qos_profiles: str) -> int:
    """Count the entries of rosbag2's YAML list, each of which has this key in every version."""
    return offered_qos_profiles.count("reliability")


def shortfall(expected: Counter[Channel], found: Counter[Channel]) -> str:
    return ", ".join(
        f"{lack} of {expected[channel]} messages on {channel.topic}"
        for channel, lack in (expected - found).items()
    )
