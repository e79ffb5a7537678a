"""RequirementResult a project's own test command. Everything here blocks."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path, PurePosixPath
from threading import Event

from ...tools import ToolError
from ...tools.code.roles import PYTHON_TEST, is_test
from ...tools.code.textfile import TextFile
from ...tools.code.walk import walk
from ..proof.commands import TestRun

MAX_FILES_SEEN = 20_000
MAX_TESTS_READ = 20


@dataclass(frozen=True)
class Suite:
    language: str
    # Ways to run it, best first.
    commands: tuple[str, ...]
    # For each of the project's Python test files, the folder from which unittest would discover it.
    roots: Mapping[str, str] = field(default_factory=dict)

    def is_covered_by(self, run: TestRun) -> bool:
        if not run.whole or run.language != "python":
            return run.whole
        if "unittest" not in run.argv:
            return all(name.startswith(f"{run.scope}/") for name in self.roots) or not run.scope
        in_scope = {name for name in self.roots if not run.scope or name.startswith(f"{run.scope}/")}
        return all(name in in_scope and root in ("", run.scope) for name, root in self.roots.items())


def find_suites(project: Path, search_path: str, stop: Event) -> list[Suite]:
    """A Makefile's test target speaks for the whole project; without one there is a suite for each language."""
    finder = _Finder(
        project, search_path, [name for name in islice(walk(project, stop), MAX_FILES_SEEN) if is_test(name)]
    )
    roots = finder.python_roots()
    if make := finder.make():
        return [Suite("any", tuple(make), roots)]
    found = {"python": finder.python(roots), "node": finder.node(), "go": finder.go(), "rust": finder.rust()}
    return [Suite(language, tuple(commands), roots) for language, commands in found.items() if commands]


@dataclass(frozen=True)
class _Finder:
    project: Path
    search_path: str
    tests: Collection[str]

    def make(self) -> list[str]:
        text = self._read("GNUmakefile") or self._read("Makefile") or self._read("makefile")
        targets = [name for name in ("test", "tests", "check") if re.search(rf"^{name}\s*:(?!=)", text, re.MULTILINE)]
        if not targets or not self._which("make"):
            return []
        # A folder of the target's name would make it "up to date".
        shadowed = self._has(targets[0]) and not re.search(rf"^\.PHONY.*\b{targets[0]}\b", text, re.MULTILINE)
        return [f"make {'-B ' if shadowed else ''}{targets[0]}"]

    def python_roots(self) -> dict[str, str]:
        """Discovery does not enter a folder that is no package."""
        tests = [name for name in self.tests if PYTHON_TEST.search(name)]
        folders = {str(folder) for name in tests for folder in PurePosixPath(name).parents[:-1]}
        plain = {folder for folder in folders if not self._has(f"{folder}/__init__.py")}
        return {name: next(filter(plain.__contains__, map(str, PurePosixPath(name).parents)), "") for name in tests}

    def python(self, roots: Mapping[str, str]) -> list[str]:
        tests = list(roots)
        own = next((f"{name}/bin/python" for name in (".venv", "venv") if self._has(f"{name}/bin/python")), None)
        python = own or next((name for name in ("python3", "python") if self._which(name)), None)
        if not tests or not python:
            return []
        home = (self.project / own if own else Path(self._which(python) or "")).parent
        pytest = [f"{python} -m pytest -q"] if (home / "pytest").exists() else []
        pytest += ["pytest -q"] if not own and self._which("pytest") else []
        if self._wants_pytest(tests):
            return pytest or [f"{python} -m pytest -q"]
        starts = [root and f" -s {shlex.quote(root)}" for root in sorted(set(roots.values()))]
        unittest = " && ".join(f"{python} -m unittest {start and 'discover '}-q{start}" for start in starts)
        return [unittest, *pytest] if len(starts) == 1 else [*pytest, unittest]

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
