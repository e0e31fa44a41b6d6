"""Puts every Python program of a benchmark under cProfile. It is installed as sitecustomize."""

from __future__ import annotations

import atexit
import contextlib
import cProfile
import faulthandler
import importlib
import os
import pstats
import signal
import sys
from typing import Any

_TOP_ENTRIES = 30
_STOPS = (signal.SIGTERM, signal.SIGABRT)


def _run_the_sites_own() -> None:
    here, ours = os.path.dirname(__file__), sys.modules.pop("sitecustomize")
    sys.path[:] = [folder for folder in sys.path if folder != here]
    with contextlib.suppress(ImportError):
        importlib.import_module("sitecustomize")
    sys.modules.setdefault("sitecustomize", ours)


def _profile(folder: str) -> None:
    profile, unsaved, set_handler = cProfile.Profile(), {os.getpid()}, signal.signal

    def save() -> None:
        pid = os.getpid()
        if pid not in unsaved:  # saved already, or a forked worker with its parent's figures
            return
        unsaved.clear()
        profile.disable()
        profile.dump_stats(f"{folder}/cprofile-{pid}.prof")
        with open(f"{folder}/profile.txt", "a", errors="replace") as file:
            file.write(f"Process {pid}: {' '.join(sys.argv)}\n")
            stats = pstats.Stats(profile, stream=file)
            stats.strip_dirs().sort_stats("cumulative").print_stats(_TOP_ENTRIES)

    def set_saving_handler(number: int, handler: Any) -> Any:
        """Whatever the program does when it is stopped, the profile is saved first."""

        def save_first(number: int, frame: object) -> None:
            save()
            if callable(handler):
                handler(number, frame)
            elif handler == signal.SIG_DFL:
                set_handler(number, handler)
                os.kill(os.getpid(), number)

        return set_handler(number, save_first if number in _STOPS else handler)

    atexit.register(save)
    vars(signal)["signal"] = set_saving_handler
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # A stall ends in SIGABRT. faulthandler prints the stacks, then calls the earlier handler.
    faulthandler.disable()
    signal.signal(signal.SIGABRT, signal.SIG_DFL)
    faulthandler.enable()
    profile.enable()


if __name__ == "sitecustomize":
    _run_the_sites_own()
    if "BENCHTUI_OUTPUT" in os.environ:
        _profile(os.environ["BENCHTUI_OUTPUT"])
