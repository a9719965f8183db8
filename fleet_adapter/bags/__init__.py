"""Read and write recordings. These modules need the pip extras, and are imported when used."""

from fleet_adapter.text import printable


class BagError(Exception):
    """A bag cannot be read or written, or does not hold what is needed."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(map(printable, lines)))
