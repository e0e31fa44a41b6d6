"""The export formats. Each is a module with `render(plan, batch)`."""

from __future__ import annotations

from importlib import import_module

from benchtui.export.batch import Batch
from benchtui.plan.model import Plan

__all__ = ["FORMATS", "Batch", "render"]

FORMATS = ("bash", "sbatch", "k8s")
_AS_PLANNED = Batch()


def render(plan: Plan, format: str, batch: Batch = _AS_PLANNED) -> str:
    """Raises InputError where `batch` lacks something, as Kubernetes' image."""
    text: str = import_module(f"benchtui.export.{format}").render(plan, batch)
    return text
