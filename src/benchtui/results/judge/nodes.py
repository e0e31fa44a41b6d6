"""Each node and GPU as it is now, for the meters on a screen and the map in a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from benchtui.results.judge.blame import HARDWARE_CHECKS, findings_by_place
from benchtui.results.read.node import NodeData
from benchtui.results.read.run import RunData
from benchtui.results.summary import (
    BenchmarkResult,
    CheckStatus,
    GpuState,
    NodeState,
    Problem,
    ProcessResult,
    worst,
)
from benchtui.telemetry.findings import Finding, health_of, worst_health
from benchtui.telemetry.rules.conditions import slowdowns
from benchtui.telemetry.sample import GpuReading, parse_sample
from benchtui.telemetry.window import GpuWindow


class _Work(NamedTuple):
    """The process that uses a GPU or node now, or else the last one that did."""

    process: ProcessResult
    benchmark: BenchmarkResult


class NodeStates:
    """Builds a node's state again only when it has a new sample, or the results have moved."""

    def __init__(self, run: RunData) -> None:
        self._run = run
        self._results_state: object = None
        self._work: dict[str, _Work] = {}
        self._statuses: dict[str | None, CheckStatus] = {}  # of the places that have a problem
        self._under_load: dict[str, list[GpuWindow]] = {}  # by node
        self._findings: Mapping[str, tuple[Finding, ...]] = {}  # by place
        self._measured: frozenset[str] = frozenset()
        self._states: dict[str, NodeState] = {}
        self._built_for: dict[str, object] = {}

    def current(
        self,
        results: Sequence[BenchmarkResult],
        problems: Sequence[Problem],
        findings: Sequence[Finding],
    ) -> tuple[NodeState, ...]:
        """`findings` are those that belong to the whole run, and not to one of its benchmarks."""
        self._take_results(results, problems, findings)
        for name, node in self._run.nodes.items():
            inputs = (node.seen, node.state, node.whole_run.samples, self._results_state)
            if inputs != self._built_for.get(name):
                self._built_for[name] = inputs
                state = self._node_state(node)
                # A screen redraws what is not the same object, so an equal one is kept.
                if state != self._states.get(name):
                    self._states[name] = state
        return tuple(self._states.values())

    def _take_results(
        self,
        results: Sequence[BenchmarkResult],
        problems: Sequence[Problem],
        findings: Sequence[Finding],
    ) -> None:
        run = self._run
        statuses = _statuses(problems)
        news = sum(benchmark.version for benchmark in run.benchmarks.values())
        answered = sum(node.inventory is not None for node in run.nodes.values())
        state = (news, answered, run.is_live, statuses, findings)
        if state != self._results_state:
            self._results_state = state
            self._statuses = statuses
            places = sum(len(node.gpus) or 1 for node in run.nodes.values())
            self._work = _latest_work(results, places)
            self._under_load = _under_load(run)
            self._findings = findings_by_place(results, findings)
            self._measured = frozenset().union(*(result.hardware.measured for result in results))

    def _node_state(self, node: NodeData) -> NodeState:
        # A lost node's last sample says nothing of how it is now.
        latest: Mapping[str, object] = {}
        if node.state == "ready":
            latest = node.latest
        sample = parse_sample(latest, len(node.gpus))
        gpus = [self._gpu_state(node, at, reading) for at, reading in enumerate(sample.gpus)]
        findings = self._findings.get(node.name, ())
        # A node with GPUs has been measured if they have.
        own_health = health_of(findings, was_measured=bool(gpus) or node.name in self._measured)
        return NodeState(
            name=node.name,
            state=node.state,
            message=node.message,
            inventory=node.inventory,
            now=sample.host,
            whole_run=node.whole_run.host,
            ports=node.whole_run.ports,
            first_sample=node.whole_run.began,
            gpus=tuple(gpus),
            history=node.recorder.history,
            status=worst([self._status(node.name), *(gpu.status for gpu in gpus)]),
            health=worst_health([own_health, *(gpu.health for gpu in gpus)]),
            findings=findings,
        )

    def _gpu_state(self, node: NodeData, position: int, reading: GpuReading) -> GpuState:
        gpu = node.gpus[position]
        where = f"{node.name}/{gpu.label}"
        process_id = rate = unit = relative = None
        if where in self._work:
            work = self._work[where]
            process_id = work.process.id
            rate = _rate_of_one_gpu(work)
            unit = work.process.unit
            relative = work.benchmark.relative.get(where)
        findings = self._findings.get(where, ())
        return GpuState(
            gpu=gpu,
            where=where,
            position=position,
            now=reading.meters,
            whole_run=node.whole_run.gpus[position],
            under_load=self._under_load[node.name][position],
            throttle=slowdowns(reading.meters.get("reasons")),
            foreign=len(reading.foreign),
            error=reading.error or gpu.error,
            process=process_id,
            rate=rate,
            unit=unit,
            relative=relative,
            status=self._status(where),
            health=health_of(findings, was_measured=where in self._measured),
            findings=findings,
        )

    def _status(self, where: str) -> CheckStatus:
        if where in self._statuses:
            return self._statuses[where]
        if where in self._work:
            return "pass"
        return "n/a"


def _statuses(problems: Sequence[Problem]) -> dict[str | None, CheckStatus]:
    """Return the worst status in each place. A warning about the program marks no place."""
    statuses: dict[str | None, CheckStatus] = {}
    for problem in problems:  # failures come first
        check = problem.check
        if check.status == "fail" or check.name in HARDWARE_CHECKS:
            statuses.setdefault(check.where, check.status)
    return statuses


def _under_load(run: RunData) -> dict[str, list[GpuWindow]]:
    """Return each node's GPUs over the measured windows of the benchmarks that are over."""
    windows = {name: list(node.under_load) for name, node in run.nodes.items()}
    for benchmark in run.benchmarks.values():
        if benchmark.ended is not None or not run.is_live:
            for process in benchmark.processes:
                process.add_windows_to(windows[process.node.name])
    return windows


def _latest_work(results: Sequence[BenchmarkResult], places: int) -> dict[str, _Work]:
    """Go back through the benchmarks until each of so many places has its work."""
    work: dict[str, _Work] = {}
    for result in reversed(results):
        if result.status == "skip":
            continue
        for process in result.processes:
            if len(process.gpus) <= 1:
                work.setdefault(process.where, _Work(process, result))
                continue
            for gpu in process.gpus:
                work.setdefault(f"{process.spec.node}/{gpu.label}", _Work(process, result))
        if len(work) >= places:
            break
    return work


def _rate_of_one_gpu(work: _Work) -> float | None:
    """Return the process's rate, unless that is the rate of several GPUs together."""
    is_whole_jobs = (
        work.process.spec.rank is not None and work.benchmark.spec.metrics.scope == "job"
    )
    if is_whole_jobs or len(work.process.gpus) != 1:
        return None
    return work.process.rate
