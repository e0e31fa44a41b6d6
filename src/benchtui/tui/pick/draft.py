"""What the user has chosen so far, and the options of `benchtui run` that say the same."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from benchtui.cluster import hostlist
from benchtui.cluster.choose import narrow
from benchtui.cluster.model import Cluster
from benchtui.errors import InputError
from benchtui.launch import prepare
from benchtui.launch.options import Options
from benchtui.plan.model import Plan
from benchtui.suite.model import Suite
from benchtui.suite.select import exact_terms, select
from benchtui.tui import memory


@dataclass(frozen=True)
class Draft:
    """Immutable, so that a thread can plan from one while the user goes on to the next."""

    given: Options  # from the command line, with the edits made since
    suite: Suite
    cluster: Cluster
    ticked: frozenset[str]
    nodes_off: frozenset[str] = frozenset()
    gpus: Mapping[str, tuple[int, ...]] = field(default_factory=dict)  # where not all are ticked

    @property
    def nodes(self) -> list[str]:
        return [node.name for node in self.cluster.nodes if node.name not in self.nodes_off]

    @property
    def baseline(self) -> str | None:
        path = self.given.baseline or (self.suite.path and memory.baseline(self.suite.path))
        return path if path and (self.given.baseline or os.path.isdir(path)) else None

    def toggle(self, names: Iterable[str]) -> Draft:
        """Tick them all, or untick them if they all are."""
        names = frozenset(names)
        ticked = self.ticked - names if names <= self.ticked else self.ticked | names
        return replace(self, ticked=ticked)

    def with_nodes(self, names: Iterable[str], on: bool) -> Draft:
        names = frozenset(names)
        return replace(
            self,
            nodes_off=self.nodes_off - names if on else self.nodes_off | names,
            gpus={node: picked for node, picked in self.gpus.items() if node not in names},
        )

    def has_gpu(self, node: str, index: int) -> bool:
        return node not in self.nodes_off and index in self.gpus.get(node, (index,))

    def toggle_gpu(self, node: str, index: int, present: Iterable[int]) -> Draft:
        present = set(present)
        picked = {other for other in present if self.has_gpu(node, other)} ^ {index}
        draft = self.with_nodes([node], on=bool(picked))
        if picked and picked != present:
            return replace(draft, gpus={**draft.gpus, node: tuple(sorted(picked))})
        return draft

    def options(self) -> Options:
        if not self.ticked:
            raise InputError("Nothing is ticked. Space ticks a benchmark, and a ticks them all.")
        if not self.nodes:
            raise InputError("No node is ticked. Tab goes to the nodes, and space ticks one.")
        enabled = [entry.name for entry in self.suite.entries if entry.enabled]
        taken = [name for name in enabled if name in self.ticked]
        left = [name for name in enabled if name not in self.ticked]
        # --select also holds if the suite grows, so it is worth a longer line.
        by_exclusion = len(taken) > 20 and len(left) < len(taken)
        by_name = not by_exclusion and not self.given.command
        picked = [f"{node}:{','.join(map(str, gpus))}" for node, gpus in self.gpus.items()]
        return replace(
            self.given,
            select=exact_terms(self.suite, taken) if by_name else (),
            exclude=exact_terms(self.suite, left) if by_exclusion else (),
            nodes=hostlist.compress(self.nodes) if self.nodes_off else self.given.nodes,
            gpus=(*self.given.gpus, *picked),
            baseline=self.baseline,
        )

    def plan(self) -> Plan:
        return prepare.make_plan(self.options(), self.suite, self.cluster)

    def reloaded(self, sets: tuple[str, ...] | None = None) -> Draft:
        """With the suite read again, and these edits in place of the old ones."""
        given = self.given if sets is None else replace(self.given, sets=sets)
        suite = prepare.read_suite(given)
        return replace(self, given=given, suite=suite, ticked=self.ticked & _enabled(suite))

    def switched(self, config: str) -> Draft:
        """Another suite on the same nodes."""
        given = replace(
            self.given, config=config, select=(), exclude=(), sets=(), command=(), pattern=None
        )
        suite = prepare.read_suite(given)
        return replace(self, given=given, suite=suite, ticked=_first_ticks(given, suite))

    def remember(self) -> None:
        if self.suite.path is not None:
            memory.keep_selection(self.suite.path, self.ticked)


def open_draft(options: Options) -> Draft:
    suite = prepare.read_suite(options)
    cluster = narrow(prepare.read_cluster(options), options.nodes, options.gpus)
    return Draft(options, suite, cluster, _first_ticks(options, suite))


def _enabled(suite: Suite) -> frozenset[str]:
    return frozenset(entry.name for entry in suite.entries if entry.enabled)


def _first_ticks(options: Options, suite: Suite) -> frozenset[str]:
    if options.select or options.exclude:
        return frozenset(entry.name for entry in select(suite, options.select, options.exclude))
    enabled = _enabled(suite)
    last = memory.selection(suite.path) if suite.path else None
    quick = [entry.name for entry in suite.entries if "quick" in entry.benchmark.tags]
    return enabled.intersection(last or ()) or enabled.intersection(quick) or enabled
