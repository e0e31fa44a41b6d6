"""The plan as a bash script: settings and benchmarks above, the plumbing from plumbing/ below."""

from __future__ import annotations

import functools
from dataclasses import replace
from pathlib import Path

from benchtui.cluster import hostlist
from benchtui.cluster.choose import this_host
from benchtui.cluster.model import Cluster, Node
from benchtui.export import calls
from benchtui.export.batch import Batch
from benchtui.export.blocks import bench_call, call
from benchtui.export.fields import to_fields
from benchtui.export.quoting import comment, continued, quote
from benchtui.plan import shell
from benchtui.plan.model import Plan
from benchtui.plan.planner import skip_reason
from benchtui.suite.model import Benchmark
from benchtui.text import count

_AS_PLANNED = Batch()
_PLUMBING = ("nodes", "place", "node", "run", "main")
_ORIGIN = ("launcher_python", "python_name", "workloads", "suite", "suite_path", "options")
# These are read from the allocation when the script runs.
_FROM_THE_JOB = ("cores", "job_gpus", "het_group", "slurm_name")
# Not $HOSTNAME, which a job step inherits from another machine.
_THIS_HOST = '"$(uname -n | cut -d. -f1)"'

_PREAMBLE = """\
#
# Edit, reorder or delete the blocks as you like. Results go to $BENCHTUI_OUT, else under ./runs.
# Where benchtui is installed, it runs and judges them, and the exit code is its verdict.
# Elsewhere, or with BENCHTUI_PLAIN=1, plain bash starts them, and only exit codes are checked.

# shellcheck disable=SC2016,SC2088  # a $ or ~ in quotes is meant for the node
queue=() # The calls below only take notes; the last line of this file starts the work.
note() { queue+=("${FUNCNAME[1]}" "${BASH_LINENO[1]}" "$#" "$@"); }
settings() { note "$@"; }; variables() { note "$@"; }
allocation() { note "$@"; }; node() { note "$@"; }; bench() { note "$@"; }
"""


def render(plan: Plan, batch: Batch = _AS_PLANNED) -> str:
    names = hostlist.compress(node.name for node in plan.cluster.nodes)
    return script(plan, batch, where=names, nodes=_nodes(plan.cluster))


def block(benchmark: Benchmark, plan: Plan) -> str:
    return bench_call(calls.portable(benchmark, plan), benchmark.skip)


def script(plan: Plan, batch: Batch, *, where: str, nodes: str, directives: str = "") -> str:
    """`nodes` is the section that finds them, and `directives` follow the first line."""
    blocks = [bench_call(b, skip_reason(b, batch.nodes(plan))) for b in calls.one_round(plan)]
    settings = list(to_fields(calls.settings_of(plan, batch.baseline)))
    chosen = [field for field in settings if field[0] not in _ORIGIN]
    origin = [field for field in settings if field[0] in _ORIGIN]
    title = f"From benchtui: {count(len(blocks), 'benchmark')} of {plan.suite}, on {where}."
    return "\n".join(
        [
            f"#!/usr/bin/env bash\n{directives}{comment(title)}\n{_PREAMBLE}",
            _section("Nodes", nodes),
            _section("Environment", _environment(plan), call("settings", chosen) if chosen else ""),
            _section("Benchmarks", "", *blocks),
            _section(
                "Plumbing: nothing below needs editing",
                f"format={calls.FORMAT}",
                call("settings", origin),
                "",
                _plumbing(),
            ),
        ]
    )


def allocation_calls(cluster: Cluster, wanted: calls.FromAllocation, extra: str = "") -> str:
    """The `allocation` call, with what all nodes share, and a call for each node that differs."""
    nodes = cluster.nodes
    for key in ("picked_gpus", "python", "setup", "wrap"):
        if len({getattr(node, key) for node in nodes}) == 1:
            wanted = replace(wanted, **{key: getattr(nodes[0], key)})
    lines = [call(f"allocation{extra}", to_fields(wanted))]
    usual = (wanted.picked_gpus, wanted.python, wanted.setup, wanted.wrap)
    for node in nodes:
        if wanted.job or (node.picked_gpus, node.python, node.setup, node.wrap) != usual:
            lines.append(_node_call(node, quote(node.name)))
    return "\n".join(lines)


def _nodes(cluster: Cluster) -> str:
    first = cluster.nodes[0]
    if cluster.allocation is None:
        here = first.via == "local" and first.name == this_host()
        return "\n".join(
            _node_call(node, _THIS_HOST if here and node is first else quote(node.name))
            for node in cluster.nodes
        )
    slurm = cluster.allocation.scheduler == "slurm"
    wanted = calls.FromAllocation(
        job=cluster.allocation.job_id, via=first.via if slurm and first.via != "srun" else None
    )
    return (
        "# Run it in an allocation. In this job it takes these nodes, and in any other job all.\n"
        + allocation_calls(cluster, wanted)
    )


def _node_call(node: Node, name: str) -> str:
    fields = to_fields(node, always=("via",))
    return call(f"node {name}", (f for f in fields if f[0] not in ("name", *_FROM_THE_JOB)))


def _environment(plan: Plan) -> str:
    shared = calls.shared_variables(plan.environment.scratch)
    rows = [[f"{name}={quote(value)}"] for name, value in shared.items()]
    activation = "".join(f"    {line}\n" for line in shell.activation(plan.environment) or [":"])
    return (
        f"# What was activated when this was exported.\nactivate() {{\n{activation}}}\n\n"
        f"# Exported to every process; {calls.NAME} is its benchmark's name.\n"
        f"{continued([['variables'], *rows])}"
    )


def _section(title: str, *parts: str) -> str:
    return "\n".join((f"# === {title} ".ljust(100, "="), *parts)).rstrip("\n") + "\n"


@functools.cache
def _plumbing() -> str:
    folder = Path(__file__).with_name("plumbing")
    parts = ((folder / f"{name}.sh").read_text(encoding="utf-8") for name in _PLUMBING)
    return "\n".join((shell.FUNCTIONS, *parts))
