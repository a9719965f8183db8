"""Keep an even sample of a stream of any length."""

from typing import Generic, TypeVar

Item = TypeVar("Item")


class Thinned(Generic[Item]):
    """Whenever it is full, it drops every second item, and from then on takes half as many."""

    def __init__(self, limit: int) -> None:
        self.items: list[Item] = []
        self._limit, self._offered, self._stride = limit, 0, 1

    def add(self, item: Item) -> None:
        if self._offered % self._stride == 0:
            self.items.append(item)
            if len(self.items) > self._limit:
                self.items, self._stride = self.items[::2], 2 * self._stride
        self._offered += 1
