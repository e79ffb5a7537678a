"""The sandbox on Linux.

One idle process, the keeper, holds a session's process and network namespaces, so that a command can reach and
stop what an earlier one left in the background. Each command joins those with nsenter, and gets its own view of
the files from a second bubblewrap. The keeper is process 1 and exits when its input closes, so when Aries dies
the kernel ends everything.
"""

import asyncio
import fcntl
import json
import os
import signal
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path

from ..common.text import one_line
from . import host
from .policy import Policy, UnavailableError
from .process import SHELL, Command, started
from .scratch import Cache
from .sockets import Forwarder, SocketMaker, Streams
from .view import Access, View

START_SECONDS = 10

_NS_GET_PARENT = 0xB702
# Killing races with forking, so it is repeated until a pass finds nothing.
_MAX_PASSES = 200
_KEEP = "trap '' HUP INT TERM; echo ready; read -r _"
# As an argument, the command's text would make `pkill -f` match the shell that runs it, and bubblewrap too.
_EVALUATE = 'export -n ARIES_COMMAND; eval "$ARIES_COMMAND"'
_PACKAGES = {"bwrap": "bubblewrap", "nsenter": "util-linux", "bash": "bash"}
_SYSCTL = Path("/proc/sys")
_PROFILE = Path("/etc/apparmor.d/bwrap-userns-restrict")
_PROFILED_PROGRAM = "/usr/bin/bwrap"
# The programs that have passed their trial, which a worker need not repeat for each goal.
_WORKING: set[str] = set()


class NamespaceTree:
    """Every process of one command, however detached. It can make user namespaces below its own, but never leave it."""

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


