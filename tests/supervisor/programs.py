"""Small benchmarks for the tests, and a way to run benchtui in the background."""

import contextlib
import json
import os
import signal
import subprocess

import psutil

from tests.driving import BENCHTUI, read_lines, wait_for

RECORD = """echo '{"items": 10, "seconds": 0.1}' >>"$BENCHTUI_METRICS\""""
ENDLESS = f"while :; do {RECORD}; sleep 0.2; done"
# Children that ignore SIGTERM, double-fork, leave the session and drop their environment.
UNRULY = f"""(trap '' TERM; exec sleep 601) &
(sleep 602 &)
setsid -f env -i sh -c "trap '' TERM; exec sleep 603"
{ENDLESS}"""
TELL = [
    "python",
    "-c",
    "import json, os, sys; print(json.dumps({**os.environ, 'host': os.uname().nodename,"
    " 'executable': sys.executable, 'cwd': os.getcwd(), 'cores': list(os.sched_getaffinity(0))}))",
]


def quiet(command, **keys):
    return {"command": command, "metrics": "none", **keys}


def logs(run, benchmark="*"):
    paths = sorted(run.glob(f"procs/{benchmark}.*/output.log"))
    return [path.read_text(errors="replace") for path in paths]


def told(run, benchmark="*"):
    """What each process that ran TELL saw."""
    return [json.loads(log.splitlines()[-1]) for log in logs(run, benchmark)]


def wait_for_records(run, processes=1):
    def enough():
        return sum(len(read_lines(p)) > 1 for p in run.glob("procs/*/metrics.jsonl")) >= processes

    wait_for(enough, 60, lambda: read_lines(run / "events.jsonl"))


def wait_for_summary(run):
    wait_for(lambda: (run / "summary.json").exists() and not (run / "alive").exists())


def tree(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def assert_all_end(processes):
    def living():
        found = []
        for process in processes:
            with contextlib.suppress(psutil.Error):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process.cmdline())
        return found

    wait_for(lambda: not living(), 30, living)


@contextlib.contextmanager
def background(*arguments, cwd, prefix=()):
    """`benchtui run`, with its run directory at cwd/out and its output in cwd/console."""
    with (cwd / "console").open("w") as console:
        process = subprocess.Popen(
            [*prefix, BENCHTUI, "run", "--out", "out", *arguments],
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=console,
            stderr=console,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    assert "Traceback" not in (cwd / "console").read_text()
