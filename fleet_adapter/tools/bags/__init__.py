"""Read and write recordings. These modules need the pip extras, and are imported when used.

Reading has four layers, each of which uses only the next:

- `recording` gives a bag as the nodes saw it, with the help of `clock` and `transforms`.
- `stored` joins the parts that `folder` finds, with the record times as they were written.
- `part` opens one storage file, after `packing` has decompressed it, and names it in errors.
- `mcap_file` and `sqlite_file` know the two storage formats.
"""

from fleet_adapter.config.text import printable


class BagError(Exception):
    """A bag cannot be read or written, or does not hold what is needed."""

    def __init__(self, *lines: str) -> None:
        super().__init__("\n".join(map(printable, lines)))
