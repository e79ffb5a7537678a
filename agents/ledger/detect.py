"""Finding a project's own test command. Everything here blocks."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from threading import Event

from ...tools import ToolError
from ...tools.code.roles import is_test
from ...tools.code.textfile import TextFile
from ...tools.code.walk import walk

MAX_FILES_SEEN = 20_000
MAX_TESTS_READ = 20


@dataclass(frozen=True)
class Suite:
    language: str
    # Ways to run it, best first.
    commands: tuple[str, ...]


def find_suites(project: Path, search_path: str, stop: Event) -> list[Suite]:
    """A Makefile's test target speaks for the whole project; without one there is a suite for each language."""
    finder = _Finder(
        project, search_path, [name for name in islice(walk(project, stop), MAX_FILES_SEEN) if is_test(name)]
    )
    if make := finder.make():
        return [Suite("any", tuple(make))]
    found = {"python": finder.python(), "node": finder.node(), "go": finder.go(), "rust": finder.rust()}
    return [Suite(language, tuple(commands)) for language, commands in found.items() if commands]


@dataclass(frozen=True)
class _Finder:
    project: Path
    search_path: str
    tests: Collection[str]

    def make(self) -> list[str]:
        text = self._read("GNUmakefile") or self._read("Makefile") or self._read("makefile")
        targets = [name for name in ("test", "tests", "check") if re.search(rf"^{name}\s*:(?!=)", text, re.MULTILINE)]
        return [f"make {targets[0]}"] if targets and self._which("make") else []

    def python(self) -> list[str]:
        tests = [name for name in self.tests if re.search(r"(^|/)(test[^/]*|[^/]*_test)\.py$", name)]
        own = next((f"{name}/bin/python" for name in (".venv", "venv") if self._has(f"{name}/bin/python")), None)
        python = own or next((name for name in ("python3", "python") if self._which(name)), None)
        if not tests or not python:
            return []
        home = (self.project / own if own else Path(self._which(python) or "")).parent
        pytest = [f"{python} -m pytest -q"] if (home / "pytest").exists() else []
        pytest += ["pytest -q"] if not own and self._which("pytest") else []
        if self._wants_pytest(tests):
            return pytest or [f"{python} -m pytest -q"]
        # Discovery does not enter a folder that is no package.
        folders = {name.partition("/")[0] if "/" in name else "" for name in tests}
        outside = sorted(folder for folder in folders if folder and not self._has(f"{folder}/__init__.py"))
        if not outside:
            return [f"{python} -m unittest -q", *pytest]
        discover = f"{python} -m unittest discover -q -s {shlex.quote(outside[0])}"
        return [discover, *pytest] if len(folders) == 1 else [*pytest, discover]

    def node(self) -> list[str]:
        try:
            script = json.loads(self._read("package.json"))["scripts"]["test"]
        except (ValueError, LookupError, TypeError):
            script = ""
        if isinstance(script, str) and script and "no test specified" not in script:
            locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun run"}
            manager = next((name for lock, name in locks.items() if self._has(lock)), "npm")
            return [f"{manager} test"]
        scripts = (name for name in self.tests if name.endswith((".js", ".mjs", ".cjs")))
        return (
            ["node --test"] if any("node:test" in self._read(name) for name in islice(scripts, MAX_TESTS_READ)) else []
        )

    def go(self) -> list[str]:
        return ["go test ./..."] if self._has("go.mod") and any(n.endswith("_test.go") for n in self.tests) else []

    def rust(self) -> list[str]:
        return ["cargo test"] if self._has("Cargo.toml") else []

    def _wants_pytest(self, tests: list[str]) -> bool:
        if self._has("pytest.ini") or any(name.endswith("conftest.py") for name in self.tests):
            return True
        if any(
            re.search(r"^\[(tool[.:])?pytest", self._read(n), re.M) for n in ("pyproject.toml", "setup.cfg", "tox.ini")
        ):
            return True
        style = re.compile(r"^(?:(?:async )?def test|import pytest|from pytest|class Test\w*:)", re.MULTILINE)
        return any(name.endswith("_test.py") or style.search(self._read(name)) for name in tests[:MAX_TESTS_READ])

    def _has(self, name: str) -> bool:
        return os.path.exists(self.project / name)  # noqa: PTH110

    def _which(self, program: str) -> str | None:
        return shutil.which(program, path=self.search_path)

    def _read(self, name: str) -> str:
        try:
            return TextFile.read(self.project / name).text
        except (OSError, ToolError):
            return ""
