"""Keep the memory that every frame needs, and give back what a burst of huge frames took.

Left alone, glibc returns the memory of each large message to Linux and has it faulted in again for
the next, which costs more than copying the message.
"""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.
_LARGEST_BLOCK = 32 * 2**20  # Bytes. This is the most that glibc will take from its heap.
_USUAL_SPARE = 16 * 2**20  # Bytes
_libc = ctypes.CDLL(None)


class _HeapInfo(ctypes.Structure):
    """glibc's mallinfo2, whose ninth field of ten is the number of free bytes."""

    _fields_ = (
        ("_before", ctypes.c_size_t * 8),
        ("free", ctypes.c_size_t),
        ("_after", ctypes.c_size_t),
    )


def keep_freed_memory() -> None:
    _libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_BLOCK)
    _libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_BLOCK)


def release_freed_memory() -> None:
    """Call this now and then. It spares a usual heap, which would only be faulted in again."""
    _libc.mallinfo2.restype = _HeapInfo
    if _libc.mallinfo2().free > _USUAL_SPARE:
        _libc.malloc_trim(0)
