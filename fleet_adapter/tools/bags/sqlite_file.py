"""Read a SQLite file of rosbag2, without writing to it or beside it."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from fleet_adapter.tools.bags import Channel, FileMessage, Span


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True)


def logs(path: Path) -> dict[str, Path]:
    """Find the transaction logs that a recorder left beside its file, by their names' endings."""
    found = {ending: Path(f"{path.resolve()}{ending}") for ending in ("-wal", "-journal")}
    return {ending: log for ending, log in found.items() if log.exists() and log.stat().st_size}


def copy_with_logs(path: Path, copy: Path) -> None:
    """Copy a file and have SQLite apply its transaction logs to the copy."""
    shutil.copyfile(path, copy)
    for ending, log in logs(path).items():
        shutil.copyfile(log, f"{copy}{ending}")
    with closing(sqlite3.connect(copy)) as database:
        database.execute("PRAGMA journal_mode = DELETE")


class SqliteFile:
    def __init__(self, database: sqlite3.Connection, size: int) -> None:
        """`size` is that of the file, in bytes."""
        self._query = query = database.execute
        if size % query("PRAGMA page_size").fetchone()[0]:  # SQLite would read the rest as zeros.
            raise ValueError("it ends inside a page")
        cursor = query("SELECT * FROM topics")  # The oldest files have no column for QoS.
        columns = [name for name, *_ in cursor.description]
        topics = [dict(zip(columns, row, strict=True)) for row in cursor]
        self.channels = {t["id"]: Channel.stored(str(t["name"]), str(t["type"])) for t in topics}
        self.qos = {t["id"]: t.get("offered_qos_profiles") or "" for t in topics}
        self.counts = Counter(dict(query("SELECT topic_id, count(*) FROM messages GROUP BY 1")))
        self.busiest = max(self.counts, key=self.counts.__getitem__, default=0)
        first, last = (
            int(query(f"SELECT ifnull({end}(timestamp), 0) FROM messages").fetchone()[0])
            for end in ("min", "max")
        )
        self.span = first, last

    def read(self, ids: set[int], span: Span) -> Iterator[FileMessage]:
        by_time = "AND timestamp >= ? AND timestamp < ? ORDER BY timestamp, id"
        return self._query(f"{_select(ids)} {by_time}", span)

    def as_written(self, ids: set[int]) -> Iterator[FileMessage]:
        return self._query(f"{_select(ids)} ORDER BY id")

    def busiest_times(self) -> Iterator[int]:
        """Yield the record times of the busiest channel, in the order of the file."""
        query = "SELECT timestamp FROM messages WHERE topic_id = ? ORDER BY id"
        return (time for (time,) in self._query(query, (self.busiest,)))


def _select(ids: set[int]) -> str:
    listed = ",".join(f"{key:d}" for key in ids)
    return f"SELECT topic_id, timestamp, data FROM messages WHERE topic_id IN ({listed})"
