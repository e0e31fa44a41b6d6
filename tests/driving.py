"""Driving the installed `benchtui` as a user does, and reading what it leaves."""

import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import yaml

BENCHTUI = str(Path(sys.executable).parent / "benchtui")


def benchtui(*arguments, cwd, prefix=(), env=None, timeout=180):
    """`prefix` is put before the command, as in ("salloc", "-N2")."""
    result = subprocess.run(
        [*prefix, BENCHTUI, *map(str, arguments)],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result


def write_suite(folder, **entries):
    path = folder / "benchtui.yaml"
    path.write_text(yaml.safe_dump(entries, sort_keys=False))
    return path


def wait_for(condition, timeout=60, describe=lambda: ""):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still waiting after {timeout} s: {describe()}"
        time.sleep(0.05)
    return value


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def read_lines(path):
    """The whole lines of a JSON lines file that may still be growing."""
    text = path.read_text() if path.exists() else ""
    return [json.loads(line) for line in text.split("\n")[:-1]]


def events(run, kind):
    return [event for event in read_lines(run / "events.jsonl") if event["event"] == kind]


def summary(run):
    return json.loads((run / "summary.json").read_text())
