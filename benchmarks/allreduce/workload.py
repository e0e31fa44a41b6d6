"""All-reduces of fp32 numbers, a series for each message size."""

from __future__ import annotations

import torch
import torch.distributed as dist

from harness.errors import Failure, Skip
from harness.job import Job
from harness.report import format_rate
from harness.timings import time_calls, warm_up

# A prime, so that a chunk in the wrong place shows; small, so that sums are exact in fp32.
_PERIOD = 251


def run(job: Job) -> None:
    if job.is_server:
        return
    if job.workers < 2:
        raise Skip("an all-reduce needs two or more ranks, and a strategy other than none")
    job.report.send_info()
    for index, (name, size) in enumerate(job.args.sizes.items()):
        _measure(job, name, size, timings_before=index * job.args.repeat)


def bus_gigabytes(size: int, ranks: int) -> float:
    """What each rank must send, at the least, whatever the algorithm: nccl-tests' definition."""
    return size * 2 * (ranks - 1) / ranks / 1e9


def _measure(job: Job, name: str, size: int, timings_before: int) -> None:
    args = job.args
    # Timed sums are of zeros, as any other value would overflow within a hundred calls.
    message = torch.zeros(size // 4, device=job.device)
    pattern = (torch.arange(len(message), device=job.device) % _PERIOD).float()

    def reduce() -> None:
        dist.all_reduce(message, group=job.worker_group)

    number = warm_up(job, reduce, args.seconds, job.largest)
    spent = 0.0
    for timing in range(1, args.repeat + 1):
        job.total(0)  # start together
        seconds = job.largest(time_calls(job, reduce, number))
        spent += seconds
        job.report.record(
            series=name,
            items=number * bus_gigabytes(size, job.workers),
            seconds=seconds,
            unit="GB/s",
            warmup=False,
            epoch=timings_before + timing,
            epochs=len(args.sizes) * args.repeat,
        )
        message += pattern + job.worker  # on top of the zeros, so that they are checked too
        reduce()
        _check(job, name, message, pattern)
        message.zero_()
    if job.worker == 0:
        call = spent / (number * args.repeat)
        job.report.say(
            f"{name:>8}: {call * 1e6:12,.1f} µs, algorithm {format_rate(size / call / 1e9)} GB/s, "
            f"bus {format_rate(job.report.rates()[name])} GB/s; sums are right"
        )


def _check(job: Job, name: str, message: torch.Tensor, pattern: torch.Tensor) -> None:
    wrong = int((message != pattern * job.workers + sum(range(job.workers))).sum())
    if wrong:
        raise Failure(
            f"wrong result: {wrong:,} of the {len(message):,} sums of a {name} all-reduce differ "
            f"on rank {job.worker}. Suspect the network, or a device's memory."
        )
