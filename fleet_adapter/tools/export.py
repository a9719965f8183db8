"""Give the ledger as two tables, `objects` and `health`: to a notebook, or as files."""

import io
import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet

from fleet_adapter.config import LABELS, Vehicle, load_vehicle
from fleet_adapter.node.events.report import Report
from fleet_adapter.node.merging.fates import FATES
from fleet_adapter.node.objects import EXISTENCE, SIZE, VELOCITY, X, Y
from fleet_adapter.node.wire.table import Array
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.bags.writer import new_folder
from fleet_adapter.tools.ledger.ledger import Ledger
from fleet_adapter.tools.ledger.rows import REASONS, Rows, ids_of, labels_of
from fleet_adapter.tools.replay import Replay
from fleet_adapter.tools.summary import Summary

_TEXT, _INTEGER, _NUMBER = pa.string(), pa.int64(), pa.float64()
_OBJECTS = pa.schema(
    {"time": _NUMBER, "output": _TEXT, "radar": _TEXT, "id": _INTEGER}
    | dict.fromkeys(("x", "y", "vx", "vy"), _NUMBER)
    | dict.fromkeys(("label", "fate", "reason", "uuid"), _TEXT)
    | dict.fromkeys(("length", "width", "existence"), _NUMBER)
    | {"frame_id": _TEXT, "stamp": _INTEGER}
)
_HEALTH = {"time": _NUMBER} | dict.fromkeys(("radar", "level", "causes", "message"), _TEXT)
_BATCH_ROWS, _BATCH_STATUSES = 10_000, 2_000
_GROUP_BATCHES = 5  # Written at once, since Parquet keeps 15 kB in memory for each write.
_SPREADSHEET_ROWS = 2**20
# A spreadsheet takes such text for a formula or a number, unless an apostrophe comes first.
_NO_TEXT = re.compile(r"\s*[-=+@].*|[\t\r].*|[\d.]+([eE]\d+)?", re.DOTALL)


class Tables(NamedTuple):
    """Both are a `pyarrow.Table`. Call its `to_pandas()`, or give it to `polars.from_arrow`."""

    objects: pa.Table
    health: pa.Table


def read_ledger(
    bag: str | PathLike[str],
    config: str | PathLike[str] | Vehicle,
    transforms: str | PathLike[str] | None = None,
) -> Tables:
    """Run the node on a bag with a vehicle file, and return what `fleet-adapter export` writes.

    It raises BagError or ConfigError for bad input. The tables are held in memory whole.
    """
    vehicle = config if isinstance(config, Vehicle) else load_vehicle(Path(config))
    recording = Recording(Path(bag), Path(transforms) if transforms else None)
    with closing(_Batches(recording, vehicle, for_spreadsheet=False)) as batches:
        objects = pa.concat_tables(batches.objects())
        return Tables(objects, pa.concat_tables(batches.health()))


def export(recording: Recording, vehicle: Vehicle, target: Path, file_format: str) -> str:
    """Create a folder with the two tables, as "parquet" or "csv". Return the summary."""
    lines = []
    with (
        closing(_Batches(recording, vehicle, for_spreadsheet=file_format == "csv")) as batches,
        new_folder(target) as folder,
    ):
        for name, parts in ("objects", batches.objects()), ("health", batches.health()):
            count = _write(folder / f"{name}.{file_format}", parts)
            lines.append(f"{target / name}.{file_format} has {count:,} rows.")
            if file_format == "csv" and count >= _SPREADSHEET_ROWS:
                lines.append(
                    "That is more than a spreadsheet loads. Use a shorter bag, or Parquet."
                )
        return "\n".join([batches.summary.table(), *lines])


def _write(path: Path, parts: Iterator[pa.Table]) -> int:
    group, count = [next(parts)], 0
    schema = group[0].schema
    with path.open("wb") as file:
        if path.suffix == ".csv":
            file.write(BOM_UTF8)  # Without it, Excel does not read UTF-8.
            writer = pyarrow.csv.CSVWriter(file, schema)
        else:
            repeating = [field.name for field in schema if field.type != _NUMBER]
            writer = pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=repeating)
        with writer:
            while group := [*group, *islice(parts, _GROUP_BATCHES)]:
                writer.write(pa.concat_tables(group))
                count, group = count + sum(map(len, group)), []
    return count


