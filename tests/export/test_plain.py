"""The plain path's own duties, and stopping on both paths."""

import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from benchtui.builtin import workloads_folder
from benchtui.supervisor.transports import openssh
from tests.driving import alive, wait_for, write_suite
from tests.export.scripts import PSERVER, environment, exits, export, run_script, seen, witness
from tests.supervisor.programs import quiet

# It leaves a child in a session of its own, and says when it is up.
STUBBORN = "setsid sleep 300 & echo $! $$ > new.$(uname -n); mv {new,up}.$(uname -n); sleep 300"


def start(script, plain):
    return subprocess.Popen(
        ["env", "--default-signal", "bash", script],
        env=environment(script.parent / "out", plain),
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )


@pytest.mark.parametrize("plain", [False, True])
def test_ctrl_c_leaves_nothing_on_any_node_and_keeps_the_logs(tmp_path, cluster, plain):
    write_suite(tmp_path, slow=quiet(f"echo begun; {STUBBORN}"), never=quiet("touch never"))
    script = start(export(tmp_path, "--nodes", "node[1-2]"), plain)
    wait_for(lambda: all((tmp_path / f"up.node{n}").exists() for n in (1, 2)))
    os.killpg(script.pid, signal.SIGINT)
    assert script.wait(60) == 130
    cluster.assert_clean()
    assert not (tmp_path / "never").exists()
    assert "begun" in (tmp_path / "out/procs/slow.node2/output.log").read_text()


@pytest.mark.parametrize("plain", [False, True])
def test_killing_the_script_ends_even_processes_that_ignore_sigterm(tmp_path, plain):
    write_suite(tmp_path, slow=quiet(f"trap '' TERM; {STUBBORN}"))
    script = start(export(tmp_path), plain)
    up = tmp_path / f"up.{os.uname().nodename}"
    wait_for(up.exists)
    script.kill()
    script.wait()
    wait_for(lambda: not any(map(alive, up.read_text().split())))


def test_each_way_to_end_is_told_apart_and_the_next_benchmark_runs(tmp_path):
    report = """while echo '{"task": "train", "rate": 1}' >&"$DATA_FD"; do sleep 0.05; done"""
    write_suite(
        tmp_path,
        late=quiet(["sleep", "300"], max_duration=0.2),
        setup=quiet("touch ran", setup=["false"]),
        enough={"command": report, "metrics": {"stop": 3}},
        leaves=quiet(
            "setsid sleep 300 & echo $! > left; env -i setsid sleep 300 & echo $! >> left"
        ),
    )
    result = run_script(export(tmp_path), tmp_path / "out", plain=True)
    states = [line.split() for line in result.stdout.splitlines() if line[:4] in ("pass", "fail")]
    assert states == [["fail", "late"], ["fail", "setup"], ["pass", "enough"], ["pass", "leaves"]]
    assert result.returncode == 1
    assert "reached max_duration" in result.stdout
    assert not (tmp_path / "ran").exists()
    wait_for(lambda: not any(map(alive, (tmp_path / "left").read_text().split())))


def test_a_failed_rank_stops_its_peers_and_files_come_from_an_unshared_node(tmp_path, cluster):
    (tmp_path / "own").mkdir()
    cluster.call("exec", "node2", "mount", "-t", "tmpfs", "none", tmp_path / "own")
    command = (
        'if ((RANK)); then head -c 300000 /dev/urandom | tee sent; echo "{}" >> $BENCHTUI_METRICS; '
        "sleep 300; else until [[ -s sent ]]; do sleep 0.1; done; sleep 0.5; exit 3; fi"
    )
    write_suite(tmp_path, job=quiet(command, plan={"method": "distributed", "procs_per_node": 1}))
    out = tmp_path / "own/out"
    result = run_script(export(tmp_path, "--nodes", "node[1-2]"), out, plain=True)
    cluster.call("exec", "node2", "umount", tmp_path / "own")
    assert result.returncode == 1
    assert exits(out) == {"job.node1.rank0": 3, "job.node2.rank1": 143}
    assert (out / "procs/job.node2.rank1/output.log").read_bytes() == (
        tmp_path / "sent"
    ).read_bytes()
    assert (out / "procs/job.node2.rank1/metrics.jsonl").read_text() == "{}\n"
    cluster.assert_clean()


