import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchtui.telemetry.history import HistoryRecorder
from benchtui.telemetry.meters import GPU_METERS
from benchtui.telemetry.sample import ForeignProcess, parse_sample
from tests.telemetry.batches import batch


def samples(name, values):
    return [{"t": t, "gpus": {name: [value]}} for t, value in enumerate(values)]


def summary(name, values):
    return batch(samples(name, values)).gpu(0).meters.get(name)


def test_a_gauge_keeps_its_mean_and_when_its_extreme_was_first_seen():
    temperature = summary("temp", [60, 90, 90, 60])
    assert (temperature.mean, temperature.extreme) == (75, (90, 1))
    assert summary("sm_clock", [1900, 1100, 1500]).extreme == (1100, 1)


def test_a_counter_is_summed_up_by_its_growth():
    assert summary("ecc", [150, 150, 153]).figures() == {"unit": "", "extreme": 153, "growth": 3}
    assert summary("ecc", [150, 0]).growth == 0


def test_flags_are_counted_by_bit():
    window = batch(samples("reasons", [0x4, 0x24, 0x20, 0])).gpu(0)
    assert [window.samples_with("reasons", bits) for bits in (0x4, 0x20, 0x80)] == [2, 2, 0]


@pytest.mark.parametrize("odd", [26.19, -1, None, "x", float("nan"), 10**400, [0.5]])
def test_an_impossible_reading_is_dropped_everywhere(odd):
    lines = samples("load", [0.2, odd, 0.4])
    assert summary("load", [0.2, odd, 0.4]).mean == 0.3
    assert summary("load", [odd, odd]) is None
    assert parse_sample(lines[1], 1).gpus[0].meters == {}
    recorder = HistoryRecorder()
    recorder.add(batch(lines).samples)
    assert recorder.history.gpu(0, "load") == [0.2, None, 0.4]


def test_a_sample_has_a_reading_for_each_gpu_whatever_its_line_holds():
    arrays = {"load": [0.5, None], "temp": [60], "foreign": [None, [[7, 512, "x"], 3]]}
    first, second = parse_sample({"gpus": {**arrays, "error": ["hung", None]}}, 2).gpus
    assert first == ({"load": 0.5}, (), "hung")
    assert second == ({}, (ForeignProcess(7, 512, "x"),), None)


@given(seed=st.integers(0, 10**6), name=st.sampled_from(sorted(GPU_METERS)))
def test_windows_merge_into_what_one_batch_would_give(seed, name):
    draw = random.Random(seed)
    least = int(GPU_METERS[name].possible[0])
    lines = samples(name, [draw.choice([least, least + 1, None]) for _ in range(30)])
    cut = draw.randrange(30)
    merged = batch(lines[:cut]).node().merged(batch(lines[cut:]).node())
    assert merged == batch(lines).node()


def test_whole_numbers_are_reported_without_a_decimal_point():
    assert repr(summary("ecc", [1, 3]).figures()) == "{'unit': '', 'extreme': 3, 'growth': 2}"
    assert repr(summary("temp", [88, 88]).extreme.value) == "88"


@pytest.mark.parametrize("odd", [None, [], [1, 2, 3], "ab", {"a": 1, "b": 2}, 7])
def test_an_array_of_another_form_costs_only_its_own_sample(odd):
    rows = [odd, [60, 70], odd, [60, 70], [62, None]]
    lines = [{"t": t, "gpus": {"temp": row, "error": odd}} for t, row in enumerate(rows)]
    first, second = batch(lines, gpus=2).node().gpus
    assert (first.meters["temp"].samples, first.meters["temp"].extreme) == (3, (62, 4))
    assert (second.meters["temp"].samples, second.meters["temp"].extreme) == (2, (70, 1))
    assert first.error is None


def random_sample(draw, t):
    """Return a sample whose meters often repeat, and are sometimes absent or unknown."""

    def arrays(*names):
        rows = [[1, 1], [1, 1], [1, 0], [None, 1]]
        return {name: draw.choice(rows) for name in names if draw.random() < 0.7}

    sample = {"t": t, "cpu": draw.choice([0.25, 0.5, None])}
    sample["gpus"] = arrays("load", "ecc", "reasons")
    sample["ports"] = arrays("active")
    if draw.random() < 0.5:
        sample["procs"] = {"p": {"cpu": draw.choice([1, 2])}}
    if draw.random() < 0.1:
        sample["gpus"]["error"] = [None, "lost"]
    return sample


@given(seed=st.integers(0, 10**6))
def test_a_part_of_a_batch_sums_up_as_its_own_lines_do(seed):
    draw = random.Random(seed)
    lines = [random_sample(draw, t) for t in range(20)]
    start, stop = sorted(draw.sample(range(21), 2))
    part = batch(lines, gpus=2, ports=2).part(start, stop)
    expected = batch(lines[start:stop], gpus=2, ports=2)
    assert part.node() == expected.node()
    assert part.process("p") == expected.process("p")

    loads = [line["gpus"].get("load", [None, None])[0] for line in lines[start:stop]]
    recorder = HistoryRecorder()
    recorder.add(part.samples)
    assert recorder.history.gpu(0, "load") == loads
