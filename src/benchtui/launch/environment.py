"""What the user has activated, read from the launcher's environment."""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path

from benchtui.builtin import workloads_folder
from benchtui.errors import InputError
from benchtui.launch.options import Options
from benchtui.plan.model import Environment

# Only what is named here reaches SSH nodes, plan.json and scripts, so that no secret does.
_CARRIED = re.compile(
    r"PATH|LD_LIBRARY_PATH|PYTHONPATH|MODULEPATH|VIRTUAL_ENV|CONDA_PREFIX|CONDA_DEFAULT_ENV"
    r"|CUDA_HOME|PYTHONNOUSERSITE|PYTORCH_(CUDA_)?ALLOC_CONF|(TORCH_)?NCCL_\w+|GLOO_\w+"
    r"|UCX_\w+|FI_\w+",
    re.ASCII,
)
_SECRET = re.compile(r"TOKEN|SECRET|PASS|KEY|AUTH|CRED")


def capture(options: Options) -> Environment:
    variables = {
        name: value
        for name, value in sorted(os.environ.items())
        if _CARRIED.fullmatch(name) and not _SECRET.search(name)
    }
    python = options.python
    if python and "/" in python and not python.startswith("~"):
        python = os.path.abspath(python)
    return Environment(
        launcher_python=sys.executable,
        workloads=str(workloads_folder()),
        python_name=_python_name(),
        python=python,
        setup=options.setup,
        wrap=_words(options.wrap or ""),
        device=options.device,
        scratch=options.scratch and os.path.abspath(os.path.expanduser(options.scratch)),
        modules=tuple(filter(None, os.environ.get("LOADEDMODULES", "").split(":"))),
        variables=variables,
    )


def _python_name() -> str:
    """The plainest name for this interpreter, which a container is likeliest to have too."""
    executable = Path(sys.executable)
    for name in ("python", "python3"):
        sibling = executable.with_name(name)
        if sibling.exists() and sibling.samefile(executable):
            return name
    return executable.name


def _words(wrap: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(wrap))
    except ValueError as error:
        raise InputError(f"--wrap {wrap}: {error}. Quote it as for a shell.") from None
