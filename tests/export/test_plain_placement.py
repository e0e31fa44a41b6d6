"""The plain path places in bash; plan/place.py is the truth."""

import itertools
import shlex
from dataclasses import replace

import pytest

from benchtui.cluster.model import Cluster, Gpu, Inventory, Node
from benchtui.export import bash
from benchtui.plan.place import node_values, place
from benchtui.suite.model import Benchmark, Spread
from benchtui.suite.placeholders import NODE_NAMES, fill
from tests.export.plans import ENVIRONMENT, in_place_of_main, plan_of

SCALES = ("1_gpu", "1_4_node", "1_2_node", "1_node", "2_nodes", "4_nodes", "all")
SPREADS = [
    Spread(),
    Spread(num_machines=2),
    Spread("njobs", n=3),
    *(
        Spread("distributed", scale=scale, each=each, strategy=strategy)
        for scale, each, strategy in itertools.product(SCALES, (False, True), (None, "ddp", "none"))
    ),
    *(Spread("distributed", scale="2_nodes", each=True, shift=shift) for shift in (1, 5)),
    *(Spread("distributed", procs_per_node=ranks) for ranks in (1, 3, 4)),
    *(Spread("distributed", scale="1_node", strategy="pserver", servers=n) for n in (1, 2, 4)),
]
REQUIRES = ("gpu['count'] > 2", "len(nodes) >= 3 and gpu['count'] == 2", "len(nodes) > 3")
BENCHMARKS = [
    *(Benchmark(f"b{n}", ("true",), spread=spread) for n, spread in enumerate(SPREADS)),
    *(Benchmark(f"r{n}", ("true",), requires=(text,)) for n, text in enumerate(REQUIRES)),
]


def node(name, gpus, *domains):
    starts = itertools.accumulate(domains, initial=0)
    numa = tuple(tuple(range(start, start + n)) for start, n in zip(starts, domains, strict=False))
    own = tuple(Gpu(index, str(index)) for index in gpus)
    return Inventory(name, cores=sum(numa, ()), numa=numa, gpus=own)


def as_probed(nodes):
    return "\n".join(
        f"node_name[{n}]={node.name} node_host[{n}]={node.name}"
        f" node_gpus[{n}]='{' '.join(f'{gpu.label}={gpu.id}' for gpu in node.gpus)}'"
        f" node_numa[{n}]='{' '.join(','.join(map(str, cores)) for cores in node.numa)}'"
        for n, node in enumerate(nodes)
    )


@pytest.mark.parametrize(
    "nodes",
    [
        [node("a", range(4), 8, 8), node("b", (1, 3), 6), node("c", range(4), 3)],
        [node("a", (), 4, 4), node("b", (), 5), node("c", (), 1, 6)],
    ],
    ids=["gpus", "cpus"],
)
def test_bash_gives_the_same_processes_variables_and_skips(nodes):
    plan = plan_of(*BENCHMARKS, cluster=Cluster(tuple(Node(node.name) for node in nodes)))
    output = in_place_of_main(
        bash.render(plan),
        f"""{as_probed(nodes)}
        notes bench
        for at in "${{found[@]}}"; do
            recall "$at" && title=${{words[0]}} && place
            [[ -n $skip ]] || printf %s "${{part_starts[@]}}"
        done""",
    )
    placed = {}
    for line in output.decode().splitlines():
        _, name, _, threads, *variables = shlex.split(line)
        env = dict(text.split("=") for text in variables if not text.startswith("MASTER_"))
        placed[name] = {"OMP_NUM_THREADS": threads, **env}
    expected = {
        process.id: dict(process.env)
        for benchmark in plan.benchmarks
        for process in place(replace(benchmark, env={}), nodes, ENVIRONMENT).processes
    }
    assert len(expected) > 100
    assert placed == expected


def test_bash_fills_placeholders_alike():
    words = [
        *(f"{{{name}}}" for name in NODE_NAMES),
        *("${n_worker}", "{{ccl}}{ccl}&", "{other}", "--n=expr({cpu_count} // 3 + 1)", "expr(1)"),
    ]
    nodes = [node("a", (0, 1), 40)]
    output = in_place_of_main(
        bash.render(plan_of()),
        f"""{as_probed(nodes)}
        node_note=(0) && eval "$(print_node 0)"
        fill {shlex.join(words)} && printf '%s\\n' "${{filled[@]}}" """,
    )
    assert output.decode().splitlines() == [fill(word, node_values(nodes[0])) for word in words]
