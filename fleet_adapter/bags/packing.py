"""Undo rosbag2's zstd compression of files and of single messages."""

import shutil
from itertools import takewhile
from pathlib import Path
from typing import IO, cast

import zstandard

from fleet_adapter.bags.folder import find_parts, series

MAGIC = b"\x28\xb5\x2f\xfd"
_LARGEST_MESSAGE = 2**24
_LONGEST_HEADER = 18
_EMPTY_BLOCK = bytes(3)  # Makes the decoder hand over all that it holds.
_RUN_LENGTH_BLOCK = 1


def unpacked(data: bytes) -> bytes:
    """Unpack a message that starts with MAGIC, the only sign of this in a bare file."""
    try:
        return zstandard.ZstdDecompressor().stream_reader(data).read(_LARGEST_MESSAGE)
    except zstandard.ZstdError:
        return data  # One broken message, which its decoder will count and name.


class _Gate:
    """Passes on what the decoder writes, or discards it while there is no target."""

    target: IO[bytes] | None = None

    def write(self, data: bytes) -> int:
        return self.target.write(data) if self.target else len(data)


def unpack(file: Path, copy: Path) -> None:
    """Unpack a file. One that is cut off gives a copy that is cut off, which its reader notices."""
    gate = _Gate()
    decompressor = zstandard.ZstdDecompressor(max_window_size=2**31)
    decoder = decompressor.stream_writer(cast(IO[bytes], gate))
    with copy.open("wb") as plain:
        for piece in *_begun_in(file), file:
            gate.target = plain if piece == file else None
            with piece.open("rb") as packed:
                shutil.copyfileobj(packed, decoder)
            if _is_left_open(piece):
                decoder.write(_EMPTY_BLOCK)


def _begun_in(file: Path) -> list[Path]:
    """Find the earlier parts whose zstd frame this one continues.

    Humble's recorder does not end the frame of a file whose size is a multiple of 128 KiB. The
    next file that the same thread packs goes on with that frame, and has no header of its own.
    """
    if _header_size(file):
        return []
    packed = (forms[-1] for forms in find_parts(file.parent) if forms[-1].suffix == ".zstd")
    frames: list[list[Path]] = []  # Those that are open.
    for part in takewhile(lambda part: part.name != file.name, packed):
        if series(part) == series(file):
            before = frames.pop() if len(frames) == 1 and not _header_size(part) else []
            if _is_left_open(part):
                frames.append([*before, part])
    if len(frames) != 1:  # Frames have no checksum, so a wrong guess would go unnoticed.
        raise ValueError("it has no zstd header, and no one earlier part leads into it")
    return frames[0]


def _header_size(file: Path) -> int:
    with file.open("rb") as stream:
        start = stream.read(_LONGEST_HEADER)
    if start[1:4] == b"\x2a\x4d\x18":  # A frame that is to be skipped, as pzstd writes first.
        return 8 + int.from_bytes(start[4:8], "little")
    return zstandard.frame_header_size(start) if start.startswith(MAGIC) else 0


def _is_left_open(file: Path) -> bool:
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
