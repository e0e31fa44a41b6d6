"""Puts every Python program of a benchmark under cProfile. It is installed as sitecustomize."""

from __future__ import annotations

import atexit
import contextlib
import cProfile
import importlib
import os
import pstats
import signal
import sys

_TOP_ENTRIES = 30


def _run_the_sites_own() -> None:
    here, ours = os.path.dirname(__file__), sys.modules.pop("sitecustomize")
    sys.path[:] = [folder for folder in sys.path if folder != here]
    with contextlib.suppress(ImportError):
        importlib.import_module("sitecustomize")
    sys.modules.setdefault("sitecustomize", ours)


def _profile(folder: str) -> None:
    profile, pid = cProfile.Profile(), os.getpid()

    def save() -> None:
        if os.getpid() != pid:  # a forked worker holds a copy of its parent's figures
            return
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        profile.disable()
        profile.dump_stats(f"{folder}/cprofile-{pid}.prof")
        with open(f"{folder}/profile.txt", "a", errors="replace") as file:
            file.write(f"Process {pid}: {' '.join(sys.argv)}\n")
            stats = pstats.Stats(profile, stream=file)
            stats.strip_dirs().sort_stats("cumulative").print_stats(_TOP_ENTRIES)

    def save_and_die(number: int, _: object) -> None:
        save()
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    atexit.register(save)
    signal.signal(signal.SIGTERM, save_and_die)
    profile.enable()


if __name__ == "sitecustomize":
    _run_the_sites_own()
    if "BENCHTUI_OUTPUT" in os.environ:
        _profile(os.environ["BENCHTUI_OUTPUT"])
