"""What the user asked for, on the command line or in the TUI."""

from __future__ import annotations

import os
from dataclasses import dataclass

from benchtui.cluster.model import Via
from benchtui.plan.model import Device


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
        config = self.config
        if config is None and not self.command and os.path.isfile("benchtui.yaml"):
            config = "benchtui.yaml"
        return (
            *_flags("-c", _absolute(config)),
            *_flags("--system", _absolute(self.system)),
            *_flags("--nodes", self.nodes),
            *_flags("--gpus", *self.gpus),
            *_flags("--via", self.via),
            *_flags("--ssh-config", _absolute(self.ssh_config)),
            *_flags("--python", self.python),
            *_flags("--setup", *self.setup),
            *_flags("--wrap", self.wrap),
            *_flags("--device", None if self.device == "auto" else self.device),
            *_flags("--scratch", self.scratch),
            *_flags("--set", *self.sets),
            *_flags("--pattern", self.pattern),
            *(("--", *self.command) if self.command else ()),
        )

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
