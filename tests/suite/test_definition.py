"""Definitions: built-in workloads, milabench's folders and stand-ins."""

import json
import os
import subprocess
import sys

import pytest

from benchtui.builtin import workloads_folder
from benchtui.suite.model import Spread
from tests.suite.programs import PLAIN_MAIN, VOIR_MAIN, VOIRFILE


def test_a_built_in_runs_from_anywhere(load):
    benchmark = load("a: {definition: vision, argv: {--model: m}}")["a"].benchmark
    main = str(workloads_folder() / "vision" / "main.py")
    assert benchmark.command == ("python", main, "--model", "m")
    assert (benchmark.workload, benchmark.cwd, benchmark.stand_in) == ("vision", None, None)


def test_a_folder_comes_before_a_built_in_or_a_stand_in(write, load, tmp_path):
    write("flops/main.py", "")
    benchmark = load("a: {definition: flops}")["a"].benchmark
    assert (benchmark.cwd, benchmark.workload) == (str(tmp_path / "flops"), None)
    assert benchmark.command[-1] == str(tmp_path / "flops" / "main.py")


def test_a_folder_is_found_beside_the_last_mention_and_then_beside_its_author(
    write, load, tmp_path
):
    write("sub/base.yaml", "a: {definition: one}\nb: {definition: two}")
    for folder in ("one", "sub/one", "sub/two"):
        write(f"{folder}/main.py", "")
    entries = load("include: sub/base.yaml\na: {weight: 1}\nb: {weight: 1}")
    assert entries["a"].benchmark.cwd == str(tmp_path / "one")
    assert entries["b"].benchmark.cwd == str(tmp_path / "sub/two")


def test_our_workloads_stand_in_for_absent_folders(load):
    entries = load("""
        _defaults: {voir: {options: {stop: 60}}}
        one: {inherits: _defaults, definition: ../torchvision, argv: {--lr: 1.0e-5, --amp: yes}}
        ddp: {inherits: _defaults, definition: ../gone/torchvision_ddp, plan: {method: njobs, n: 1}}
        flops: {inherits: _defaults, definition: ../gone/flops}
    """)
    one, ddp, flops = (entry.benchmark for entry in entries.values())
    assert one.stand_in == "benchtui's vision workload stands in for milabench's torchvision"
    assert (one.metrics.stop, one.command[2:]) == (60, ("--lr", "1e-05", "--amp"))
    assert ddp.spread == Spread("distributed", scale="1_node", each=True, strategy="ddp")
    assert ddp.command[2:] == ("--precision", "bf16", "--lr", "0.001")
    assert entries["ddp"].plan == {"method": "njobs", "n": 1}
    assert (flops.workload, flops.metrics.stop, flops.skip) == ("flops", None, None)


def test_a_stand_in_that_starts_ranks_keeps_the_rest_of_its_plan(load):
    entries = load("a: {definition: ../torchvision_ddp, plan: {method: njobs, procs_per_node: 2}}")
    assert entries["a"].benchmark.spread.procs_per_node == 2


def test_what_cannot_run_is_skipped_with_the_reason(write, load):
    write("llm/benchfile.py", "raise SystemExit('never run')")
    write("opt/benchfile.py", "raise SystemExit('never run')")
    write("opt/main.py", "")
    entries = load("""
        gone: {definition: ../gone/llama}
        git: {definition: {git: "https://example.org/b.git", branch: main}}
        llm: {definition: llm}
        nodes: {definition: opt, num_machines: 2}
        leftover: {enabled: true, weight: 1}
    """)
    reasons = (
        "../gone/llama is missing",
        "git repository",
        "no main.py",
        "benchfile.py",
        "no `def",
    )
    for entry, reason in zip(entries.values(), reasons, strict=True):
        assert reason in entry.benchmark.skip


def test_a_folder_gets_milabenchs_variables_and_nothing_else_of_the_system_file(write, load):
    write("b/main.py", "")
    text = "a: {definition: b, group: g, use_deepspeed: true, env: {HF_HOME: /hf}}"
    system = {"arch": "cuda", "docker": {"args": ["TOKEN=secret"]}}
    env = load(text, system=system, scratch="/s")["a"].benchmark.env
    config = json.loads(env["MILABENCH_CONFIG"])
    assert (config["name"], config["use_deepspeed"]) == ("a", True)
    assert env["MILABENCH_DIR_EXTRA"] == config["dirs"]["extra"] == "/s/milabench/extra/g"
    assert (env["XDG_CACHE_HOME"], env["HF_HOME"]) == ("/s/milabench/cache", "/hf")
    assert "secret" not in str(env)


def start(benchmark, tmp_path, *python_flags):
    """Runs it as a plain shell would. Gives its first line of output, and its records."""
    metrics = tmp_path / "metrics.jsonl"
    done = subprocess.run(
        [sys.executable, *python_flags, *benchmark.command[1:]],
        cwd=benchmark.cwd,
        env={**os.environ, **benchmark.env, "BENCHTUI_METRICS": str(metrics)},
        stdout=subprocess.PIPE,
        check=True,
    )
    records = [json.loads(line) for line in metrics.read_text().splitlines()]
    return json.loads(done.stdout.splitlines()[0]), records


def test_voir_gets_the_entrys_options_and_leaves_the_scripts_arguments_alone(write, load, tmp_path):
    pytest.importorskip("voir")
    write("b/voirfile.py", VOIRFILE)
    write("b/main.py", VOIR_MAIN)
    text = (
        "a: {definition: b, argv: [--config, c, --, -m], voir: {options: {stop: 3, interval: 2}}}"
    )
    argv, records = start(load(text, scratch=str(tmp_path))["a"].benchmark, tmp_path)
    assert argv == ["--config", "c", "--", "-m"]
    assert 3 <= sum("rate" in record for record in records) <= 4


@pytest.mark.parametrize("python_flags", [(), ("-S",)], ids=["with voir", "without"])
def test_a_script_that_reports_by_itself_needs_no_voir(write, load, tmp_path, python_flags):
    write("b/main.py", PLAIN_MAIN)
    write("b/beside.py", "RATE = 7")
    benchmark = load("a: {definition: b, argv: [x]}", scratch=str(tmp_path))["a"].benchmark
    seen, records = start(benchmark, tmp_path, *python_flags)
    assert seen == ["__main__", ["x"], True]
    assert {"task": "train", "rate": 7} in records
