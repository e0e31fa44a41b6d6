"""The loop of every trainer: warm-up, timed epochs, and what comes between them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from harness.batches import Batch, Data
from harness.checkpoints import checkpoint_folder, save_checkpoint
from harness.device import Precision, choose_precision, synchronize
from harness.errors import Failure
from harness.job import Job
from harness.learner import Learner
from harness.pace import Pace
from harness.profiles import start_profile
from harness.pserver import RemoteOptimizer
from harness.recipe import batches_per_step
from harness.report import format_rate
from harness.scratch import require_space
from harness.stages import StageTimer, stage_table

_DEFAULT_SECONDS = 2.0
_COMPILE_CACHE_BYTES = 500_000_000
_TOGETHER = "all"  # the series of several models as one


def prepare(job: Job) -> Precision:
    """Settle the flags whose defaults depend on the device."""
    args = job.args
    if job.strategy == "pserver" and args.mode != "train":
        raise Failure(f"--mode {args.mode} leaves parameter servers idle. Use --strategy ddp.")
    if args.with_test and args.mode == "loader":
        raise Failure("--with-test needs a model, and --mode loader runs none")
    precision = choose_precision("fp32" if args.mode == "loader" else args.precision, job.device)
    args.batch_size = args.batch_size or (128 if job.on_gpu else 16)
    job.report.info.update(precision=precision.name, batch_size=args.batch_size, mode=args.mode)
    job.report.info["tunings"]["compile"] = args.compile
    if args.compile:
        require_space(job.scratch, _COMPILE_CACHE_BYTES, "the compile cache")
    if args.sync_all and job.on_gpu:
        job.report.note("--sync-all made the host wait for the GPU after every stage.")
    return precision


class Loop:
    """Feeds one stream of batches to any number of models; to none, to measure the loader."""

    def __init__(self, job: Job, data: Data, learners: list[Learner]) -> None:
        self.job, self.data, self.learners = job, data, learners
        self.timer = StageTimer(job.device, job.args.sync_all)
        self._batches_per_step = batches_per_step(job)
        self._items = 0
        self._epochs_done = 0

    def run(self) -> None:
        job, args = self.job, self.job.args
        checkpoints = checkpoint_folder(job, self.learners)
        self._introduce()
        self._warm_up()
        pace = self._pace()
        spent = 0.0
        for epoch in range(1, args.epochs + 1):
            for learner in self.learners:
                learner.start_epoch(epoch)
            _, seconds = pace.epoch(self.step)
            spent += seconds
            self.report_epoch(epoch, seconds, to_go=spent / epoch * (args.epochs - epoch))
            self._epochs_done = epoch
            for learner in self.learners:
                if checkpoints:
                    save_checkpoint(learner, checkpoints, epoch)
                if args.with_test:
                    self._test(learner, epoch)
            self._update_stages()
        self._conclude()

    def step(self) -> None:
        for left in reversed(range(self._batches_per_step)):
            self.timer.mark()
            batch = next(self.data.batches)
            self.timer.lap("loading")
            for learner in self.learners:
                learner.feed(batch, ends_step=left == 0)
            self._items += batch.items
            self.job.report.heartbeat(self._epochs_done, self.job.args.epochs)

    def wait(self) -> None:
        for device in {self.job.device, *(learner.device for learner in self.learners)}:
            synchronize(device)

    def _pace(self) -> Pace:
        steps, seconds = self.job.args.steps, self.job.args.seconds
        if steps is None and seconds is None:
            if self.data.per_pass:
                steps = max(1, self.data.per_pass // self._batches_per_step)
            else:
                seconds = _DEFAULT_SECONDS
        return Pace(steps, seconds, self.wait, self.job.largest if self.job.workers > 1 else None)

    def _introduce(self) -> None:
        report, info = self.job.report, self.job.report.info
        names = ", ".join(learner.name for learner in self.learners) or "no model"
        tunings = ", ".join(name for name, used in info["tunings"].items() if used) or "none"
        report.say(
            f"{names} ({info['mode']}) on {info['device']}, batch {info['batch_size']}, "
            f"{info['precision']}; tunings: {tunings}"
        )
        report.send_info()

    def _warm_up(self) -> None:
        job, steps = self.job, self.job.args.warmup_steps
        if steps is None:
            steps = 10 if job.on_gpu else 2
            if job.on_gpu or not self.learners:
                # Batches that queued up during start-up would flatter a slow loader.
                steps += self.data.queued // self._batches_per_step
            steps = int(job.largest(steps))
        for learner in self.learners:
            learner.start_epoch(1)
        if steps:
            _, seconds = Pace(steps, None, self.wait).epoch(self.step)
            series = _TOGETHER if len(self.learners) > 1 else None
            self._record(self._items, seconds, warmup=True, series=series)
            job.report.say(f"warm-up: {steps} steps in {seconds:.2f} s")
        if job.args.profile:
            start_profile(job, self.step)
        job.total(0)  # start the first epoch together
        self.wait()
        self._items = 0
        for learner in self.learners:
            learner.take_figures()
        for timer in (self.timer, *(learner.timer for learner in self.learners)):
            timer.take_totals()
            timer.spreads.clear()

    def _record(self, items: int, seconds: float, **fields: Any) -> None:
        self.job.report.record(
            items=items, seconds=seconds, unit=self.data.unit, epochs=self.job.args.epochs, **fields
        )

    def report_epoch(self, epoch: int, seconds: float, to_go: float) -> None:
        items, self._items = self._items, 0
        whole: dict[str, Any] = {"wait": min(self.timer.take_totals()["loading"], seconds)}
        lines = []
        for learner in self.learners:
            stages, figures = learner.timer.take_totals(), learner.take_figures()
            if self.job.strategy != "fsdp":  # whose passes wait for other ranks all along
                figures["compute"] = stages["compute"]
            if len(self.learners) == 1:
                whole.update(figures)
                continue
            own = sum(spent for stage, spent in stages.items() if stage != "checkpoint")
            self._record(items, own, epoch=epoch, warmup=False, series=learner.name, **figures)
            lines.append(f"  {learner.name}: {own:.2f} s{_learning(figures)}")
            whole["series"] = _TOGETHER
        self._record(items, seconds, epoch=epoch, warmup=False, **whole)
        self.job.report.say(
            f"epoch {epoch}/{self.job.args.epochs}: {format_rate(items / seconds)} "
            f"{self.data.unit}, {items} in {seconds:.2f} s{_learning(whole)}, "
            f"data wait {whole['wait'] / seconds:.0%}, ETA {to_go // 60:.0f}:{int(to_go % 60):02}"
        )
        for line in lines:
            self.job.report.say(line)

    def _test(self, learner: Learner, epoch: int) -> None:
        accuracy = learner.accuracy(self._held_out())
        series = learner.name if len(self.learners) > 1 else None
        self.job.report.record(epoch=epoch, accuracy=accuracy, series=series)
        self.job.report.say(f"  {learner.name}: held-out accuracy {accuracy:.1%}")

    def _held_out(self) -> Iterator[Batch]:
        assert self.data.held_out, "a source without held-out data refuses --with-test"
        for batch in self.data.held_out():
            self.job.report.heartbeat(self._epochs_done, self.job.args.epochs)
            yield batch

    def _update_stages(self) -> None:
        stages = {"loading": self.timer.spreads["loading"].summary()}
        for learner in self.learners:
            prefix = f"{learner.name} " if len(self.learners) > 1 else ""
            for stage, spread in learner.timer.spreads.items():
                stages[prefix + stage] = spread.summary()
        self.job.report.info["stages"] = stages

    def _conclude(self) -> None:
        job, report = self.job, self.job.report
        for learner in self.learners:
            if isinstance(learner.optimizer, RemoteOptimizer):
                learner.optimizer.release_servers()
        for line in stage_table(report.info["stages"]):
            report.say(line)
        rate = report.rates()[_TOGETHER if len(self.learners) > 1 else None]
        report.say(f"rate: {format_rate(rate)} {self.data.unit}")
        total = job.total(rate)
        if job.workers > 1 and job.worker == 0:
            report.say(f"rate of all {job.workers} trainers: {format_rate(total)} {self.data.unit}")


def _learning(figures: dict[str, Any]) -> str:
    return f", loss {figures['loss']:.4f}, lr {figures['lr']:.3g}" if "loss" in figures else ""
