"""Collect the transforms that a bag has on /tf_static and /tf."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

from fleet_adapter.config import TF_STATIC
from fleet_adapter.node.wire.cdr import DecodeError, decode, encode
from fleet_adapter.node.wire.messages import TF_MESSAGE
from fleet_adapter.tools.bags import Channel
from fleet_adapter.tools.bags.stored import StoredBag

STATIC, DYNAMIC = Channel(TF_STATIC, TF_MESSAGE), Channel("/tf", TF_MESSAGE)

Links = dict[str, Any]  # Decoded TransformStamped messages, by their child frames.


class RecordedTransforms:
    """Reads each topic when first asked. Of /tf, which is busy, it reads only samples."""

    def __init__(self, bag: StoredBag, more_static: Iterable[bytes] = ()) -> None:
        """`more_static` are further messages for /tf_static, which overrule the bag's own."""
        self._bag, self._more_static = bag, more_static
        # A vehicle in a namespace has topics of its own.
        found = [STATIC] if bag.counts[STATIC] else filter(is_static, +bag.counts)
        self.topic = max(found, key=bag.counts.__getitem__, default=STATIC).topic

    @cached_property
    def static(self) -> Links:
        own = (data for _, _, data in self._bag.read([Channel(self.topic, TF_MESSAGE)]))
        return dict(_links(chain(own, self._more_static)))

    @property
    def fixed(self) -> Links:
        """Those on /tf that are the same in all samples."""
        return {child: link for child, (link, moves) in self._dynamic.items() if not moves}

    @property
    def moving(self) -> Links:
        """The others on /tf."""
        return {child: link for child, (link, moves) in self._dynamic.items() if moves}

    @cached_property
    def _dynamic(self) -> dict[str, tuple[Any, bool]]:
        """Each child frame's first transform on /tf, and whether a later one differs."""
        found: dict[str, tuple[Any, bool]] = {}
        samples = self._bag.samples([Channel(self.topic.removesuffix("_static"), TF_MESSAGE)])
        for child, link in _links(data for sample in samples for _, _, data in sample):
            first, moves = found.get(child, (link, False))
            found[child] = first, moves or link["transform"] != first["transform"]
        return found


def is_static(channel: Channel) -> bool:
    topic, kind = channel
    return kind == TF_MESSAGE and topic.endswith(TF_STATIC)


def tf_message(links: Links) -> bytes:
    return encode(TF_MESSAGE, {"transforms": list(links.values())})


def _links(messages: Iterable[bytes]) -> Iterator[tuple[str, Any]]:
    for data in messages:
        with suppress(DecodeError):  # The replayed node counts and names such messages.
            for link in decode(TF_MESSAGE, data)["transforms"]:
                yield link["child_frame_id"].removeprefix("/"), link
