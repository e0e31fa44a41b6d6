"""The supervisor's process, which can start up while the suite is still being read."""

from __future__ import annotations

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Sequence

# Not `-m`, which would let a user's own select.py or random.py hide the standard library's.
_ENTRY = """import gc, sys; sys.path[:] = filter(None, sys.path); gc.set_threshold(30_000)
from benchtui.launch.supervise import main; main()"""

_waiting: list[socket.socket] = []


def start_early() -> None:
    """Start a supervisor with no run yet. It ends with us if it never gets one."""
    ours, theirs = socket.socketpair()
    with theirs:
        supervisor = subprocess.Popen(
            [sys.executable, "-c", _ENTRY],
            stdin=theirs.fileno(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    threading.Thread(target=supervisor.wait, daemon=True).start()  # leaves no zombie
    _waiting.append(ours)


def hand_over(path: os.PathLike[str], descriptors: Sequence[int]) -> None:
    """Give a supervisor its run directory, with the run's lock and, if it is tied, its lifeline."""
    if not _waiting:
        start_early()
    with _waiting.pop() as supervisor:
        socket.send_fds(supervisor, [os.fsencode(path)], descriptors)
