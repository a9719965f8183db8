"""Write a bag that appears whole or not at all."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Final
from urllib.parse import quote

from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from fleet_adapter.bags import BagError
from fleet_adapter.scratch import scratch_folder
from fleet_adapter.wire.messages import FIELDS, definition
from fleet_adapter.wire.roles import ROLES, Role

_METADATA_VERSION: Final = 8  # Humble cannot read the QoS of version 9.


def _qos(role: Role) -> Qos:
    never = QosTime(*divmod(2**63 - 1, 10**9))
    reliability = QosReliability["RELIABLE" if role.reliable else "BEST_EFFORT"]
    durability = QosDurability["TRANSIENT_LOCAL" if role.transient_local else "VOLATILE"]
    history, liveliness = QosHistory.KEEP_LAST, QosLiveliness.AUTOMATIC
    return Qos(history, role.depth, reliability, durability, never, never, liveliness, never, False)


@cache
def typestore() -> Typestore:
    """Give rosbags our table of fields, from which it writes definitions and type hashes."""
    store = get_typestore(Stores.EMPTY)
    for message in FIELDS:
        store.register(get_types_from_msg(definition(message), message))
    return store


class _SqliteAtAnyPath(Sqlite3Writer):
    """rosbags puts the path into a URI as it is, so a # ? or % would name another file."""

    def __init__(self, path: Path, compression: CompressionMode) -> None:
        super().__init__(Path(quote(os.fsencode(path))), compression)
        self.path = path / f"{path.name}.db3"


class _Writer(Writer):
    STORAGE_PLUGINS = {**Writer.STORAGE_PLUGINS, StoragePlugin.SQLITE3: _SqliteAtAnyPath}


@contextmanager
def new_bag(
    path: Path, storage: str, roles: Mapping[str, str]
) -> Iterator[Callable[[str, int, bytes], None]]:
    """Give a function that takes topic, record time and content. `roles` has each topic's role."""
    _refuse_existing(path)
    if not path.parent.is_dir():
        raise BagError(f"cannot write {path}: there is no folder {path.parent}")
    try:
        with scratch_folder(path.parent) as staging:
            plugin = StoragePlugin[storage.upper()]
            writer = _Writer(staging / path.name, version=_METADATA_VERSION, storage_plugin=plugin)
            if plugin is StoragePlugin.MCAP:
                writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
            with writer:
                links = {
                    topic: writer.add_connection(
                        topic,
                        ROLES[role].type,
                        typestore=typestore(),
                        offered_qos_profiles=[_qos(ROLES[role])],
                    )
                    for topic, role in roles.items()
                }
                yield lambda topic, time, data: writer.write(links[topic], time, data)
            _refuse_existing(path)
            writer.path.rename(path)
    except (OSError, sqlite3.Error) as error:
        raise BagError(f"{path} was not written: {error}") from None


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise BagError(f"{path} exists already; choose another name or remove it")
