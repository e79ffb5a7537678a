"""Evidence that a file was made or changed, and still is as it was left."""

import asyncio
import hashlib
import os
from fnmatch import fnmatchcase
from pathlib import Path

from ...tools.code.walk import relative_name
from .. import events as ev
from .result import RequirementResult, RequirementSpec, found
from .snapshot import ProjectSnapshot, only_checks

# A result is logged a little after its command ended, so its start is known only roughly.
SLACK_SECONDS = 0.05

_EMPTY = hashlib.sha256().hexdigest()


async def judge_file(spec: RequirementSpec, snapshot: ProjectSnapshot) -> RequirementResult:
    project, ledger = snapshot.workspace.project, snapshot.ledger
    path = await asyncio.to_thread(_locate, project, snapshot.workspace.folder, spec.target)
    name = relative_name(path, project)
    results = [*(ledger.earlier if spec.source == "claim" else ()), *ledger.results]
    touched = [(result, each) for result in results for each in _touched(result)]
    matches = [pair for pair in touched if pair[1] == name] or [pair for pair in touched if _fits(pair[1], name, spec)]
    if matches:
        result, name = matches[-1]
        return await _still_there(spec, snapshot, result, name)

    changed_at = await asyncio.to_thread(_changed_at, path)
    if spec.action == "remove":
        if changed_at is None:
            return found(spec, "untested", "does not exist")
        return found(spec, "missing", "still exists", advice=f"{name} has not been removed.")
    if changed_at is not None:
        for result in reversed(results):  # A command may have made it where the fingerprint does not look.
            began = result.time - result.seconds
            ran = any(each.kind == "command" and each.ok for each in result.evidence) and not only_checks(result)
            is_timely = ran and began - SLACK_SECONDS <= changed_at <= result.time
            if is_timely and not await snapshot.workspace.content(result.before, name):
                return found(spec, "met", "made by a command", result)
        if spec.source == "user":
            return found(spec, "met", "exists")
    detail = "does not exist" if changed_at is None else "not written in this run"
    return found(spec, "missing", detail, advice=f"{spec.target or 'No file'}: {detail}. Write it.")


async def _still_there(
    spec: RequirementSpec, snapshot: ProjectSnapshot, result: ev.CallEnded, name: str
) -> RequirementResult:
    path = snapshot.workspace.project / name
    written = next((each.digest for each in result.evidence if each.kind == "file" and each.target == name), "")
    if await asyncio.to_thread(_changed_at, path) is None:
        is_removal = not written and (spec.action == "remove" or (not spec.action and name in snapshot.changed))
        if is_removal:
            return found(spec, "met", "removed", result)
        return found(spec, "missing", "no longer exists", result, advice=f"{name} no longer exists. Write it.")
    if await _was_reverted(snapshot, name):
        return found(spec, "stale", "its change was reverted", result, advice=f"{name} is as it was at the start.")
    digest = await asyncio.to_thread(_digest, path)
    intact = digest == written if written else name not in await snapshot.changed_since(result)
    if intact and not written and await _was_emptied(snapshot, result, name):
        return found(spec, "missing", "emptied by a command", result, advice=f"{name} is empty now. Write it again.")
    if intact and digest == _EMPTY and spec.source in ("request", "claim"):  # The review says if that was wanted.
        return found(spec, "untested", "written, but empty", result)
    if intact:
        return found(spec, "met", "written", result)
    reread = next((each for each in snapshot.ledger.proofs("read") if each.evidence.target == name), None)
    if reread and spec.source != "claim" and reread.evidence.digest == digest:
        return found(spec, "met", "changed by someone else, and read again", reread.result)
    advice = f"{name} has changed since you wrote it. Read it again, and see that it still does the job."
    return found(spec, "stale", "changed since it was written", result, advice=advice)


async def _was_reverted(snapshot: ProjectSnapshot, name: str) -> bool:
    """Whether the run changed it, and it is back as it was, by whoever's hand."""
    changes, ledger = snapshot.workspace.changes, snapshot.ledger
    if (net := await changes(ledger.baseline, snapshot.now)) is None or name in net:
        return False
    edits = (action for action in ledger.actions if name in action.changed)
    return any([name in (await changes(each.before, each.after) or ()) for each in edits])


async def _was_emptied(snapshot: ProjectSnapshot, result: ev.CallEnded, name: str) -> bool:
    """Whether a command wiped what the run itself had written."""
    had_written = any(proof.evidence.target == name for proof in snapshot.ledger.proofs("file"))
    content = snapshot.workspace.content
    return had_written and await content(result.after, name) == b"" and bool(await content(result.before, name))


def _touched(result: ev.CallEnded) -> list[str]:
    return [*result.changed, *(each.target for each in result.evidence if each.kind == "file" and each.ok)]


def _fits(path: str, name: str, spec: RequirementSpec) -> bool:
    """A folder stands for what is in it, and prose often gives a file's name without its folder or its ending."""
    if not spec.target or path.startswith(f"{name}/") or fnmatchcase(path, name):
        return True
    return path.endswith(f"/{name}") or (name.isupper() and Path(path).stem == name)


def _locate(project: Path, folder: Path, target: str) -> Path:
    try:
        path = Path(os.path.realpath(folder / os.path.expanduser(target)))  # noqa: PTH111
        from_root = project / target.lstrip("/")  # People write the project's own root as a slash.
        return from_root if not os.path.lexists(path) and os.path.lexists(from_root) else path
    except ValueError:
        return project / repr(target)


def _changed_at(path: Path) -> float | None:
    try:
        return path.stat().st_ctime
    except OSError:
        return None


def _digest(path: Path) -> str:
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
