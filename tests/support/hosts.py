"""Several hosts on one Linux machine, in namespaces. Their network is not joined to the machine's own."""

import ctypes
import os
import secrets
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from .harness import Cli, wait_until

# The bridge's own address, for the servers that the hosts share.
HUB = "192.0.2.1"
_CLONE_NEWNET = 0x40000000
# Each host sees its own folder in the place of the one that holds them all. The shell stays, to reap orphans.
_INIT = 'echo "$1" > /proc/sys/kernel/hostname && mount --bind "$2" "$2/.." && echo up && read -r _'
# No namespace has a wall clock of its own.
_CLOCK = "import time\n\ntime.time = lambda real=time.time: real() + {}\n"


def _ip(namespace, words):
    subprocess.run(["ip", "-n", namespace, *words.split()], check=True)


def _mac(address):
    return f"02:00:00:00:00:{int(address.rpartition('.')[2]):02x}"


def _child_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    wait_until(children.read_text)
    return int(children.read_text())


@contextmanager
def _network_namespace(name):
    made = subprocess.run(["ip", "netns", "add", name], capture_output=True, text=True, check=False)
    if made.returncode:
        pytest.skip(f"needs the right to make network namespaces, as root has: {made.stderr.strip()}")
    try:
        _ip(name, "link set lo up")
        yield name
    finally:
        subprocess.run(["ip", "netns", "delete", name], check=True)


@contextmanager
def inside(namespace):
    """This thread uses the network of `namespace`, and so do the threads and processes that it starts."""

    def enter(file):
        if ctypes.CDLL(None, use_errno=True).setns(file.fileno(), _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), f"cannot enter {file.name}")

    with Path("/proc/thread-self/ns/net").open() as own, Path("/run/netns", namespace).open() as other:
        enter(other)
        try:
            yield
        finally:
            enter(own)


@contextmanager
def hub():
    """A namespace with a bridge, to which hosts are linked."""
    if missing := [name for name in ("ip", "unshare", "nsenter") if not shutil.which(name)]:
        pytest.skip(f"needs Linux with iproute2 and util-linux, and has no {missing[0]}")
    with _network_namespace(f"aries-test-{secrets.token_hex(4)}") as name:
        _ip(name, f"link add name hub address {_mac(HUB)} up type bridge")
        _ip(name, f"address add {HUB}/24 dev hub")
        yield name


class Host:
    """It has its own network, name, process ids, clock, home and temporary folder."""

    def __init__(self, hub, folder, address, clock_ahead):
        self.name, self.folder, self.address = folder.name, folder, address
        self._hub, self.namespace = hub, f"{hub}-{folder.name}"
        self.environment = {key: os.environ[key] for key in ("PATH", "LANG", "TZ", "HF_ENDPOINT")}
        for variable, name in {"HOME": "user", "ARIES_HOME": "home", "TMPDIR": "tmp", "PYTHONPATH": "clock"}.items():
            (folder / name).mkdir(parents=True)
            self.environment[variable] = str(folder.parent / name)
        (folder / "clock/sitecustomize.py").write_text(_CLOCK.format(clock_ahead))
        self._started = []

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(_network_namespace(self.namespace))
            self._link()
            own = ["unshare", "--uts", "--pid", "--mount-proc", "--kill-child"]
            command = ["ip", "netns", "exec", self.namespace, *own, "bash", "-c", _INIT, "init", self.name, self.folder]
            stack.callback(lambda: [process.wait() for process in self._started])
            # It ends when its input closes, and the kernel then kills every process of the host.
            init = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
            if not init.stdout.readline():
                pytest.skip("needs the right to make namespaces for mounts, host names and process ids")
            self._init, self._stack = _child_of(init), stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start(self, *arguments):
        """Aries, whose output goes to the file `output` in the host's folder."""
        command = ["nsenter", f"--target={self._init}", "--net", "--uts", "--pid", "--mount", Cli.program, *arguments]
        with (self.folder / "output").open("ab") as output:
            pipes = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            self._started.append(subprocess.Popen(command, env=self.environment, **pipes))
        return self._started[-1]

    def kill(self, process, number=signal.SIGKILL):
        assert process.poll() is None, f"it ended by itself:\n{self.output}"
        os.kill(_child_of(process), number)

    @property
    def output(self):
        return (self.folder / "output").read_text()

    @property
    def commands(self):
        """Those of the processes that run on it."""
        found = []
        for file in Path(f"/proc/{self._init}/root/proc").glob("[0-9]*"):
            with suppress(OSError):
                found.append((file / "cmdline").read_text().replace("\0", " ").strip())
        return found

    @contextmanager
    def cut_off(self):
        """Its packets are dropped on the way, in both directions, and neither end is told."""
        _ip(self._hub, f"link set dev {self.name} nomaster")
        yield
        _ip(self._hub, f"link set dev {self.name} master hub")

    def _link(self):
        peer = f"name eth0 address {_mac(self.address)} netns {self.namespace}"
        _ip(self._hub, f"link add name {self.name} master hub up type veth peer {peer}")
        _ip(self.namespace, f"address add {self.address}/24 dev eth0")
        _ip(self.namespace, "link set dev eth0 up")
        # Or a failed look-up of the neighbour would report the cut.
        _ip(self.namespace, f"neighbour add {HUB} lladdr {_mac(HUB)} dev eth0")
        _ip(self._hub, f"neighbour add {self.address} lladdr {_mac(self.address)} dev hub")
