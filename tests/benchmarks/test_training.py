"""The loop that all trainers share, driven through the vision workload."""

import math
import pstats
import shutil
import signal
import subprocess
import sys

import pytest
import torch

from tests.benchmarks import probes
from tests.benchmarks.forked import BENCHMARKS
from tests.driving import read_lines, wait_for

MNIST = "vision --model mnist"


def weights(folder, name="mnist"):
    return torch.load(folder / f"{name}.pt")["model"]


def test_each_epoch_is_reported_after_a_marked_warm_up(workloads):
    run = workloads.run(f"{MNIST} --batch-size 8 --warmup-steps 3 --steps 5 --epochs 2")

    assert [(r["warmup"], r["items"]) for r in run.records if "items" in r] == [
        (True, 24),
        (False, 40),
        (False, 40),
    ]
    for epoch, record in enumerate(run.measurements, 1):
        assert (record["epoch"], record["epochs"], record["unit"]) == (epoch, 2, "img/s")
        assert 0 < record["wait"] + record["compute"] < record["seconds"]
        assert 0 < record["loss"] < 3
    assert run.result["rate"] == pytest.approx(80 / sum(r["seconds"] for r in run.measurements))
    assert run.result["status"] == "done"
    assert "epoch 2/2: " in run.log
    assert "ETA 0:00" in run.log
    assert run.log.splitlines()[-1].startswith("rate: ")


def test_the_rate_agrees_with_a_clock_outside_the_loop(workloads):
    run = workloads.run(f"{MNIST} --epochs 3 --seconds 1", probes.stamp_forward_passes)

    stamps = [line.split() for line in run.log.splitlines() if line.startswith("stamp")]
    # From the first measured pass to the last, which leaves out one step's images and time.
    images = sum(int(size) for _, _, size in stamps[3:])
    seconds = float(stamps[-1][1]) - float(stamps[2][1])
    assert run.result["rate"] == pytest.approx(images / seconds, rel=0.03)
    assert all(record["seconds"] >= 1 for record in run.measurements)


def test_stages_count_only_what_follows_the_warm_up(workloads):
    run = workloads.run(
        f"{MNIST} --steps 3 --epochs 2 --optimizer-batch-size 32 --checkpoint --sync-all"
    )

    stages = run.info["stages"]
    counts = {name: stage["count"] for name, stage in stages.items()}
    assert counts == {"loading": 12, "compute": 12, "optimiser": 6, "checkpoint": 2}
    assert all(
        0 < s["min"] <= s["mean"] <= s["max"] and s["deviation"] > 0 for s in stages.values()
    )
    assert not list(workloads.scratch.glob("checkpoints*"))


def test_the_mnist_network_learns_its_digits(workloads):
    run = workloads.run(f"{MNIST} --momentum 0.9 --with-test --epochs 2 --steps 120")

    assert run.values("accuracy")[-1] > 0.9
    assert [record["items"] for record in run.measurements] == [16 * 120] * 2


def test_inference_leaves_the_weights_alone(workloads, tmp_path):
    for steps in (1, 5):
        run = workloads.run(
            f"{MNIST} --mode inference --epochs 1 --steps {steps} --checkpoint {tmp_path}/{steps}"
        )

    torch.testing.assert_close(weights(tmp_path / "1"), weights(tmp_path / "5"), rtol=0, atol=0)
    assert list(run.info["stages"]) == ["loading", "compute", "checkpoint"]
    assert not run.values("loss")


def test_the_large_batch_recipe_warms_up_and_then_follows_a_cosine(workloads):
    run = workloads.run(
        f"{MNIST} --lr 0.02 --momentum 0.875 --weight-decay 3.05e-05 --label-smoothing 0.1 "
        "--lr-schedule cosine --warmup-epochs 2 --epochs 6 --steps 1 --optimizer-batch-size 64"
    )

    cosine = [0.01 * (1 + math.cos(math.pi * quarter / 4)) for quarter in range(4)]
    assert run.values("lr") == pytest.approx([0.01, 0.02, *cosine])
    assert {record["items"] for record in run.measurements} == {64}


