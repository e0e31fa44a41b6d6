"""The cores and memory that this process may use."""

from __future__ import annotations

import ctypes
import os
import re
from contextlib import suppress
from pathlib import Path

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def thread_count(ranks_on_node: int) -> int:
    """Use OMP_NUM_THREADS, else the cores that we are bound to, else our share of the node's."""
    asked = os.environ.get("OMP_NUM_THREADS", "")
    if asked.isdecimal() and int(asked) > 0:
        return int(asked)
    on_node = os.cpu_count() or 1
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else on_node
    return max(1, min(allowed, on_node // ranks_on_node))


def available_memory() -> int | None:
    """Give the bytes that the node has to spare, or the job's limit if that is less."""
    limits = []
    with suppress(OSError):
        meminfo = Path("/proc/meminfo").read_text()
        limits += [int(kib) * 1024 for kib in re.findall(r"MemAvailable:\s*(\d+)", meminfo)]
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, name = line.split(":", 2)
            group = Path("/sys/fs/cgroup", controller, name.lstrip("/"))
            file = "memory.limit_in_bytes" if controller else "memory.max"
            for level in (group, *group.parents):
                with suppress(OSError, ValueError):
                    limits.append(int((level / file).read_text()))
    return min(limits, default=None)


def keep_freed_memory() -> bool:
    """Stop glibc returning large tensors to the kernel, to fault them in again at every step."""
    libc = ctypes.CDLL(None)
    if not hasattr(libc, "gnu_get_libc_version"):
        return False
    return bool(libc.mallopt(_M_MMAP_MAX, 0) and libc.mallopt(_M_TRIM_THRESHOLD, -1))
