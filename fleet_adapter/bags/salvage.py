"""Copy the messages that can still be read out of a damaged storage file."""

import os
import sqlite3
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Message
from mcap.writer import Writer

from fleet_adapter.bags.mcap_records import MAGIC, RECORD, Catalog, steps, unchunked
from fleet_adapter.bags.part import out_of_room
from fleet_adapter.bags.sqlite_file import connect

_TABLES = "schema", "topics", "message_definitions", "messages"


@contextmanager
def up_to_the_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Damaged bytes make the libraries raise almost anything.
        if isinstance(error, OSError) or out_of_room(error):
            raise


def salvage_mcap(damaged: Path, saved: Path) -> None:
    """Leave out each chunk that is broken, and all that follows a record of broken length."""
    catalog = Catalog()
    keys: dict[int, int] = {}
    with damaged.open("rb") as stream, saved.open("wb") as output:
        writer = Writer(output)
        writer.start(profile="ros2")

        def records() -> Iterator[Message]:
            with up_to_the_damage():
                for _, offset, length in steps(stream, len(MAGIC), damaged.stat().st_size):
                    with up_to_the_damage():
                        stop = offset + RECORD.size + length
                        for opcode, source, size in unchunked(stream, offset, stop):
                            catalog.note(opcode, source, size)
                            if opcode == Opcode.MESSAGE:
                                yield Message.read(ReadDataStream(source), size)

        deque(records(), maxlen=0)  # The summary may describe the channels of a broken chunk.
        for key in catalog.named():
            channel = catalog.channels[key]
            schema = catalog.schemas[channel.schema_id]
            kind = schema.id and writer.register_schema(schema.name, schema.encoding, schema.data)
            keys[key] = writer.register_channel(
                channel.topic, channel.message_encoding, kind, channel.metadata
            )
        for m in records():
            if m.channel_id in keys:
                writer.add_message(
                    keys[m.channel_id], m.log_time, m.data, m.publish_time, m.sequence
                )
        writer.finish()  # type: ignore[no-untyped-call]


def salvage_sqlite(damaged: Path, saved: Path) -> None:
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
            for row in _rows(source, table):
                with suppress(sqlite3.IntegrityError):
                    target.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", row)
        target.execute("DELETE FROM messages WHERE topic_id NOT IN (SELECT id FROM topics)")
        target.commit()


def _rows(database: sqlite3.Connection, table: str) -> Iterator[tuple[object, ...]]:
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
