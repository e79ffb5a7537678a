"""What a project brings that needs the user's trust beside its settings: skills, and plug-ins. It blocks."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from ..errors import UsageError
from .home import Home
from .project import MCP_FILE, PLUGINS_FOLDER, PROJECT_FILE, SKILLS_FOLDER, holder_of

MAX_FILES, MAX_BYTES = 5000, 100_000_000
NOTHING_TO_TRUST = f"This project has no {PROJECT_FILE}, {MCP_FILE}, skills or plug-ins, so there is nothing to trust."

_LITTER = frozenset({"__pycache__", ".git", ".DS_Store"})


def files_in(folder: Path) -> dict[str, bytes]:
    """Each file's content by its name, links followed. Raises UsageError."""
    files, size, folders = {}, 0, 0
    try:
        for parent, children, names in os.walk(folder, followlinks=True):
            children[:], folders = sorted(set(children) - _LITTER), folders + 1
            for path in filter(Path.is_file, (Path(parent, name) for name in sorted(set(names) - _LITTER))):
                if (size := size + path.stat().st_size) <= MAX_BYTES:
                    files[str(path.relative_to(folder))] = path.read_bytes()
            if size > MAX_BYTES or len(files) + folders > MAX_FILES:
                raise UsageError(f"{folder} has more than {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB.")
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from None
    return files


def fingerprint(files: Mapping[str, bytes]) -> str:
    return "\n".join(f"{hashlib.sha256(content).hexdigest()} {name!r}" for name, content in files.items())


def trusted_files(project: Path, home: Home, folder: str) -> dict[str, bytes]:
    """The very bytes that the user trusted; none if anything there has changed since."""
    try:
        files = files_in(project / folder)
    except UsageError:
        return {}
    return files if files and home.trusts(project, fingerprint(files), folder) else {}


def brought_by(folder: Path, project: Path, user_folder: Path) -> dict[str, Path]:
    """Those of the two folders that the project has, each with the folder that holds it.

    In the home folder, the skills are the user's own.
    """
    names = (PLUGINS_FOLDER,) if project == user_folder else (SKILLS_FOLDER, PLUGINS_FOLDER)
    holders = {name: holder_of(name, folder, project) for name in names}
    return {name: base for name, base in holders.items() if os.path.isdir(base / name) and any((base / name).glob("*"))}  # noqa: PTH112
