"""Who may write to a session. A lease ends when it runs out, or at once when its process is known to be dead."""

import os
import secrets
import socket
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import Connection

LEASE_SECONDS = 60
RENEW_SECONDS = 15


def new_holder() -> str:
    return f"{_machine()} {os.getpid()} {secrets.token_hex(4)}"


def clock(connection: "Connection") -> float:
    """Leases go by the database's time, since the machines that share it may each have another."""
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())


def expiry(connection: "Connection") -> float:
    """Of a lease that is taken or renewed now."""
    return clock(connection) + LEASE_SECONDS


def is_held(holder: str, until: float, now: float | None = None) -> bool:
    """`now` is from the clock that gave `until`, if that was not this machine's."""
    if not holder or until < (now or time.time()):
        return False
    machine, pid, _ = holder.rsplit(" ", 2)
    return machine != _machine() or _is_alive(int(pid))


def process_of(holder: str) -> str:
    """What the names of all holders in the same process begin with."""
    return f"{holder.rpartition(' ')[0]} "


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
