"""One model on one device, and what it does with a batch."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from harness.batches import PADDING, Batch
from harness.device import Precision
from harness.job import Job
from harness.pserver import RemoteOptimizer
from harness.recipe import batches_per_step, make_optimizer, scheduled_lr
from harness.stages import StageTimer
from harness.strategies import distribute, keeping_gradients_local


class Learner:
    """Nothing in `feed` reads a value from the device, so the host can run ahead of it."""

    def __init__(
        self, job: Job, name: str, model: nn.Module, device: torch.device, precision: Precision
    ) -> None:
        self.job, self.name, self.device = job, name, device
        self.training = job.args.mode == "train"
        self.model = model.to(device).train(self.training)
        self.timer = StageTimer(device, job.args.sync_all)
        self._precision = precision
        self._spread = distribute(job, self.model)
        self._forward = torch.compile(self._spread) if job.args.compile else self._spread
        self._batches_per_step = batches_per_step(job)
        self._loss_sum = torch.zeros((), device=device)
        self._losses = 0
        self._scaler = torch.amp.GradScaler(device.type, enabled=precision.half == torch.float16)
        self.optimizer = self.make_optimizer()

    def make_optimizer(self) -> torch.optim.Optimizer:
        if self.job.strategy == "pserver":
            return RemoteOptimizer(self.job, self.model)
        return make_optimizer(self.job, self.model.parameters())

    def start_epoch(self, epoch: int) -> None:
        self.optimizer.param_groups[0]["lr"] = scheduled_lr(self.job.args, epoch)

    def feed(self, batch: Batch, ends_step: bool) -> None:
        self.timer.mark()
        batch = batch.to(self.device)
        if not self.training:
            with torch.no_grad(), self._precision.autocast(self.device):
                self._forward(*batch.inputs)
            self.timer.lap("compute")
            return
        with nullcontext() if ends_step else keeping_gradients_local(self._spread):
            with self._precision.autocast(self.device):
                output = self._forward(*batch.inputs)
                loss = cross_entropy(
                    output, batch.target, label_smoothing=self.job.args.label_smoothing
                )
            self.observe(loss.detach())
            self._backward(self._scaler.scale(loss / self._batches_per_step))
        if ends_step:
            self._scaler.step(self.optimizer)
            self._scaler.update()
            self.optimizer.zero_grad()
            self.after_step()
            self.timer.lap("optimiser")

    def observe(self, loss: torch.Tensor) -> None:
        self._loss_sum += loss
        self._losses += 1

    def after_step(self) -> None:
        """Let a subclass adapt its optimiser."""

    def take_figures(self) -> dict[str, float]:
        """Give the mean loss since the last call, and the learning rate. Waits for the device."""
        if not self._losses:
            return {}
        loss = self._loss_sum.item() / self._losses
        self._loss_sum.zero_()
        self._losses = 0
        return {"loss": loss, "lr": float(self.optimizer.param_groups[0]["lr"])}

    @torch.no_grad()
    def accuracy(self, held_out: Iterable[Batch]) -> float:
        right, seen = torch.zeros(2, dtype=torch.int64, device=self.device)
        self.model.eval()
        for batch in held_out:
            inputs, target, _ = batch.to(self.device)
            with self._precision.autocast(self.device):
                right += (self.model(*inputs).argmax(-1) == target).sum()
            seen += (target != PADDING).sum()
        self.model.train(self.training)
        if self.job.strategy == "fsdp":
            self.model.reshard()  # type: ignore[operator]
        return int(right) / int(seen)

    def _backward(self, loss: Any) -> None:
        if self.job.strategy != "ddp":
            loss.backward()
            self.timer.lap("compute")
            return
        # DDP waits for the other ranks in a callback at the end of the pass. Ours is queued
        # first, and so parts this rank's own time, which names a straggler, from that wait.
        engine = torch.autograd.Variable._execution_engine
        loss.register_hook(lambda _: engine.queue_callback(lambda: self.timer.lap("compute")))
        loss.backward()
        self.timer.lap("communication")
