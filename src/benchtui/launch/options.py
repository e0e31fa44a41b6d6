"""What the user asked for, on the command line or in the TUI."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from benchtui.cluster.model import Via
from benchtui.plan.model import Device

_SOURCES = {
    "-c": "config",
    "--system": "system",
    "--nodes": "nodes",
    "--gpus": "gpus",
    "--via": "via",
    "--ssh-config": "ssh_config",
    "--python": "python",
    "--setup": "setup",
    "--wrap": "wrap",
    "--device": "device",
    "--scratch": "scratch",
    "--set": "sets",
    "--pattern": "pattern",
}
_PATHS = ("config", "system", "ssh_config", "python")


@dataclass(frozen=True)
class Options:
    config: str | None = None
    select: tuple[str, ...] = ()  # single terms; none selects every enabled entry
    exclude: tuple[str, ...] = ()
    sets: tuple[str, ...] = ()  # NAME.KEY=VALUE
    command: tuple[str, ...] = ()  # given after `--`, in place of a suite
    pattern: str | None = None
    nodes: str | None = None
    gpus: tuple[str, ...] = ()  # each "0,1" for every node, or "node1:0,1"
    system: str | None = None
    via: Via | None = None
    ssh_config: str | None = None
    python: str | None = None
    setup: tuple[str, ...] = ()
    wrap: str | None = None
    device: Device = "auto"
    scratch: str | None = None
    repeat: int = 1
    profile: bool = False
    baseline: str | None = None
    out: str | None = None

    def sources(self) -> tuple[str, ...]:
        """The words that give the same suite, nodes and environment from any folder."""
        here = self.config is None and not self.command and os.path.isfile("benchtui.yaml")
        words = []
        for flag, name in _SOURCES.items():
            value = "benchtui.yaml" if here and name == "config" else getattr(self, name)
            if value != getattr(Options, name):
                value = _absolute(value) if name in _PATHS else value
                words += _flags(flag, *(value if isinstance(value, tuple) else (value,)))
        return (*words, *(("--", *self.command) if self.command else ()))

    @classmethod
    def from_sources(cls, words: Sequence[str]) -> Options:
        values: dict[str, Any] = {}
        for place in range(0, len(words) - 1, 2):
            if words[place] == "--":
                values["command"] = tuple(words[place + 1 :])
                break
            if name := _SOURCES.get(words[place]):
                repeats = getattr(cls, name) == ()
                value = words[place + 1]
                values[name] = (*values.get(name, ()), value) if repeats else value
        return cls(**values)

    def command_line(self) -> tuple[str, ...]:
        """The `benchtui run …` that does exactly this."""
        return (
            "benchtui",
            "run",
            *_flags("--select", ",".join(self.select) or None),
            *_flags("--exclude", ",".join(self.exclude) or None),
            *_flags("--repeat", str(self.repeat) if self.repeat > 1 else None),
            *_flags("--baseline", self.baseline),
            *(("--profile",) if self.profile else ()),
            *self.sources(),
        )


def _flags(flag: str, *values: str | None) -> list[str]:
    return [word for value in values if value is not None for word in (flag, value)]


def _absolute(path: str | None) -> str | None:
    return os.path.abspath(path) if path and os.path.isfile(path) else path
