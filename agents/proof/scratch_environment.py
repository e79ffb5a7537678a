"""The variables that keep a command in its scratch tree, and let it find the project's environment from there."""

import base64
import hashlib
import os
import re
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...tools.sandbox.paths import exists, read_small, within
from .copying import Copy

# Git sets these for a hook, and they would lead a test's own git to the user's repository.
_GIT_LOCATIONS = frozenset(
    {
        *("GIT_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"),
        *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE"),
        *("GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE", "GIT_NO_REPLACE_OBJECTS"),
        *("GIT_CONFIG", "GIT_CONFIG_PARAMETERS"),
    }
)
_CARGO_FOLDERS = ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR")


def without_git_locations(environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if name not in _GIT_LOCATIONS}


def repointed(text: str, copy: Copy, spellings: Mapping[str, Path]) -> str:
    """A command or a variable's value, with paths into the project leading into the copy, but for its environments.

    `spellings` are other ways to write a folder of the project.
    """
    places = {str(copy.original): copy.path} | {name: copy.locate(path) for name, path in spellings.items()}
    places |= {str(each): each for each in copy.environments}
    names = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    pattern = rf"""(?:(?<![\w.~/-])|(?<=file://)|(?<=\s-[A-Z]))(?:{names})(?=[/\s:;,'"&|)]|$)"""
    return re.sub(pattern, lambda found: str(places[found[0]]), text)


def keeping_environment(folder: Path, top: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """Stops pnpm from fetching another pnpm, and uv from installing the project where it has an environment. Blocks."""
    name = environment.get("UV_PROJECT_ENVIRONMENT") or ".venv"
    has_environment = any(exists(each / name) for each in _up_to(top, folder))
    # In capitals, since pnpm hands the usual spelling on to its scripts as an empty string.
    return {"NPM_CONFIG_MANAGE_PACKAGE_MANAGER_VERSIONS": "false"} | ({"UV_NO_SYNC": "1"} if has_environment else {})


def for_copy(copy: Copy, folder: Path, environment: Mapping[str, str]) -> dict[str, str]:
    """For a command that would run in the project's `folder`. Blocks."""
    # What is copied may be a goal's worktree, which stands in for the project in turn.
    outer = environment if environment.get("ARIES_REDIRECT_TO") == str(copy.original) else {}

    def listed(name: str, *paths: Path) -> str:
        return "\n".join([*map(str, paths), *outer.get(name, "").splitlines()])

    variables = {
        # Read by the probe aries_redirect.py.
        "ARIES_REDIRECT_FROM": listed("ARIES_REDIRECT_FROM", copy.original),
        "ARIES_REDIRECT_TO": str(copy.path),
        "ARIES_REDIRECT_EXCEPT": listed("ARIES_REDIRECT_EXCEPT", *copy.environments),
        "pnpm_config_verify_deps_before_run": "false",
    }
    folders = _up_to(copy.original, folder)
    if _shares_cargo_folder(copy, folders, environment):
        variables["CARGO_TARGET_DIR"] = str(copy.path / "target")
    return variables | keeping_environment(folder, copy.original, environment) | _for_poetry(folders, environment)


def _up_to(top: Path, folder: Path) -> list[Path]:
    return [each for each in (folder, *folder.parents) if each.is_relative_to(top)]


def _shares_cargo_folder(copy: Copy, folders: list[Path], environment: Mapping[str, str]) -> bool:
    """Cargo goes by files' times, so the user's next build would take the old code's programs for its own."""
    home = Path(environment.get("CARGO_HOME") or Path(environment.get("HOME", "/"), ".cargo"))
    chosen = [environment[name] for name in _CARGO_FOLDERS if environment.get(name)]
    if chosen:
        return not within(Path(os.path.normpath(folders[0] / chosen[0])), [copy.original])
    places = [home, *(each / ".cargo" for each in (*folders, *copy.original.parents))]
    return any(_setting(_toml(place / "config.toml"), "build", "target-dir") for place in places)


def _for_poetry(folders: list[Path], environment: Mapping[str, str]) -> dict[str, str]:
    """Poetry names an environment after the project's path, but uses any that is active."""
    project = next((each for each in folders if exists(each / "pyproject.toml")), None)
    if project is None or environment.get("VIRTUAL_ENV") or exists(project / ".venv"):
        return {}
    store = _poetry_store(project, environment)
    digest = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(project)).digest()).decode()[:8]
    found = sorted(store.glob(f"*-{digest}-py*"), key=lambda each: each.lstat().st_mtime)
    if not found:
        return {"POETRY_VIRTUALENVS_IN_PROJECT": "true"}  # So that a new one goes with the copy.
    chosen = _toml(store / "envs.toml")
    active = [
        each
        for each in found
        if _setting(chosen, each.name.rpartition("-py")[0], "minor") == each.name.rpartition("-py")[2]
    ]
    return {"VIRTUAL_ENV": str((active or found)[-1])}


def _poetry_store(project: Path, environment: Mapping[str, str]) -> Path:
    home = Path(environment.get("HOME", "/"))
    if sys.platform == "darwin":
        settings = home / "Library/Application Support"
        caches = home / "Library/Caches"
    else:
        settings = Path(environment.get("XDG_CONFIG_HOME") or home / ".config")
        caches = Path(environment.get("XDG_CACHE_HOME") or home / ".cache")
    own = Path(environment.get("POETRY_CONFIG_DIR") or settings / "pypoetry")
    files = [_toml(project / "poetry.toml"), _toml(own / "config.toml")]

    def chosen(variable: str, *keys: str) -> str:
        return next(filter(None, [environment.get(variable), *(_setting(file, *keys) for file in files)]), "")

    cache = chosen("POETRY_CACHE_DIR", "cache-dir") or str(caches / "pypoetry")
    store = chosen("POETRY_VIRTUALENVS_PATH", "virtualenvs", "path") or "{cache-dir}/virtualenvs"
    return project / re.sub(r"^~(?=/)", lambda _: str(home), store.replace("{cache-dir}", cache))


def _toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_small(path))
    except tomllib.TOMLDecodeError:
        return {}


def _setting(table: object, *keys: str) -> str:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, str) else ""
