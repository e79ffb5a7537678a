"""The languages, the servers that are known for each, and finding those that are installed."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..common.errors import ToolError


class ServerError(ToolError):
    """A server has exited, has stopped answering, or cannot be understood."""


@dataclass(frozen=True)
class Server:
    """A program that speaks the Language Server Protocol on its standard streams."""

    name: str
    arguments: str = ""
    # It is a front for tsserver, which is asked for the errors itself.
    wraps_tsserver: bool = False
    # How often it calls for a refresh before it has listed the files. Asked sooner, it renames in too few of them.
    refreshes: int = 0
    options: Mapping[str, Any] = field(default_factory=dict)
    # It may run the project's plug-ins or interpreter, or fetch packages.
    needs_sandbox: bool = False
    # With this program beside it, it is a release that has no server.
    unless: str = ""


@dataclass(frozen=True, eq=False)
class Language:
    name: str
    # The protocol's name for each suffix.
    kinds: Mapping[str, str]
    # Best first.
    servers: tuple[Server, ...]
    # What marks the top of the code, and where programs are installed there.
    marks: tuple[str, ...]
    programs: tuple[str, ...] = ()
    # Patterns for where libraries are installed, and for other things that a server reads only as it starts.
    libraries: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()


LANGUAGES = (
    Language(
        "Python",
        {".py": "python", ".pyi": "python"},
        (
            Server("basedpyright-langserver", "--stdio", refreshes=2, needs_sandbox=True),
            Server("pyright-langserver", "--stdio", refreshes=2),
            Server("ty", "server"),
            Server("pylsp", needs_sandbox=True),
        ),
        marks=(".venv", "venv", "pyproject.toml", "setup.py"),
        programs=(".venv/bin", "venv/bin", "node_modules/.bin"),
        libraries=(".venv/lib/*/site-packages", "venv/lib/*/site-packages"),
        settings=("pyproject.toml", "pyrightconfig.json", "ty.toml"),
    ),
    Language(
        "TypeScript",
        dict.fromkeys((".ts", ".mts", ".cts"), "typescript")
        | dict.fromkeys((".js", ".mjs", ".cjs"), "javascript")
        | {".tsx": "typescriptreact", ".jsx": "javascriptreact"},
        (
            Server("tsc", "--lsp --stdio", needs_sandbox=True, unless="tsserver"),
            Server(
                "typescript-language-server",
                "--stdio",
                wraps_tsserver=True,
                # The syntax server would answer while the project loads, from one file alone.
                options={"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
            ),
        ),
        marks=("node_modules", "package.json"),
        programs=("node_modules/.bin",),
        settings=("node_modules", "tsconfig*.json", "jsconfig.json"),
    ),
    Language(
        "Go",
        {".go": "go"},
        (Server("gopls", options={"pullDiagnostics": True}, needs_sandbox=True),),
        marks=("go.work", "go.mod"),
        settings=("go.work", "go.mod", "go.sum"),
    ),
)


@dataclass(frozen=True)
class Place:
    """The code that one server looks after."""

    language: Language
    root: Path

    def matching(self, patterns: Sequence[str]) -> list[Path]:
        """Blocks."""
        return sorted(path for pattern in patterns for path in self.root.glob(pattern))


@dataclass(frozen=True)
class Program:
    """An installed server, with the PATH and the options that it starts with."""

    server: Server
    file: str
    path: str
    options: Mapping[str, Any]


def language_for(name: str | Path) -> Language | None:
    return next((each for each in LANGUAGES if Path(name).suffix in each.kinds), None)


def place_of(path: Path, project: Path) -> Place | None:
    """The outermost marked folder, so that the packages of a workspace share a server. Blocks."""
    if not (language := language_for(path)) or not path.is_relative_to(project):
        return None
    folders = (each for each in reversed(path.parents) if each.is_relative_to(project))
    marked = (each for each in folders if any(os.path.lexists(each / mark) for mark in language.marks))
    return Place(language, next(marked, project))


def installed(place: Place, project: Path, environment: Mapping[str, str], *, confined: bool) -> list[Program]:
    """The project's own come first. With no sandbox, nothing that the project brought may run. Blocks."""
    own = [str(top / each) for top in dict.fromkeys((place.root, project)) for each in place.language.programs]
    usual = [each for each in environment.get("PATH", os.defpath).split(os.pathsep) if each.startswith("/")]

    def may_run(file: str) -> bool:
        return confined or not any(Path(each).is_relative_to(project) for each in (file, os.path.realpath(file)))

    paths = [os.pathsep.join(filter(may_run, folders)) for folders in (own, usual)]
    whole, found = os.pathsep.join(filter(None, paths)), dict[str, Program]()
    for path in paths:
        for server in place.language.servers:
            file = shutil.which(server.name, path=path)
            if not file or not may_run(file) or (server.needs_sandbox and not confined):
                continue
            if server.unless and Path(file).with_name(server.unless).exists():
                continue
            options = server.options
            if server.wraps_tsserver and not confined:  # Left to itself, it loads the project's TypeScript.
                if not (tsserver := shutil.which("tsserver", path=whole)) or not may_run(tsserver):
                    continue
                if not (script := Path(tsserver).resolve().parent.parent / "lib/tsserver.js").is_file():
                    continue
                options = {**options, "tsserver": options["tsserver"] | {"path": str(script)}}
            found.setdefault(file, Program(server, file, whole, options))
    return list(found.values())
