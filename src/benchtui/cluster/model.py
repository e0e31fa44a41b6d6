"""The nodes as the launcher knows them, and what each says of itself once it has answered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

Via = Literal["local", "ssh", "srun"]


@dataclass(frozen=True)
class Node:
    name: str
    via: Via = "ssh"
    address: str | None = None  # what to connect to, where that is not the name
    user: str | None = None
    port: int | None = None
    key: str | None = None  # path of a private key
    python: str | None = None
    setup: tuple[str, ...] = ()
    wrap: tuple[str, ...] = ()
    cores: int | None = None  # how many the allocation has here
    job_gpus: tuple[int, ...] | None = None  # the allocation's own; None sets no limit
    picked_gpus: tuple[int, ...] | None = None  # the user's choice among them; None is all
    het_group: int | None = None
    slurm_name: str | None = None  # the scheduler's name for it, where that differs


@dataclass(frozen=True)
class Allocation:
    scheduler: Literal["slurm", "pbs"]
    job_id: str
    ends_at: float | None = None  # Unix time
    partition: str | None = None
    account: str | None = None
    gpus_here: int | None = None  # the job's on the launcher's node, where that is all that is told


@dataclass(frozen=True)
class Cluster:
    nodes: tuple[Node, ...]
    allocation: Allocation | None = None
    ssh_config: str | None = None
    gpus_known: bool = True  # False where Slurm would not tell which GPUs are the job's


@dataclass(frozen=True)
class SystemFile:
    nodes: tuple[Node, ...]  # the main node first; empty if the file lists none
    values: Mapping[str, Any] = field(default_factory=dict)  # `system:`, for ${system.…}
    shared: Node | None = None  # its settings for all nodes, where it lists none


@dataclass(frozen=True)
class Gpu:
    """A GPU or MIG slice. Memory is in MiB, power in W, clocks in MHz; None is unknown."""

    index: int  # NVML's; MIG slices share their card's
    id: str  # its entry in CUDA_VISIBLE_DEVICES
    mig: int | None = None  # the slice's number on its card
    name: str | None = None
    uuid: str | None = None
    memory: float | None = None
    power_limit: float | None = None
    power_limit_default: float | None = None
    sm_clock_max: float | None = None
    pcie_width_max: int | None = None
    cores: tuple[int, ...] = ()  # the cores near it
    source: Literal["nvml", "allocation", "torch"] = "nvml"  # only NVML's have meters
    error: str | None = None  # why it cannot be used, such as "lost"

    @property
    def label(self) -> str:
        return f"gpu{self.index}" if self.mig is None else f"gpu{self.index}.{self.mig}"


@dataclass(frozen=True)
class Inventory:
    name: str
    hostname: str = ""
    addresses: tuple[str, ...] = ()
    cores: tuple[int, ...] = ()  # those that we may use
    numa: tuple[tuple[int, ...], ...] = ()  # the same cores, by NUMA node
    cpu: str | None = None
    memory: float | None = None  # MiB
    kernel: str | None = None
    driver: str | None = None
    driver_cuda: str | None = None
    gpus: tuple[Gpu, ...] = ()  # those of this run
    gpus_installed: int | None = None  # NVML's count, whatever the allocation or the user chose
    gpu_problem: str | None = None  # why NVML does not work, on a node that has the library
    versions: Mapping[str, str] = field(default_factory=dict)  # python, torch, cuda, nccl, …
