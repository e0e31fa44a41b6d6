"""Synchronous parameter servers on torch.distributed's point-to-point messages.

Each server owns one slice of the flattened weights, and the optimiser's state for it. At every
step each trainer sends each server its slice of the gradient, and gets the new weights back.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

from harness.job import Job
from harness.recipe import make_optimizer

# The first trainer announces each step by its learning rate, and the end by this.
_STOP = -1.0


class RemoteOptimizer(torch.optim.Optimizer):
    """The trainer's side: an optimiser whose step happens on the servers."""

    # GradScaler then hands over `grad_scale` and `found_inf`, and does not wait for the device.
    _step_supports_amp_scaling = True

    def __init__(self, job: Job, model: nn.Module) -> None:
        self._weights = list(model.parameters())
        super().__init__(self._weights, {"lr": job.args.lr})
        self._job = job
        self._control: Any = dist.new_group(backend="gloo")
        self._servers = range(job.workers, job.ranks.size)
        self._flat = _flatten(self._weights)
        pieces = torch.split(self._flat, [weight.numel() for weight in self._weights])
        self._views = [piece.view(weight.shape) for piece, weight in zip(pieces, self._weights)]

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        self._announce(self.param_groups[0]["lr"])
        gradient = _flatten(
            torch.zeros_like(w) if w.grad is None else w.grad for w in self._weights
        )
        scale, overflowed = getattr(self, "grad_scale", None), getattr(self, "found_inf", None)
        if scale is not None and overflowed is not None:
            # A trainer whose fp16 gradient overflowed sits this step out.
            gradient.div_(scale).masked_fill_(overflowed > 0, 0)
        _transfer(dist.isend, gradient.tensor_split(len(self._servers)), self._servers)
        _transfer(dist.irecv, self._flat.tensor_split(len(self._servers)), self._servers)
        torch._foreach_copy_(list(self._weights), self._views)

    def release_servers(self) -> None:
        self._announce(_STOP)

    def _announce(self, value: float) -> None:
        if self._job.worker == 0:
            for server in self._servers:
                dist.send(torch.tensor([value], dtype=torch.float64), server, self._control)


def serve(job: Job, model: nn.Module) -> None:
    """Be a server until the trainers are done. All ranks built `model` from the same seed."""
    control: Any = dist.new_group(backend="gloo")
    slices = _flatten(model.parameters()).tensor_split(job.args.servers)
    weights = slices[job.worker - job.workers].to(job.device, copy=True)
    optimizer = make_optimizer(job, [weights])
    gradients = weights.new_empty(job.workers, len(weights))
    trainers = range(job.workers)
    job.report.say(f"serving {len(weights):,} weights to {job.workers} trainers")
    announced = torch.zeros(1, dtype=torch.float64)
    while True:
        dist.recv(announced, 0, control)
        if announced.item() == _STOP:
            return
        optimizer.param_groups[0]["lr"] = announced.item()
        _transfer(dist.irecv, gradients.unbind(), trainers)
        weights.grad = gradients.mean(0)
        optimizer.step()
        _transfer(dist.isend, [weights] * job.workers, trainers)


def _flatten(tensors: Iterable[torch.Tensor]) -> torch.Tensor:
    return torch.cat([tensor.detach().reshape(-1) for tensor in tensors])


def _transfer(operation: Any, tensors: Iterable[torch.Tensor], peers: range) -> None:
    messages = [dist.P2POp(operation, tensor, peer) for tensor, peer in zip(tensors, peers)]
    for request in dist.batch_isend_irecv(messages):
        request.wait()  # on NCCL this holds back the stream, not the host