@pytest.mark.parametrize(
    ("flags", "same"),
    [
        ("--batch-size 8 --optimizer-batch-size 32", True),
        ("--no-tune all", True),
        ("--optim trace", True),
        ("--label-smoothing 0.1", False),
        ("--weight-decay 0.1", False),
        ("--seed 7", False),
    ],
)
def test_only_the_recipe_changes_what_is_learnt(workloads, tmp_path, flags, same):
    base = f"{MNIST} --momentum 0.9 --epochs 1 --steps 4 --batch-size 32 --checkpoint {tmp_path}"
    workloads.run(f"{base}/a")
    workloads.run(f"{base}/b {flags}")

    first, second = weights(tmp_path / "a"), weights(tmp_path / "b")
    assert all(torch.allclose(first[key], second[key], atol=1e-5) for key in first) == same


@pytest.mark.skipif(not shutil.which("g++"), reason="torch.compile needs a C++ compiler")
def test_a_compiled_model_learns_the_same_and_is_cached_in_scratch(workloads, tmp_path):
    base = f"{MNIST} --epochs 1 --steps 4 --checkpoint {tmp_path}"
    workloads.run(f"{base}/a")
    run = workloads.run(f"{base}/b --compile", TORCHINDUCTOR_CACHE_DIR=None)

    first, second = weights(tmp_path / "a"), weights(tmp_path / "b")
    assert all(torch.allclose(first[key], second[key], atol=1e-5) for key in first)
    assert run.info["tunings"]["compile"]
    assert list(workloads.scratch.glob("cache/inductor/*/*.so"))


def test_tunings_are_recorded_and_can_be_turned_off(workloads):
    tuned = workloads.run(f"{MNIST} --epochs 1 --steps 1 --no-tune fused_optimizer").info
    plain = workloads.run(f"{MNIST} --epochs 1 --steps 1 --no-tune all").info

    assert tuned["tunings"]["channels_last"]
    assert not tuned["tunings"]["fused_optimizer"]
    assert plain["tunings"] == dict.fromkeys(tuned["tunings"], False)
    assert (tuned["torch"], tuned["threads"]) == (torch.__version__, 1)


@pytest.mark.parametrize(
    "command",
    [
        f"{MNIST} --precision fp16 --momentum 0.9",
        "ensemble --models mnist,mnist --window 2",
        "sequence --model translation --hidden 16 --layers 1 --max-length 4",
    ],
)
def test_no_step_reads_a_value_back_from_the_device(workloads, command):
    few, many = (
        workloads.run(f"{command} --epochs 1 --steps {steps}", probes.print_host_reads).log
        for steps in (1, 5)
    )

    assert 0 < few.count("host read") == many.count("host read")


def test_an_fp16_overflow_in_the_first_step_does_not_spoil_the_momentum(workloads):
    run = workloads.run(
        f"{MNIST} --precision fp16 --momentum 0.9 --epochs 2 --steps 10", probes.overflow_at_first
    )

    assert all(math.isfinite(loss) for loss in run.values("loss"))


def test_a_diverged_loss_is_reported_as_it_is(workloads):
    run = workloads.run(f"{MNIST} --lr 1e30 --epochs 1 --steps 3")

    assert math.isnan(run.values("loss")[0])
    assert "NaN" not in (run.output / "result.json").read_text()


def test_a_long_epoch_sends_signs_of_life(workloads):
    run = workloads.run(f"{MNIST} --epochs 2 --steps 2 --warmup-steps 0", probes.beat_at_every_step)

    assert run.values("progress") == [[0, 2], [0, 2], [1, 2], [1, 2]]


