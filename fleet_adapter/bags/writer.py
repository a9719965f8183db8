"""Write a bag that appears whole or not at all."""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import yaml

from fleet_adapter.bags import BagError
from fleet_adapter.bags.description import topic_metadata
from fleet_adapter.bags.folder import METADATA
from fleet_adapter.bags.sinks import METADATA_VERSION, SINKS
from fleet_adapter.bags.storage import FOREVER
from fleet_adapter.scratch import scratch_folder
from fleet_adapter.wire.roles import ROLES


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
) -> Iterator[Callable[[str, int, bytes], None]]:
    """Give a function that writes a message, from its topic, its record time and its content.

    `roles` has each topic's key in ROLES, and `publishers` its number of publishers if not 1.
    """
    topics = [
        topic_metadata(topic, ROLES[role], publishers.get(topic, 1))
        for topic, role in roles.items()
    ]
    name = f"{path.name}_0{SINKS[storage].SUFFIX}"  # `ros2 bag reindex` needs the number.
    counts: Counter[str] = Counter()
    start, end = FOREVER[1], 0

    def write(topic: str, time: int, data: bytes) -> None:
        nonlocal start, end
        sink.write(topic, time, data)
        counts[topic] += 1
        start, end = min(start, time), max(end, time)

    with new_folder(path) as folder, closing(SINKS[storage](folder / name, topics)) as sink:
        yield write
        start = min(start, end)  # A bag without messages starts at 0.

        def extent() -> dict[str, object]:
            """Build these anew for each use, or PyYAML would write an alias for the second."""
            return {
                "starting_time": {"nanoseconds_since_epoch": int(start)},
                "duration": {"nanoseconds": int(end - start)},
                "message_count": counts.total(),
            }

        metadata = {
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
        sink.finish(yaml.safe_dump(metadata))
        (folder / METADATA).write_text(yaml.safe_dump({"rosbag2_bagfile_information": metadata}))


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise BagError(f"{path} exists already; choose another name or remove it")
