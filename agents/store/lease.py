"""Who may write to a session. A lease ends when it runs out, or at once when its process is known to be dead."""

import os
import secrets
import socket
import time
from contextlib import suppress
from pathlib import Path

LEASE_SECONDS = 60
RENEW_SECONDS = 15


def new_holder() -> str:
    return f"{_machine()} {os.getpid()} {secrets.token_hex(4)}"


def is_held(holder: str, until: float) -> bool:
    if not holder or until < time.time():
        return False
    machine, pid, _ = holder.rsplit(" ", 2)
    return machine != _machine() or _is_alive(int(pid))


def describe(holder: str) -> str:
    machine, pid, _ = holder.rsplit(" ", 2)
    return f"process {pid} on {machine.partition('/')[0]}"


def _machine() -> str:
    """Containers can share a host name, but not the meaning of a process id."""
    with suppress(OSError):
        return f"{socket.gethostname()}/{Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    with suppress(OSError):  # A killed process stays as a zombie until its parent asks after it.
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[0] != b"Z"
    return True
