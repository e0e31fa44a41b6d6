"""Where the built-in suites and workloads are, in a wheel or in a checkout."""

from __future__ import annotations

from pathlib import Path


def _folder(name: str) -> Path:
    package = Path(__file__).resolve().parent
    installed = package / name
    return installed if installed.is_dir() else package.parent.parent / name


def suites_folder() -> Path:
    return _folder("config")


def workloads_folder() -> Path:
    return _folder("benchmarks")
