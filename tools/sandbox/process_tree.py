"""Finding every process of one command, however it has detached itself.

Each command has a user namespace of its own. A process can make new ones below that, but can never leave it.
"""

import asyncio
import fcntl
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_NS_GET_PARENT = 0xB702
# Killing races with forking, so it is repeated until a pass finds nothing.
_MAX_PASSES = 200


class NamespaceTree:
    def __init__(self, processes: Path, leader: int) -> None:
        """`processes` is the sandbox's /proc, in which `leader` must be alive."""
        self._processes, self.leader = processes, leader
        with _lineage(processes / "1") as session, _lineage(processes / str(leader)) as own:
            # While it is open, the kernel cannot give its number to another namespace.
            self._namespace = os.dup(own[-len(session) - 1])
        self._number = os.fstat(self._namespace).st_ino

    async def signal(self, number: int) -> bool:
        return await asyncio.to_thread(self._signal, number)

    def close(self) -> None:
        os.close(self._namespace)

    def _signal(self, number: int) -> bool:
        reached: set[str] = set()
        for _ in range(_MAX_PASSES if number == signal.SIGKILL else 1):
            new = {name for name in self._names() if name not in reached and self._signal_member(name, number)}
            if not new:
                break
            reached |= new
        return bool(reached)

    def _names(self) -> list[str]:
        try:
            return [each.name for each in self._processes.iterdir() if each.name.isdecimal()]
        except OSError:
            return []

    def _signal_member(self, name: str, number: int) -> bool:
        with suppress(OSError), ExitStack() as stack:  # It may exit at any moment.
            process = os.open(self._processes / name, os.O_RDONLY)
            stack.callback(os.close, process)
            lineage = stack.enter_context(_lineage(self._processes / name))
            if any(os.fstat(each).st_ino == self._number for each in lineage):
                signal.pidfd_send_signal(process, number)
                return True
        return False


@contextmanager
def _lineage(process: Path) -> Iterator[list[int]]:
    """Descriptors of a process's user namespace and of those above it, up to our own."""
    lineage = [os.open(process / "ns/user", os.O_RDONLY)]
    try:
        with suppress(PermissionError):
            while True:
                lineage.append(fcntl.ioctl(lineage[-1], _NS_GET_PARENT))
        yield lineage
    finally:
        for each in lineage:
            os.close(each)
