"""Open one part of a bag, compressed or not, and name its file in each error."""

import errno
import shlex
import shutil
import sqlite3
import weakref
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from fleet_adapter.tools.bags import FOREVER, BagError, Channel, FileMessage, Message, Span
from fleet_adapter.tools.bags.folder import PartFiles, plain_name
from fleet_adapter.tools.bags.mcap_file import McapFile
from fleet_adapter.tools.bags.ordering import ClockStep, find_steps, without_steps
from fleet_adapter.tools.bags.packing import MAGIC, decompress_file, decompress_message
from fleet_adapter.tools.bags.sqlite_file import SqliteFile, connect, copy_with_logs, logs
from fleet_adapter.tools.scratch import scratch_folder


class Damaged(BagError):
    """A storage file cannot be read. The message ends with the command that repairs its bag."""

    def __init__(self, file: Path, bag: Path, cause: str) -> None:
        self.cause = cause
        named = bag.resolve() if bag.name in ("", "..") else bag
        target = named.with_name(plain_name(named).removesuffix(".mcap").removesuffix(".db3"))
        paths = (f"./{path}" if str(path)[0] == "-" else str(path) for path in (bag, target))
        super().__init__(
            f"{file} is cut off or damaged ({cause}).",
            f"Save what can be read with: fleet-adapter repair {shlex.join(paths)}_repaired",
        )


class Contents(NamedTuple):
    counts: Counter[Channel]
    publishers: Counter[Channel]
    span: Span  # The first and the last record time, if there is a message.
    steps: list[ClockStep]  # Of the recorder's clock. All times are as it ran after the last.


class OpenPart:
    """An open storage file. It is closed when the last reference to it goes."""

    def __init__(self, file: Path, bag: Path) -> None:
        self.file, self._bag = file, bag
        file.open("rb").close()  # So that a lack of permission is not taken for damage.
        with self._naming_the_file():
            if file.suffix == ".zstd" or logs(file):
                # An open file can still be read after it has been deleted.
                with scratch_folder(Path(gettempdir())) as folder:
                    self._reader = self._open(plain_copy(file, folder))
            else:
                self._reader = self._open(file)
            self.contents = _contents(self._reader)
            if self.contents.steps:
                times = (time for _, time, _ in self._in_order(set(self._reader.counts), FOREVER))
                start = next(times)
                self.contents = self.contents._replace(span=(start, max(times)))

    def read(self, wanted: Collection[Channel], span: Span) -> Iterator[Message]:
        """Yield messages by record time. After a read of all times, check that none was missing."""
        channels = self._reader.channels
        ids = {key for key, channel in channels.items() if channel in wanted}
        found: Counter[Channel] = Counter()
        with self._naming_the_file():
            for key, time, data in self._in_order(ids, span):
                channel = channels[key]
                found[channel] += 1
                yield channel, time, decompress_message(data) if data.startswith(MAGIC) else data
            expected = Counter({channel: self.contents.counts[channel] for channel in wanted})
            if span == FOREVER and (lack := shortfall(expected, found)):
                raise ValueError(f"it lacks {lack}")

    def _in_order(self, ids: set[int], span: Span) -> Iterator[FileMessage]:
        reader, steps = self._reader, self.contents.steps
        if not steps:
            return reader.read(ids, span)
        messages = without_steps(reader.as_written({*ids, reader.busiest}), reader.busiest, steps)
        messages = takewhile(lambda message: message[1] < span[1], messages)
        return (message for message in messages if message[0] in ids and message[1] >= span[0])

    def _open(self, plain: Path) -> McapFile | SqliteFile:
        if not (size := plain.stat().st_size):
            raise ValueError("it holds no data")  # Also a .zstd file cut in its first block.
        handle = plain.open("rb") if plain.suffix == ".mcap" else connect(plain)
        weakref.finalize(self, handle.close)
        if isinstance(handle, sqlite3.Connection):
            return SqliteFile(handle, size)
        return McapFile(handle)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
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


def open_part(files: PartFiles, bag: Path) -> OpenPart:
    """Open the plain file or, if decompressing left that cut off, the compressed one beside it."""
    try:
        return OpenPart(files[0], bag)
    except Damaged:
        for compressed in files[1:]:
            with suppress(Damaged):
                return OpenPart(compressed, bag)
        raise


def plain_copy(file: Path, folder: Path) -> Path:
    """Copy a storage file into a folder: decompressed, or with SQLite's logs applied."""
    copy = folder / plain_name(file)
    if file.suffix == ".zstd":
        decompress_file(file, copy)
    elif file.suffix == ".db3":
        copy_with_logs(file, copy)
    else:
        shutil.copyfile(file, copy)
    return copy


def shortfall(expected: Counter[Channel], found: Counter[Channel]) -> str:
    """Name the messages that are missing, as in "3 of 200 messages on /tf"."""
    return ", ".join(
        f"{lack} of {expected[channel]} messages on {channel.topic}"
        for channel, lack in (expected - found).items()
    )


def out_of_room(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    return isinstance(error, sqlite3.OperationalError) and "disk is full" in str(error)


def _contents(reader: McapFile | SqliteFile) -> Contents:
    """Add up a file's numbers by channel. One channel may have several ids."""
    if unknown := set(+reader.counts) - set(reader.channels):
        raise ValueError(f"channel {min(unknown)} has messages but no description")
    counts: Counter[Channel] = Counter()
    publishers: Counter[Channel] = Counter()
    for key, channel in reader.channels.items():
        counts[channel] += reader.counts[key]
        # The QoS is a YAML list with an entry for each publisher. Every version has this key.
        publishers[channel] += reader.qos[key].count("reliability")
    publishers |= Counter(set(counts))  # At least one each.
    return Contents(counts, publishers, reader.span, find_steps(reader.busiest_times()))
