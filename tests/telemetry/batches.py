"""Batches made from samples that a test writes out."""

from benchtui.telemetry.batch import Batch
from benchtui.telemetry.columns import SampleColumns


def batch(samples, gpus=1, ports=0):
    columns = SampleColumns(gpus, ports)
    for sample in samples:
        columns.add(sample)
    return Batch(columns)
