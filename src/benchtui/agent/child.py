"""One benchmark process, from its start until nothing of its tree is left."""

from __future__ import annotations

import contextlib
import functools
import os
import resource
import shutil
import signal
import subprocess
import time
from collections.abc import Callable, Collection

from benchtui.agent import linux, tree
from benchtui.agent.protocol import Message, as_text
from benchtui.agent.reporting import Reporting, Send

CHUNK = 2**16
_GRACE_SECONDS = 5.0
_STACK_SECONDS = 2.0
_UNKILLABLE_SECONDS = 10.0
_FILE_BYTES = 32 * 2**20
_KEPT_METRICS_BYTES = 16 * 2**20
_COMPARED_BYTES = 512


class Child:
    def __init__(self, order: Message, folder: str, send: Send) -> None:
        """Raises OSError, with a sentence for the user, if the process cannot start."""
        self.id: str = order["id"]
        self.status: int | None = None
        self.metrics_path = f"{folder}/metrics.jsonl"
        self._folder = folder
        self._send = functools.partial(send, id=self.id)
        self.reporting = Reporting(order, self._send)
        self._ended_at: float | None = None
        self._term_at: float | None = None
        self._kill_at: float | None = None
        self._oom_kills = tree.oom_kills()
        self._stopped = False
        self._read = self._released = 0
        self._last_read = b""
        os.makedirs(f"{folder}/output")
        cwd = order["cwd"] or folder
        if not os.path.isdir(cwd):
            raise OSError(
                f"the working directory {cwd} does not exist on this node. "
                "benchtui does not copy your files: put them there, or on a shared file system"
            )
        self._metrics = os.open(self.metrics_path, os.O_RDWR | os.O_CREAT, 0o600)
        (output, output_end), (data, data_end) = os.pipe(), os.pipe()
        self.pipes: dict[int, Callable[[bytes], None]] = {
            output: self.reporting.output,
            data: functools.partial(self.reporting.lines, "pipe"),
        }
        try:
            self._process = self._spawn(order, cwd, output_end, data_end)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            self._close()
            raise OSError(f"cannot start the process: {error}") from None
        finally:
            os.close(output_end)
            os.close(data_end)
        self.pid = self._process.pid
        for pipe in self.pipes:
            os.set_blocking(pipe, False)
        self._send("started", pid=self.pid, clock=linux.clock())

    def _spawn(self, order: Message, cwd: str, output: int, data: int) -> subprocess.Popen[bytes]:
        def prepare() -> None:
            linux.signal_on_parent_death(signal.SIGKILL)
            if order["cores"]:
                os.sched_setaffinity(0, order["cores"])

        env = {
            "PYTHONUNBUFFERED": "1",  # or printed rates would arrive in bursts
            "PYTHONFAULTHANDLER": "1",  # SIGABRT then prints the stacks
            **os.environ,
            "DATA_FD": "3",
            "PWD": cwd,
            **order["env"],
            "BENCHTUI_METRICS": self.metrics_path,
            "BENCHTUI_OUTPUT": f"{self._folder}/output",
        }
        script = f"exec 3>&{data} {data}>&-\n{order['script']}"
        return subprocess.Popen(
            ["bash", "--norc", "-c", script, "benchtui", *order["command"]],
            executable=shutil.which("bash") or "/bin/bash",
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=(data,),
            start_new_session=True,
            preexec_fn=prepare,
        )

    @property
    def is_ending(self) -> bool:
        return self.status is not None or self._term_at is not None

    def read_pipe(self, pipe: int) -> bool:
        """False once it is closed, or has nothing more."""
        try:
            data = os.read(pipe, CHUNK)
        except BlockingIOError:
            return False
        self.pipes[pipe](data)
        return bool(data)

    def read_metrics(self) -> bool:
        """True if there may be more."""
        self._follow_rewrite()
        data = os.pread(self._metrics, CHUNK, self._read)
        self._read += len(data)
        self._last_read = (self._last_read + data)[-_COMPARED_BYTES:]
        self.reporting.lines("file", data)
        if self._read - self._released > _KEPT_METRICS_BYTES:  # the file is in memory
            linux.release_start(self._metrics, self._read - _COMPARED_BYTES)
            self._released = self._read
        return len(data) == CHUNK

    def _follow_rewrite(self) -> None:
        """Start again on a file that the program has written anew or replaced."""
        size = len(self._last_read)
        try:
            same = os.path.samestat(os.stat(self.metrics_path), os.fstat(self._metrics))
            if same and os.pread(self._metrics, size, self._read - size) == self._last_read:
                return
            replacement = os.open(self.metrics_path, os.O_RDWR)
        except OSError:
            return
        os.close(self._metrics)
        self._metrics, self._read, self._released = replacement, 0, 0
        self._last_read = b""

    def note_exit(self, status: int) -> None:
        self.status, self._ended_at = status, linux.clock()
        self._process.returncode = 0  # reaped already, so Popen must not wait for this pid

    def stop(self, *, stacks: bool, others: Collection[int]) -> None:
        if self._term_at is not None:
            return
        self._term_at = time.monotonic()
        self._stopped = self.status is None
        pythons = [pid for pid in self._members(others) if tree.is_python(pid)] if stacks else []
        if pythons:
            self.reporting.capture = bytearray()
            self._term_at += _STACK_SECONDS
        for pid in pythons:
            with contextlib.suppress(OSError):
                resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
            tree.send([pid], signal.SIGABRT)
            tree.send([pid], signal.SIGCONT)
            time.sleep(0.03)  # they share one pipe, and their stacks should not interleave

    def advance(self, others: Collection[int]) -> bool:
        """Take the next step towards an empty tree. True once there is nothing to wait for."""
        members, now = self._members(others), time.monotonic()
        if self.status is not None and not members:
            return True
        if self._term_at is None:
            self._term_at = now + 0.2  # time for a `tee` left behind to flush
        if self._kill_at is None:
            if now >= self._term_at:
                tree.send(members, signal.SIGTERM)
                tree.send(members, signal.SIGCONT)
                self._kill_at = now + _GRACE_SECONDS
        elif now >= self._kill_at:
            tree.send(members, signal.SIGKILL)
            return now >= self._kill_at + _UNKILLABLE_SECONDS
        return False

    def _members(self, others: Collection[int]) -> list[int]:
        """Its tree and its orphans. The last process to end takes those that nobody claims."""
        roots = [
            pid
            for pid in tree.children(os.getpid())
            if pid not in others
            and (
                not others
                or tree.in_session(pid, self.pid)
                or tree.has_variable(pid, "BENCHTUI_METRICS", self.metrics_path)
            )
        ]
        return tree.with_descendants(roots)

    def drain(self) -> bool:
        """Read some of what is left; True once all has been read."""
        for pipe in self.pipes:
            # A pipe holds this much at most. An orphan that still writes must not keep us here.
            for _ in range(16):
                if not self.read_pipe(pipe):
                    break
        return not self.read_metrics()

    def finish(self) -> None:
        self.reporting.finish()
        if self.reporting.capture:
            self._send("file", name="stacks.txt", data=as_text(bytes(self.reporting.capture)))
        self._send_files()
        code = None if self.status is None else os.waitstatus_to_exitcode(self.status)
        number = -code if code is not None and code < 0 else None
        code = 128 + number if number else code
        self._send(
            "ended",
            exit=code,
            signal=number,
            stopped=self._stopped,
            asked=self.reporting.asked_to_stop,
            clock=self._ended_at or linux.clock(),
            oom_kill=code == 128 + signal.SIGKILL and tree.oom_kills() > self._oom_kills,
            message="it could not be killed, and may be stuck in a driver"
            if code is None
            else None,
        )
        self._close()

    def _send_files(self) -> None:
        room, top = _FILE_BYTES, f"{self._folder}/output"
        paths = [f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names]
        for size, path in sorted((os.path.getsize(p), p) for p in paths if os.path.isfile(p)):
            name = os.path.relpath(path, top)
            room -= size
            if room < 0:
                note = f"benchtui: {name!r} is not copied: the files exceed {_FILE_BYTES:,} bytes\n"
                self._send("log", data=as_text(note.encode()))
                continue
            with contextlib.suppress(OSError), open(path, "rb") as file:
                while data := file.read(16 * CHUNK):
                    self._send("file", name=name, data=as_text(data))

    def _close(self) -> None:
        for descriptor in (*self.pipes, self._metrics):
            os.close(descriptor)
        shutil.rmtree(self._folder, ignore_errors=True)
