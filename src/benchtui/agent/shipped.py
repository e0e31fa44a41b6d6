"""Files that the supervisor sends: workloads that this node cannot see, and the profiler."""

from __future__ import annotations

import binascii
import os

from benchtui.agent.protocol import Message


class Shipped:
    def __init__(self, folder: str, workloads: Message) -> None:
        """`workloads` has the launcher's folder, and a checksum for each file in it."""
        self._folder = folder
        self._theirs: str | None = None
        if not _same(workloads["root"], workloads["checksums"]):
            self._theirs = workloads["root"] + "/"

    @property
    def needs_workloads(self) -> bool:
        return self._theirs is not None

    def store(self, folder: str, files: dict[str, str]) -> None:
        for name, contents in files.items():
            path = os.path.join(self._folder, folder, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "wb") as file:
                file.write(binascii.a2b_base64(contents))

    def apply(self, order: Message) -> Message:
        """Point an order at our copies."""
        theirs, command, env = self._theirs, order["command"], order["env"]
        if theirs:
            ours = f"{self._folder}/workloads/"
            command = [ours + w[len(theirs) :] if w.startswith(theirs) else w for w in command]
        if order["profile"]:
            earlier = env.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
            env = {
                **env,
                "PYTHONPATH": ":".join(filter(None, (f"{self._folder}/profiler", earlier))),
            }
        return {**order, "command": command, "env": env}


def _same(root: str, checksums: dict[str, int]) -> bool:
    try:
        for name, checksum in checksums.items():
            with open(os.path.join(root, name), "rb") as file:
                if binascii.crc32(file.read()) != checksum:
                    return False
    except OSError:
        return False
    return True
