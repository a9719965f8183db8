"""Write one storage file, in either format. A sink asks for the bag's metadata at its end."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mcap.writer import Writer

from fleet_adapter.tools.bags.description import full_definition, type_hash

METADATA_VERSION = 8  # Humble cannot read the QoS of version 9.

Topics = list[dict[str, str]]  # Each as `topic_metadata` gives it.
Write = Callable[[str, int, bytes], object]  # Takes a message's topic, record time and content.

_TABLES = """
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE schema(schema_version INTEGER PRIMARY KEY, ros_distro TEXT NOT NULL);
INSERT INTO schema VALUES (4, '');
CREATE TABLE metadata(
    id INTEGER PRIMARY KEY, metadata_version INTEGER NOT NULL, metadata TEXT NOT NULL);
CREATE TABLE topics(
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, type TEXT NOT NULL,
    serialization_format TEXT NOT NULL, offered_qos_profiles TEXT NOT NULL,
    type_description_hash TEXT NOT NULL);
CREATE TABLE message_definitions(
    id INTEGER PRIMARY KEY, topic_type TEXT NOT NULL, encoding TEXT NOT NULL,
    encoded_message_definition TEXT NOT NULL, type_description_hash TEXT NOT NULL);
CREATE TABLE messages(
    id INTEGER PRIMARY KEY, topic_id INTEGER NOT NULL, timestamp INTEGER NOT NULL,
    data BLOB NOT NULL);
CREATE INDEX timestamp_idx ON messages (timestamp ASC);
"""


@contextmanager
def mcap_sink(path: Path, topics: Topics, metadata: Callable[[], str]) -> Iterator[Write]:
    """Chunks are compressed with zstd. Each has a CRC, and so has the summary."""
    with path.open("wb") as stream:
        writer = Writer(stream, enable_crcs=True, enable_data_crcs=True)
        writer.start(profile="ros2")
        schemas = {
            kind: writer.register_schema(kind, "ros2msg", full_definition(kind).encode())
            for kind in dict.fromkeys(topic["type"] for topic in topics)
        }
        ids = {}
        for topic in topics:
            notes = {
                "offered_qos_profiles": topic["offered_qos_profiles"],
                "topic_type_hash": topic["type_description_hash"],
            }
            name = topic["name"]
            ids[name] = writer.register_channel(name, "cdr", schemas[topic["type"]], notes)
        yield lambda topic, time, data: writer.add_message(ids[topic], time, data, time)
        writer.add_metadata("rosbag2", {"serialized_metadata": metadata()})
        writer.finish()  # type: ignore[no-untyped-call]


@contextmanager
def sqlite_sink(path: Path, topics: Topics, metadata: Callable[[], str]) -> Iterator[Write]:
    with closing(sqlite3.connect(path.absolute())) as database:
        database.executescript(_TABLES)
        for kind in dict.fromkeys(topic["type"] for topic in topics):
            database.execute(
                "INSERT INTO message_definitions VALUES (NULL, ?, 'ros2msg', ?, ?)",
                (kind, full_definition(kind), type_hash(kind)),
            )
        add_topic = (
            "INSERT INTO topics VALUES (NULL, :name, :type, :serialization_format,"
            " :offered_qos_profiles, :type_description_hash)"
        )
        ids = {topic["name"]: database.execute(add_topic, topic).lastrowid for topic in topics}
        add = "INSERT INTO messages VALUES (NULL, ?, ?, ?)"
        yield lambda topic, time, data: database.execute(add, (ids[topic], int(time), data))
        database.execute("INSERT INTO metadata VALUES (NULL, ?, ?)", (METADATA_VERSION, metadata()))
        database.commit()
