"""Write bags with libraries that the product's reader does not use."""

import sqlite3
from contextlib import closing

import pytest
import yaml
from codec import STORE, read_bag
from helpers import ROOT, SYNTHETIC
from mcap.writer import Writer as McapWriter
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from fleet_adapter.tools.bags import FOREVER
from fleet_adapter.tools.bags.recording import Recording
from fleet_adapter.tools.init.draft import draft

INPUT = read_bag(SYNTHETIC / "input")
CASES = ROOT / "test/data/cases"
STORAGES = pytest.mark.parametrize("storage", ["mcap", "sqlite3"])


def write_bag(path, messages=INPUT, storage="mcap", compression="NONE"):
    """Write the messages, and a topic of an unknown type. Return the storage file."""
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()])
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        other = writer.add_connection("/other", "my/msg/Other", msgdef="Odd odd", rihs01="RIHS01_0")
        links = {
            topic: writer.add_connection(topic, kind, typestore=STORE)
            for topic, kind in dict.fromkeys(message[:2] for message in messages)
        }
        for topic, _, stamp, data in messages:
            writer.write(links[topic], stamp, data)
            writer.write(other, stamp, b"other")
    return next(path.glob(f"{path.name}.*"))


def write_mcap(file, messages):
    """Write messages of any type, with no definitions, in the order of their times."""
    writer, keys = McapWriter(str(file), chunk_size=50_000), {}
    writer.start()
    for topic, kind, time, data in sorted(messages, key=lambda message: message[2]):
        if topic not in keys:
            schema = writer.register_schema(kind, "", b"")
            keys[topic] = writer.register_channel(topic, "cdr", schema)
        writer.add_message(keys[topic], time, data, time)
    writer.finish()
    return file


def edit_metadata(bag, change):
    content = yaml.safe_load((bag / "metadata.yaml").read_text())
    change(content["rosbag2_bagfile_information"])
    (bag / "metadata.yaml").write_text(yaml.safe_dump(content))


def execute(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(script)


def draft_vehicle(bag):
    return draft(Recording(bag)).text()


def read(path, span=FOREVER):
    """What the product reads, in the form of `INPUT`."""
    recording = Recording(path)
    wanted = {channel for channel in recording.counts if channel.topic != "/other"}
    return [(*channel, time, data) for channel, time, data in recording.read(wanted, span)]
