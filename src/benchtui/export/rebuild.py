"""The plan that an exported script describes, from the notes that it hands over."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchtui.cluster.model import Cluster
from benchtui.errors import InputError
from benchtui.export import calls
from benchtui.export.notes import Note, read_benchmark, read_settings
from benchtui.export.script_nodes import script_nodes
from benchtui.plan.model import Environment, Plan
from benchtui.plan.planner import skip_reason
from benchtui.suite.model import Benchmark


def rebuild(notes: Sequence[Note], allocated: Cluster | None, current: Environment) -> Plan:
    """`allocated` is the job that the script runs in, and `current` what it has activated."""
    settings = read_settings(notes)
    cluster = replace(script_nodes(notes, allocated), ssh_config=settings.ssh_config)
    environment = replace(
        current,
        python=settings.python,
        setup=settings.setup,
        wrap=settings.wrap,
        device=settings.device,
        scratch=settings.scratch,
    )
    # Where the exporting installation is gone, this one's Python and workloads stand in.
    if os.path.exists(settings.launcher_python):
        environment = replace(
            environment, launcher_python=settings.launcher_python, python_name=settings.python_name
        )
    if os.path.isdir(settings.workloads):
        environment = replace(environment, workloads=settings.workloads)
    benchmarks = [
        replace(
            benchmark,
            command=moved(benchmark.command, settings.workloads, environment.workloads),
            skip=skip_reason(benchmark, len(cluster.nodes)),
        )
        for benchmark in _benchmarks(notes)
    ]
    again = [benchmark for benchmark in benchmarks if benchmark.skip is None]
    for round in range(2, settings.repeat + 1):
        benchmarks += (replace(b, name=f"{b.name}#{round}", repeat_of=b.name) for b in again)
    return Plan(
        settings.suite,
        settings.suite_path,
        tuple(benchmarks),
        cluster,
        environment,
        settings.options,
        settings.profile,
    )


def _benchmarks(notes: Sequence[Note]) -> Iterator[Benchmark]:
    shared: dict[str, str] = {}
    names = set()
    for note in notes:
        for word in note.words if note.function == "variables" else ():
            name, equals, value = word.partition("=")
            if not equals:
                raise InputError(f'{note.where}: variables: write "{word}" as NAME=VALUE.')
            shared[name] = value
    for note in notes:
        if note.function == "bench":
            benchmark = read_benchmark(note)
            if benchmark.name in names:
                raise InputError(f"{note.where}: {benchmark.name} is there twice. Rename one.")
            names.add(benchmark.name)
            yield replace(benchmark, env={**calls.named(shared, benchmark.name), **benchmark.env})


def moved(command: Sequence[str], old: str, new: str) -> tuple[str, ...]:
    """The command, with the built-in workloads in another folder."""
    return tuple(new + w[len(old) :] if old and w.startswith(f"{old}/") else w for w in command)
