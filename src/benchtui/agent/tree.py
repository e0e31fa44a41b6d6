"""Process trees, read from /proc."""

from __future__ import annotations

import contextlib
import os
import signal
import time
from collections.abc import Iterable

from benchtui.agent.linux import read

_LISTS_CHILDREN = os.path.exists("/proc/thread-self/children")
_TICKS = os.sysconf("SC_CLK_TCK")
_PAGE_MIB = os.sysconf("SC_PAGE_SIZE") / 2**20


def _stat(pid: int) -> list[str]:
    """The fields after the name: state, parent, group, session, …"""
    return read(f"/proc/{pid}/stat").rpartition(")")[2].split()


def parent(pid: int) -> int | None:
    fields = _stat(pid)
    return int(fields[1]) if fields else None


def children(pid: int) -> list[int]:
    if not _LISTS_CHILDREN:
        return [int(n) for n in os.listdir("/proc") if n.isdigit() and parent(int(n)) == pid]
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    return [int(n) for task in threads for n in read(f"/proc/{pid}/task/{task}/children").split()]


def with_descendants(roots: Iterable[int]) -> list[int]:
    found = list(roots)
    for pid in found:
        found += children(pid)
    return found


def descends_from(pid: int, ancestor: int) -> bool | None:
    """None for a process that cannot be seen from here."""
    above = parent(pid)
    if above is None:
        return None
    while above and above != ancestor:
        above = parent(above)
    return above == ancestor


def in_session(pid: int, session: int) -> bool:
    return _stat(pid)[3:4] == [str(session)]


def has_variable(pid: int, name: str, value: str) -> bool:
    return f"{name}={value}" in read(f"/proc/{pid}/environ").split("\0")


def is_python(pid: int) -> bool:
    try:
        return os.path.basename(os.readlink(f"/proc/{pid}/exe")).startswith("python")
    except OSError:
        return False


def send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(OSError):
            os.kill(pid, number)


def reap() -> list[tuple[int, int]]:
    """The pid and wait status of each child that has ended."""
    ended = []
    with contextlib.suppress(ChildProcessError):
        while (result := os.waitpid(-1, os.WNOHANG))[0]:
            ended.append(result)
    return ended


def kill_descendants(patience: float) -> None:
    """A process stuck in a driver dies only when the call returns, so the wait is bounded."""
    deadline = time.monotonic() + patience
    while (pids := with_descendants(children(os.getpid()))) and time.monotonic() < deadline:
        send(pids, signal.SIGKILL)
        time.sleep(0.005)
        reap()


def usage(root: int) -> tuple[float, float, float]:
    """A tree's CPU seconds so far, its resident MiB, and the MiB that it has read from storage."""
    ticks = pages = size = 0
    for pid in with_descendants([root]):
        if fields := _stat(pid):
            ticks += sum(map(int, fields[11:15]))
            pages += int(fields[21])
        if after := read(f"/proc/{pid}/io").partition("read_bytes:")[2]:
            size += int(after.split(None, 1)[0])
    return ticks / _TICKS, pages * _PAGE_MIB, size / 2**20


def oom_kills() -> int:
    after = read("/proc/vmstat").partition("\noom_kill ")[2]
    return int(after.split(None, 1)[0]) if after else 0
