"""The node's scratch space: generated data, checkpoints and compile caches."""

from __future__ import annotations

import fcntl
import os
import shutil
import tempfile
from pathlib import Path
from typing import Callable

from harness.errors import Failure


def scratch_folder(chosen: Path | None) -> Path:
    """Make and return --scratch, else $BENCHTUI_SCRATCH, else a private temporary folder."""
    named = chosen or os.environ.get("BENCHTUI_SCRATCH")
    if named:
        return writable_folder(Path(named).expanduser(), "--scratch")
    temporary = Path(os.environ.get("SLURM_TMPDIR") or tempfile.gettempdir())
    home = Path(os.path.expanduser("~")).resolve()
    if home != Path("/") and temporary.resolve().is_relative_to(home):
        temporary = Path("/tmp")  # homes are shared between nodes, and have small quotas
    path = writable_folder(temporary / f"benchtui-scratch-{os.getuid()}", "--scratch", 0o700)
    # Compile caches hold code, so nobody else may have prepared this folder.
    if path.lstat().st_uid != os.getuid():
        raise Failure(f"{path} belongs to another user. Choose another folder with --scratch.")
    return path


def writable_folder(path: Path, flag: str, mode: int = 0o777) -> Path:
    try:
        path.mkdir(mode, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path).close()
    except OSError as error:
        raise Failure(
            f"cannot write to {path} ({error.strerror}). Choose another folder with {flag}."
        ) from error
    return path


def require_space(folder: Path, needed: int, what: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise Failure(
            f"{what} needs about {needed / 1e6:,.0f} MB, and {folder} has {free / 1e6:,.0f} MB "
            "free. Make room, or choose another folder (--scratch)."
        )


def write_once(path: Path, needed: int, write: Callable[[Path], None]) -> Path:
    """Have one process of the node fill `path` while the others wait. It appears only whole."""
    with path.with_name(f"{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            partial = path.with_name(f"{path.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            require_space(path.parent, needed, path.name)
            write(partial)
            partial.rename(path)
    return path


def keep_compile_caches_in(scratch: Path) -> None:
    """Redirect the caches that would go to the home folder or a shared /tmp."""
    for variable, name in (
        ("TORCHINDUCTOR_CACHE_DIR", "inductor"),
        ("TRITON_CACHE_DIR", "triton"),
        ("CUDA_CACHE_PATH", "cuda"),
    ):
        os.environ.setdefault(variable, str(scratch / "cache" / name))
