"""Write one storage file, in either format."""

import sqlite3
from pathlib import Path

from mcap.writer import Writer

from fleet_adapter.bags.description import full_definition, type_hash

METADATA_VERSION = 8  # Humble cannot read the QoS of version 9.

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


class McapSink:
    """Chunks are compressed with zstd. Each has a CRC, and so has the summary."""

    SUFFIX = ".mcap"

    def __init__(self, path: Path, topics: list[dict[str, str]]) -> None:
        self._stream = path.open("wb")
        self._writer = writer = Writer(self._stream, enable_crcs=True, enable_data_crcs=True)
        writer.start(profile="ros2")
        schemas = {
            kind: writer.register_schema(kind, "ros2msg", full_definition(kind).encode())
            for kind in dict.fromkeys(topic["type"] for topic in topics)
        }
        self._keys = {}
        for topic in topics:
            notes = {
                "offered_qos_profiles": topic["offered_qos_profiles"],
                "topic_type_hash": topic["type_description_hash"],
            }
            name = topic["name"]
            self._keys[name] = writer.register_channel(name, "cdr", schemas[topic["type"]], notes)

    def write(self, topic: str, time: int, data: bytes) -> None:
        self._writer.add_message(self._keys[topic], time, data, time)

    def finish(self, metadata: str) -> None:
        self._writer.add_metadata("rosbag2", {"serialized_metadata": metadata})
        self._writer.finish()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        self._stream.close()


class SqliteSink:
    SUFFIX = ".db3"

    def __init__(self, path: Path, topics: list[dict[str, str]]) -> None:
        self._database = database = sqlite3.connect(path.absolute())
        database.executescript(_TABLES)
        for kind in dict.fromkeys(topic["type"] for topic in topics):
            database.execute(
                "INSERT INTO message_definitions VALUES (NULL, ?, 'ros2msg', ?, ?)",
                (kind, full_definition(kind), type_hash(kind)),
            )
        insert = (
            "INSERT INTO topics VALUES (NULL, :name, :type, :serialization_format,"
            " :offered_qos_profiles, :type_description_hash)"
        )
        self._keys = {topic["name"]: database.execute(insert, topic).lastrowid for topic in topics}

    def write(self, topic: str, time: int, data: bytes) -> None:
        row = self._keys[topic], int(time), data
        self._database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", row)

    def finish(self, metadata: str) -> None:
        row = METADATA_VERSION, metadata
        self._database.execute("INSERT INTO metadata VALUES (NULL, ?, ?)", row)
        self._database.commit()

    def close(self) -> None:
        self._database.close()


SINKS: dict[str, type[McapSink] | type[SqliteSink]] = {"mcap": McapSink, "sqlite3": SqliteSink}
