"""One sequence model and its task, handed to the loop."""

from __future__ import annotations

import argparse

from torch import nn

from harness.errors import Failure
from harness.job import Job
from harness.learner import Learner
from harness.loop import Loop, prepare
from harness.pserver import serve
from sequence.models import HEAD_WIDTH, StackedLstm, Translator
from sequence.tasks import open_task, recall, translate

# On a GPU, and on a CPU.
_SIZES = {
    "hidden": (1024, 256),
    "layers": (4, 2),
    "vocabulary": (8192, 512),
    "max_length": (128, 32),
}


def run(job: Job) -> None:
    args = job.args
    precision = prepare(job)
    for name, (on_gpu, on_cpu) in _SIZES.items():
        setattr(args, name, getattr(args, name) or (on_gpu if job.on_gpu else on_cpu))
        job.report.info[name] = getattr(args, name)
    model = _build(args)
    if job.is_server:
        serve(job, model)
        return
    data = open_task(job, recall if args.model == "lstm" else translate)
    models = [] if args.mode == "loader" else [model]
    Loop(job, data, [Learner(job, args.model, one, job.device, precision) for one in models]).run()


def _build(args: argparse.Namespace) -> nn.Module:
    if args.vocabulary < 2:
        raise Failure("--vocabulary must be 2 or more, as one token is the padding")
    if args.model == "lstm":
        return StackedLstm(args.vocabulary, args.hidden, args.layers)
    if args.hidden > HEAD_WIDTH and args.hidden % HEAD_WIDTH:
        raise Failure(f"--hidden must be a multiple of {HEAD_WIDTH}, an attention head's width")
    return Translator(args.vocabulary, args.hidden, args.layers, args.max_length)