def test_a_dead_node_fails_by_name_and_the_other_runs(tmp_path, cluster):
    write_suite(tmp_path, one=witness())
    script = export(tmp_path, "--nodes", "node[1,4]")
    cluster.crash("node4")
    result = run_script(script, tmp_path / "out", plain=True)
    assert result.returncode == 1
    assert "node4 failed or was lost" in result.stdout
    assert exits(tmp_path / "out") == {"one.node1": 0}


def test_a_frozen_node_fails_by_name_and_is_not_waited_for(tmp_path, cluster, monkeypatch):
    monkeypatch.setenv("BENCHTUI_NODE_TIMEOUT", "5")
    waits = quiet("touch up.$(uname -n); until [ -e go.$(uname -n) ]; do sleep 0.1; done")
    write_suite(tmp_path, first=waits, second=quiet("true"))
    script = export(tmp_path, "--nodes", "node[1-2]")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run_script, script, tmp_path / "out", plain=True)
        wait_for((tmp_path / "up.node2").exists)
        cluster.freeze("node2")
        (tmp_path / "go.node1").touch()
        result = running.result()
    assert result.returncode == 1
    assert "node2 failed or was lost" in result.stdout
    assert "Killed" not in result.stderr
    assert exits(tmp_path / "out") == {"first.node1": 0, "second.node1": 0}
    cluster.thaw("node2")
    cluster.assert_clean()


def test_where_benchtui_is_not_installed_it_runs_plain_by_itself(tmp_path):
    write_suite(tmp_path, one=witness())
    script = export(tmp_path, env={"PATH": "/usr/bin:/bin"})
    script.write_text(script.read_text().replace("launcher_python=/", "launcher_python=/gone/"))
    result = run_script(script, tmp_path / "out", plain=False, env={"PATH": "/usr/bin:/bin"})
    assert (result.returncode, len(seen(tmp_path / "out"))) == (0, 1)
    assert "only exit codes were checked" in result.stdout


@pytest.mark.parametrize("plain", [False, True])
def test_a_folder_in_use_is_refused(tmp_path, plain):
    write_suite(tmp_path, one=witness())
    result = run_script(export(tmp_path), tmp_path, plain=plain)
    assert result.returncode == 2
    assert "not empty" in result.stderr
    assert "BENCHTUI_OUT" in result.stderr


def test_a_demand_for_gpus_never_falls_back_to_the_cpu(tmp_path):
    write_suite(tmp_path, one=witness())
    result = run_script(export(tmp_path, "--device", "cuda"), tmp_path / "out", plain=True)
    assert (result.returncode, seen(tmp_path / "out")) == (1, {})
    assert "shows no GPU" in result.stdout


def test_a_parameter_server_trains_without_benchtui(tmp_path):
    write_suite(tmp_path, ps=PSERVER)
    script = export(tmp_path, "--device", "cpu")
    assert f"python {workloads_folder()}/vision/main.py" in script.read_text()
    result = run_script(script, tmp_path / "out", plain=True)
    assert result.returncode == 0, result.stdout
    (trainer,) = (tmp_path / "out").glob("procs/*.rank0/metrics.jsonl")
    assert '"items"' in trainer.read_text()


def test_a_signal_to_a_script_in_a_job_stops_its_steps(tmp_path, cluster):
    write_suite(tmp_path, slow=quiet(STUBBORN))
    script = export(tmp_path, "--format", "sbatch", "--num-nodes", 2, "--device", "cpu")
    up = "until [[ -e up.node1 && -e up.node2 ]]; do sleep 0.1; done"
    in_a_job = (
        "salloc",
        "-Q",
        "-N2",
        "bash",
        "-c",
        f'"$@" & cd {tmp_path}; {up}; kill $!; wait $!',
    )
    result = run_script(script, tmp_path / "out", plain=True, prefix=(*in_a_job, "bash"))
    assert result.returncode == 130
    assert list(exits(tmp_path / "out").values()) == [143, 143]
    cluster.assert_clean()


def test_a_job_ends_well_once_one_rank_has_measured_enough(tmp_path):
    report = """while sleep 0.05; do ((RANK)) || echo '{"rate": 1}' >&"$DATA_FD"; done"""
    plan = {"method": "distributed", "procs_per_node": 2}
    write_suite(tmp_path, job={"command": report, "metrics": {"stop": 2}, "plan": plan})
    result = run_script(export(tmp_path), tmp_path / "out", plain=True)
    assert (result.returncode, len(exits(tmp_path / "out"))) == (0, 2)


