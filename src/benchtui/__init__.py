"""A terminal launcher for PyTorch benchmark suites."""

__version__ = "0.1.0"
