"""Each fault leaves no process behind, and a run directory that can still be judged."""

import json
import os
import shutil
import signal
import subprocess

import psutil
import pytest

from tests.driving import BENCHTUI, benchtui, events, summary, wait_for, write_suite
from tests.supervisor.programs import (
    ENDLESS,
    RECORD,
    UNRULY,
    assert_all_end,
    background,
    quiet,
    tree,
    wait_for_records,
    wait_for_summary,
)


def report(folder, run="out"):
    return json.loads(benchtui("report", run, "--format", "json", cwd=folder).stdout)


def actors(run):
    wait_for_records(run)
    benchmark = psutil.Process(events(run, "process_start")[0]["pid"])
    return {
        "supervisor": events(run, "start")[0]["pid"],
        "guard": benchmark.parent().ppid(),
        "agent": benchmark.ppid(),
        "benchmark": benchmark.pid,
    }


@pytest.mark.parametrize(
    ("victim", "number", "code", "verdict"),
    [
        ("launcher", signal.SIGINT, 130, "stopped"),
        ("launcher", signal.SIGHUP, 130, "stopped"),
        ("launcher", signal.SIGKILL, -9, "stopped"),
        ("supervisor", signal.SIGKILL, 1, "stopped"),
        ("guard", signal.SIGKILL, 1, "fail"),
        ("agent", signal.SIGKILL, 1, "fail"),
        ("agent", signal.SIGSTOP, 1, "fail"),
        ("benchmark", signal.SIGKILL, 1, "fail"),
    ],
)
def test_whoever_is_killed_nothing_is_left(tmp_path, monkeypatch, victim, number, code, verdict):
    if number == signal.SIGSTOP:
        monkeypatch.setenv("BENCHTUI_NODE_TIMEOUT", "4")
    write_suite(tmp_path, unruly={"command": UNRULY})
    with background(cwd=tmp_path) as launcher:
        pids = {"launcher": launcher.pid, **actors(tmp_path / "out")}
        everything = tree(launcher.pid)
        assert (
            sum(
                p.cmdline()[-1:] in (["601"], ["602"], ["603"])
                for p in everything
                if p.is_running()
            )
            == 3
        )
        folder = os.path.dirname(psutil.Process(pids["benchmark"]).environ()["BENCHTUI_METRICS"])
        os.kill(pids[victim], number)
        assert launcher.wait(60) == code
        assert_all_end(everything)
    assert not os.path.exists(os.path.dirname(folder))
    judged = report(tmp_path)
    assert judged["verdict"] == verdict
    assert judged["benchmarks"][0]["processes"][0]["rate"] == pytest.approx(100)


def test_a_benchmark_that_ends_takes_its_orphans_with_it(tmp_path):
    write_suite(
        tmp_path,
        leaves=quiet("setsid -f env -i sh -c 'echo $$ >pid; exec sleep 604'; sleep 0.5"),
        looks=quiet("test -s pid && ! kill -0 $(cat pid)"),
    )
    assert benchtui("run", cwd=tmp_path).returncode == 0


def test_a_users_own_torchrun_is_stopped_whole(tmp_path):
    (tmp_path / "worker.sh").write_text(ENDLESS)
    torchrun = "python -m torch.distributed.run --standalone --local-addr 127.0.0.1 --no-python"
    write_suite(tmp_path, mine={"command": f"{torchrun} --nproc-per-node 2 bash worker.sh"})
    with background(cwd=tmp_path) as launcher:
        wait_for_records(tmp_path / "out")
        everything = tree(launcher.pid)
        assert benchtui("stop", cwd=tmp_path).returncode == 0
        assert launcher.wait(60) == 130
        assert_all_end(everything)


def test_a_dead_rank_stops_the_others_and_is_named_first(tmp_path):
    command = f"if [ $RANK = 1 ]; then {RECORD}; echo broken; exit 7; fi; sleep 600"
    plan = {"method": "distributed", "procs_per_node": 3}
    write_suite(tmp_path, job={"command": command, "plan": plan})
    result = benchtui("run", "--out", "out", cwd=tmp_path)
    ends = [(end["reason"], end["exit"]) for end in events(tmp_path / "out", "process_end")]
    assert ends == [("exited", 7), ("peer", 143), ("peer", 143)]
    assert "rank 1" in result.stdout.splitlines()[-1]


