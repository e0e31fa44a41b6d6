"""`benchtui report`: judge a run directory."""

from __future__ import annotations

import os
import sys

import click

from benchtui.cli.options import given_options, takes_options
from benchtui.errors import InputError
from benchtui.options.table import Options
from benchtui.reports.formats import FORMATS, SUFFIXES, render


@click.command("report")
@click.argument("run", required=False)
@click.option(
    "--format",
    "format_",
    type=click.Choice(FORMATS),
    help="By default what the suffix of -o suggests, else text. `bad-nodes` and `good-nodes` are "
    "host lists, `ticket` is for the vendor, and `reference` has the rates as a suite fragment.",
)
@click.option("-o", "--output", metavar="FILE", help="Write to FILE instead of stdout.")
@takes_options("report")
def command(options: Options, run: str | None, format_: str | None, output: str | None) -> None:
    """Judge a run, finished or not (default: the latest). The exit code is its verdict."""
    from benchtui.results.follow import judge_with_workers
    from benchtui.rundir.history import find_run

    # Unless the flag is given, the run is judged as strictly as it was when it ran.
    summary = judge_with_workers(find_run(run), strict=given_options().get("strict"))
    format_ = format_ or SUFFIXES.get(os.path.splitext(output or "")[1].lower(), "text")
    report = render(summary, format_)
    if output in (None, "-"):
        # Only text is for the terminal; the other formats are files, and declare UTF-8.
        encoding = None
        if format_ in ("text", "ticket"):
            encoding = sys.stdout.encoding
        click.echo(report.encode(encoding or "utf-8", errors="replace"), nl=False)
    else:
        _write(os.path.expanduser(output or ""), report)
    raise SystemExit(summary.exit_code)


def _write(path: str, report: str) -> None:
    try:
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(report)
    except OSError as error:
        raise InputError(
            f"{path}: cannot write the report: {error.strerror}. Give -o a file in a folder that "
            "you can write to."
        ) from None
