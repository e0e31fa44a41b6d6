"""The models of an ensemble, each on a device, handed to the loop together."""

from __future__ import annotations

import torch
import torch.distributed as dist
from torch import nn

from ensemble.windowed import WindowedRate
from harness.device import Precision
from harness.errors import Failure
from harness.job import Job
from harness.learner import Learner
from harness.loop import Loop, prepare
from vision.footprint import check_fit
from vision.models import build_model, images_for
from vision.sources import open_data


class Member(Learner):
    """A model whose learning rate follows its own loss, and no schedule."""

    def __init__(
        self, job: Job, name: str, model: nn.Module, device: torch.device, precision: Precision
    ) -> None:
        super().__init__(job, name, model, device, precision)
        self._rate = WindowedRate(job.args.lr, job.args.lr_factor, job.args.lr_floor, device)
        self.optimizer.param_groups[0]["lr"] = self._rate.lr
        self._steps = 0

    def start_epoch(self, epoch: int) -> None:
        if epoch == 1:  # warm-up belongs to no window
            self._rate.forget()
            self._steps = 0
        elif self.job.args.window is None:
            self._rate.close_window()

    def observe(self, loss: torch.Tensor) -> None:
        super().observe(loss)
        if self.job.workers > 1:  # the copies of a model must all choose the same rate
            loss = loss.clone()
            dist.all_reduce(loss)
        self._rate.add(loss)

    def after_step(self) -> None:
        self._steps += 1
        if self.job.args.window and self._steps % self.job.args.window == 0:
            self._rate.close_window()


def run(job: Job) -> None:
    args = job.args
    names = [name.strip() for name in args.models.split(",")]
    _refuse_what_does_not_apply(job, names)
    precision = prepare(job)
    images = images_for(job, names, precision)
    devices = [job.device]
    if job.on_gpu and job.ranks.size == 1:
        devices = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    members: list[Learner] = []
    for index, name in enumerate([] if args.mode == "loader" else names):
        model = build_model(name, images)
        check_fit(job, name, model, images)
        label = name if names.count(name) == 1 else f"{name}-{names[: index + 1].count(name)}"
        members.append(Member(job, label, model, devices[index % len(devices)], precision))
    job.report.info["models"] = {member.name: str(member.device) for member in members}
    if len(devices) > len(names):
        job.report.note(f"{len(names)} models leave {len(devices) - len(names)} GPUs idle.")
    Loop(job, open_data(job, images), members).run()


def _refuse_what_does_not_apply(job: Job, names: list[str]) -> None:
    args = job.args
    if len(names) < 2:
        raise Failure("an ensemble needs two or more --models. For one, use the vision workload.")
    if job.strategy == "pserver":
        raise Failure("parameter servers hold one model. Use --strategy none, ddp or fsdp.")
    if args.optimizer != "sgd" or args.lr_schedule != "constant" or args.warmup_epochs:
        raise Failure(
            "the windowed SGD sets its own rate: leave out --optimizer, --lr-schedule and "
            "--warmup-epochs"
        )
    if args.lr < args.lr_floor:
        raise Failure(f"--lr {args.lr:g} is under --lr-floor {args.lr_floor:g}. Lower the floor.")
