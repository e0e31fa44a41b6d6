"""Parts of the harness that need no process of their own."""

import statistics

import pytest
import torch

from harness import host, pace, stages
from harness.device import choose_device, choose_precision, require_format
from harness.errors import Failure, Skip
from harness.ranks import Ranks, master_of, read_ranks
from tests.benchmarks.forked import ROOT

GPU = torch.device("cuda", 0)


def captured(name):
    lines = (ROOT / f"tests/testbed/slurm-env/{name}.env").read_text().splitlines()
    return dict(line.split("=", 1) for line in lines)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("salloc-shell", Ranks()),
        ("sbatch-script", Ranks()),
        ("srun-pty", Ranks()),
        ("srun-gres", Ranks(3, 4, 0, 1, "srun")),
        ("srun-gpus-per-task", Ranks(3, 4, 1, 2, "srun")),
        ("srun-uneven", Ranks(9, 10, 1, 2, "srun")),
        ("het-srun-task", Ranks(2, 3, 0, 1, "srun")),
        ("mpirun-rank", Ranks(3, 4, 1, 2, "mpirun")),
    ],
)
def test_ranks_are_read_from_slurms_and_mpis_environments(name, expected):
    env = captured(name)

    assert read_ranks(env) == expected
    assert expected.size == 1 or master_of(expected, env)[0] == "node1"


def test_the_step_of_benchtuis_agents_makes_no_ranks():
    assert read_ranks({**captured("srun-gres"), "BENCHTUI_METRICS": "m"}) == Ranks()


def test_the_master_is_the_first_of_a_host_list():
    env = {"SLURM_STEP_NODELIST": "r[2-3]n[007-9,12]-ib,other"}

    assert master_of(Ranks(1, 2, 0, 1, "srun"), env)[0] == "r2n007-ib"
    with pytest.raises(Failure, match="-x MASTER_ADDR"):
        master_of(Ranks(1, 2, 0, 1, "mpirun"), {})


def test_threads_follow_the_affinity_unless_they_are_set(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(16))
    assert [host.thread_count(ranks) for ranks in (1, 4, 8)] == [16, 16, 8]
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert host.thread_count(1) == 3


class Clock:
    def __init__(self, monkeypatch):
        self.now = 0.0
        monkeypatch.setattr(pace.time, "perf_counter", lambda: self.now)

    def steps(self, *seconds):
        """Give a step that takes each of these times, and then the last for ever."""
        left = list(seconds)

        def step():
            self.now += left.pop(0) if len(left) > 1 else left[0]

        return step


@pytest.mark.parametrize("agree", [None, float])
@pytest.mark.parametrize(
    ("steps", "seconds", "expected"), [(None, 10, 80), (7, 10, 7), (7, None, 7), (None, 0.01, 1)]
)
def test_an_epoch_ends_at_the_first_bound(monkeypatch, agree, steps, seconds, expected):
    step = Clock(monkeypatch).steps(0.125)
    timed = pace.Pace(steps, seconds, lambda: None, agree)

    assert [timed.epoch(step) for _ in range(2)] == [(expected, expected / 8)] * 2


def test_a_few_quick_steps_do_not_plan_an_endless_epoch(monkeypatch):
    step = Clock(monkeypatch).steps(*[1e-5] * 8, 0.1)
    _, seconds = pace.Pace(None, 2, lambda: None, float).epoch(step)

    assert 1.6 <= seconds <= 4


def test_a_stages_spread_matches_the_statistics_module():
    samples = [0.5, 0.25, 2.0, 1.0]
    spread = stages.Spread()
    for sample in samples:
        spread.add(sample)

    assert spread.summary() == pytest.approx(
        {"count": 4, "mean": 0.9375, "deviation": statistics.stdev(samples), "min": 0.25, "max": 2}
    )


def test_on_a_gpu_events_are_read_only_after_the_device_has_passed_them(monkeypatch):
    """With simulated events, each 2 ms after the last."""
    recorded, passed = [], 0

    class Event:
        def __init__(self, enable_timing):
            pass

        def record(self, stream):
            self.index = len(recorded)
            recorded.append(self)

        def query(self):
            return self.index < passed

        def elapsed_time(self, end):
            assert end.query()
            return 2.0 * (end.index - self.index)

    monkeypatch.setattr(torch.cuda, "Event", Event)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: None)
    monkeypatch.setattr(torch.cuda, "synchronize", lambda device: pytest.fail("the host waited"))
    timer = stages.StageTimer(GPU, sync_all=False)
    timer.mark()
    for lap in range(10_000):
        timer.lap("compute")
        passed = lap // 2

    assert timer.spreads["compute"].count > 4000  # so a long epoch does not hoard them
    passed = len(recorded)
    assert timer.take_totals() == pytest.approx({"compute": 20.0})


@pytest.fixture
def simulate_gpus(monkeypatch):
    def simulate(count, capability):
        monkeypatch.setattr(torch.version, "hip", None)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "set_device", lambda index: None)
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: capability)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "this GPU")

    return simulate


def test_a_rank_takes_its_own_gpu_or_the_only_one_shown(simulate_gpus):
    simulate_gpus(4, (9, 0))
    assert choose_device("auto", Ranks(6, 8, 2)).index == 2
    with pytest.raises(Failure, match="local rank 4 has no GPU"):
        choose_device("auto", Ranks(4, 8, 4))
    simulate_gpus(1, (9, 0))
    assert choose_device("auto", Ranks(6, 8, 2)).index == 0


def test_precisions_follow_the_gpus_generation(simulate_gpus):
    simulate_gpus(1, (7, 0))
    assert choose_precision("auto", GPU).name == "fp16"
    with pytest.raises(Skip, match="this GPU has no bf16"):
        choose_precision("bf16", GPU)
    simulate_gpus(1, (8, 0))
    with pytest.raises(Skip, match="has no fp8"):
        require_format("fp8", GPU)
    assert choose_precision("auto", GPU).half == torch.float16
    assert torch.backends.cudnn.allow_tf32
    assert choose_precision("fp32", GPU).half is None
    assert not torch.backends.cudnn.allow_tf32
