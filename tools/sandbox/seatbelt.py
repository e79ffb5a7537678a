"""The sandbox on macOS. Only the text of the profile is tested: nobody has yet run it on a Mac."""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from .policy import Policy, UnavailableError
from .process import Command, running
from .view import Access, View

PROGRAM = "/usr/bin/sandbox-exec"

_BASE = """(version 1)
(deny default)
(allow process-fork process-exec process-info* sysctl-read ipc-posix* pseudo-tty file-read*)
(allow signal)
(allow file-write* file-ioctl (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|stdout|stderr)$"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.system.logger" "com.apple.system.notification_center" "com.apple.bsd.dirhelper")
  (global-name "com.apple.FSEvents"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))"""

_ONLINE = """(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.trustd.agent" "com.apple.networkd" "com.apple.ocspd")
  (global-name "com.apple.SystemConfiguration.configd" "com.apple.SystemConfiguration.DNSConfiguration"))"""


class Seatbelt:
    name = "Seatbelt, which is untested"
    mounts = False
    layers = False

    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    async def open(self) -> None:
        async with self.run(":", View(variables=self._policy.environment), online=False) as trial:
            await trial.wait(10)
        if trial.exit_code != 0:
            raise UnavailableError(f"Seatbelt refused the profile: {await trial.output()}")

    async def close(self) -> None:
        """Nothing outlives a command."""

    def ports_out_of_reach(self, *, online: bool) -> set[int]:
        return set()

    def run(
        self, command: str, view: View, *, online: bool, alone: bool = False, descriptors: Sequence[int] = ()
    ) -> AbstractAsyncContextManager[Command]:
        assert not alone, "Seatbelt has no network namespaces"
        wrapper = (PROGRAM, "-p", profile(view, self._policy, online=online))
        return running(command, self._policy.project, view.variables, wrapper, descriptors)


def profile(view: View, policy: Policy, *, online: bool) -> str:
    """In a profile the last matching rule wins, so the view's order gives the same result as its mounts."""
    sockets = (f"(allow network-outbound (literal {_quoted(path)}))" for path in policy.sockets)
    return "\n".join([_BASE, *([_ONLINE] if online else []), *_file_rules(view), *sockets])


def _file_rules(view: View) -> Iterator[str]:
    for rule in view.rules:
        path = _quoted(rule.path)
        if rule.access is Access.WRITE:
            yield f"(allow file-read-data file-write* (subpath {path}))"
            yield f"(deny file-write-unlink (literal {path}))"
            if not view.shows(rule.path.parent):
                yield f"(allow network-bind network-outbound (subpath {path}))"  # Sockets in the scratch folder.
        elif rule.access is Access.READ:
            yield f"(allow file-read-data (subpath {path}))"
            yield f"(deny file-write* (subpath {path}))"
        else:  # Metadata stays readable, so git sees no change and paths through a hidden folder resolve.
            yield f"(deny file-read-data file-write* (subpath {path}))"


def _quoted(path: Path) -> str:
    return json.dumps(str(path), ensure_ascii=False)
