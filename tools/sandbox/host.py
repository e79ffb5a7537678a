"""What the host has in the places that a sandbox replaces, and what listens on it."""

import json
import os
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from .paths import is_file, is_folder, read_small, real, within

TMP, RUN = Path("/tmp"), Path("/run")

_PROGRAM_FOLDERS = frozenset({"bin", "sbin", ".bin", "shims"})
_NEEDED_VARIABLES = re.compile(r".*(PATH|_HOME|_ROOT|_PREFIX|_ENV|_FILE|_BUNDLE|_CERTS|CONFIG|CONFIG_GLOBAL)", re.I)


def needed_paths(environment: Mapping[str, str]) -> set[Path]:
    """What programs and name lookup need from /tmp and /run, as they would spell it."""
    needed = {real("/etc/resolv.conf")}
    with suppress(OSError):
        needed.add(Path(os.path.normpath("/etc" / Path("/etc/resolv.conf").readlink())))
    for name, value in environment.items():
        if _NEEDED_VARIABLES.fullmatch(name):
            paths = [Path(os.path.normpath(each)) for each in value.split(os.pathsep) if each.startswith("/")]
            for path in filter(_is_replaced, paths):
                needed.update(_installation(path) if name == "PATH" else [path])
    return {path for path in needed if _is_replaced(path) and (is_folder(path) or is_file(path))}


def _is_replaced(path: Path) -> bool:
    return any(each not in (TMP, RUN) and within(each, (TMP, RUN)) for each in (path, real(path)))


def _installation(folder: Path) -> Iterator[Path]:
    """A folder of programs, with their libraries, what they link to, and the sources of editable packages."""
    yield _prefix(folder)
    with suppress(OSError):
        yield from (_prefix(real(program).parent) for program in folder.iterdir() if program.is_symlink())
        for origin in folder.parent.glob("lib/python*/site-packages/*.dist-info/direct_url.json"):
            with suppress(ValueError, KeyError, TypeError):
                if (record := json.loads(read_small(origin)))["dir_info"]["editable"]:
                    yield Path(unquote(record["url"].removeprefix("file://")))


def _prefix(folder: Path) -> Path:
    return folder.parent if folder.name in _PROGRAM_FOLDERS and folder.parent not in (TMP, RUN) else folder


def sockets() -> set[Path]:
    """The Unix sockets that are bound to a full path. A read-only mount does not stop a connection."""
    names = set(re.findall(r"^(?:\S+ +){7}(/.*)$", _table("unix"), re.MULTILINE))
    return {real(name) for name in names if is_socket(name)}


def listening_sockets(process: int) -> set[str]:
    """The names of the Unix sockets that listen in the network namespace of `process`."""
    return set(re.findall(r"^(?:\S+ +){3}00010000 +(?:\S+ +){3}(.+)$", _table("unix", process), re.MULTILINE))


def is_socket(path: Path | str) -> bool:
    try:
        return stat.S_ISSOCK(Path(path).stat().st_mode)
    except (OSError, ValueError):
        return False


def listening_ports(process: int | str = "self") -> set[int]:
    """The TCP ports in the network namespace of `process`."""
    # Reading a table walks the whole machine's connections, which takes milliseconds. The counts are free.
    counts = _table("sockstat", process) + _table("sockstat6", process)
    table = "".join(_table(kind, process) for kind in ("tcp", "tcp6") if f"{kind.upper()}: inuse 0" not in counts)
    return {int(port, 16) for port in re.findall(r":([0-9A-F]{4}) 0+:0000 0A ", table)}


def _table(name: str, process: int | str = "self") -> str:
    try:
        return os.fsdecode(Path(f"/proc/{process}/net/{name}").read_bytes())
    except OSError:
        return ""
