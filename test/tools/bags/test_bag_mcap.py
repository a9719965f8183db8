import random
import tracemalloc
from contextlib import suppress

import pytest
from bag_files import INPUT, read
from mcap.writer import CompressionType, IndexType, Writer

from fleet_adapter.tools.bags import BagError, mcap_file
from fleet_adapter.tools.bags.recording import Recording

MESSAGES = [(topic, kind, time, data) for time, (topic, kind, _, data) in enumerate(INPUT)]
NO_SUMMARY = {"index_types": IndexType.NONE} | dict.fromkeys(
    ("repeat_channels", "repeat_schemas", "use_statistics", "use_summary_offsets"), False
)
LAYOUTS = {
    "zstd": {},
    "lz4": {"compression": CompressionType.LZ4},
    "plain": {"compression": CompressionType.NONE},
    "a chunk each": {"chunk_size": 1},
    "unchunked": {"use_chunking": False},
    "no message index": {"index_types": IndexType.CHUNK},
    "no chunk index": {"index_types": IndexType.MESSAGE},
    "no statistics": {"use_statistics": False},
    "no channels in the summary": {"repeat_channels": False},
    "no schemas in the summary": {"repeat_schemas": False},
    "no summary": NO_SUMMARY,
    "nothing": NO_SUMMARY | {"use_chunking": False, "enable_crcs": False},
}


def write(file, messages, **layout):
    writer = Writer(str(file), **{"chunk_size": 8000, "enable_data_crcs": True} | layout)
    writer.start()
    other, keys = writer.register_channel("/other", "json", 0), {}
    for topic, kind, time, data in messages:
        if topic not in keys:
            keys[topic] = writer.register_channel(
                topic, "cdr", writer.register_schema(kind, "", b"")
            )
            writer.add_attachment(0, 0, "note", "text/plain", b"note")
        writer.add_message(keys[topic], time, data, 0)
        writer.add_message(other, time, b"{}", 0)
    writer.finish()
    return file


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_alike(tmp_path, layout, shuffled):
    messages = random.Random(1).sample(MESSAGES, len(MESSAGES)) if shuffled else MESSAGES
    file = write(tmp_path / "a.mcap", messages, **LAYOUTS[layout])
    recording = Recording(file)
    assert (recording.start, recording.end, recording.counts.total()) == (0, 27, 56)
    assert read(file) == MESSAGES
    assert read(file, (7, 19)) == MESSAGES[7:19]


@pytest.mark.parametrize(
    "layout", [LAYOUTS["plain"], LAYOUTS["plain"] | {"enable_crcs": False}, LAYOUTS["unchunked"]]
)
def test_checksums_are_verified(tmp_path, layout):
    file = write(tmp_path / "a.mcap", [("/a", "a/msg/A", 1, b"right")], **layout)
    file.write_bytes(file.read_bytes().replace(b"right", b"wrong"))
    with pytest.raises(BagError, match=r"crc validation failed|its data fails its checksum"):
        read(file)


@pytest.mark.parametrize("layout", ["zstd", "lz4", "unchunked", "no summary"])
def test_a_changed_byte_is_noticed_or_harmless(tmp_path, layout):
    messages = [("/a", "a/msg/A", time, b"number %d" % time) for time in range(1, 9)]
    file = write(tmp_path / "a.mcap", messages, chunk_size=100, **LAYOUTS[layout])
    whole, choose = file.read_bytes(), random.Random(1)
    for at in choose.sample(range(len(whole)), 150):
        file.write_bytes(
            whole[:at] + bytes([whole[at] ^ 1 << choose.randrange(8)]) + whole[at + 1 :]
        )
        with suppress(BagError):
            assert read(file) == messages, at


def test_an_unknown_compression_is_named(tmp_path):
    file = write(tmp_path / "a.mcap", MESSAGES, **LAYOUTS["no summary"])
    file.write_bytes(file.read_bytes().replace(b"zstd", b"lzma"))
    with pytest.raises(BagError, match="unknown compression 'lzma'"):
        read(file)


def test_span_touches_no_other_chunk(tmp_path):
    messages = [("/a", "a/msg/A", time, b"number %d" % time) for time in (1, 2, 3)]
    file = write(tmp_path / "a.mcap", messages, chunk_size=1, **LAYOUTS["plain"])
    file.write_bytes(file.read_bytes().replace(b"number 1", b"damaged!"))
    assert read(file, (2, 4)) == messages[1:]


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("layout", ["zstd", "nothing"])
def test_memory_is_flat(tmp_path, monkeypatch, layout, shuffled):
    monkeypatch.setattr(mcap_file, "MOST_IN_MEMORY", 2**20)
    times = random.Random(1).sample(range(400), 400) if shuffled else range(400)
    messages = (("/a", "a/msg/A", time, bytes(50_000)) for time in times)
    file = write(tmp_path / "a.mcap", messages, chunk_size=2**20, **LAYOUTS[layout])
    tracemalloc.start()
    recording = Recording(file)
    found = [time for _, time, _ in recording.read([("/a", "a/msg/A")])]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == list(range(400))
    assert peak < 6e6  # Of 20 MB.
