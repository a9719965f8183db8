"""Undo rosbag2's zstd compression of files and of single messages."""

import shutil
from itertools import takewhile
from pathlib import Path

import zstandard

from fleet_adapter.tools.bags.folder import find_parts, series

MAGIC = b"\x28\xb5\x2f\xfd"  # The start of a zstd frame.
_SKIPPABLE_MAGIC = b"\x2a\x4d\x18"  # Bytes 1 to 3 of a frame without data, as pzstd writes first.
_LARGEST_MESSAGE = 2**24
_LONGEST_HEADER = 18
_EMPTY_BLOCK = bytes(3)  # Makes the decoder hand over all that it holds.
_RUN_LENGTH_BLOCK = 1  # This kind of block stores one byte, whatever its length.


def decompress_message(data: bytes) -> bytes:
    """Decompress a message that starts with MAGIC. A bare file has no other sign of this."""
    try:
        return zstandard.ZstdDecompressor().stream_reader(data).read(_LARGEST_MESSAGE)
    except zstandard.ZstdError:
        return data  # One broken message, which its decoder will count and name.


def decompress_file(file: Path, copy: Path) -> None:
    """A file that is cut off gives a copy that is cut off, which its reader notices."""
    with copy.open("wb") as plain:
        decoder = zstandard.ZstdDecompressor(max_window_size=2**31).stream_writer(plain)
        for part in *_earlier_parts_of_frame(file), file:
            plain.seek(0)
            plain.truncate()  # Earlier parts serve only to bring the decoder into its state.
            with part.open("rb") as compressed:
                shutil.copyfileobj(compressed, decoder)
            if _leaves_frame_open(part):
                decoder.write(_EMPTY_BLOCK)


def _earlier_parts_of_frame(file: Path) -> list[Path]:
    """Find the earlier parts whose zstd frame this one continues.

    Humble's recorder does not end the frame of a file whose size is a multiple of 128 KiB. The
    next file that the same thread compresses goes on with that frame, and has no header of its own.
    """
    if _header_size(file):
        return []
    compressed = (files[-1] for files in find_parts(file.parent) if files[-1].suffix == ".zstd")
    open_frames: list[list[Path]] = []  # The parts of each frame that has not ended yet.
    for part in takewhile(lambda part: part.name != file.name, compressed):
        if series(part) == series(file):
            continues = len(open_frames) == 1 and not _header_size(part)
            before = open_frames.pop() if continues else []
            if _leaves_frame_open(part):
                open_frames.append([*before, part])
    if len(open_frames) != 1:  # Frames have no checksum, so a wrong guess would go unnoticed.
        raise ValueError("it has no zstd header, and no one earlier part leads into it")
    return open_frames[0]


def _header_size(file: Path) -> int:
    """Give the size of the zstd header that a file starts with, or 0 if it has none."""
    with file.open("rb") as stream:
        start = stream.read(_LONGEST_HEADER)
    if start[1:4] == _SKIPPABLE_MAGIC:
        return 8 + int.from_bytes(start[4:8], "little")
    return zstandard.frame_header_size(start) if start.startswith(MAGIC) else 0


def _leaves_frame_open(file: Path) -> bool:
    """Say whether the file ends exactly after a block that is not its frame's last."""
    offset, size = _header_size(file), file.stat().st_size
    with file.open("rb", buffering=0) as stream:
        while offset < size:
            stream.seek(offset)
            header = int.from_bytes(stream.read(3), "little")
            last, kind, length = header & 1, header >> 1 & 3, header >> 3
            if last or not length:
                return False
            offset += 3 + (1 if kind == _RUN_LENGTH_BLOCK else length)
    return offset == size > 0
