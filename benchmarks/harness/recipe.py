"""The optimiser, its learning rate and its batch size."""

from __future__ import annotations

import argparse
import math
from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.sgd import sgd

from harness.errors import Failure
from harness.job import Job

_SGD_OPTIONS = ("lr", "momentum", "weight_decay", "dampening", "nesterov", "maximize")


class _ShardedSgd(torch.optim.SGD):
    """Fused SGD on this rank's shards, since torch has none for FSDP's distributed tensors."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        weights = [weight for weight in group["params"] if weight.grad is not None]
        buffers = [self.state[weight]["momentum_buffer"] for weight in weights if group["momentum"]]
        sgd(
            [weight.to_local() for weight in weights],
            [weight.grad.to_local() for weight in weights],
            [buffer.to_local() for buffer in buffers] or [None] * len(weights),
            fused=True,
            grad_scale=getattr(self, "grad_scale", None),
            found_inf=getattr(self, "found_inf", None),
            **{name: group[name] for name in _SGD_OPTIONS},
        )


def make_optimizer(job: Job, parameters: Iterable[torch.Tensor]) -> torch.optim.Optimizer:
    args = job.args
    # A fused step also skips fp16 overflows on the device, where any other asks the host.
    fused = job.tuned("fused_optimizer") or None
    options: dict[str, Any] = {"lr": args.lr, "weight_decay": args.weight_decay, "fused": fused}
    if args.optimizer == "adam":
        return torch.optim.AdamW(parameters, **options)
    kind = _ShardedSgd if fused and job.strategy == "fsdp" else torch.optim.SGD
    optimizer = kind(parameters, momentum=args.momentum, **options)
    if args.momentum:
        # Fused SGD leaves these uninitialised if the first step overflows, as it often does.
        for parameter in optimizer.param_groups[0]["params"]:
            optimizer.state[parameter]["momentum_buffer"] = torch.zeros_like(parameter)
    return optimizer


def scheduled_lr(args: argparse.Namespace, epoch: int) -> float:
    """Give the learning rate of an epoch, counted from 1."""
    peak: float = args.lr
    warmup: int = args.warmup_epochs
    if epoch <= warmup:
        return peak * epoch / warmup
    if args.lr_schedule == "cosine":
        return peak * (1 + math.cos(math.pi * (epoch - warmup - 1) / (args.epochs - warmup))) / 2
    return peak


def batches_per_step(job: Job) -> int:
    """Give the number of batches whose gradients add up to --optimizer-batch-size."""
    wanted: int | None = job.args.optimizer_batch_size
    at_once: int = job.args.batch_size * job.workers
    if wanted is None or job.args.mode != "train":
        return 1
    if wanted % at_once:
        raise Failure(
            f"--optimizer-batch-size {wanted} is not a multiple of {at_once} (--batch-size "
            f"{job.args.batch_size} on {job.workers} ranks). Try {wanted + -wanted % at_once}."
        )
    return wanted // at_once
