"""What a run has changed, as the proof needs it: each file on both sides, read from the checkpoints."""

from collections.abc import Collection
from contextlib import suppress
from typing import Literal

from ...tools.code.roles import is_artefact, is_prose, is_settings, is_test, language_of
from ..proof.change import Change, FileChange
from ..proof.model import File
from ..workspace.git import ABSENT, GitError, TreeEntry
from ..workspace.workspace import Workspace

_OTHER_CODE = (".sql", ".dart", ".r", ".R", ".jl", ".clj", ".erl", ".ml", ".m", ".ps1", ".tf", ".gradle", "Dockerfile")


async def change_between(workspace: Workspace, old: str, new: str, paths: Collection[str] | None = None) -> Change:
    """Without the files that were not kept: ignored, secret and very large ones."""
    if await workspace.changes(old, new):
        with suppress(GitError, OSError):
            pairs = await workspace.git.differences(old, new)
            pairs = {path: pair for path, pair in pairs.items() if paths is None or path in paths}
            blobs = await workspace.git.blobs({each.blob for pair in pairs.values() for each in pair if each != ABSENT})
            kept = (path for path, pair in pairs.items() if all(each == ABSENT or each.blob in blobs for each in pair))
            return {path: FileChange(*(_file(each, blobs) for each in pairs[path])) for path in kept}
    return {}


def role_of(path: str, sides: FileChange | None) -> Literal["code", "data", "prose"]:
    """Code always needs proof, and data where there are tests that could read it."""
    is_new = sides is not None and sides.old is None
    if is_prose(path) or is_artefact(path) or (is_new and path.endswith(".txt") and not is_test(path)):
        return "prose"
    is_script = bool(sides and sides.new and sides.new.content.startswith(b"#!"))
    is_code = language_of(path) or is_script or path.endswith(_OTHER_CODE) or (is_settings(path) and not is_new)
    return "code" if is_code else "data"


def _file(entry: TreeEntry, blobs: dict[str, bytes]) -> File | None:
    if entry == ABSENT:
        return None
    return File(blobs[entry.blob], "executable" if entry.is_executable else "file" if entry.is_file else "link")
