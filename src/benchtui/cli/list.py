"""benchtui list"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import click

from benchtui.cli.options import common_options
from benchtui.text import count, duration, one_line

if TYPE_CHECKING:
    from benchtui.cluster.model import Node
    from benchtui.launch.options import Options
    from benchtui.suite.model import Benchmark, Entry, Spread

    Row = tuple[Entry, str | None]  # with the reason why it is skipped here


@click.command("list")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with each entry's arguments.")
@common_options
def command(options: Options, as_json: bool) -> None:
    """Show the suite, resolved. No node is contacted."""
    import gc
    import json

    from benchtui.cluster.choose import narrow
    from benchtui.launch.prepare import read_cluster, read_suite
    from benchtui.suite.select import matching

    suite = read_suite(options)
    gc.freeze()  # or the collector walks a large suite again and again while it is printed
    nodes = narrow(read_cluster(options), options.nodes, options.gpus).nodes
    entries = matching(suite, options.select, options.exclude)
    skips = _skips([entry.benchmark for entry in entries], nodes, options.device == "cpu")
    rows = list(zip(entries, skips, strict=True))
    if as_json:
        click.echo("[\n" + ",\n".join(json.dumps(_record(*row)) for row in rows) + "\n]")
    else:
        click.echo("\n".join(_table(rows)))
        click.echo(f"\n{one_line(suite.name)}: {_totals(rows)} on {count(len(nodes), 'node')}")


def _skips(
    benchmarks: Sequence[Benchmark], nodes: Sequence[Node], cpu_only: bool
) -> Iterator[str | None]:
    """Where the allocation tells each node's GPUs, the skips that depend on them are known too."""
    from benchtui.cluster.model import Gpu, Inventory
    from benchtui.plan.model import Environment
    from benchtui.plan.place import place
    from benchtui.plan.planner import skip_reason

    def inventory(node: Node) -> Inventory:
        picked = [i for i in node.job_gpus or () if i in (node.picked_gpus or (i,))]
        gpus = tuple(Gpu(index, str(index)) for index in picked)
        return Inventory(node.name, cores=tuple(range(node.cores or 1)), gpus=gpus)

    inventories = [inventory(node) for node in nodes]
    known = not cpu_only and all(node.gpus for node in inventories)
    placed: dict[object, str | None] = {}
    for benchmark in benchmarks:
        reason = skip_reason(benchmark, len(nodes))
        if known and reason is None:
            shape = benchmark.spread, benchmark.requires, benchmark.workload
            if shape not in placed:
                placed[shape] = place(benchmark, inventories, Environment("", "")).skip
            reason = placed[shape]
        yield reason


def _record(entry: Entry, skip: str | None) -> dict[str, Any]:
    benchmark = entry.benchmark
    limit = benchmark.max_duration
    return {
        "name": entry.name,
        "enabled": entry.enabled,
        "tags": benchmark.tags,
        "weight": benchmark.weight,
        "max_duration": int(limit) if limit and limit == int(limit) else limit,
        "plan": entry.plan,
        "argv": entry.argv,
        "skip": skip,
        "group": entry.group,
        "description": entry.description,
        "command": benchmark.command,
        "cwd": benchmark.cwd,
        "workload": benchmark.workload,
        "stand_in": benchmark.stand_in,
    }


def _table(rows: Sequence[Row]) -> Iterator[str]:
    cells = [("NAME", "PLAN", "LIMIT", "TAGS", "NOTE")]
    for entry, skip in rows:
        benchmark = entry.benchmark
        note = f"skipped: {skip}" if skip else benchmark.stand_in or entry.description or ""
        cells.append(
            (
                entry.name,
                _plan(benchmark.spread),
                duration(benchmark.max_duration) if benchmark.max_duration else "none",
                _tags(benchmark.tags),
                one_line(note) if entry.enabled else "disabled",
            )
        )
    widths = [min(44, max(len(row[column]) for row in cells)) for column in range(5)]
    for row in cells:
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _tags(tags: Sequence[str]) -> str:
    fitting = sum(length <= 32 for length in accumulate(len(tag) + 1 for tag in tags))
    more = f" +{len(tags) - fitting}" if fitting < len(tags) else ""
    return one_line(",".join(tags[:fitting]) + more)


def _plan(spread: Spread) -> str:
    if spread.method == "distributed":
        return " ".join(filter(None, ("each" * spread.each, spread.scale, spread.strategy)))
    return f"njobs {spread.n}" if spread.method == "njobs" else spread.method


def _totals(rows: Sequence[Row]) -> str:
    disabled = sum(not entry.enabled for entry, _ in rows)
    skipped = sum(entry.enabled and skip is not None for entry, skip in rows)
    parts = {"to run": len(rows) - disabled - skipped, "skipped": skipped, "disabled": disabled}
    return ", ".join(f"{n:,} {word}" for word, n in parts.items() if n or word == "to run")