def test_the_torch_profile_is_saved_and_its_top_printed(workloads):
    run = workloads.run(f"{MNIST} --epochs 1 --steps 2 --profile torch")

    assert "convolution_backward" in (run.output / "profile.txt").read_text()
    assert "convolution_backward" in run.log
    assert (run.output / "profile.trace.json.gz").stat().st_size > 1000
    assert run.measurements[0]["items"] == 32


def test_a_stop_keeps_the_result_and_the_profile(workloads, jpegs):
    run = workloads.start(
        f"{MNIST} --data {jpegs} --num-workers 1 --epochs 9999 --profile cprofile --checkpoint"
    )
    wait_for(lambda: len(run.measurements) >= 2)
    run.process.terminate()
    run.wait(expect=-signal.SIGTERM)

    assert run.result["status"] == "stopped"
    assert run.result["rate"] > 0
    assert "run_backward" in (run.output / "profile.txt").read_text()
    assert pstats.Stats(str(run.output / "profile.prof")).total_calls > 0
    assert not list(workloads.scratch.glob("checkpoints*"))


@pytest.mark.parametrize("visible", [True, False])
def test_records_go_to_the_descriptor_only_if_the_file_is_out_of_reach(workloads, visible):
    hidden = {} if visible else {"BENCHTUI_METRICS": "/no/such/m", "BENCHTUI_OUTPUT": "/no/such"}
    run = workloads.run(f"{MNIST} --epochs 1 --steps 1", probes.open_data_descriptor, **hidden)

    assert bool(run.records) == visible
    assert bool(read_lines(run.folder / "descriptor.jsonl")) != visible


@pytest.mark.parametrize("precision", ["tf32", "fp16", "tf32-fp16"])
def test_a_precision_that_the_cpu_lacks_is_skipped_with_the_reason(workloads, precision):
    run = workloads.run(f"{MNIST} --precision {precision}")

    assert run.values("skip") == [f"{precision[:4]} needs a GPU"]
    assert not run.measurements


def test_a_batch_beyond_the_hosts_memory_is_skipped(workloads):
    run = workloads.run("vision --model resnet18 --batch-size 256", probes.leave_little_memory)

    assert run.values("skip") == [
        "resnet18 at batch 256 needs about 6 GB of memory on the CPU, and 1 GB are available"
    ]


def test_a_gpu_that_torch_cannot_use_is_never_replaced_by_the_cpu(workloads):
    assert "--device cpu" in workloads.refuse(MNIST, CUDA_VISIBLE_DEVICES="63")
    assert "cannot use a GPU" in workloads.refuse(f"{MNIST} --device cuda")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model resnet5O", 'Did you mean "resnet50"?'),
        ("--model vit_b_32 --image-size 100", "cannot take --image-size 100"),
        ("--model squeezenet1_1 --image-size 8", "cannot take --image-size 8"),
        ("--optimizer-batch-size 40", "not a multiple of 16"),
        ("--mode loader", "nothing to load"),
        ("--model squeezenet1_1 --with-test", "nothing to test"),
        ("--scratch /proc/none", "Choose another folder with --scratch"),
        ("--output /proc/none", "Choose another folder with --output"),
        ("--strategy ddp", "RANK is not set"),
    ],
)
def test_bad_flags_get_one_clear_line(workloads, flags, message):
    assert message in workloads.refuse(f"{MNIST} {flags}")


@pytest.mark.parametrize("flags", ["--epochs 0", "--lr nan", "--seconds -1", "--no-tune speed"])
def test_impossible_values_are_usage_errors(workloads, flags):
    assert f"argument {flags.split()[0]}: " in workloads.start(f"{MNIST} {flags}").wait(2).log


@pytest.mark.parametrize("main", sorted(BENCHMARKS.glob("*/main.py")), ids=lambda p: p.parent.name)
def test_a_python_without_torch_is_named(main, tmp_path):
    command = [sys.executable, "-S", main, "--scratch", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, cwd="/")

    assert result.returncode == 1
    assert result.stderr.count("\n") == 1
    assert f"{sys.executable} cannot import torch" in result.stderr
