"""Keep the memory that every frame needs, and give back what a burst of huge frames took.

Left alone, glibc returns the memory of each large message to Linux and has it faulted in again for
the next, which costs more than copying the message.
"""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.
_LARGEST_BLOCK = 32 * 2**20  # Bytes. This is the most that glibc will take from its heap.
_libc = ctypes.CDLL(None)


def keep_freed_memory() -> None:
    _libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_BLOCK)
    _libc.mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_BLOCK)


def release_freed_memory() -> None:
    """Call this now and then. The next frames fault in again what they need."""
    _libc.malloc_trim(0)
