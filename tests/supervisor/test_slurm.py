import json
import shutil
import subprocess

import pytest

from tests.driving import benchtui, events, summary, wait_for, write_suite
from tests.supervisor.programs import (
    ENDLESS,
    TELL,
    background,
    quiet,
    told,
    wait_for_records,
    wait_for_summary,
)

SALLOC = ("salloc", "-Q", "-N2", "--gres=gpu:2")


def job_id(folder):
    return json.loads((folder / "out/plan.json").read_text())["cluster"]["allocation"]["job_id"]


def places(folder):
    return [f"{s['host']}:{s.get('CUDA_VISIBLE_DEVICES')}" for s in told(folder / "out")]


@pytest.mark.parametrize(
    "prefix",
    [
        SALLOC,
        (*SALLOC, "srun", "-N1", "-n1", "--gres=gpu:1"),
        ("salloc", "-Q", "-N2", "-n4", "--gpus-per-task=1"),
        ("salloc", "-Q", "-N2", "--gpus=4", "--exclusive"),
    ],
    ids=["salloc", "inside-a-step", "gpus-per-task", "gpus"],
)
def test_an_allocation_needs_no_configuring(tmp_path, cluster, nvml, prefix):
    for node in ("node1", "node2"):
        nvml.on(cluster, node)  # four GPUs, of which Slurm hands out two
    write_suite(tmp_path, tell=quiet(TELL))
    result = benchtui("run", "--out=out", cwd=tmp_path, prefix=prefix)
    assert result.returncode == 0, result.stdout
    assert places(tmp_path) == ["node1:0", "node1:1", "node2:0", "node2:1"]


@pytest.mark.parametrize("via", ["srun", "ssh"])
def test_no_gpu_of_another_job_is_used(tmp_path, cluster, nvml, via):
    nvml.on(cluster, "node1")
    nvml.on(cluster, "node2")
    write_suite(tmp_path, tell=quiet(TELL))
    take = ("salloc", "-Q", "-N1", "--gres=gpu:1", "-wnode1")
    other_job = (*take, "env", "-u", "SLURM_JOB_ID", "-u", "SLURM_JOBID")
    benchtui("run", "--out=out", f"--via={via}", cwd=tmp_path, prefix=(*other_job, *take))
    assert places(tmp_path) == ["node1:1"]
    (tmp_path / "out").rename(tmp_path / "first")
    benchtui("run", "--out=out", f"--via={via}", cwd=tmp_path, prefix=("salloc", "-Q", "-wnode2"))
    assert places(tmp_path) == ["node2:"]


@pytest.mark.parametrize("plain", ["0", "1"])
@pytest.mark.parametrize("asked", [("--gpus=3",), ("-n3", "--gpus-per-task=1")], ids=" ".join)
def test_gpus_that_are_spread_unevenly_are_all_used(tmp_path, cluster, monkeypatch, asked, plain):
    write_suite(tmp_path, tell=quiet(TELL))
    monkeypatch.setenv("BENCHTUI_PLAIN", plain)
    monkeypatch.setenv("BENCHTUI_OUT", "out")
    monkeypatch.setenv("SLURM_STDINMODE", "none")  # a user's default for their own steps
    prefix = ("salloc", "-Q", "-N2", *asked, "sh", "-c", '"$@" && ./job.sh', "sh")
    result = benchtui("export", "-o", "job.sh", cwd=tmp_path, prefix=prefix)
    assert result.returncode == 0, result.stdout
    assert places(tmp_path) == ["node1:0", "node1:1", "node2:0"]


@pytest.mark.parametrize("plain", ["0", "1"])
def test_a_step_of_several_tasks_makes_one_run(tmp_path, cluster, monkeypatch, plain):
    write_suite(tmp_path, tell=quiet(TELL))
    monkeypatch.setenv("BENCHTUI_PLAIN", plain)
    prefix = (*SALLOC, "-n4", "sh", "-c", '"$@" && srun ./job.sh', "sh")
    result = benchtui("export", "-o", "job.sh", cwd=tmp_path, prefix=prefix)
    assert (result.returncode, result.stderr.count("has nothing to do")) == (0, 3)
    (run,) = (tmp_path / "runs").iterdir()
    assert len(told(run)) == 4


def test_a_heterogeneous_job_is_used_whole(tmp_path, cluster):
    write_suite(tmp_path, tell=quiet(TELL))
    prefix = ("salloc", "-Q", "-N1", "--gres=gpu:1", ":", "-N2", "--gres=gpu:2")
    benchtui("run", "--out=out", cwd=tmp_path, prefix=prefix)
    assert places(tmp_path) == ["node1:0", "node2:0", "node2:1", "node3:0", "node3:1"]


def test_nodes_lists_the_job_without_contacting_it(tmp_path, cluster):
    result = benchtui("nodes", "--no-probe", cwd=tmp_path, prefix=(*SALLOC, "-t30", "-c3"))
    heading, *rows = result.stdout.splitlines()
    assert heading.split(": ")[1][:12] in ("2 nodes, 29:", "2 nodes, 30:")
    assert rows == [f"node{n}  via srun, 3 cores, 2 GPUs" for n in (1, 2)]


