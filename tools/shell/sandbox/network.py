"""Commands that plainly need the network, so that the model need not fail once to learn it."""

import ipaddress
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

from ..script import read_script

_NODE = ("install", "i", "ci", "add", "update", "upgrade")
_FETCHES = {
    "pip": ("install", "download", "wheel"),
    "pipx": ("install",),
    "uv": ("sync", "add", "lock", "pip install", "pip sync", "pip compile", "tool install", "python install"),
    "poetry": ("install", "add", "lock", "update"),
    "npm": _NODE,
    "pnpm": _NODE,
    "yarn": _NODE,
    "bun": _NODE,
    "cargo": ("install", "fetch", "add", "update"),
    "go": ("install", "get", "mod download", "mod tidy"),
    "git": ("fetch", "pull", "push", "clone", "ls-remote", "submodule update", "remote update"),
}
_OFFLINE = frozenset({"--offline", "--no-index", "--help", "--version"})
_WRAPPERS = frozenset({"env", "time", "timeout", "nice", "nohup", "command", "exec"})
_OPTIONS_WITH_VALUES = frozenset({"-C", "-c", "--prefix", "--cwd", "--directory", "--project", "--python"})
# The options whose value could pass for an address, as `out.txt` can.
_TAKES_VALUE = {
    "curl": re.compile(r"-\w*[odHFTuAebcwmDK]|--(output|data.*|header|form|json|.*cert|.*-file|.*-time.*|referer)"),
    "wget": re.compile(r"-\w*[OoaiPTU]|--(output.*|header|post.*|timeout|referer)"),
}
_MENTION = re.compile(rf"\b({'|'.join([*_FETCHES, *_TAKES_VALUE])})[\d.]*\b")
_BARE_HOST = re.compile(r"(([\w-]+\.)+[a-z]{2,}|(\d+\.){3}\d+)(:\d+)?(/.*)?")


def needs_network(command: str) -> bool:
    return bool(_MENTION.search(command)) and any(_fetches(part.argv) for part in read_script(command).parts)


def _fetches(argv: Sequence[str]) -> bool:
    while argv and (argv[0] in _WRAPPERS or re.fullmatch(r"-.*|\w+=.*|[\d.]+[smh]?", argv[0])):
        argv = argv[1:]
    if not argv or _OFFLINE.intersection(argv):
        return False
    program, arguments = argv[0].rpartition("/")[2].rstrip("0123456789."), argv[1:]
    if program == "python" and list(arguments[:1]) == ["-m"]:
        return _fetches(arguments[1:])
    pairs = list(zip(argv, arguments, strict=False))
    if program in _TAKES_VALUE:
        return any(_is_remote(word) for before, word in pairs if not _TAKES_VALUE[program].fullmatch(before))
    words = [word for before, word in pairs if not word.startswith(("-", "+")) and before not in _OPTIONS_WITH_VALUES]
    if program == "git" and words[1:] and words[1].startswith((".", "/", "file:")):
        return False
    return any(words[: len(each.split())] == each.split() for each in _FETCHES.get(program, ()))


def _is_remote(word: str) -> bool:
    if not re.match(r"(https?|ftp)://", word) and not _BARE_HOST.fullmatch(word):
        return False
    try:
        host = urlsplit(word if "://" in word else f"//{word}").hostname or "localhost"
    except ValueError:
        return False
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return "$" not in host and host.rpartition(".")[2] != "localhost"
    return not (address.is_loopback or address.is_unspecified)
