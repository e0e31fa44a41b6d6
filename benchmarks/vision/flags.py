"""The flags that choose images, and milabench's ways to say the same."""

from __future__ import annotations

import argparse
import os

from harness.errors import Failure
from harness.flags import count, count_or_zero

_SYNTHETIC_LOADERS = {
    "synthetic_fixed": "synthetic-fixed",
    "synthetic_random": "synthetic-random",
    "pytorch_fakedataset": "synthetic-host",
}


def add_data_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("data").add_argument
    add(
        "--data",
        help="synthetic (default), generated, generated-shards, a folder of class folders, "
        "or tar shards: a folder, a path or an HTTP URL such as train-{000..127}.tar",
    )
    add("--test-data", help="for --with-test, if --data has no val or test part")
    add("--num-workers", type=count_or_zero, metavar="N", help="default: a core each, up to 16")
    add("--image-size", type=count, metavar="PIXELS", help="default: 224, or 28 for mnist")
    add("--classes", type=count, metavar="N", help="default: 1000, or 10 for mnist")
    add("--images", type=count, default=2048, metavar="N", help="size of the generated data set")


def add_milabench_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("milabench's flags").add_argument
    add("--loader", help=f"pytorch, torch, {', '.join(_SYNTHETIC_LOADERS)}")
    add("--synthetic-data", action="store_true", help="a fresh random batch at every step")
    add("--fixed-batch", action="store_true", help="one random batch, reused")
    add(
        "--optim",
        nargs="+",
        default=[],
        choices=("channel_last", "trace", "inductor", "script"),
        help="inductor is --compile; script does nothing",
    )
    add("--no-stdout", action="store_true", help="only marks the command line as milabench's")
    add("--no-cuda", dest="device", action="store_const", const="cpu", help="--device cpu")
    add("--iobench", dest="mode", action="store_const", const="loader", help="--mode loader")


def translate_milabench(args: argparse.Namespace) -> None:
    """Restate milabench's flags as ours, in place."""
    if args.loader not in (None, "pytorch", "torch", *_SYNTHETIC_LOADERS):
        raise Failure(
            f"there is no loader {args.loader!r} here, and another would measure something else. "
            f"Choose from pytorch, {', '.join(_SYNTHETIC_LOADERS)}."
        )
    args.compile = args.compile or "inductor" in args.optim
    theirs = args.loader or args.no_stdout or args.synthetic_data or args.fixed_batch
    if args.loader in _SYNTHETIC_LOADERS:
        args.data = _SYNTHETIC_LOADERS[args.loader]
    elif args.fixed_batch or args.synthetic_data:
        args.data = "synthetic-fixed" if args.fixed_batch else "synthetic-random"
    elif theirs and args.data is None:
        args.data = os.path.join(os.environ.get("MILABENCH_DIR_DATA", ""), "FakeImageNet")
    # milabench counts observations of about a second, and stops long before its last pass.
    if (theirs or is_fake_imagenet(args.data)) and args.steps is None and args.seconds is None:
        args.seconds = 1.0


def is_fake_imagenet(data: str | None) -> bool:
    return os.path.basename((data or "").rstrip("/")) == "FakeImageNet"
