"""Open one part of a bag, plain or packed, and name its file in each error."""

import errno
import shlex
import sqlite3
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import gettempdir

from fleet_adapter.bags import BagError
from fleet_adapter.bags.folder import plain_name
from fleet_adapter.bags.mcap_file import McapFile
from fleet_adapter.bags.packing import MAGIC, unpack, unpacked
from fleet_adapter.bags.sqlite_file import SqliteFile, copy_with_logs, logs
from fleet_adapter.bags.storage import FOREVER, Channel, Message, Span, shortfall
from fleet_adapter.scratch import scratch_folder


class Damaged(BagError):
    def __init__(self, file: Path, bag: Path, cause: str) -> None:
        self.cause = cause
        whole = bag.resolve() if bag.name in ("", "..") else bag
        target = whole.with_name(plain_name(whole).removesuffix(".mcap").removesuffix(".db3"))
        paths = (f"./{path}" if str(path)[0] == "-" else str(path) for path in (bag, target))
        super().__init__(
            f"{file} is cut off or damaged ({cause}).",
            f"Save what can be read with: fleet-adapter repair {shlex.join(paths)}_repaired",
        )


class OpenPart:
    """An open storage file. It is closed when the last reference to it goes."""

    def __init__(self, file: Path, bag: Path) -> None:
        self.file, self._bag = file, bag
        file.open("rb").close()  # So that a lack of permission is not taken for damage.
        with self._blamed(), plain_file(file) as plain:
            # An open file can still be read when its temporary copy has been deleted.
            self._storage = McapFile(plain) if plain.suffix == ".mcap" else SqliteFile(plain)
        weakref.finalize(self, self._storage.close)
        self.contents = self._storage.contents

    def read(self, wanted: Collection[Channel], span: Span) -> Iterator[Message]:
        found: Counter[Channel] = Counter()
        with self._blamed():
            for channel, time, data in self._storage.read(wanted, span):
                found[channel] += 1
                yield channel, time, unpacked(data) if data.startswith(MAGIC) else data
            expected = Counter({channel: self.contents.counts[channel] for channel in wanted})
            if span == FOREVER and (lack := shortfall(expected, found)):
                raise ValueError(f"it lacks {lack}")

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # Damaged bytes make the libraries raise almost anything.
            if out_of_room(error):
                raise BagError(
                    f"{self.file} needs more room in {gettempdir()} to be read ({error}). "
                    "Set TMPDIR to a folder that has it."
                ) from None
            cause = str(error).rstrip(".") or type(error).__name__
            raise Damaged(self.file, self._bag, cause) from None


def open_part(forms: tuple[Path, ...], bag: Path) -> OpenPart:
    """Open the plain file or, if that is cut off because unpacking was, the packed one."""
    try:
        return OpenPart(forms[0], bag)
    except Damaged:
        for packed in forms[1:]:
            with suppress(Damaged):
                return OpenPart(packed, bag)
        raise


@contextmanager
def plain_file(file: Path) -> Iterator[Path]:
    """Give the file itself or, if it is packed or has logs beside it, a temporary copy."""
    if file.suffix != ".zstd" and not logs(file):
        yield file
        return
    with scratch_folder(Path(gettempdir())) as folder:
        copy = folder / plain_name(file)
        (unpack if file.suffix == ".zstd" else copy_with_logs)(file, copy)
        yield copy


def out_of_room(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return isinstance(error, sqlite3.OperationalError) and "disk is full" in str(error)
