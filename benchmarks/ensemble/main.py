"""Train several classifiers from one loader, spread over the GPUs, with a windowed SGD."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.entry import start
from harness.flags import count, fraction, positive, trainer_parser
from vision.flags import add_data_flags


def parser() -> argparse.ArgumentParser:
    flags = trainer_parser("ensemble", __doc__)
    flags.set_defaults(checkpoint="")
    add = flags.add_argument_group("ensemble").add_argument
    add(
        "--models",
        "--model",
        default="resnet18,resnet34",
        help="two or more torchvision classifiers, with commas; a name may repeat",
    )
    add("--window", type=count, metavar="STEPS", help="compare losses this often (default: epoch)")
    add("--lr-factor", type=fraction, default=0.5, help="applied when the loss has not fallen")
    add("--lr-floor", type=positive, default=1e-5, help="under this, go back to --lr")
    add_data_flags(flags)
    return flags


if __name__ == "__main__":
    start(parser(), "ensemble.workload", needs="torchvision")
