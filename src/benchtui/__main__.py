"""The way in, for `benchtui` and `python -m benchtui`."""

import contextlib
import gc
import os
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Imports, and each summary of a large run, make thousands of objects that are in no cycle.
    gc.set_threshold(30_000)
    is_run = sys.argv[1:2] == ["run"]
    # Its supervisor starts up while the options are read, unless that would take a closed stream's
    # descriptor.
    if is_run and sys.stdin and sys.stdout and sys.stderr:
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
