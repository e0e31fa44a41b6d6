"""A plan for what failed in an earlier run."""

from __future__ import annotations

import os
from dataclasses import fields, replace

from benchtui.launch.options import Options
from benchtui.launch.prepare import make_plan, read_cluster, read_suite
from benchtui.plan.model import Plan
from benchtui.results.follow import judge
from benchtui.rundir.layout import RunDir

_NOTHING = Options()


def rerun_failed(run: RunDir, given: Options = _NOTHING) -> Plan:
    """The suite and nodes are read anew, so that a fix takes effect; `given` goes over the old."""
    summary = judge(run)
    plan = summary.plan
    failed = [result.spec for result in summary.benchmarks if result.status == "fail"]
    old = Options.from_sources(plan.options)
    changed = {f.name: getattr(given, f.name) for f in fields(given)}
    options = replace(old, **{k: v for k, v in changed.items() if v != getattr(_NOTHING, k)})
    options = replace(options, sets=(*old.sets, *given.sets), select=(), exclude=given.exclude)
    if not failed or not (given.config or os.path.exists(plan.suite_path or "")):
        cluster = read_cluster(options) if failed and options != old else plan.cluster
        return replace(plan, benchmarks=tuple(failed), cluster=cluster)
    options = replace(
        options,
        config=options.config or plan.suite_path,
        select=tuple({f"name:{spec.repeat_of or spec.name}": None for spec in failed}),
    )
    return make_plan(options, read_suite(options), read_cluster(options))
