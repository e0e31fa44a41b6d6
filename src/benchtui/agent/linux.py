"""System calls that Python does not wrap, and the node's clock."""

from __future__ import annotations

import ctypes
import os
import signal
import time

STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)

_libc = ctypes.CDLL(None)
_prctl = _libc.prctl  # looked up now, since it is called between fork and exec
_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36
_IN_MODIFY = 2
_PUNCH_HOLE_KEEP_SIZE = 3
_EPOCH = time.time() - time.monotonic()


def clock() -> float:
    """Unix time that never jumps."""
    return round(_EPOCH + time.monotonic(), 6)


def adopt_orphans() -> None:
    """Make descendants that lose their parent our children, so that none can slip away."""
    _prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1), 0, 0, 0)


def signal_on_parent_death(number: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(number), 0, 0, 0)


def open_watcher() -> int | None:
    """A descriptor that turns readable when a watched file grows; None if there is no inotify."""
    descriptor: int = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    return descriptor if descriptor >= 0 else None


def watch(watcher: int, path: str) -> bool:
    return bool(_libc.inotify_add_watch(watcher, os.fsencode(path), _IN_MODIFY) >= 0)


def release_start(descriptor: int, size: int) -> None:
    """Give back the space of a file's first bytes, while others go on appending to it."""
    _libc.fallocate(descriptor, _PUNCH_HOLE_KEEP_SIZE, ctypes.c_int64(0), ctypes.c_int64(size))


def read(path: str) -> str:
    """A file of /proc or /sys, or "" if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""