class _Batches:
    """The tables piece by piece, at least one of each. `health` is complete once `objects` is."""

    def __init__(self, recording: Recording, vehicle: Vehicle, for_spreadsheet: bool) -> None:
        self._ledger, self._for_spreadsheet = Ledger(Replay(recording, vehicle)), for_spreadsheet
        self.summary = Summary(self._ledger.replay)
        # The statuses wait in a file, since only the last one settles the columns' types.
        self._statuses = SpooledTemporaryFile(10**6)  # noqa: SIM115
        self._value_types: dict[str, set[type]] = {}
        self._ledger.replay.on_status.append(self._note_status)

    def close(self) -> None:
        self._statuses.close()

    def objects(self) -> Iterator[pa.Table]:
        batch, count = list[Rows](), 0
        for rows in self._ledger.rows():
            if count >= _BATCH_ROWS:
                yield self._as_batch(batch)
                batch, count = [], 0
            batch.append(rows)
            count += len(rows.fate) + 10  # Empty ticks take memory too.
        self.summary.refuse_if_empty("there is nothing to export")
        yield self._as_batch(batch)

    def health(self) -> Iterator[pa.Table]:
        types = {
            key: _INTEGER if seen == {int} else _NUMBER if seen and str not in seen else _TEXT
            for key, seen in self._value_types.items()
        }
        parsing = pyarrow.json.ParseOptions(pa.schema(_HEALTH | types))
        self._statuses.seek(0)
        while lines := b"".join(islice(self._statuses, _BATCH_STATUSES)):
            yield pyarrow.json.read_json(
                io.BytesIO(lines), pyarrow.json.ReadOptions(False), parsing
            )

    def _note_status(self, report: Report, now: float) -> None:
        name, status, values, *_ = report
        fixed = round(now, 9), name, status.level.name, " ".join(status.codes), status.message
        entry: dict[str, object] = {}
        for key, value in chain(zip(_HEALTH, fixed, strict=True), values.items()):
            seen = set() if key in _HEALTH else self._value_types.setdefault(key, set())
            if value != "" or key in _HEALTH:  # An empty value is unknown.
                entry[key] = value if type(value) in (int, float) else self._as_text(str(value))
                seen.add(type(entry[key]))
        self._statuses.write(json.dumps(entry).encode() + b"\n")

    def _as_batch(self, ticks: list[Rows]) -> pa.Table:
        table = Rows.joined(ticks)
        values = table.reports.values
        frames = [
            (rows.time, rows.output, frame.radar, frame_id, stamp, len(frame.points))
            for rows in ticks
            for frame, (_, frame_id, stamp) in rows.frames.items()
        ]
        time, output, radar, frame_id, stamp, lengths = (
            zip(*frames, strict=True) if frames else [()] * 6
        )
        frame_of = np.arange(len(frames)).repeat(np.array(lengths, int))
        distinct: dict[bytes, int] = {}
        uuid_of = np.array(
            [distinct.setdefault(of, len(distinct)) for of in table.uuid.tolist()], int
        )
        columns = {
            "time": np.array(time, float).round(9)[frame_of],
            "output": self._texts(output, frame_of),
            "radar": self._texts(radar, frame_of),
            "id": ids_of(table.reports).astype(int),
            "x": values[X],
            "y": values[Y],
            "vx": values[X + VELOCITY],
            "vy": values[Y + VELOCITY],
            "label": self._texts(LABELS, labels_of(table.reports)),
            "fate": self._texts(FATES, table.fate),
            "reason": self._texts(REASONS, table.reason),
            "uuid": self._texts([of.hex() if any(of) else "" for of in distinct], uuid_of),
            "length": values[X + SIZE],
            "width": values[Y + SIZE],
            "existence": values[EXISTENCE],
            "frame_id": self._texts(frame_id, frame_of),
            "stamp": np.array(stamp, int)[frame_of],
        }
        arrays = [_numbers(of) if isinstance(of, np.ndarray) else of for of in columns.values()]
        return pa.Table.from_arrays(arrays, schema=_OBJECTS)

    def _texts(self, names: Iterable[str], indices: Array) -> pa.Array:
        encoded = [self._as_text(name).encode() for name in names]
        ends = np.cumsum([0, *map(len, encoded)], dtype="i4")
        buffers = [None, pa.py_buffer(ends), pa.py_buffer(b"".join(encoded))]
        return pa.Array.from_buffers(_TEXT, len(encoded), buffers).take(_numbers(indices))

    def _as_text(self, text: str) -> str:
        return "'" + text if self._for_spreadsheet and _NO_TEXT.fullmatch(text) else text


def _numbers(values: Array) -> pa.Array:
    """`pyarrow.array` would import pandas where it is installed, which takes 50 MB and a second."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)
