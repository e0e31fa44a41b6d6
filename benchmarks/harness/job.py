"""What a workload is handed: its flags, device, fellow ranks and report."""

from __future__ import annotations

import argparse
import time
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from harness import group, host
from harness.device import choose_device, describe
from harness.errors import Failure
from harness.ranks import Ranks
from harness.report import Report


@dataclass(frozen=True)
class Job:
    args: argparse.Namespace
    ranks: Ranks
    device: torch.device
    report: Report
    scratch: Path
    cleanup: ExitStack  # closed at the end, also on SIGTERM
    strategy: str
    workers: int  # ranks that share the work: not the servers, and 1 with strategy `none`
    worker_group: Any = None

    @property
    def on_gpu(self) -> bool:
        return self.device.type == "cuda"

    @property
    def worker(self) -> int:
        return 0 if self.strategy == "none" else self.ranks.rank

    @property
    def is_server(self) -> bool:
        return self.worker >= self.workers

    def tuned(self, name: str, helps: bool = True) -> bool:
        """Decide whether to use a tuning, and record that with the result."""
        used = helps and name not in self.args.no_tune
        self.report.info["tunings"][name] = used
        return used

    def largest(self, value: float) -> float:
        """Agree with the other workers on a value. It waits for them and for the device."""
        return self._reduce(value, dist.ReduceOp.MAX)

    def total(self, value: float) -> float:
        return self._reduce(value, dist.ReduceOp.SUM)

    def _reduce(self, value: float, operation: Any) -> float:
        if self.workers == 1:
            return value
        shared = torch.tensor(value, dtype=torch.float64, device=self.device)
        dist.all_reduce(shared, operation, self.worker_group)
        return shared.item()


def open_job(
    args: argparse.Namespace, ranks: Ranks, report: Report, scratch: Path, cleanup: ExitStack
) -> Job:
    strategy = args.strategy or ("ddp" if ranks.size > 1 else "none")
    workers = _count_workers(strategy, ranks, args.servers)
    device = choose_device(args.device, ranks)
    torch.set_num_threads(host.thread_count(ranks.local_size))
    torch.manual_seed(args.seed)
    report.info.update(describe(device), threads=torch.get_num_threads(), strategy=strategy)
    report.info.update(local_rank=ranks.local_rank)
    job = Job(args, ranks, device, report, scratch, cleanup, strategy, workers)
    if job.on_gpu:
        torch.backends.cudnn.benchmark = job.tuned("cudnn_benchmark")
    elif job.tuned("keep_freed_memory"):
        report.info["tunings"]["keep_freed_memory"] = host.keep_freed_memory()
    if strategy != "none":
        group.join(ranks, device, args.connect_timeout)
    if strategy == "pserver":
        return replace(job, worker_group=dist.new_group(list(range(workers))))
    return job


def close_job(job: Job) -> None:
    """Leave together: a rank that goes early takes connections that the others still read."""
    if job.strategy == "none":
        return
    # Servers do not wait, as they may have had nothing to do since the start.
    if not job.is_server:
        job.total(0)
    # Gloo's threads need the GIL to free their last tensors, and torch 2.4 deadlocks by holding
    # it while it joins them.
    time.sleep(0.1)
    dist.destroy_process_group()


def _count_workers(strategy: str, ranks: Ranks, servers: int) -> int:
    if strategy == "none":
        return 1
    if ranks.launcher is None:
        raise Failure(
            f"--strategy {strategy} needs ranks, and RANK is not set. "
            "Start this under torchrun, srun or mpirun."
        )
    if strategy != "pserver":
        return ranks.size
    if servers >= ranks.size:
        raise Failure(
            f"--servers {servers} leaves no trainer among {ranks.size} ranks. "
            f"Start at least {servers + 1}."
        )
    return ranks.size - servers
