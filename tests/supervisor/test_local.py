import json
import os
import pstats
import shutil
import sys

import pytest

from tests.driving import benchtui, events, read_lines, summary, write_suite
from tests.supervisor.programs import ENDLESS, RECORD, TELL, logs, quiet, told


def run(folder, *arguments, **entries):
    write_suite(folder, **entries)
    result = benchtui("run", "--out", "out", *arguments, cwd=folder)
    return result, {row["name"]: row for row in summary(folder / "out")["benchmarks"]}


def test_all_three_ways_of_reporting_give_the_rate(tmp_path):
    line = json.dumps({"task": "train", "rate": 50, "units": "items/s"})
    result, rows = run(
        tmp_path,
        file={"command": f"echo nonsense >>$BENCHTUI_METRICS; {RECORD}"},
        pipe={"command": ["sh", "-c", f"echo '{line}' >&$DATA_FD"]},
        pattern={
            "command": r"printf 'at \033[1m1\033[0m/s\rat 25/s'",
            "metrics": {"pattern": r"at (?P<rate>\d+)/s"},
        },
    )
    assert result.returncode == 0, result.stdout
    assert [row["rate"] for row in rows.values()] == [100, 50, 25]
    assert (
        "passed over a record, as it is not JSON: 'nonsense'" in logs(tmp_path / "out", "file")[0]
    )


def test_a_failure_does_not_stop_the_next_benchmark(tmp_path):
    result, rows = run(
        tmp_path,
        exits=quiet("exit 3"),
        absent=quiet(["no-such-program"]),
        setup=quiet("touch ran", setup=["true", "false && true", "true"]),
        overdue={"command": ENDLESS, "max_duration": 1},
        good=quiet("true"),
    )
    assert result.returncode == 1
    assert [row["status"] for row in rows.values()] == ["fail"] * 4 + ["pass"]
    assert [row["processes"][0]["exit"] for row in rows.values()] == [3, 127, 1, 143, 0]
    assert "this setup line failed: false && true" in logs(tmp_path / "out", "setup")[0]
    assert not (tmp_path / "ran").exists()
    assert rows["overdue"]["processes"][0]["rate"] == pytest.approx(100)


def test_enough_measurements_end_a_benchmark_as_a_success(tmp_path):
    result, rows = run(tmp_path, endless={"command": ENDLESS, "metrics": {"stop": 2}})
    assert (result.returncode, rows["endless"]["status"]) == (0, "pass")


def test_a_stall_is_stopped_with_its_stacks_but_slow_start_up_is_not(tmp_path):
    program = (
        "import time\ndef stuck_here(): time.sleep(600)\n"
        "time.sleep(2.5); print('rate 1'); stuck_here()"
    )
    entry = {"metrics": {"pattern": r"rate (?P<rate>\d)"}, "validation": {"stall": 1}}
    _, rows = run(tmp_path, "--profile", hangs={"command": ["python", "-c", program], **entry})
    assert rows["hangs"]["processes"][0]["rate"] == 1
    assert events(tmp_path / "out", "process_end")[0]["reason"] == "stall"
    assert "stuck_here" in next(tmp_path.glob("out/procs/*/stacks.txt")).read_text()
    assert "stuck_here" in next(tmp_path.glob("out/procs/*/profile.txt")).read_text()


def test_each_series_has_its_own_warm_up_before_the_stop(tmp_path):
    say = """echo "{\\"series\\": \\"$s\\", \\"rate\\": 5}" >>$BENCHTUI_METRICS"""
    command = f"while :; do for s in a b; do {say}; sleep 0.1; done; done"
    _, rows = run(tmp_path, two={"command": command, "metrics": {"warmup": 2, "stop": 2}})
    assert [series["rate"] for series in rows["two"]["series"]] == [5, 5]


def test_a_metrics_file_that_is_written_anew_is_read_anew(tmp_path):
    rewrite = """echo '{"rate": 1}' >$BENCHTUI_METRICS; sleep 1
echo '{"rate": 7}' 1<>$BENCHTUI_METRICS"""
    assert run(tmp_path, again={"command": rewrite})[1]["again"]["rate"] == 7


