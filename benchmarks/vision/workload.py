"""One classifier and its images, handed to the loop."""

from __future__ import annotations

import warnings

import torch
from torch import nn

from harness.errors import Failure
from harness.job import Job
from harness.learner import Learner
from harness.loop import Loop, prepare
from harness.pserver import serve
from vision.flags import translate_milabench
from vision.footprint import check_fit
from vision.models import Images, build_model, images_for
from vision.sources import open_data


def run(job: Job) -> None:
    loop = assemble(job)
    if loop:
        loop.run()


def assemble(job: Job) -> Loop | None:
    """Build the loop. A parameter server has none, and returns when it has served."""
    args = job.args
    translate_milabench(args)
    precision = prepare(job)
    images = images_for(job, [args.model], precision)
    if args.mode == "loader":
        return Loop(job, open_data(job, images), [])
    model = build_model(args.model, images)
    check_fit(job, args.model, model, images)
    if job.is_server:
        serve(job, model)
        return None
    if "trace" in args.optim:
        model = _traced(job, model, images)
    learner = Learner(job, args.model, model, job.device, precision)
    return Loop(job, open_data(job, images), [learner])


def _traced(job: Job, model: nn.Module, images: Images) -> nn.Module:
    if job.strategy == "fsdp" or job.args.with_test or job.args.compile:
        raise Failure("--optim trace cannot be used with fsdp, --with-test or --compile")
    job.report.info["tunings"]["trace"] = True
    shape = (job.args.batch_size, images.channels, images.size, images.size)
    example = torch.randn(shape, device=job.device).contiguous(memory_format=images.layout)
    model.to(job.device).train(job.args.mode == "train")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about its deprecation, and shapes that become constants
        return torch.jit.trace(model, example, check_trace=False)  # type: ignore[no-untyped-call, no-any-return]