class Bubblewrap:
    name = "bubblewrap"
    mounts = True

    def __init__(self, policy: Policy, caches: Sequence[Cache]) -> None:
        """Blocks."""
        self._policy = policy
        self._bwrap, self._nsenter, self._bash = (_find(policy, name) for name in _PACKAGES)
        self._layers = list(_layer_options(caches))
        self.granted_ports = frozenset(policy.ports)
        self._forwarder = Forwarder()
        self._maker: SocketMaker | None = None
        self._keeper: asyncio.subprocess.Process | None = None
        self._init = 0
        self._lock = asyncio.Lock()

    @property
    def layers(self) -> bool:
        return bool(self._layers)

    async def open(self) -> None:
        try:
            await self._start_keeper()
        except UnavailableError:
            if not self._layers:
                raise
            self._layers = []  # They need bubblewrap 0.11, Linux 5.11 and a file system that suits.
            await self._start_keeper()
        if self._bwrap in _WORKING:
            return
        async with self.run(":", View(variables={"PATH": str(Path(self._bash).parent)}), online=False) as trial:
            await trial.wait(START_SECONDS)
        if trial.exit_code != 0:
            raise UnavailableError(await asyncio.to_thread(_refusal, await trial.output(), self._bwrap))
        _WORKING.add(self._bwrap)

    async def close(self) -> None:
        await self._forwarder.close()
        maker, self._maker = self._maker, None
        if maker:
            await maker.close()
        if self._keeper and self._keeper.stdin:
            self._keeper.stdin.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._keeper.wait(), START_SECONDS)

    def ports_out_of_reach(self, *, online: bool) -> set[int]:
        outside, inside = host.listening_ports(), host.listening_ports(self._init)
        return inside - outside - self.granted_ports if online else outside - inside

    def own_ports(self) -> set[int]:
        """Those on which the session's commands listen. Blocks."""
        return host.listening_ports(self._init) - self.granted_ports if self._is_kept else set()

    async def connect(self, address: str, port: int) -> Streams:
        """On the session's network. Raises OSError."""
        if not (self._maker and self._is_kept):
            raise ConnectionError("the sandbox has closed")
        return await self._maker.connect(address, port)

    @property
    def _is_kept(self) -> bool:
        return self._keeper is not None and self._keeper.returncode is None

    def listening_sockets(self) -> set[str]:
        """Blocks."""
        return host.listening_sockets(self._init)

    def has_servers(self) -> bool:
        """Whether anything listens on the session's network, be it only a granted port. Blocks."""
        return bool(host.listening_ports(self._init) or self.listening_sockets())

    @asynccontextmanager
    async def run(
        self, command: str, view: View, *, online: bool, alone: bool = False, descriptors: Sequence[int] = ()
    ) -> AsyncIterator[Command]:
        """`alone` gives the command a network of its own, with nothing but loopback."""
        async with self._lock:
            if not self._is_kept:
                await self._start_keeper()
        with ExitStack() as stack:
            ours, theirs = map(stack.enter_context, socket.socketpair())
            ours.setblocking(False)
            hold = stack.enter_context(theirs.dup())
            options = [*_options(view, command), "--info-fd", str(theirs.fileno()), "--block-fd", str(hold.fileno())]
            options += ["--unshare-net", "--unshare-ipc"] if alone else []
            file = stack.enter_context(os.fdopen(os.memfd_create("options"), "wb", buffering=0))
            file.write(b"".join(os.fsencode(option) + b"\0" for option in options))
            file.seek(0)
            enter = self._enter("-m", "-p", "-i", *(() if online else ("-n",)))
            argv = [*enter, self._bwrap, "--args", str(file.fileno()), *SHELL, _EVALUATE]
            inherited = [*descriptors, *(each.fileno() for each in (file, theirs, hold))]
            async with started(argv, Path("/"), {}, inherited) as process:
                theirs.close()
                hold.close()
                # The command is held back until we know how to end it. If this fails, so has bubblewrap.
                with suppress(OSError, ValueError):
                    leader = await _child_of(ours)
                    tree = await asyncio.to_thread(NamespaceTree, Path(f"/proc/{self._init}/root/proc"), leader)
                    stack.callback(tree.close)
                    process.tree = tree
                    ours.send(b".")
                yield process

    def _enter(self, *namespaces: str) -> list[str]:
        return [self._nsenter, "-t", str(self._init), "--preserve-credentials", "-U", *namespaces, "--"]

    async def _start_keeper(self) -> None:
        await self.close()
        ours, theirs = socket.socketpair()
        ours.setblocking(False)
        with ours, theirs:
            self._keeper = keeper = await asyncio.create_subprocess_exec(
                *(self._bwrap, "--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--as-pid-1"),
                *("--dev-bind", "/", "/", "--proc", "/proc", *self._layers, "--info-fd", str(theirs.fileno())),
                *(self._bash, "--norc", "-c", _KEEP),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.STDOUT,
                cwd="/",
                env={},
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
            theirs.close()
            assert keeper.stdout
            answer = b"no answer"
            with suppress(TimeoutError):
                answer = await asyncio.wait_for(keeper.stdout.readline(), START_SECONDS)
            if answer != b"ready\n":
                raise UnavailableError(await asyncio.to_thread(_refusal, answer.decode(errors="replace"), self._bwrap))
            self._init = await _child_of(ours)
        self._maker = SocketMaker(self._enter("-n"))
        await self._forwarder.open(sorted(self.granted_ports), self._maker)


async def _child_of(channel: socket.socket) -> int:
    """The process id in bubblewrap's report."""
    report = b""
    async with asyncio.timeout(START_SECONDS):
        while b"}" not in report and (data := await asyncio.get_running_loop().sock_recv(channel, 4096)):
            report += data
    return int(json.loads(report)["child-pid"])


def _options(view: View, command: str) -> Iterator[str]:
    yield from ("--unshare-user", "--cap-drop", "ALL", "--new-session", "--ro-bind", "/", "/")
    yield from ("--dev", "/dev", "--proc", "/proc")
    rules = view.rules
    for rule in rules:
        path, source = str(rule.path), str(rule.source or rule.path)
        if rule.layer:
            yield from ("--overlay-src", source, "--overlay", str(rule.layer.changes), str(rule.layer.work), path)
            continue
        yield from {
            Access.READ: ("--ro-bind-try", source, path),
            Access.WRITE: ("--bind-try", source, path),
            Access.HIDE: ("--tmpfs", path),
            # On a mount without devices this cannot be opened, which is plainer than seeming empty.
            Access.MASK: ("--ro-bind", "/dev/null", path),
            Access.LINK: ("--symlink", source, path),
        }[rule.access]
    for rule in rules:  # Last, because what is shown inside them needs a mount point made.
        if rule.access is Access.HIDE:
            yield from ("--remount-ro", str(rule.path))
    yield from ("--chdir", view.variables.get("PWD", "/"))
    for name, value in (view.variables | {"ARIES_COMMAND": command}).items():
        yield from ("--setenv", name, value)


def _layer_options(caches: Sequence[Cache]) -> Iterator[str]:
    for private, original in {cache.private: cache.original for cache in caches if cache.exists}.items():
        changes, work = private.with_suffix(".changes"), private.with_suffix(".work")
        changes.mkdir()
        work.mkdir()
        yield from ("--overlay-src", str(original), "--overlay", str(changes), str(work), str(private))


def _find(policy: Policy, name: str) -> str:
    if path := policy.program(name):
        return path
    raise UnavailableError(f"{name} is not installed. Run `sudo apt install {_PACKAGES[name]}`, or your system's like.")


def _refusal(output: str, program: str) -> str:
    return f"bubblewrap does not work here ({one_line(output, 160) or 'it gave no reason'}). {_remedy(program)}"


def _remedy(program: str) -> str:
    for name, value in {"kernel.unprivileged_userns_clone": 1, "user.max_user_namespaces": 10_000}.items():
        if _sysctl(name) == "0":
            command = f"echo {name}={value} | sudo tee -a /etc/sysctl.d/99-userns.conf && sudo sysctl --system"
            return f"It needs user namespaces: `{command}` allows them."
    if _sysctl("kernel.apparmor_restrict_unprivileged_userns") != "1":
        return "It needs user namespaces, which containers often forbid. Try `bwrap --unshare-all --ro-bind / / true`."
    if os.path.realpath(program) != _PROFILED_PROGRAM:
        return (
            f"AppArmor restricts user namespaces, and its profile for bubblewrap does not cover {program}. "
            f"Run `sudo apt install bubblewrap`, and put {_PROFILED_PROGRAM} first on PATH."
        )
    # The profile takes all capabilities from what bubblewrap starts. Ours are both started from outside, so it suits.
    steps = [f"sudo apparmor_parser -r {_PROFILE}"]
    if not _PROFILE.exists():
        copy = f"sudo cp /usr/share/apparmor/extra-profiles/{_PROFILE.name} {_PROFILE.parent}"
        steps = ["sudo apt install apparmor-profiles", copy, *steps]
    return f"AppArmor restricts user namespaces: `{' && '.join(steps)}` allows them to bubblewrap alone."


def _sysctl(name: str) -> str:
    with suppress(OSError):
        return _SYSCTL.joinpath(*name.split(".")).read_text().strip()
    return ""
