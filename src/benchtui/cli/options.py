"""The options that the commands share."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from benchtui.errors import InputError

# Where `main` keeps the words after `--`.
COMMAND = "benchtui.command"

_SHARED: dict[str, tuple[tuple[str, ...], dict[str, Any], str]] = {
    "config": (
        ("-c", "--config"),
        {"metavar": "FILE|NAME", "type": click.Path(readable=False)},
        "The suite. [default: ./benchtui.yaml, else standard]",
    ),
    "select": (
        ("--select",),
        {"metavar": "TERMS", "multiple": True},
        "Names, globs, tags or groups, comma-separated.",
    ),
    "exclude": (("--exclude",), {"metavar": "TERMS", "multiple": True}, "Leave these out."),
    "sets": (
        ("--set",),
        {"metavar": "NAME.KEY=VALUE", "multiple": True},
        "Override a key of the suite; NAME may be a glob.",
    ),
    "pattern": (
        ("--pattern",),
        {"metavar": "REGEX"},
        "Finds the rate in the output of a command given after --.",
    ),
    "nodes": (
        ("--nodes",),
        {"metavar": "HOSTLIST"},
        "Such as node[1-4]. [default: the allocation, else this machine]",
    ),
    "gpus": (
        ("--gpus",),
        {"metavar": "[NODES:]LIST", "multiple": True},
        "Only these GPUs, such as 0,1 or node2:3.",
    ),
    "system": (
        ("--system",),
        {"metavar": "FILE", "type": click.Path(readable=False)},
        "A system file that lists the nodes.",
    ),
    "via": (
        ("--via",),
        {"type": click.Choice(["local", "ssh", "srun"])},
        "How to reach nodes. [default: srun in an allocation]",
    ),
    "ssh_config": (
        ("--ssh-config",),
        {"metavar": "FILE", "type": click.Path(readable=False)},
        "In place of ~/.ssh/config.",
    ),
    "python": (
        ("--python",),
        {"metavar": "PATH", "type": click.Path(readable=False)},
        "The Python that runs the benchmarks.",
    ),
    "setup": (
        ("--setup",),
        {"metavar": "LINE", "multiple": True},
        "A bash line to run first, such as 'module load PyTorch'.",
    ),
    "wrap": (("--wrap",), {"metavar": "PREFIX"}, "A container or profiler to put in front."),
    "device": (
        ("--device",),
        {"type": click.Choice(["auto", "cuda", "cpu"])},
        "cuda insists on GPUs, and cpu ignores them.",
    ),
    "scratch": (
        ("--scratch",),
        {"metavar": "DIR", "type": click.Path(readable=False)},
        "For generated data. [default: each node's temporary space]",
    ),
}
# Commands declare these themselves, with `run_options`.
_OF_RUNS = ("out", "repeat", "baseline", "profile")


def common_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the shared options, and passes them to the function as one `options` argument."""

    @functools.wraps(function)
    def with_options(**given: Any) -> Any:
        from benchtui.launch.options import Options

        context = click.get_current_context()
        before = context.parent.params if context.parent else {}  # as in `benchtui -c x run`
        values = {"command": context.meta.get(COMMAND, ())}
        for name in (*_SHARED, *_OF_RUNS):
            value = given.pop(name, None)
            if value in (None, (), False):
                value = before.get(name)
            if value == "":
                raise InputError(f"--{name.replace('_', '-')} is empty. Give it a value.")
            if value not in (None, ()):
                values[name] = _terms(name, value) if name in ("select", "exclude") else value
        return function(options=Options(**values), **given)

    for name, (flags, settings, sentence) in reversed(_SHARED.items()):
        click.option(*flags, name, help=sentence, **settings)(with_options)
    return with_options


def run_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The options of a run. Put this above `common_options`, which collects them too."""
    path = click.Path(readable=False)
    for option in (
        click.option("--profile", is_flag=True, help="Put Python commands under cProfile."),
        click.option("--baseline", metavar="RUN", type=path, help="Fail if slower than this run."),
        click.option("--repeat", metavar="N", type=click.IntRange(1, 10_000), help="Run N times."),
        click.option(
            "--out", metavar="DIR", type=path, help="The run directory. [default: under ./runs]"
        ),
    ):
        option(function)
    return function


def _terms(name: str, lists: tuple[str, ...]) -> tuple[str, ...]:
    terms = tuple(filter(None, (term.strip() for text in lists for term in text.split(","))))
    if not terms and name == "select":  # an unset shell variable must not select everything
        raise InputError("--select is empty. Give it names or tags; `benchtui list` shows them.")
    return terms
