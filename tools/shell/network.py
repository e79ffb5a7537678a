"""Commands that plainly need the network, so that the model need not fail once to learn it."""

import ipaddress
import re
from collections.abc import Sequence
from itertools import pairwise
from urllib.parse import urlsplit

from ..common.addresses import target_or_none
from ..common.patterns import deferred
from .script import read_script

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
_WRAPPERS = frozenset({"env", "time", "timeout", "nice", "nohup", "command", "exec", "stdbuf"})
# These wrap a command when `run` follows.
_RUNNERS = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch"})
_OPTIONS_WITH_VALUES = frozenset({"-C", "-c", "--prefix", "--cwd", "--directory", "--project", "--python"})
# The options whose value could pass for an address, as `out.txt` can.
_TAKES_VALUE = {
    "curl": re.compile(r"-\w*[odHFTuAebcwmDK]|--(output|data.*|header|form|json|.*cert|.*-file|.*-time.*|referer)"),
    "wget": re.compile(r"-\w*[OoaiPTU]|--(output.*|header|post.*|timeout|referer)"),
}
_MENTION = deferred(rf"\b({'|'.join([*_FETCHES, *_TAKES_VALUE])})[\d.]*\b")
# What can take a request somewhere other than the addresses that it names.
_DIVERTS = deferred(
    r"[$`{]| -\w*[xKe]\b|wget.* -\w*i|proxy|--(?:socks|resolve|connect-to|config|input|execute|url|doh|dns)", re.I
)
_BARE_HOST = deferred(r"(([\w-]+\.)+[a-z]{2,}|(\d+\.){3}\d+)(:\d+)?(/.*)?")


def needs_network(command: str) -> bool:
    return bool(_MENTION.search(command)) and any(_fetches(part.argv) for part in read_script(command).parts)


def sites_read(command: str) -> list[str]:
    """The sites that curl and wget are sent to."""
    parts = read_script(command).parts if _MENTION.search(command) else ()
    return list(dict.fromkeys(site for part in parts for site in _sites(_unwrapped(part.argv))))


def destinations_of(command: str) -> tuple[str, ...]:
    """Its sites where they are plain to see, and otherwise the command itself."""
    fetching = [_unwrapped(part.argv) for part in read_script(command).parts if _fetches(part.argv)]
    is_plain = fetching and all(map(_sites, fetching)) and not _DIVERTS.search(command)
    return tuple(sites_read(command)) if is_plain else (command.strip(),)


def _sites(argv: Sequence[str]) -> list[str]:
    takes_value = _TAKES_VALUE.get(argv[0].rpartition("/")[2]) if argv else None
    pairs = pairwise(argv)
    words = [word for before, word in pairs if takes_value and not takes_value.fullmatch(before) and _is_remote(word)]
    return [target.site if (target := target_or_none(word)) else word for word in words]


def _unwrapped(argv: Sequence[str]) -> Sequence[str]:
    while argv and (argv[0] in _WRAPPERS or re.fullmatch(r"-.*|\w+=.*|[\d.]+[smh]?", argv[0])):
        argv = argv[1:]
    return _unwrapped(argv[2:]) if list(argv[1:2]) == ["run"] and argv[0] in _RUNNERS else argv


def _fetches(argv: Sequence[str]) -> bool:
    argv = _unwrapped(argv)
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
