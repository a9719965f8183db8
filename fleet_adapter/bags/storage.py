"""Read one storage file of a bag: MCAP or SQLite, plain or compressed."""

import errno
import shlex
import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import gettempdir
from typing import NamedTuple

from rosbags.rosbag2.storage_mcap import McapReader, Schema, zstd  # type: ignore[attr-defined]

from fleet_adapter.bags import BagError
from fleet_adapter.scratch import scratch_folder

FOREVER = (0, 2**63 - 1)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_LARGEST_MESSAGE = 2**24


class Channel(NamedTuple):
    topic: str
    type: str


Message = tuple[Channel, int, bytes]  # With its record time in nanoseconds.


class _WithoutDefinitions(dict[int, Schema]):
    """We need no message definitions, and rosbags fails on one of an encoding it does not know."""

    def __setitem__(self, key: int, schema: Schema) -> None:
        super().__setitem__(key, schema._replace(encoding=""))


class McapFile:
    def __init__(self, path: Path, stack: ExitStack) -> None:
        self._reader = reader = McapReader(path)
        reader.schemas = _WithoutDefinitions()
        reader.open()
        stack.callback(reader.close)
        self.span = reader.metadata.start_time, reader.metadata.end_time - 1
        self._channels = {link.id: Channel(link.topic, link.msgtype) for link in reader.connections}
        self.counts: Counter[Channel] = Counter()
        for link in reader.connections:
            self.counts[self._channels[link.id]] += link.msgcount
        # rosbags skips a chunk that has no index, and would say nothing.
        for chunk in reader.chunks:
            if chunk.message_end_time and not chunk.message_index_offsets:
                raise ValueError("its chunks have no message index")

    def read(self, wanted: Collection[Channel], span: tuple[int, int]) -> Iterator[Message]:
        links = [link for link in self._reader.connections if self._channels[link.id] in wanted]
        for link, time, data in self._reader.messages(links, *span):
            yield self._channels[link.id], time, data


class SqliteFile:
    """Read directly: rosbags fails on unknown definitions, and on a # ? or % in the path."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        uri = f"{path.absolute().as_uri()}?immutable=1"
        self._query = stack.enter_context(closing(sqlite3.connect(uri, uri=True))).execute
        topics = self._query("SELECT id, name, type FROM topics")
        self._channels = {key: Channel(topic, kind) for key, topic, kind in topics}
        self.counts = Counter(dict.fromkeys(self._channels.values(), 0))
        for key, count in self._query("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"):
            self.counts[self._channels[key]] += count
        ends = (f"SELECT ifnull({end}(timestamp), 0) FROM messages" for end in ("min", "max"))
        first, last = (self._query(end).fetchone()[0] for end in ends)
        self.span = first, last

    def read(self, wanted: Collection[Channel], span: tuple[int, int]) -> Iterator[Message]:
        keys = ",".join(f"{key:d}" for key, channel in self._channels.items() if channel in wanted)
        for key, time, data in self._query(
            f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({keys})"
            " AND timestamp >= ? AND timestamp < ? ORDER BY timestamp, id",
            span,
        ):
            yield self._channels[key], time, data


@contextmanager
def open_storage(path: Path) -> Iterator[McapFile | SqliteFile]:
    """Open a file. Any failure while it is open is blamed on it, with the way to repair it."""
    plain = path.with_name(path.name.removesuffix(".zstd"))
    if plain.suffix not in (".mcap", ".db3"):
        raise BagError(f"{path} is not a bag: expected a rosbag2 folder, or a .mcap or .db3 file")
    broken, fixed = (shlex.quote(str(p)) for p in (plain, plain.with_stem(f"{plain.stem}_fixed")))
    log = Path(f"{path.resolve()}-wal")
    if log.exists() and log.stat().st_size:
        raise BagError(
            f"{path} was not closed: its last messages are still in {log.name}. "
            f"Repair it with: sqlite3 {broken} 'PRAGMA wal_checkpoint(TRUNCATE)'"
        )
    if plain.suffix == ".mcap":
        repair = f"mcap recover {broken} -o {fixed}"
    else:
        repair = f"sqlite3 {broken} .recover | sqlite3 {fixed}"
    with ExitStack() as stack:
        source = stack.enter_context(path.open("rb"))  # Its errors need no repair.
        try:
            if plain != path:
                repair = f"zstd -d -c {shlex.quote(str(path))} > {broken}; {repair}"
                plain = stack.enter_context(scratch_folder(Path(gettempdir()))) / plain.name
                with zstd.open(source) as packed, plain.open("wb") as copy:
                    shutil.copyfileobj(packed, copy)
            yield (McapFile if plain.suffix == ".mcap" else SqliteFile)(plain, stack)
        except Exception as error:  # A damaged file makes rosbags raise almost anything.
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise
            cause = str(error).rstrip(".") or type(error).__name__
            raise BagError(
                f"{path} is cut off, damaged or unindexed ({cause}). Repair it with: {repair}",
                f"Then use {fixed} as the bag.",
            ) from None


def unpacked(data: bytes) -> bytes:
    """Undo rosbag2's compression of single messages, of which a bare file bears no other sign."""
    if not data.startswith(_ZSTD_MAGIC):
        return data
    plain: bytes = zstd.ZstdDecompressor().decompress(data, _LARGEST_MESSAGE)
    return plain