@pytest.mark.parametrize(
    "handler", ["", "import os, signal; signal.signal(15, lambda *_: os._exit(0))"]
)
def test_a_profile_survives_a_stop(tmp_path, handler):
    program = (
        handler + "\nimport time\ndef busy(): time.sleep(.1); print('rate 1')\nwhile True: busy()"
    )
    metrics = {"pattern": r"rate (?P<rate>\d)", "stop": 2}
    run(tmp_path, "--profile", mine={"command": f'python -c "{program}"', "metrics": metrics})
    assert "busy" in next(tmp_path.glob("out/procs/*/profile.txt")).read_text()
    assert pstats.Stats(str(next(tmp_path.glob("out/procs/*/*.prof")))).total_calls > 3


def test_a_flood_loses_no_record_and_its_log_is_capped(tmp_path):
    flood = """lines() { yes "$(seq -s' ' 40)" | head -c $1; }
echo first; lines 40000000; echo needle; lines 4000000
yes '{"items": 1, "seconds": 1}' | head -n 100000 >>$BENCHTUI_METRICS; echo last"""
    result, _ = run(tmp_path, flood={"command": flood, "validation": {"sanity": ["needle"]}})
    assert result.returncode == 0, result.stdout
    (log,) = logs(tmp_path / "out")
    assert log.startswith("first\n") and log.endswith("last\n") and "needle" not in log
    assert len(log) < 10 * 2**20 + 100
    assert len(read_lines(next(tmp_path.glob("out/procs/*/metrics.jsonl")))) == 100_000


def test_a_line_on_which_a_pattern_would_take_hours_is_passed_over(tmp_path):
    command = ["python", "-c", "print('7' * 900_000); print('5 img/s')"]
    _, rows = run(tmp_path, long={"command": command, "metrics": {"pattern": r"(?P<rate>\d+) img"}})
    assert rows["long"]["rate"] == 5
    assert "a pattern takes too long" in logs(tmp_path / "out")[0]


def test_python_is_resolved_after_the_setup_lines(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3").symlink_to(sys.executable)
    run(tmp_path, a=quiet(TELL), b=quiet(TELL, setup=[f"export PATH={tmp_path}/bin:$PATH"]))
    plain, after_setup = (seen["executable"] for seen in told(tmp_path / "out"))
    assert os.path.dirname(plain) == os.path.dirname(sys.executable)
    assert after_setup == f"{tmp_path}/bin/python3"


def test_metrics_arrive_from_a_wrapper_with_a_private_tmp(tmp_path):
    if os.geteuid() or not shutil.which("unshare"):
        pytest.skip("a private /tmp needs root")
    wrap = "unshare -m sh -c 'mount -t tmpfs none /tmp && exec \"$@\"' sh"
    _, rows = run(tmp_path, "--wrap", wrap, boxed={"command": f"ls -A /tmp; {RECORD}"})
    assert (rows["boxed"]["rate"], logs(tmp_path / "out")) == (100, [""])


def test_no_secret_of_the_environment_reaches_the_run_directory(tmp_path, monkeypatch):
    for name in ("HF_TOKEN", "NCCL_AUTH_KEY", "DATABASE_URL"):
        monkeypatch.setenv(name, "hunter2")
    result, _ = run(tmp_path, sees=quiet('test -n "$HF_TOKEN"'))
    assert result.returncode == 0
    files = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert len(files) > 6
    assert not [path for path in files if b"hunter2" in path.read_bytes()]


def test_repeat_and_rerun_failed(tmp_path):
    _, rows = run(tmp_path, "--repeat", "2", good=quiet("true"), bad=quiet("false"))
    assert list(rows) == ["good", "bad", "good#2", "bad#2"]
    write_suite(tmp_path, good=quiet("true"), bad=quiet("true"))
    result = benchtui("run", "--rerun-failed", "out", "--out", "again", cwd=tmp_path)
    assert result.returncode == 0
    assert [row["name"] for row in summary(tmp_path / "again")["benchmarks"]] == ["bad"]


def test_a_users_own_modules_do_not_hide_ours(tmp_path):
    for name in ("select", "json", "signal", "asyncio"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported by mistake')")
    assert run(tmp_path, good=quiet("true"))[0].returncode == 0


def test_a_system_file_without_nodes_still_gives_its_settings(tmp_path):
    (tmp_path / "system.yaml").write_text("system:\n  setup: [export SITE=here]\n")
    run(tmp_path, "--system=system.yaml", tell=quiet(TELL))
    assert told(tmp_path / "out")[0]["SITE"] == "here"
