"""Time and memory of `benchtui list --json` on large suites, against PyYAML alone on the same file.

Usage: python perf/suite_size.py [ENTRIES...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DEFAULTS = """\
_defaults:
  max_duration: 10m
  tags: [vision]
  validation: {usage: {gpu_load_threshold: 0.5, gpu_mem_threshold: 0.5}}
"""
ENTRY = """\
bench-{n}:
  inherits: _defaults
  definition: vision
  tags: [convnet, set-{group}]
  weight: 1
  plan: {{method: per_gpu}}
  argv:
    --model: resnet50
    --batch-size: {n}
    --lr: 1e-3
    --data: "{{milabench_data}}/images"
"""
MATRIX = """\
sweep:
  inherits: _defaults
  definition: vision
  matrix: {{batch: {batches}, seed: {seeds}}}
  argv: {{--model: resnet50, --batch-size: "{{batch}}", --seed: "{{seed}}"}}
"""
PYYAML = "import sys, yaml; yaml.load(open(sys.argv[1]), yaml.CSafeLoader)"


def measure(*arguments):
    """The best of three: wall seconds, CPU seconds and peak MB."""
    rounds = []
    for _ in range(3):
        started = time.perf_counter()
        process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{arguments} failed")
        cpu = usage.ru_utime + usage.ru_stime
        rounds.append((time.perf_counter() - started, cpu, usage.ru_maxrss / 1024))
    return [min(column) for column in zip(*rounds, strict=True)]


def main():
    print(f"{'suite':8} {'entries':>8} {'wall s':>7} {'CPU s':>7} {'MB':>5}  CPU against PyYAML")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "suite.yaml")
        for size in map(int, sys.argv[1:] or (1000, 10_000)):
            suites = {
                "written": "".join(ENTRY.format(n=n, group=n % 10) for n in range(size)),
                "matrix": MATRIX.format(batches=list(range(size // 100)), seeds=list(range(100))),
            }
            for kind, text in suites.items():
                path.write_text(DEFAULTS + text)
                wall, cpu, memory = measure("-m", "benchtui", "list", "--json", "-c", str(path))
                ratio = f"{cpu / measure('-c', PYYAML, str(path))[1]:.2f}" * (kind == "written")
                print(f"{kind:8} {size:8,} {wall:7.2f} {cpu:7.2f} {memory:5.0f}  {ratio}")


if __name__ == "__main__":
    main()
