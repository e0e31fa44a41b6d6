"""A workload's life: flags, imports, the run, and an orderly end however it comes."""

from __future__ import annotations

import argparse
import importlib
import multiprocessing
import os
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

from harness.errors import Failure, Skip, first_line
from harness.ranks import read_ranks
from harness.report import Report
from harness.scratch import keep_compile_caches_in, scratch_folder, writable_folder


def start(parser: argparse.ArgumentParser, module: str, needs: str = "torch") -> NoReturn:
    """Parse the flags, then import `module` and call its `run(job)`."""
    args = parser.parse_args()
    try:
        _run(args, Report(parser.prog), module, needs)
    except Failure as failure:
        sys.exit(f"{parser.prog}: error: {failure}")
    sys.exit(0)


def require(package: str) -> None:
    try:
        importlib.import_module(package)
    # A torchvision built for another torch raises RuntimeError, and a missing library OSError.
    except (ImportError, OSError, RuntimeError) as error:
        raise Failure(
            f"{sys.executable} cannot import {package} ({first_line(error)}). "
            "Install it there, or choose another Python (benchtui --python)."
        ) from error


def _run(args: argparse.Namespace, report: Report, module: str, needs: str) -> None:
    ranks = read_ranks(os.environ)
    report.rank = ranks.rank if ranks.size > 1 else None
    scratch = scratch_folder(args.scratch)
    keep_compile_caches_in(scratch)
    args.output = _output_folder(args.output, report.rank)
    status = "stopped"

    def finish() -> None:
        report.send_info()
        if args.output:
            report.write_result(args.output / "result.json", status)

    with ExitStack() as cleanup:
        cleanup.callback(finish)
        _close_on_signals(cleanup)
        try:
            require("torch")
            require(needs)
            from harness.job import close_job, open_job

            job = open_job(args, ranks, report, scratch, cleanup)
            importlib.import_module(module).run(job)
            close_job(job)
            status = "done"
        except Skip as skip:
            status = "skipped"
            report.record(skip=str(skip))
            report.say(f"skipped: {skip}")
        except Exception:
            status = "failed"
            raise


def _output_folder(chosen: Path | None, rank: int | None) -> Path | None:
    given = os.environ.get("BENCHTUI_OUTPUT")
    if chosen is None and given:
        # It is this process's own, and a container may not see it.
        if not os.access(given, os.W_OK):
            return None
        if "TORCHELASTIC_RUN_ID" not in os.environ:
            return Path(given)
        chosen = Path(given)
    if chosen is None:
        return None
    return writable_folder(chosen / f"rank{rank}" if rank else chosen, "--output")


def _close_on_signals(cleanup: ExitStack) -> None:
    """Save and die inside the handler: an exception could be swallowed, or unwind into a wait."""
    owner = os.getpid()

    def stop(number: int, _frame: object) -> None:
        try:
            if os.getpid() == owner:  # loader workers inherit this handler
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # torch's raises when a worker ends
                cleanup.close()
                for worker in multiprocessing.active_children():
                    worker.kill()
        finally:
            signal.signal(number, signal.SIG_DFL)
            os.kill(os.getpid(), number)

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
