"""Write a bag that appears whole or not at all."""

import os
import sqlite3
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import yaml

from fleet_adapter.node.ports import ROLES
from fleet_adapter.tools.bags import FOREVER, BagError
from fleet_adapter.tools.bags.description import topic_metadata
from fleet_adapter.tools.bags.folder import METADATA
from fleet_adapter.tools.bags.sinks import METADATA_VERSION, Write, mcap_sink, sqlite_sink
from fleet_adapter.tools.scratch import scratch_folder


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Give a hidden folder, which takes the name `path` if all goes well."""
    _refuse_existing(path)
    if not path.parent.is_dir():
        raise BagError(f"cannot write {path}: there is no folder {path.parent}")
    try:
        with scratch_folder(path.parent) as staging:
            folder = staging / path.name
            folder.mkdir()
            yield folder
            _refuse_existing(path)
            folder.rename(path)
    except (OSError, sqlite3.Error) as error:
        raise BagError(f"{path} was not written: {error}") from None


@contextmanager
def new_bag(
    path: Path, storage: str, roles: Mapping[str, str], publishers: Mapping[str, int] = {}
) -> Iterator[Write]:
    """`roles` has each topic's key in ROLES, and `publishers` its number of publishers if not 1."""
    topics = [
        topic_metadata(topic, ROLES[role], publishers.get(topic, 1))
        for topic, role in roles.items()
    ]
    sink, suffix = (mcap_sink, "mcap") if storage == "mcap" else (sqlite_sink, "db3")
    name = f"{path.name}_0.{suffix}"  # `ros2 bag reindex` needs the number.
    counts: Counter[str] = Counter()
    start, end = FOREVER[1], 0

    def write(topic: str, time: int, data: bytes) -> None:
        nonlocal start, end
        store(topic, time, data)
        counts[topic] += 1
        start, end = min(start, time), max(end, time)

    def extent() -> dict[str, object]:
        return {
            "starting_time": {"nanoseconds_since_epoch": int(start) if counts else 0},
            "duration": {"nanoseconds": int(end - start) if counts else 0},
            "message_count": counts.total(),
        }

    def metadata() -> dict[str, object]:
        return {
            "version": METADATA_VERSION,
            "storage_identifier": storage,
            **extent(),
            "topics_with_message_count": [
                {"topic_metadata": topic, "message_count": counts[topic["name"]]}
                for topic in topics
            ],
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [name],
            "files": [{"path": name, **extent()}],
            "custom_data": None,
            "ros_distro": "",
        }

    with new_folder(path) as folder:
        with sink(folder / name, topics, lambda: yaml.safe_dump(metadata())) as store:
            yield write
        (folder / METADATA).write_text(yaml.safe_dump({"rosbag2_bagfile_information": metadata()}))


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise BagError(f"{path} exists already; choose another name or remove it")
