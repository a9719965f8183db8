"""Read a SQLite file of rosbag2, without writing to it or beside it."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path

from fleet_adapter.bags.storage import Channel, Contents, Message, Span, count_profiles


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)


def logs(path: Path) -> dict[str, Path]:
    """Find what a recorder that was cut off left beside its file, by the ending of its name."""
    found = {ending: Path(f"{path.resolve()}{ending}") for ending in ("-wal", "-journal")}
    return {ending: log for ending, log in found.items() if log.exists() and log.stat().st_size}


def copy_with_logs(path: Path, copy: Path) -> None:
    """Copy a file and have SQLite work its logs into the copy."""
    shutil.copyfile(path, copy)
    for ending, log in logs(path).items():
        shutil.copyfile(log, f"{copy}{ending}")
    with closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self._database = connect(path)
        try:
            self.contents = self._survey(path.stat().st_size)
        except Exception:
            self.close()
            raise

    def _survey(self, size: int) -> Contents:
        query = self._database.execute
        if size % query("PRAGMA page_size").fetchone()[0]:  # SQLite would read the rest as zeros.
            raise ValueError("it ends inside a page")
        self._channels: dict[int, Channel] = {}
        publishers: Counter[Channel] = Counter()
        topics = query("SELECT * FROM topics")  # The oldest files have no column for QoS.
        for values in topics:
            row = {column[0]: v for column, v in zip(topics.description, values, strict=True)}
            channel = Channel.stored(str(row["name"]), str(row["type"]))
            self._channels[row["id"]] = channel
            publishers[channel] += count_profiles(row.get("offered_qos_profiles") or "")
        counts = Counter(dict.fromkeys(publishers, 0))
        for key, count in query("SELECT topic_id, count(*) FROM messages GROUP BY topic_id"):
            if key not in self._channels:
                raise ValueError(f"topic {key} has messages but no description")
            counts[self._channels[key]] += count
        ends = (f"SELECT ifnull({end}(timestamp), 0) FROM messages" for end in ("min", "max"))
        first, last = (int(query(end).fetchone()[0]) for end in ends)
        return Contents(counts, publishers, (first, last))

    def read(self, wanted: Collection[Channel], span: Span) -> Iterator[Message]:
        keys = ",".join(f"{key:d}" for key, channel in self._channels.items() if channel in wanted)
        for key, time, data in self._database.execute(
            f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({keys})"
            " AND timestamp >= ? AND timestamp < ? ORDER BY timestamp, id",
            span,
        ):
            yield self._channels[key], time, data

    def close(self) -> None:
        self._database.close()
