"""Train or run an image classifier, or only load its data, and report images a second."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from harness.entry import start
from harness.flags import trainer_parser
from vision.flags import add_data_flags, add_milabench_flags


def parser() -> argparse.ArgumentParser:
    flags = trainer_parser("vision", __doc__)
    flags.add_argument("--model", default="resnet50", help="a torchvision classifier, or mnist")
    add_data_flags(flags)
    add_milabench_flags(flags)
    return flags


if __name__ == "__main__":
    start(parser(), "vision.workload", needs="torchvision")
