"""Keep the memory that every frame needs, and give back what one huge frame took.

Left alone, glibc returns the top of the heap after each large message and faults it in again for
the next, and after one huge message it keeps all blocks up to that size for good.
"""

import ctypes

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.
_SPARE = 6 * 2**20  # Bytes of free heap that stay.
_HUGE = 2**20  # A block of this size is mapped alone, and unmapped when freed.


def steady_heap() -> None:
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_TRIM_THRESHOLD, _SPARE)
    mallopt(_M_MMAP_THRESHOLD, _HUGE)
