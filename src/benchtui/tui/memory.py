"""What the TUI remembers between starts: the theme, and each suite's selection and baseline.

It is a convenience, so a file that cannot be read or written is never an error.
"""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable
from typing import Any

from benchtui.errors import InputError
from benchtui.rundir.history import state_folder
from benchtui.rundir.layout import FORMAT, read_document, replace_file


def theme() -> str | None:
    name = _recall("themes", "current")
    return name if isinstance(name, str) else None


def keep_theme(name: str) -> None:
    _keep("themes", "current", name)


def selection(suite: str) -> list[str] | None:
    """The names that were last ticked in the suite file at this path."""
    names = _recall("selections", suite)
    return [name for name in names if isinstance(name, str)] if isinstance(names, list) else None


def keep_selection(suite: str, names: Iterable[str]) -> None:
    _keep("selections", suite, sorted(names))


def baseline(suite: str) -> str | None:
    """The run directory that runs of this suite file are compared with."""
    path = _recall("baselines", suite)
    return path if isinstance(path, str) else None


def keep_baseline(suite: str, path: str | None) -> None:
    _keep("baselines", suite, path)


def _recall(section: str, key: str) -> object:
    with contextlib.suppress(InputError):
        return _section(_read(), section).get(key)
    return None


def _keep(section: str, key: str, value: object) -> None:
    # A newer benchtui's file raises InputError, and so is left as it is.
    with contextlib.suppress(InputError, OSError):
        document = _read()
        document[section] = {**_section(document, section), key: value}
        state_folder().mkdir(parents=True, exist_ok=True)
        replace_file(state_folder() / "tui.json", json.dumps(document, indent=1) + "\n")


def _read() -> dict[str, Any]:
    return {"format": FORMAT, **(read_document(state_folder() / "tui.json") or {})}


def _section(document: dict[str, Any], name: str) -> dict[str, Any]:
    section = document.get(name)
    return section if isinstance(section, dict) else {}
