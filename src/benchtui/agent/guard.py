"""The agent's parent. Whichever of the two is killed, the other ends every process under it."""

from __future__ import annotations

import os
import signal
import sys
from typing import NoReturn

from benchtui.agent import linux, tree
from benchtui.agent.protocol import Message

STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


def main(settings: Message) -> NoReturn:
    folder = _make_folder()
    linux.adopt_orphans()
    signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
    agent = os.fork()
    try:
        if agent:
            for number in STOP_SIGNALS:
                signal.signal(number, lambda *_: tree.send([agent], signal.SIGTERM))
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            while os.wait()[0] != agent:
                pass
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
