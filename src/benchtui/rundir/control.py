"""Whether a run is alive, and requests to it. Both work from any host that sees the folder."""

from __future__ import annotations

import contextlib
import fcntl
import os
import time

from benchtui.errors import InputError
from benchtui.rundir.layout import RunDir, file_name

# Some network file systems do not share locks between hosts. There, a fresh time stamp counts.
_FRESH_SECONDS = 60


def claim(run: RunDir) -> int:
    """Mark the run alive for as long as some process holds the returned descriptor."""
    (run.path / "requests").mkdir(exist_ok=True)
    descriptor = os.open(run.path / "alive", os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    except OSError:
        return descriptor  # no locks here; with no host named, readers go by the time stamp
    os.write(descriptor, os.uname().nodename.encode())
    return descriptor


class Presence:
    """The supervisor's side: the lock from `claim`, which dies with it, and its inbox."""

    def __init__(self, run: RunDir, lock: int) -> None:
        self._path = run.path / "alive"
        self._inbox = run.path / "requests"
        self._lock = lock

    def touch(self) -> None:
        with contextlib.suppress(OSError):
            os.utime(self._path)

    def requests(self) -> set[str]:
        try:
            return set(os.listdir(self._inbox))
        except OSError:
            return set()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()
            for name in self.requests():
                (self._inbox / name).unlink()
            self._inbox.rmdir()
        os.close(self._lock)


def is_alive(run: RunDir) -> bool:
    """Ask before reading the files: what is read after a False is complete."""
    try:
        with (run.path / "alive").open(errors="replace") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            except OSError:
                pass
            if file.read() == os.uname().nodename:
                return False
            return time.time() - os.fstat(file.fileno()).st_mtime < _FRESH_SECONDS
    except OSError:
        return False


def wait_for_lock(run: RunDir) -> None:
    """Returns when the supervisor ends, or at once where its lock cannot be seen."""
    with contextlib.suppress(OSError), (run.path / "alive").open() as file:
        fcntl.flock(file, fcntl.LOCK_SH)


def skip_request(benchmark: str) -> str:
    return f"skip-{file_name(benchmark)}"


def request_stop(run: RunDir) -> None:
    _request(run, "stop")


def request_hang_up(run: RunDir) -> None:
    """The terminal is gone: stop, unless the run is detached."""
    _request(run, "hangup")


def request_detach(run: RunDir) -> None:
    """Let the run go on when its terminal closes."""
    _request(run, "detach")


def request_skip(run: RunDir, benchmark: str) -> None:
    """End this benchmark, or pass over it when its turn comes."""
    _request(run, skip_request(benchmark))


def _request(run: RunDir, name: str) -> None:
    try:
        (run.path / "requests" / name).touch()
    except FileNotFoundError:
        pass  # the run has ended
    except OSError as error:
        raise InputError(
            f"{run.path}: cannot leave a request for this run: {error.strerror}. "
            "Send SIGTERM to the supervisor, whose pid is on the first line of events.jsonl."
        ) from None
