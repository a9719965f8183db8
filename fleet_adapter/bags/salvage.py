"""Copy the messages that can still be read out of a damaged storage file."""

import os
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mcap.opcode import Opcode
from mcap.records import McapRecord, Message
from mcap.stream_reader import MAGIC_SIZE
from mcap.summary import Summary
from mcap.writer import Writer

from fleet_adapter.bags.mcap_file import described_channels, note_description, records_between
from fleet_adapter.bags.part import out_of_room
from fleet_adapter.bags.sqlite_file import connect

_RECORD = struct.Struct("<BQ")  # An MCAP record's opcode, and the length of its content.
_TABLES = "schema", "topics", "message_definitions", "messages"


@contextmanager
def up_to_the_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Damaged bytes make the libraries raise almost anything.
        if isinstance(error, OSError) or out_of_room(error):
            raise


def salvage_mcap(damaged: Path, saved: Path) -> None:
    summary = Summary()
    for record in _readable_records(damaged):  # The summary may describe a broken chunk's channels.
        note_description(summary, record)
    with saved.open("wb") as output:
        writer = Writer(output)
        writer.start(profile="ros2")
        keys = {}
        for key in described_channels(summary):
            channel = summary.channels[key]
            schema = summary.schemas.get(channel.schema_id)
            kind = (
                writer.register_schema(schema.name, schema.encoding, schema.data) if schema else 0
            )
            keys[key] = writer.register_channel(
                channel.topic, channel.message_encoding, kind, channel.metadata
            )
        for m in _readable_records(damaged):
            if isinstance(m, Message) and m.channel_id in keys:
                writer.add_message(
                    keys[m.channel_id], m.log_time, m.data, m.publish_time, m.sequence
                )
        writer.finish()  # type: ignore[no-untyped-call]


def _readable_records(file: Path) -> Iterator[McapRecord]:
    """Leave out each chunk that is broken, and all that follows a record of broken length."""
    size, end = file.stat().st_size, MAGIC_SIZE
    with file.open("rb") as stream, up_to_the_damage():
        while True:
            offset = stream.seek(end)
            opcode, length = _RECORD.unpack(stream.read(_RECORD.size))
            end = offset + _RECORD.size + length
            if not opcode or end > size:
                return
            if opcode in (Opcode.CHUNK, Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE):
                with up_to_the_damage():
                    yield from records_between(stream, offset, end)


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
