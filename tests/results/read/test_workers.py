import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from benchtui.reports.formats import render
from benchtui.results.follow import judge
from perf.synthetic_run import Shape, write_run
from tests.driving import alive, wait_for

# The test's own process has threads, so each report is made in a new one, as a user's is.
REPORT = "from benchtui.__main__ import main; main()"

# As at a login node's limit on processes.
ONLY_ONE_FORK = """
import errno, os

real_fork = os.fork

def refuse():
    raise OSError(errno.EAGAIN, os.strerror(errno.EAGAIN))

def fork_once():
    os.fork = refuse
    return real_fork()

os.fork = fork_once
"""

# Holds the report still while it has its workers, until a line comes on stdin.
PAUSING = """
import sys
from benchtui.results.read.node import NodeData

real_add = NodeData.add

def add_after_a_pause(*arguments):
    NodeData.add = real_add
    print("paused", flush=True)
    sys.stdin.readline()
    real_add(*arguments)

NodeData.add = add_after_a_pause
"""

pytestmark = pytest.mark.xdist_group("workers")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A run with enough samples for workers, and its report as one process makes it."""
    run = write_run(tmp_path_factory.mktemp("large"), Shape(nodes=6, seconds=1800, benchmarks=3))
    return run, json.loads(render(judge(run), "json"))


def start_report(run, prelude):
    command = [sys.executable, "-c", prelude + REPORT, "report", run.path, "--format", "json"]
    pipe = subprocess.PIPE
    return subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, start_new_session=True
    )


def paused_report(run):
    """Return a report that is under way, and its workers."""
    report = start_report(run, PAUSING)
    assert report.stdout.readline() == "paused\n"
    workers = psutil.Process(report.pid).children()
    assert workers
    return report, workers


def finish(report):
    out, err = report.communicate("\n", timeout=60)
    assert (report.returncode, err) == (1, "")
    return json.loads(out)


def have_ended(workers):
    return wait_for(lambda: not any(alive(worker.pid) for worker in workers), timeout=20)


def test_workers_give_the_report_that_one_process_gives(large):
    run, expected = large
    report, workers = paused_report(run)
    assert finish(report) == expected
    assert have_ended(workers)


def test_the_report_is_the_same_if_a_worker_is_killed(large):
    run, expected = large
    report, workers = paused_report(run)
    workers[0].kill()
    assert finish(report) == expected
    assert have_ended(workers)


def test_the_report_is_the_same_if_not_all_workers_can_start(large):
    run, expected = large
    assert finish(start_report(run, ONLY_ONE_FORK)) == expected


def test_a_killed_report_leaves_no_worker(large):
    report, workers = paused_report(large[0])
    report.kill()
    report.communicate(timeout=60)
    assert have_ended(workers)


def test_ctrl_c_ends_the_report_and_its_workers_without_a_traceback(large):
    report, workers = paused_report(large[0])
    os.killpg(report.pid, signal.SIGINT)
    out, err = report.communicate(timeout=60)
    assert (report.returncode, out, err.strip()) == (130, "", "")
    assert have_ended(workers)
