"""Configures the C allocator for loops that allocate and free large blocks."""

import ctypes
import platform

_M_TRIM_THRESHOLD = -1  # from malloc.h
_M_MMAP_THRESHOLD = -3


def keep_freed_memory(*, max_free_bytes: int, max_block_bytes: int) -> None:
    """Stops glibc from returning freed blocks to the kernel, which would fault them in again. It lasts for the process.

    Up to `max_free_bytes` stay at the top of a heap. A block above `max_block_bytes` is still returned at once.
    """
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, max_free_bytes)
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, max_block_bytes)
