"""Evidence that a file was made or changed, and still is as it was left."""

import asyncio
import hashlib
import os
import re
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path

from ...tools.code.walk import relative_name, walk
from ...tools.threads import in_thread
from .. import events as ev
from .result import RequirementResult, found
from .snapshot import ProjectSnapshot, only_checks
from .spec import RequirementSpec
from .wording.intent import wants_content

# A result is logged a little after its command ended, so its start is known only roughly.
SLACK_SECONDS = 0.05
MAX_FILES_SEARCHED = 20_000

_ONLY_LOOKS = re.compile(
    r"\s*(read|look|inspect|review|examine|open|check|find|locate|understand|study|view|analy[sz]e)", re.I
)
_REMOVES = re.compile(r"\b(delete|remove|rename|move)", re.IGNORECASE)


async def judge_file(spec: RequirementSpec, snapshot: ProjectSnapshot) -> RequirementResult | None:
    """None where a doubtful mention turns out to be of a file that was simply there."""
    project, ledger = snapshot.workspace.project, snapshot.ledger
    path = await asyncio.to_thread(_locate, project, spec.target)
    name = relative_name(path, project)
    if spec.gone:
        return await _judge_removal(spec, snapshot, name)
    results = [*(ledger.earlier if spec.source == "claim" else ()), *ledger.results]
    touched = [(result, each) for result in results for each in _touched(result)]
    matches = [pair for pair in touched if pair[1] == name] or [pair for pair in touched if _fits(pair[1], name, spec)]
    if matches:
        result, name = matches[-1]
        return await _still_there(spec, snapshot, result, name)

    changed_at = await asyncio.to_thread(_changed_at, path)
    if changed_at is not None:
        for result in reversed(results):  # A command may have made it where the fingerprint does not look.
            began = result.time - result.seconds
            ran = any(each.kind == "command" and each.ok for each in result.evidence) and not only_checks(result)
            if (
                ran
                and began - SLACK_SECONDS <= changed_at <= result.time
                and not await snapshot.workspace.content(result.before, name)
            ):
                return found(spec, "met", "made by a command", result)
        reading = next((proof for proof in ledger.proofs("read") if proof.evidence.target == name), None)
        if spec.source == "plan" and reading and _ONLY_LOOKS.match(spec.wording):
            return found(spec, "met", "read", reading.result)
        if spec.source == "user":
            return found(spec, "met", "exists")
    if spec.lenient and (changed_at is not None or await _exists_deeper(project, name)):
        return None
    detail = "does not exist" if changed_at is None else "not written in this run"
    return found(spec, "missing", detail, advice=f"{spec.target or 'No file'}: {detail}. Write it.")


async def _judge_removal(spec: RequirementSpec, snapshot: ProjectSnapshot, name: str) -> RequirementResult | None:
    if await asyncio.to_thread(_changed_at, snapshot.workspace.project / name) is not None:
        if name in snapshot.changed:  # "Remove calc.py's comments" is met by an edit.
            return None
        return found(spec, "missing", "still exists", advice=f"{name} has not been removed.")
    by = next((result for result in reversed(snapshot.ledger.results) if name in result.changed), None)
    return found(spec, "met", "removed", by) if by else None


async def _exists_deeper(project: Path, name: str) -> bool:
    return await in_thread(
        lambda stop: any(path.endswith(f"/{name}") for path in islice(walk(project, stop), MAX_FILES_SEARCHED))
    )


async def _still_there(
    spec: RequirementSpec, snapshot: ProjectSnapshot, result: ev.CallEnded, name: str
) -> RequirementResult:
    path = snapshot.workspace.project / name
    written = next((each.digest for each in result.evidence if each.kind == "file" and each.target == name), "")
    if await asyncio.to_thread(_changed_at, path) is None:
        if spec.source == "plan" and _REMOVES.search(spec.wording):
            return found(spec, "met", "removed", result)
        return found(spec, "missing", "no longer exists", result, advice=f"{name} no longer exists. Write it.")
    intact = (
        await asyncio.to_thread(_digest, path) == written
        if written
        else name not in await snapshot.changed_since(result)
    )
    if intact and not written and await _was_emptied(snapshot, result, name):
        return found(spec, "missing", "emptied by a command", result, advice=f"{name} is empty now. Write it again.")
    if intact and spec.source != "plan" and await _is_hollow(path, snapshot.ledger.request):
        return found(spec, "missing", "empty", result, advice=f"{name} is empty. Write its content.")
    if intact:
        return found(spec, "met", "written", result)
    reread = next((proof for proof in snapshot.ledger.proofs("read") if proof.evidence.target == name), None)
    if reread and spec.source != "claim" and reread.evidence.digest == await asyncio.to_thread(_digest, path):
        return found(spec, "met", "changed by someone else, and read again", reread.result)
    advice = f"{name} has changed since you wrote it. Read it again, and see that it still does the job."
    return found(spec, "stale", "changed since it was written", result, advice=advice)


async def _is_hollow(path: Path, request: str) -> bool:
    """Whether it is empty although the request says what it is to hold."""
    if not wants_content(request, path.name):
        return False
    return await asyncio.to_thread(lambda: path.is_file() and not path.stat().st_size)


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


def _locate(project: Path, target: str) -> Path:
    try:
        return Path(os.path.realpath(project / os.path.expanduser(target)))  # noqa: PTH111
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
