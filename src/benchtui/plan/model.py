"""The plan that the runner carries out and the exporters print."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from benchtui.cluster.model import Cluster
from benchtui.suite.model import Benchmark

Device = Literal["auto", "cuda", "cpu"]


@dataclass(frozen=True)
class Environment:
    """What the user activated and asked for, for every node. It holds no secret."""

    launcher_python: str  # used on the nodes where this path exists
    workloads: str  # the launcher's folder of built-in workloads
    python_name: str = "python"  # the name in launcher_python's folder that starts it
    python: str | None = None  # --python
    setup: tuple[str, ...] = ()
    wrap: tuple[str, ...] = ()
    device: Device = "auto"
    scratch: str | None = None
    modules: tuple[str, ...] = ()  # loaded environment modules
    variables: Mapping[str, str] = field(default_factory=dict)  # PATH, CONDA_PREFIX, NCCL_*, …


@dataclass(frozen=True)
class Plan:
    suite: str
    suite_path: str | None
    benchmarks: tuple[Benchmark, ...]  # in order, the skipped ones too
    cluster: Cluster
    environment: Environment
    # The options of `benchtui run` that say where things come from (-c, --nodes, --set, …).
    # With --select they rerun one case; a command given after `--` ends them.
    options: tuple[str, ...] = ()
    profile: bool = False
    baseline: str | None = None  # set at the start: the path of the run's own copy of it

    @property
    def runnable(self) -> tuple[Benchmark, ...]:
        return tuple(benchmark for benchmark in self.benchmarks if benchmark.skip is None)


@dataclass(frozen=True)
class Process:
    """One process of a benchmark, placed on a node."""

    id: str  # its folder under procs/
    node: str
    gpus: tuple[int, ...] = ()  # those it works on, as positions in the node's Inventory.gpus
    rank: int | None = None
    job: int = 0  # which distributed job, under `each`
    server: bool = False  # a parameter server: it measures nothing and is no device
    cores: tuple[int, ...] = ()  # those it is bound to; empty if it is not bound
    threads: int = 1  # its share of the node's cores
    wrap: tuple[str, ...] = ()  # the run's, the node's and the entry's, outermost first
    command: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)  # the planned variables
