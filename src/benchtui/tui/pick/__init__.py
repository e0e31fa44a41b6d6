"""The first screen: choosing benchmarks, nodes and GPUs."""
