"""Telling, from what a failed command printed, whether the sandbox was the cause."""

import os
import re
from collections.abc import Callable, Iterator, Set
from pathlib import Path

from ..common.patterns import deferred
from . import host
from .paths import exists, real
from .policy import Policy
from .repository import NOTICE
from .view import Access, View

_READ_ONLY = deferred(r"read-only file ?system|\bEROFS\b", re.I)
_BUSY = re.compile(r"resource busy|\bEBUSY\b", re.I)
_DENIED = re.compile(r"permission denied|operation not permitted|\bEACCES\b|\bEPERM\b", re.I)
_MISSING = re.compile(r"no such file|not found|does not exist|nonexistent|\bENOENT\b|can(no|')t (open|find)", re.I)
_REFUSED = re.compile(r"connection refused|ECONNREFUSED|(n't|not|failed to|unable to) connect|dial unix", re.I)
_OFFLINE = deferred(
    r"network is unreachable|\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND)\b|failure (in name resolution|resolving)|dns error"
    r"|(could not|couldn't|unable to|failed to) resolve (host|proxy|')|name or service not known|UnknownHostException"
    r"|nodename nor servname|dial tcp: lookup|(not|unable to) connect to proxy"
    r"|failed to connect to (?!localhost|127\.|::1|0\.0\.0\.0)\S+ port",
    re.I,
)
_NO_SSH_KEYS = deferred(r"Host key verification failed|Permission denied \(publickey|to your authentication agent")
_PATH = deferred(r"""[^\s'"`‘’:;,()<>\[\]=|&]+""")  # noqa: RUF001
_PORT = deferred(r"(?:[:,]|port[ =]|-p) ?(\d{2,5})\b", re.I)
# Errors come at the start or the end, and each name in them costs a look at the disk.
_EXAMINED_CHARACTERS, _EXAMINED_LINES = 20_000, 50

_LEAVE = "If that is needed, call again with `sandbox: false`, which asks the user."
_CONNECT = "If that is needed, call again with `network: true`, which asks the user."


def lacks_network(output: str) -> bool:
    """Whether a failure reads as one that the network, or a server on this machine, could mend."""
    return bool(_OFFLINE.search(output) or _REFUSED.search(output))


def explain(
    command: str, output: str, view: View, policy: Policy, *, online: bool, ports: Callable[[], Set[int]]
) -> str:
    """Advice for the model, or nothing for an ordinary failure. `ports` listen where the command cannot reach."""
    if len(output) > 2 * _EXAMINED_CHARACTERS:
        output = f"{output[:_EXAMINED_CHARACTERS]}\n{output[-_EXAMINED_CHARACTERS:]}"
    if output.startswith(("bwrap: ", "nsenter: ", "sandbox-exec: ")) and "bwrap" not in command:
        return f"The sandbox could not be set up. {_LEAVE}"
    if not online and _OFFLINE.search(output):
        return f"The sandbox has no network. {_CONNECT}"
    if _REFUSED.search(output) and (wanted := ports() & set(map(int, _PORT.findall(f"{command}\n{output}")))):
        if online:
            return f"The server on port {min(wanted)} is on the sandbox's own network. Restart it with `network: true`."
        return f"The sandbox cannot reach port {min(wanted)} of this machine. {_CONNECT}"
    if _READ_ONLY.search(output):
        return (
            "The sandbox lets commands write only in the project and $TMPDIR, and not to secrets, git's hooks "
            f"and config, or Aries's settings. {_LEAVE}"
        )
    if NOTICE in output or _NO_SSH_KEYS.search(output):
        return f"The sandbox hides secret files, SSH keys and agents. {_LEAVE}"
    cause = next(_withheld(command, output, view, policy), "")
    return cause and f"The sandbox {cause}. {_LEAVE}"


def _withheld(command: str, output: str, view: View, policy: Policy) -> Iterator[str]:
    masked = {rule.path.name for rule in view.rules if rule.access is Access.MASK}
    errors = [line for line in output.split("\n") if any(e.search(line) for e in (_BUSY, _DENIED, _MISSING, _REFUSED))]
    for line in errors[-_EXAMINED_LINES:]:
        for word in _PATH.findall(line[:1000]):
            path = _locate(word, policy)
            if _BUSY.search(line) and view.rule_for(path).path == path:
                yield f"protects {word}"
            elif (_DENIED.search(line) and path.name in masked) or _is_hidden(path, view):
                yield f"hides {word}"
    if errors:  # An error about a socket seldom names it.
        for word in _PATH.findall(f"{command[:2000]} {output[-2000:]}"):
            if host.is_socket(path := _locate(word, policy)) and _is_hidden(path, view):
                yield f"hides the socket {word}"


def _locate(word: str, policy: Policy) -> Path:
    word = word.rstrip(".") or word
    return real(policy.user_folder / word[2:] if word.startswith("~/") else policy.project / word)


def _is_hidden(path: Path, view: View) -> bool:
    """Whether the host has something there that the command could not see."""
    rule = view.rule_for(path)
    if view.shows(path) or not exists(path):
        return False
    if rule.source:
        return not os.path.lexists(rule.source / path.relative_to(rule.path))
    return not any(path in other.path.parents for other in view.rules)