@pytest.mark.parametrize(
    ("then", "ends"),
    [
        ("exit 7", [(1, "exited", 7), (0, "peer", 1)]),
        ("echo Connection reset by peer; exit 7", [(0, "exited", 1), (1, "peer", 7)]),
        ("sleep 600", [(0, "exited", 1), (1, "peer", 143)]),
    ],
    ids=["the-cause-ends-later", "all-are-cut-off", "no-cause-follows"],
)
def test_a_rank_that_another_cut_off_is_not_named_first(tmp_path, then, ends):
    command = f"""if [ $RANK = 0 ]; then echo $$ >pid; echo Connection closed by peer; exit 1; fi
until [ -s pid ] && [ ! -e /proc/$(<pid) ]; do sleep 0.05; done; sleep 0.3; {then}"""
    plan = {"method": "distributed", "procs_per_node": 2}
    write_suite(tmp_path, job={"command": command, "plan": plan})
    result = benchtui("run", "--out", "out", cwd=tmp_path)
    found = events(tmp_path / "out", "process_end")
    assert [(int(end["id"][-1]), end["reason"], end["exit"]) for end in found] == ends
    assert f"rank {ends[0][0]} exited" in result.stdout.splitlines()[-1]


def test_stop_names_an_earlier_run_that_is_still_going(tmp_path):
    write_suite(tmp_path, endless={"command": ENDLESS})
    with background(cwd=tmp_path):
        wait_for_records(tmp_path / "out")
        benchtui("run", "--", "true", cwd=tmp_path)
        assert f"{tmp_path / 'out'} still is" in benchtui("stop", cwd=tmp_path).stdout


def test_two_detached_runs_do_not_disturb_each_other(tmp_path):
    write_suite(tmp_path, endless={"command": ENDLESS})
    first, second = (
        tmp_path / benchtui("run", "--detach", cwd=tmp_path).stdout.strip() for _ in range(2)
    )
    try:
        trees = [tree(actors(run)["supervisor"]) for run in (first, second)]
        watcher = subprocess.Popen([BENCHTUI, "attach", first], stdout=subprocess.PIPE, text=True)
        assert "benchtui on 1 node" in watcher.stdout.readline()
        benchtui("stop", first, cwd=tmp_path)
        assert_all_end(trees[0])
        assert "STOPPED" in watcher.communicate(timeout=60)[0]
        assert report(tmp_path, second)["verdict"] == "running"
    finally:
        for run in (first, second):
            benchtui("stop", run, cwd=tmp_path)
    assert_all_end(trees[1])
    assert summary(second)["verdict"] == "stopped"


def test_a_launcher_that_slept_blames_no_node(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCHTUI_NODE_TIMEOUT", "4")
    write_suite(tmp_path, endless={"command": ENDLESS})
    with background(cwd=tmp_path) as launcher:
        pids = actors(tmp_path / "out")
        on_the_node = tree(pids["guard"])
        os.kill(pids["supervisor"], signal.SIGSTOP)
        try:
            assert_all_end(on_the_node)
        finally:
            os.kill(pids["supervisor"], signal.SIGCONT)
        assert launcher.wait(60) == 1
    assert events(tmp_path / "out", "node_lost") == []
    assert summary(tmp_path / "out")["verdict"] == "stopped"
    assert "the launcher was suspended" in (tmp_path / "console").read_text()


def test_a_skip_ends_one_benchmark_and_the_run_goes_on(tmp_path):
    from benchtui.rundir.control import request_skip
    from benchtui.rundir.layout import RunDir

    write_suite(tmp_path, now={"command": ENDLESS}, later=quiet("false"), last=quiet("true"))
    with background(cwd=tmp_path):
        wait_for_records(tmp_path / "out")
        for name in ("later", "now"):
            request_skip(RunDir(tmp_path / "out"), name)
        wait_for_summary(tmp_path / "out")
    assert [row["status"] for row in summary(tmp_path / "out")["benchmarks"]] == [
        "skip",
        "skip",
        "pass",
    ]


def test_nothing_of_ours_listens_on_a_port(tmp_path):
    write_suite(tmp_path, job={"command": ENDLESS, "plan": {"method": "distributed"}})
    with background(cwd=tmp_path) as launcher:
        wait_for_records(tmp_path / "out")
        ours = [p for p in tree(launcher.pid) if p.pid == launcher.pid or "python" in p.name()]
        assert len(ours) == 4
        assert [c for process in ours for c in process.net_connections("inet")] == []


def test_a_full_disk_stops_the_run_and_says_so(tmp_path):
    if os.geteuid() or not shutil.which("unshare"):
        pytest.skip("a small file system needs root")
    write_suite(tmp_path, fills={"command": f"echo $$ >pid; {RECORD}; sleep 1; yes"})
    (tmp_path / "small").mkdir()
    script = 'mount -t tmpfs -o size=1m none small; "$@"; code=$?; cp -r small/out .; exit $code'
    prefix = ("unshare", "-m", "sh", "-c", script, "sh")
    result = benchtui("run", "--out", "small/out", cwd=tmp_path, prefix=prefix)
    assert result.returncode == 1
    assert "No space left on device" in result.stdout
    wait_for(lambda: not psutil.pid_exists(int((tmp_path / "pid").read_text())))
    assert report(tmp_path)["benchmarks"][0]["processes"][0]["rate"] == pytest.approx(100)