def test_ranks_get_the_same_places_through_srun_and_ssh(tmp_path, cluster):
    write_suite(tmp_path, tell=quiet(TELL, plan={"method": "distributed"}))
    names = ("host", "RANK", "LOCAL_RANK", "WORLD_SIZE", "MASTER_ADDR", "CUDA_VISIBLE_DEVICES")
    for via in ("srun", "ssh"):
        benchtui("run", f"--via={via}", f"--out={via}", cwd=tmp_path, prefix=(*SALLOC, "-c2"))
        seen = told(tmp_path / via)
        assert [[each[name] for name in names] for each in seen] == [
            [f"node{rank // 2 + 1}", str(rank), str(rank % 2), "4", "node1", "0,1"]
            for rank in range(4)
        ]
        assert len({each["MASTER_PORT"] for each in seen}) == 1
        recorded = events(tmp_path / via, "benchmark_start")[0]["processes"]
        assert [each["cores"] for each in seen] == [process["cores"] for process in recorded]


def test_the_vision_workload_trains_under_ddp_across_nodes(tmp_path, cluster):
    argv = {"--model": "mnist", "--batch-size": 8, "--epochs": 2, "--seconds": 0.5}
    write_suite(
        tmp_path, ddp={"definition": "vision", "argv": argv, "plan": {"method": "distributed"}}
    )
    result = benchtui("run", "--out=out", "--device=cpu", cwd=tmp_path, prefix=SALLOC)
    assert result.returncode == 0, result.stdout
    (row,) = summary(tmp_path / "out")["benchmarks"]
    assert [(p["node"], p["rank"]) for p in row["processes"]] == [("node1", 0), ("node2", 1)]
    assert row["rate"] == pytest.approx(sum(p["rate"] for p in row["processes"]))


@pytest.mark.parametrize("via", ["srun", "ssh"])
def test_scancel_ends_the_run_and_blames_no_node(tmp_path, cluster, via):
    write_suite(tmp_path, endless={"command": ENDLESS})
    with background(f"--via={via}", cwd=tmp_path, prefix=SALLOC):
        wait_for_records(tmp_path / "out", 4)
        subprocess.run(["scancel", job_id(tmp_path)], check=True)
        wait_for_summary(tmp_path / "out")
    cluster.assert_clean()
    assert events(tmp_path / "out", "end")[0]["reason"] == "job_end"
    assert {end["reason"] for end in events(tmp_path / "out", "process_end")} == {"stopped"}
    assert summary(tmp_path / "out")["verdict"] == "stopped"


@pytest.mark.parametrize(("cancel", "reason"), [(True, "stopped"), (False, "exited")])
def test_a_process_that_is_ended_just_before_its_job_is_not_blamed(
    tmp_path, cluster, cancel, reason
):
    write_suite(tmp_path, early=quiet("touch dying; kill -TERM $$"))
    with background(cwd=tmp_path, prefix=("salloc", "-Q")):
        wait_for((tmp_path / "dying").exists)
        if cancel:
            subprocess.run(["scancel", job_id(tmp_path)], check=True)
        wait_for_summary(tmp_path / "out")
    (end,) = events(tmp_path / "out", "process_end")
    assert (end["reason"], end["exit"]) == (reason, 143)


@pytest.mark.parametrize("via", ["srun", "ssh"])
def test_the_node_whose_failure_ends_the_job_is_named(tmp_path, cluster, monkeypatch, via):
    monkeypatch.setenv("BENCHTUI_NODE_TIMEOUT", "8")  # Slurm cannot end the agent there
    write_suite(tmp_path, endless={"command": ENDLESS})
    with background(f"--via={via}", cwd=tmp_path, prefix=SALLOC):
        wait_for_records(tmp_path / "out", 4)
        job = job_id(tmp_path)
        cluster.fail("node2", "no fan")
        wait_for_summary(tmp_path / "out")
    cluster.assert_clean()
    headline = summary(tmp_path / "out")["headline"]
    assert headline.startswith(f"Slurm ended job {job} because node2 failed (no fan);")


def test_a_plan_that_is_too_long_is_flagged_and_ends_before_the_job(tmp_path, cluster):
    write_suite(tmp_path, endless={"command": ENDLESS})
    with background(cwd=tmp_path, prefix=("salloc", "-Q", "-t1")) as launcher:
        wait_for_records(tmp_path / "out")
        assert "The plan may not fit" in (tmp_path / "console").read_text()
        assert launcher.wait(90) == 1
    plan = json.loads((tmp_path / "out/plan.json").read_text())
    (end,) = events(tmp_path / "out", "end")
    assert end["reason"] == "job_end"
    assert end["t"] < plan["cluster"]["allocation"]["ends_at"]
    cluster.assert_clean()


@pytest.mark.parametrize("limit", ["30", "UNLIMITED"])
def test_a_job_that_is_given_more_time_is_not_stopped(tmp_path, cluster, monkeypatch, limit):
    # The first answer puts the job's end 5 s ahead, which saves waiting for the real one.
    real, shim = shutil.which("scontrol"), tmp_path / "scontrol"
    shim.write_text(f"""#!/bin/sh
[ -e asked ] && exec {real} "$@"
touch asked
{real} "$@" | sed "s/EndTime=[0-9]*/EndTime=$(($(date +%s) + 5))/"
{real} update job "$SLURM_JOB_ID" TimeLimit={limit}
""")
    shim.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    write_suite(tmp_path, short=quiet("sleep 0.5"))
    result = benchtui("run", cwd=tmp_path, prefix=("salloc", "-Q", "-t1"))
    assert "The plan may not fit" in result.stderr
    assert result.returncode == 0, result.stdout
