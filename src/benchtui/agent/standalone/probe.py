"""Reports what this Python and its torch can do. It is run with `python -c`."""

import contextlib
import json
import sys


def describe_torch() -> "dict[str, object]":
    try:
        torch = __import__("torch")
    except ModuleNotFoundError as error:
        return {"torch_problem": str(error)}
    except Exception as error:
        return {"torch_problem": f"importing torch fails: {error}"}
    versions = {"torch": str(torch.__version__)}
    for name in ("cuda", "hip"):
        if version := getattr(getattr(torch, "version", None), name, None):
            versions[name] = str(version)
    gpus = []
    # device_count() can be above zero with no usable GPU.
    for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0):
        gpu = {"index": index, "name": torch.cuda.get_device_name(index)}
        with contextlib.suppress(Exception):
            gpu["memory"] = torch.cuda.get_device_properties(index).total_memory >> 20
        gpus.append(gpu)
    with contextlib.suppress(Exception):
        versions["nccl"] = ".".join(map(str, torch.cuda.nccl.version()))
    return {"versions": versions, "gpus": gpus}


if __name__ == "__main__":
    import os

    report = {
        "python": sys.version.split()[0],
        "executable": sys.executable,
        "visible": os.environ.get("HIP_VISIBLE_DEVICES") or os.environ.get("CUDA_VISIBLE_DEVICES"),
        **describe_torch(),
    }
    print("\nbenchtui-probe", json.dumps(report))
