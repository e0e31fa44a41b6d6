"""The way in, for `benchtui` and `python -m benchtui`."""

import contextlib
import gc
import io
import os
import sys
from typing import NoReturn


def _prepare_streams() -> None:
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:  # closed by our caller; its number must not go to a file of ours
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode, errors="replace"))
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")  # for terminals that are not UTF-8


def main() -> NoReturn:
    # Imports, and each summary of a large run, make thousands of objects that are in no cycle.
    gc.set_threshold(30_000)
    _prepare_streams()
    is_run = sys.argv[1:2] == ["run"]
    if is_run:  # its supervisor starts up while the options are read
        from benchtui.launch.spawn import start_early

        with contextlib.suppress(OSError):  # it is tried again, and explained, with the run
            start_early()
    from benchtui.cli.main import main as obey

    code = obey()
    if is_run:
        # Taking the interpreter apart costs a tenth of a short run, and no file is open.
        with contextlib.suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(code)
    sys.exit(code)


if __name__ == "__main__":
    main()
