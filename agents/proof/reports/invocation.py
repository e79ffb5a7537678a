"""Preparing a check so that whichever runner it reaches reports each test.

Every probe is offered to every command, since a wrapper can hide any runner. Each acts only in its own runner.
"""

import json
import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ..model import Check, Selection
from . import junit, shims
from .files import RECORDS

_PROBES = Path(__file__).with_name("probes")
_PYTHONPATH = re.compile(r"""(^|&& |; )((?:export |env )?(?:\w+=[^\s'"]* )*PYTHONPATH=)""")


@dataclass(frozen=True)
class PreparedCheck:
    """A command for bash, and the variables to set over its environment."""

    command: str
    variables: dict[str, str]


def instrument(
    check: Check,
    selection: Selection | None,
    *,
    project: Path,
    root: Path,
    folder: Path,
    environment: Mapping[str, str],
) -> PreparedCheck:
    """Put the probes in `folder`, and say how to run `check` on the tree at `root` so that they report there."""
    if selection and not all(test.file or test.is_lint for test in selection.tests):
        selection = None
    search_path = environment.get("PATH", os.defpath)
    probes = folder / "probes"
    shutil.copytree(_PROBES, probes, ignore=shutil.ignore_patterns("__pycache__"), copy_function=shutil.copyfile)
    (folder / RECORDS).mkdir()
    pytest_options = junit.options(selection, project / check.folder, folder)
    plan = {
        "root": str(root),
        "selection": _selection(selection),
        "traces": bool(selection and selection.trace_seconds),
        "records_lint": check.kind == "tests",
        "pytest_options": pytest_options,
    }
    (folder / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
    require = f"--require {json.dumps(str(probes / 'node.cjs'), ensure_ascii=False)}"
    variables = {
        # A runner sets this, so that the runners that its tests start are left alone.
        "ARIES_RUNNER": "",
        "PATH": _join(os.pathsep, str(folder / "bin"), search_path),
        "PYTHONPATH": _join(os.pathsep, str(probes), environment.get("PYTHONPATH")),
        "PYTEST_ADDOPTS": _join(" ", environment.get("PYTEST_ADDOPTS"), pytest_options),
        "NODE_OPTIONS": _join(" ", require, environment.get("NODE_OPTIONS")),
    }
    command = _PYTHONPATH.sub(lambda match: f"{match[0]}{shlex.quote(str(probes))}{os.pathsep}", check.command)
    command = shims.install(command, selection, project=project, root=root, folder=folder, path=search_path)
    return PreparedCheck(command, variables)


def _selection(selection: Selection | None) -> dict[str, object] | None:
    if selection is None:
        return None
    if not selection.tests:
        return {"files": selection.files, "tests": None, "linters": []}
    tests = [test for test in selection.tests if not test.is_lint]
    paths: dict[str, list[tuple[str, ...]]] = {}
    for test in tests:
        paths.setdefault(test.file, []).append(test.path)
    return {"files": list(paths), "tests": paths, "linters": [test.name for test in selection.tests if test.is_lint]}


def _join(separator: str, *parts: str | None) -> str:
    return separator.join(filter(None, parts))
