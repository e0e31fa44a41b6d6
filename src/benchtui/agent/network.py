"""What a rendezvous needs: a free port, and an address that other nodes can reach."""

from __future__ import annotations

import contextlib
import re
import threading
from collections.abc import Callable

from benchtui.agent.linux import read
from benchtui.agent.protocol import Message


def addresses() -> list[str]:
    found = re.findall(r"-- (\S+)\n\s+/32 host LOCAL", read("/proc/net/fib_trie"))
    return [address for address in dict.fromkeys(found) if not address.startswith("127.")]


def free_ports(count: int) -> list[int]:
    import socket

    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("", 0))
        return [each.getsockname()[1] for each in sockets]


def reach_later(order: Message, answer: Callable[[list[str]], None]) -> None:
    """Answer with those of the order's names that lead from here to another machine."""

    def check() -> None:
        answer([name for name in order["names"] if _reaches(name, order["port"])])

    # In a thread, since name look-ups can hang.
    threading.Thread(target=check, daemon=True).start()


def _reaches(name: str, port: int) -> bool:
    import socket

    try:
        family, _, _, _, target = socket.getaddrinfo(name, port, type=socket.SOCK_STREAM)[0]
        # /etc/hosts often maps a name to 127.0.1.1, and docker0 has one address on every node.
        if str(target[0]).startswith("127.0.") or target[0] in ("::1", *addresses()):
            return False
        with socket.socket(family) as probe:
            probe.settimeout(1)
            probe.connect(target)
    except ConnectionRefusedError:
        return True  # nothing listens yet, but the machine has answered
    except (OSError, UnicodeError):
        return False
    return True
