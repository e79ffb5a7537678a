"""Keeping a project's stored data with it when the folder moves, or when that data was kept under one of its folders.

Aries writes nothing into a repository, so it knows one again by the moment at which git made it. Everything blocks.
"""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...tools.common.files import locked, make_private, write_atomically
from ..config.home import Home
from ..config.project import git_folder_of, main_tree_of, project_of, user_folder_in
from ..errors import StoreError, UsageError

if TYPE_CHECKING:
    from ..config import Config

PLACE_FILE = "place.json"


def open_config(folder: Path, **options: Any) -> "Config":
    """`load_config`, once the data of the project around `folder` is where that will look for it."""
    from ..config import load_config

    follow(folder, options.get("environment") or os.environ)
    return load_config(folder, **options)


def follow(folder: Path, environment: Mapping[str, str]) -> None:
    home, user_folder = Home.find(environment), user_folder_in(environment)
    if user_folder.is_relative_to(project := project_of(folder.resolve(), user_folder)):
        return
    for tree in dict.fromkeys([main_tree_of(project), project]):
        place = {"path": str(tree), "made": _made(tree), "inode": _inode(tree)}
        if place["made"] and _read(home.folder_of(tree)) != place:
            _arrive(home, tree, place, environment)


def _arrive(home: Home, tree: Path, place: dict[str, str], environment: Mapping[str, str]) -> None:
    if not _has_data(home):
        with suppress(OSError):  # Whatever needs the folder will say what is wrong with it.
            _write(home.folder_of(tree), place)
        return
    from .migration import Migration

    try:
        with locked(home.data_folder / "projects.lock"):
            if _read(home.folder_of(tree)) != place:
                Migration(home, environment, tree).run(_former_place(home, place))
                _write(home.folder_of(tree), place)
    except (StoreError, UsageError):
        pass  # The next start tries again, and whatever needs the database says what is wrong with it.
    except OSError as error:
        raise StoreError(
            f"Cannot bring this project's data together: {error.filename}: {error.strerror}. Mend that, and try again."
        ) from None


def _has_data(home: Home) -> bool:
    return any((home.data_folder / name).exists() for name in ("projects", "memory", "trusted", home.database.name))


def _former_place(home: Home, place: dict[str, str]) -> Path | None:
    """While the repository is still there too, this one is a copy, and starts afresh."""
    known = (_read(folder) for folder in home.data_folder.glob("projects/*"))
    same = [each for each in known if each.get("made") == place["made"]]
    gone = (each for each in same if _made(Path(each["path"])) != place["made"])
    # Copies that have been deleted are gone too, but only the folder itself keeps its inode in a move.
    former = max(gone, key=lambda each: each["inode"] == place["inode"], default=None)
    return Path(former["path"]) if former else None


def _inode(tree: Path) -> str:
    with suppress(OSError):
        return str(tree.stat().st_ino)
    return ""


def _made(tree: Path) -> str:
    """The time of a file that git writes only once. A move keeps it, even to another disk."""
    for name in ("commondir", "description", "info/exclude"):
        with suppress(OSError):
            status = (git_folder_of(tree) / name).stat()
            # Whole seconds, as an archive keeps them, could be any repository's.
            return f"{status.st_mtime_ns}" + ("" if status.st_mtime_ns % 10**9 else f" {status.st_ino}")
    with suppress(OSError):
        return f"folder {(tree / '.git').stat().st_ino} {tree}"
    return ""


def _read(folder: Path) -> dict[str, str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        place = json.loads((folder / PLACE_FILE).read_bytes())
        return {key: str(place[key]) for key in ("path", "made", "inode")}
    return {}


def _write(folder: Path, place: dict[str, str]) -> None:
    make_private(folder)
    write_atomically(folder / PLACE_FILE, json.dumps(place).encode(), new_mode=0o600)
