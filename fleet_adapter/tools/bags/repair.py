"""Save what can be read of a damaged bag into a new one."""

import os
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Message
from mcap.stream_reader import MAGIC_SIZE
from mcap.summary import Summary
from mcap.writer import Writer

from fleet_adapter.tools.bags import FOREVER, BagError, mcap_file
from fleet_adapter.tools.bags.folder import METADATA, find_parts, plain_name, read_metadata
from fleet_adapter.tools.bags.part import Damaged, OpenPart, open_part, out_of_room, plain_copy
from fleet_adapter.tools.bags.sqlite_file import connect
from fleet_adapter.tools.bags.writer import new_folder
from fleet_adapter.tools.scratch import scratch_folder

_TABLES = "schema", "topics", "message_definitions", "messages"


def repair(bag: Path, target: Path) -> list[str]:
    """Write each part as a whole, uncompressed file, and tell what became of it."""
    bag = bag.parent if bag.name == METADATA else bag
    report, total = [], 0
    with new_folder(target) as folder:
        parts = {plain_name(files[0]): files for files in find_parts(bag)}
        for name, files in parts.items():
            saved, verdict = folder / name, "is whole"
            try:
                part = open_part(files, bag)
                deque(part.read(part.contents.counts, FOREVER), maxlen=0)  # Read it to check it.
                plain_copy(part.file, folder)
            except Damaged as damage:
                verdict = f"is damaged ({damage.cause})"
                _salvage(files[0], saved)
            try:
                count = OpenPart(saved, bag).contents.counts.total()
            except Damaged:
                count = 0
                saved.unlink()
            total += count
            report.append(f"{files[0].name} {verdict}: saved {count} messages")
        # The new bag has no metadata, so this is the last chance to name such a part.
        for name in sorted(read_metadata(bag)[0] - set(parts)):
            report.append(f"{name} is missing, although {METADATA} lists it")
        if not total:
            raise BagError(*report, f"Nothing in {bag} can be read, so {target} was not written.")
    return report


def _salvage(damaged: Path, saved: Path) -> None:
    saved.touch()
    with scratch_folder(saved.parent) as scratch:
        with _up_to_the_damage():
            plain_copy(damaged, scratch)
        with _up_to_the_damage():
            salvage = _salvage_mcap if saved.suffix == ".mcap" else _salvage_sqlite
            salvage(scratch / saved.name, saved)


@contextmanager
def _up_to_the_damage() -> Iterator[None]:
    """Leave the block at the first error that damaged data causes, and go on after it."""
    try:
        yield
    except Exception as error:  # Damaged bytes make the libraries raise almost anything.
        if isinstance(error, OSError) or out_of_room(error):
            raise


def _salvage_mcap(damaged: Path, saved: Path) -> None:
    summary = Summary()
    for record in _readable_records(damaged):  # The summary may describe a broken chunk's channels.
        with _up_to_the_damage():
            mcap_file.note_description(summary, record)
    with saved.open("wb") as output:
        writer = Writer(output)
        writer.start(profile="ros2")
        new_ids = {}
        for key in mcap_file.described_channels(summary):
            channel, schema_id = summary.channels[key], 0
            if schema := summary.schemas.get(channel.schema_id):
                schema_id = writer.register_schema(schema.name, schema.encoding, schema.data)
            new_ids[key] = writer.register_channel(
                channel.topic, channel.message_encoding, schema_id, channel.metadata
            )
        for opcode, stream, start, end in _readable_records(damaged):
            if opcode == Opcode.MESSAGE:
                old = Message.read(ReadDataStream(stream), end - start)
                if old.channel_id in new_ids:
                    key = new_ids[old.channel_id]
                    writer.add_message(key, old.log_time, old.data, old.publish_time, old.sequence)
        writer.finish()  # type: ignore[no-untyped-call]


def _readable_records(file: Path) -> Iterator[mcap_file.Record]:
    """Leave out each chunk that is broken, and all that follows a record of broken length."""
    with file.open("rb") as stream, _up_to_the_damage():
        for record in mcap_file.records_between(stream, MAGIC_SIZE, file.stat().st_size):
            with _up_to_the_damage():
                yield from mcap_file.unchunked(record)


def _salvage_sqlite(damaged: Path, saved: Path) -> None:
    with damaged.open("rb") as stream:
        page_size = int.from_bytes(stream.read(18)[16:], "big")  # 1 stands for 65536.
    size = damaged.stat().st_size
    os.truncate(damaged, size - size % (65536 if page_size == 1 else page_size))
    with closing(connect(damaged)) as source, closing(sqlite3.connect(saved)) as target:
        source.execute("PRAGMA writable_schema = ON")  # Lets it open a file that is too short.
        items = source.execute("SELECT type, name, sql FROM sqlite_master").fetchall()
        for kind, name, sql in items:
            if kind in ("table", "index") and not name.startswith("sqlite_"):
                target.execute(sql)
        for table in {name for _, name, _ in items}.intersection(_TABLES):
            for row in _readable_rows(source, table):
                with suppress(sqlite3.IntegrityError):
                    target.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
        target.execute("DELETE FROM messages WHERE topic_id NOT IN (SELECT id FROM topics)")
        target.commit()


def _readable_rows(database: sqlite3.Connection, table: str) -> Iterator[tuple[object, ...]]:
    """Yield rows one by one, and jump ever further past those that cannot be read."""
    query = f"SELECT rowid, * FROM {table} WHERE rowid >= ? ORDER BY rowid LIMIT 1"
    key = failures = 0
    while key < 2**62:
        try:
            row = database.execute(query, (key,)).fetchone()
        except sqlite3.DatabaseError:
            failures += 1
            key += 1 + failures // 16
            failures += failures // 16
            continue
        if row is None:
            return
        yield row[1:]
        key, failures = max(key, row[0]) + 1, 0
