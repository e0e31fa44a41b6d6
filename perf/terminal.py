"""A program in a real pseudo-terminal, with a clock on what it prints."""

from __future__ import annotations

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import psutil

_ESCAPE = re.compile(rb"\x1b\[[0-9;?<>=$]*[A-Za-z]")


class Terminal:
    def __init__(self, command: Sequence[str], folder: Path, env: Mapping[str, str] | None = None):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 60, 200, 0, 0))
        own = {
            "TERM": "xterm-256color",
            "LC_ALL": "C.UTF-8",
            "XDG_STATE_HOME": str(folder / "state"),
        }
        self.began = time.perf_counter()
        self._child = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, **own, **(env or {})},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
        )
        os.close(slave)
        self._process = psutil.Process(self._child.pid)

    def __enter__(self) -> Terminal:
        return self

    def __exit__(self, *error: object) -> None:
        self._child.send_signal(signal.SIGTERM)
        while self._child.poll() is None:
            self._read(0.05)
        os.close(self._master)

    def _read(self, seconds: float) -> bytes:
        try:
            ready = select.select([self._master], [], [], max(0.0, seconds))[0]
            return os.read(self._master, 1 << 20) if ready else b""
        except OSError:
            return b""

    def wait_for(self, text: str, seconds: float = 120) -> float:
        """The clock's time when `text` was printed."""
        seen, deadline = b"", time.perf_counter() + seconds
        while text.encode() not in _ESCAPE.sub(b"", seen):
            if time.perf_counter() > deadline or self._child.poll() is not None:
                raise RuntimeError(f"{text!r} never came: {_ESCAPE.sub(b'', seen)[-2000:]!r}")
            seen = seen[-200_000:] + self._read(0.1)
        return time.perf_counter()

    def idle(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            self._read(left)

    def press(self, keys: str, answer: str) -> float:
        """The seconds from a key to the frame that holds `answer`."""
        while self._read(0):
            pass
        began = time.perf_counter()
        os.write(self._master, keys.encode())
        return self.wait_for(answer) - began

    def cpu_share(self, seconds: float) -> float:
        """Of one core, by the program itself, over the next seconds."""
        before, began = sum(self._process.cpu_times()[:2]), time.perf_counter()
        self.idle(seconds)
        return (sum(self._process.cpu_times()[:2]) - before) / (time.perf_counter() - began)

    def megabytes(self) -> float:
        return self._process.memory_info().rss / 1e6
