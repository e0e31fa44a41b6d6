"""Start a milabench benchmark's main.py: through voir where this Python has it, else directly.

Usage: python launch.py FOLDER/main.py [ARGUMENT...]

Only the node can tell whether voir is installed, which is why this is part of the command.
"""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import runpy
import sys
import tempfile


def data_descriptor() -> int:
    """Where milabench's records go. A container or a plain shell may not have passed one on."""
    try:
        descriptor = int(os.environ["DATA_FD"])
        os.fstat(descriptor)
    except (KeyError, ValueError, OSError):
        path = os.environ.get("BENCHTUI_METRICS", os.devnull)
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        os.set_inheritable(descriptor, True)
        os.environ["DATA_FD"] = str(descriptor)
    return descriptor


def make_folders() -> None:
    for part in ("DATA", "RUNS", "EXTRA", "CACHE"):
        # A benchmark that needs none of them must still run on a read-only base.
        with contextlib.suppress(KeyError, OSError):
            os.makedirs(os.environ[f"MILABENCH_DIR_{part}"], exist_ok=True)


def run_with_voir(arguments: list[str], descriptor: int) -> None:
    from voir.cli import collect_instruments, find_voirfiles
    from voir.overseer import Overseer

    folder = os.path.dirname(arguments[0])
    voirfiles = os.environ.get("VOIRFILE", "").split() or find_voirfiles(folder)
    # voir gets a copy of the descriptor, so that a script may close its own.
    log = descriptor if descriptor <= 2 else os.dup(descriptor)
    overseer = Overseer(instruments=collect_instruments(voirfiles), logfile=log)
    options = json.loads(os.environ.get("MILABENCH_CONFIG", "{}")).get("voir") or {}
    # The file has no name, so a killed benchmark leaves nothing behind.
    with tempfile.TemporaryFile("w") as config:
        json.dump(options if voirfiles else {}, config)
        config.seek(0)
        # Without the --, voir would take the script's own --config for itself.
        overseer(["--config", f"/dev/fd/{config.fileno()}", "--", *arguments])


def run_directly(arguments: list[str]) -> None:
    if os.path.exists(os.path.join(os.path.dirname(arguments[0]), "voirfile.py")):
        print(
            f"benchtui: {sys.executable} has no voir, so the probes of voirfile.py are off. "
            "If no rate arrives, run: pip install voir",
            file=sys.stderr,
        )
    sys.argv = arguments
    runpy.run_path(arguments[0], run_name="__main__")


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    arguments = [os.path.abspath(sys.argv[1]), *sys.argv[2:]]
    sys.path.insert(0, os.path.dirname(arguments[0]))
    descriptor = data_descriptor()
    make_folders()
    if importlib.util.find_spec("voir"):
        run_with_voir(arguments, descriptor)
    else:
        run_directly(arguments)


if __name__ == "__main__":
    main()