@pytest.mark.parametrize(
    ("options", "keys", "named"),
    [
        (["--profile"], {}, "profile"),
        (["--for=1h"], {}, "burn_in"),
        (["--srun-steps=one"], {}, "srun_steps"),
        ([], {"send": ["benchtui.yaml"]}, "send"),
        ([], {"metrics": {"stop_after": 5}}, "metrics.stop_after"),
        ([], {"metrics": {"stop": 5, "pattern": "(?P<rate>.)"}}, "metrics.stop"),
        ([], {"requires_capabilities": ["gpu['count'] / 4 < 0.5"]}, "requires"),
    ],
)
def test_what_plain_bash_cannot_do_is_refused_by_name(tmp_path, options, keys, named):
    write_suite(tmp_path, first=quiet("touch ran"), second={"command": "true", **keys})
    script = export(tmp_path, *options)
    assert f"# This one needs benchtui, for {named}" in script.read_text()
    result = run_script(script, tmp_path / "out", plain=True)
    assert (result.returncode, (tmp_path / "ran").exists()) == (2, False)
    assert f"plain bash cannot follow {named}=" in result.stderr


@pytest.mark.parametrize(
    ("options", "keys", "named"),
    [
        (["--strict"], {}, "strict=true"),
        (["--baseline=latest"], {}, "baseline=latest"),
        ([], {"validation": {"forbid": ["Xid"]}}, "validation.forbid=Xid"),
        ([], {"metrics": {"format": "gpu-burn"}}, "metrics.format=gpu-burn"),
        ([], {"matrix": {"n": [1, 2]}, "sweep": True}, "sweep=true"),
    ],
)
def test_a_script_that_must_judge_runs_plain_only_when_asked_to(tmp_path, options, keys, named):
    write_suite(tmp_path, one={"command": "true", **keys})
    bare = {"PATH": "/usr/bin:/bin"}
    script = export(tmp_path, *options, env=bare)
    script.write_text(script.read_text().replace("launcher_python=/", "launcher_python=/gone/"))
    refused = run_script(script, tmp_path / "out", plain=False, env=bare)
    assert refused.returncode == 2
    assert f"{named} needs benchtui. Install it, or set BENCHTUI_PLAIN=1." in refused.stderr
    assert run_script(script, tmp_path / "out", plain=True, env=bare).returncode == 0


def test_a_script_for_this_machine_does_not_run_on_a_jobs_login_node(tmp_path):
    write_suite(tmp_path, one=quiet("touch ran"))
    in_a_job = {**os.environ, "SLURM_JOB_ID": "7"}
    result = run_script(export(tmp_path), tmp_path / "out", plain=True, env=in_a_job)
    assert (result.returncode, (tmp_path / "ran").exists()) == (2, False)


def test_ssh_settings_for_a_terminal_and_a_master_name_that_only_ssh_knows(tmp_path, cluster):
    # The other nodes cannot resolve the name "first", which only ssh knows.
    (tmp_path / "config").write_text(
        "Host first\n  HostName node1\nHost *\n  RemoteCommand tmux\n  RequestTTY force\n"
        "  LocalForward 20999 localhost:22\n  ExitOnForwardFailure yes\n"
        f"  PermitLocalCommand yes\n  LocalCommand touch {tmp_path}/local\n"
        f"Include {cluster.ssh_config}\n"
    )
    Path("/run/test-cluster/home/.bashrc").write_text("echo Welcome; read -r answer\n")
    plan = {"method": "distributed", "procs_per_node": 1}
    write_suite(tmp_path, meet=witness(plan=plan))
    script = export(tmp_path, "--nodes", "first,node2", "--ssh-config", "config")
    result = run_script(script, tmp_path / "out", plain=True)
    assert result.returncode == 0, result.stdout + result.stderr
    masters = [process["env"]["MASTER_ADDR"] for process in seen(tmp_path / "out").values()]
    assert masters == ["node1", "node1"]
    assert not (tmp_path / "local").exists()
    assert all(f"-o {option}" in script.read_text() for option in openssh._FORCED_OPTIONS)


def test_the_expected_rate_of_a_built_in_suite_does_not_keep_a_script_from_running_plain(tmp_path):
    write_suite(tmp_path, one={"command": "true", "validation": {"expected": "host-copy"}})
    bare = {"PATH": "/usr/bin:/bin"}
    script = export(tmp_path, env=bare)
    script.write_text(script.read_text().replace("launcher_python=/", "launcher_python=/gone/"))
    assert run_script(script, tmp_path / "out", plain=False, env=bare).returncode == 0
