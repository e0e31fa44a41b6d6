"""The agent's parent. Whichever of the two is killed, the other ends every process under it."""

from __future__ import annotations

import _thread
import os
import select
import signal
import sys
from typing import NoReturn

from benchtui.agent import linux, tree
from benchtui.agent.protocol import Message

_PATIENCE_SECONDS = 15


def main(settings: Message) -> NoReturn:
    folder = _make_folder()
    linux.adopt_orphans()
    signal.pthread_sigmask(signal.SIG_BLOCK, linux.STOP_SIGNALS)
    agent = os.fork()
    try:
        if agent:
            _outlive(agent)
        else:
            linux.adopt_orphans()
            linux.signal_on_parent_death(signal.SIGTERM)
            from benchtui.agent.loop import Agent

            Agent(settings, folder).serve()
    except Exception as error:
        print(f"the agent failed: {error!r}", file=sys.stderr, flush=True)
    finally:
        try:
            tree.kill_descendants(patience=10)
            if os.path.exists(folder):
                import shutil

                shutil.rmtree(folder, ignore_errors=True)
        finally:
            os._exit(0)  # a thread may hang in NVML for ever


def _outlive(agent: int) -> None:
    """Wait for the agent. If it is stuck when it should end, kill it."""

    def ask_to_end(*_: object) -> None:
        tree.send([agent], signal.SIGTERM)
        tree.send([agent], signal.SIGCONT)
        signal.alarm(signal.alarm(0) or _PATIENCE_SECONDS)

    def watch_connection() -> None:
        poller = select.poll()
        poller.register(0, select.POLLRDHUP)
        poller.poll()
        ask_to_end()

    for number in linux.STOP_SIGNALS:
        signal.signal(number, ask_to_end)
    signal.signal(signal.SIGALRM, lambda *_: tree.send([agent], signal.SIGKILL))
    _thread.start_new_thread(watch_connection, ())  # `threading` would cost a megabyte
    signal.pthread_sigmask(signal.SIG_UNBLOCK, linux.STOP_SIGNALS)
    while os.wait()[0] != agent:
        pass


def _make_folder() -> str:
    """Not in /tmp if it can be helped: containers often have their own, but share /dev/shm."""
    problem = None
    for base in ("/dev/shm", os.environ.get("TMPDIR") or "/tmp", "/tmp"):
        path = f"{base}/benchtui-{os.urandom(6).hex()}"
        try:
            os.mkdir(path, 0o700)
        except OSError as error:
            problem = error.strerror
        else:
            return path
    sys.exit(f"cannot make a folder in /dev/shm or /tmp: {problem}")
