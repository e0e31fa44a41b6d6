"""The `benchtui` command. With no subcommand it opens the TUI."""

from __future__ import annotations

import importlib
import os
import sys
from typing import TYPE_CHECKING

import click

from benchtui import __version__
from benchtui.cli.options import COMMAND, common_options, run_options
from benchtui.errors import InputError

if TYPE_CHECKING:
    from benchtui.launch.options import Options

# Each is the `command` in the module of its name, imported only when it is needed.
_COMMANDS = (
    "run",
    "list",
    "nodes",
    "export",
    "attach",
    "stop",
    "report",
    "compare",
    "init",
    "schema",
)
_HIDDEN = ("script",)
_TAKE_A_COMMAND = ("run", "list", "export")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (*_COMMANDS, *_HIDDEN):
            return None
        command: click.Command = importlib.import_module(f"benchtui.cli.{cmd_name}").command
        command.name = cmd_name
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in (*_COMMANDS, *_HIDDEN) and not ctx.resilient_parsing:
            from benchtui.errors import did_you_mean

            hint = did_you_mean(args[0], _COMMANDS) or " Put `--` before a program of your own."
            ctx.fail(f'No such command "{args[0]}".{hint}')
        return super().resolve_command(ctx, args)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args and (args[0].startswith("-") or args[0] in _TAKE_A_COMMAND):
            split = args.index("--")
            args, ctx.meta[COMMAND] = args[:split], tuple(args[split + 1 :])
            if not ctx.meta[COMMAND] and not ctx.resilient_parsing:
                ctx.fail("A command must follow `--`, as in `benchtui -- python train.py`.")
        return super().parse_args(ctx, args)


@click.group(
    cls=_Commands,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND | -- PROGRAM...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="benchtui", message="%(prog)s %(version)s")
@click.option("--ascii", "ascii_only", is_flag=True, help="Draw with ASCII characters only.")
@run_options
@common_options
def cli(options: Options, ascii_only: bool) -> None:
    """Pick PyTorch benchmarks and nodes, run them, and find the sick GPU.

    With no command, this opens the terminal UI, and the options set its first selection.
    """
    if click.get_current_context().invoked_subcommand:
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("The UI needs a terminal. In a script or batch job, use `benchtui run`.")
    from benchtui.tui.app import run_tui

    sys.exit(run_tui(options, ascii_only=ascii_only))


def _explained(error: OSError) -> str:
    try:
        os.getcwd()
    except FileNotFoundError:
        return "The current folder has been deleted. Change to one that exists."
    return f"{error.filename or 'benchtui'}: {error.strerror or error}"


def main() -> int:
    """Returns the exit code."""
    try:
        code = cli.main(prog_name="benchtui", standalone_mode=False)
        sys.stdout.flush()
    except SystemExit as leaving:
        code = leaving.code
    except InputError as error:
        from benchtui.text import printable

        print(printable(str(error)), file=sys.stderr)
        code = 2
    except click.ClickException as error:
        error.show()
        code = 2
    except (click.Abort, KeyboardInterrupt):
        code = 130
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            print(_explained(error), file=sys.stderr)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the flush at exit would fail again
        code = 2
    return code or 0
