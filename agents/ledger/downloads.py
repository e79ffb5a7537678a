"""Downloads, held against what was saved: that it is still there, what it really is, and its checksum."""

import asyncio
import base64
import hashlib
import io
import posixpath
import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from ...tools.code.roles import is_prose, language_of
from ...tools.common.addresses import page_of
from ...tools.research.filetypes import HEAD_BYTES, is_misnamed_page
from .effects import Effect, effects_of, file_name_of, programs_in
from .ledger import Ledger
from .result import RequirementResult, RequirementSpec, found
from .snapshot import ProjectSnapshot

MAX_DOWNLOADS = 100
WEB_PAGE = "a web page, not the file"

_HASHERS = frozenset({"md5", "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "openssl"})

MAX_REQUEST_CHARACTERS = 200_000
MAX_CHECKSUMS = 200
# By the length of a digest in hexadecimal.
ALGORITHMS = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}

_TOKEN = re.compile(
    r"(?P<address>\b[a-z]{2,10}://[!-~]+)"
    r"|\bsha(?:256-(?P<short>[a-z\d+/]{43})(?![a-z\d+/])|512-(?P<long>[a-z\d+/]{86})(?![a-z\d+/]))"
    r"|(?<![\w/@#.-])(?:(?:md5|sha-?\d{1,3})-)?(?P<hex>[\da-f]{32,128})(?![\w/-]|\.\w)"
    r"|(?<![\w.+-])(?P<name>[\w.+-]{1,200}\.(?:[a-z][a-z\d]{1,11}|7z))\b",
    re.IGNORECASE | re.ASCII,
)
_SENTENCE_END = re.compile(r"\n|[.;!?]\s|\u3002")
# Git's own name for the object, and its command line.
_GIT_BEFORE = re.compile(r"\b(?:commit|git\s+\S+)\W*(?:(?:id|sha|hash)\W*)?$", re.IGNORECASE)


@dataclass(frozen=True)
class Checksum:
    # In lower-case hexadecimal.
    digest: str
    # The name of the file that it stands with, if any.
    file: str
    # The request names its algorithm, so it is no commit id or key that happens to be as long.
    is_labelled: bool

    @property
    def algorithm(self) -> str:
        return ALGORITHMS[len(self.digest)]

    @property
    def label(self) -> str:
        return self.algorithm.upper().replace("SHA", "SHA-")


@dataclass(frozen=True)
class _Download:
    effect: Effect
    # By algorithm; empty if the file cannot be read.
    digests: dict[str, str] = field(default_factory=dict)

    @property
    def names(self) -> list[str]:
        return [file_name_of(self.effect.path), file_name_of(self.effect.evidence.target)]


async def judge_download(spec: RequirementSpec, snapshot: ProjectSnapshot) -> RequirementResult:
    """The target is the address or the saved path. A download counts while what it saved is there, under any name."""
    effects = effects_of(snapshot.ledger, "download", "url", earlier=spec.source == "claim")
    tries = [each for each in effects if _is_meant(spec.target, each, snapshot.workspace.project)][:MAX_DOWNLOADS]
    faults: list[tuple[str, Effect]] = []
    for each in tries:
        if each.evidence.kind != "download":
            continue
        if fault := await _fault(each, snapshot):
            faults.append((fault, each))
            continue
        compared = [one for one in await judge_downloads(snapshot) if one.requirement.target == each.evidence.target]
        matches = [one.requirement.detail for one in compared if one.requirement.met]
        return found(spec, "met", matches[0] if matches else "downloaded", each.result)
    faults += [("opened, not downloaded" if each.evidence.ok else "tried, and failed", each) for each in tries]
    detail = faults[0][0] if faults else "not downloaded"
    advice = f"{spec.target or spec.wording or spec.kind}: {detail}."
    return found(spec, "missing", detail, faults[0][1].result if faults else None, advice=advice)


async def judge_downloads(snapshot: ProjectSnapshot) -> list[RequirementResult]:
    """Each checksum in the request that is given for something that the run downloaded."""
    ledger = snapshot.ledger
    effects = [each for each in effects_of(ledger, "download") if each.evidence.ok and not _is_clone(each)]
    names = [name for each in effects for name in _Download(each).names]
    given = await asyncio.to_thread(checksums_in, ledger.request, names) if effects else []
    if not given:
        return []
    downloads = [_Download(each, await _digests(each, snapshot)) for each in effects[:MAX_DOWNLOADS]]
    matches = {checksum: [each for each in downloads if _matches(checksum, each, ledger)] for checksum in given}
    results = []
    for checksum, matching in matches.items():
        if matching:
            effect = matching[0].effect
            spec = RequirementSpec("download", effect.evidence.target)
            results.append(found(spec, "met", f"downloaded, and its {checksum.label} matches", effect.result))
        elif not _is_something_else(checksum, ledger):
            settled = [each for other in given if other.algorithm == checksum.algorithm for each in matches[other]]
            results += [_mismatch(checksum, each) for each in _concerned(checksum, downloads, settled)[:1]]
    return results


def _is_meant(target: str, effect: Effect, project: Path) -> bool:
    if not target or page_of(target) == page_of(effect.evidence.target):
        return True
    if "://" in target or effect.evidence.kind != "download":
        return False
    wanted = Path(posixpath.normpath(project / target))
    paths = [effect.path] if effect.path else effect.result.changed
    if any((project / path).is_relative_to(wanted) for path in paths):
        return True
    return target in _Download(effect).names


async def _fault(effect: Effect, snapshot: ProjectSnapshot) -> str:
    """Why it does not count, if it does not."""
    result = effect.result
    if not effect.evidence.ok:
        return WEB_PAGE if effect.evidence.facts.get("web_page") else "tried, and failed"
    if not effect.evidence.digest and (content := await _open(effect, snapshot)):
        with content:
            head = await asyncio.to_thread(content.read, HEAD_BYTES)
        if is_misnamed_page(head, effect.path, file_name_of(effect.evidence.target)):
            return WEB_PAGE
    saved = [effect.path] if effect.path in result.changed else result.changed
    since = await snapshot.workspace.changes(result.after, snapshot.now) or {}
    if saved and all(since.get(path) == "D" for path in saved) and "A" not in since.values():
        return "the saved file no longer exists"
    if saved and since.get(saved[0]) == "M":
        then, now = [await snapshot.workspace.content(tree, saved[0]) for tree in (result.after, snapshot.now)]
        if then and now is not None and set(then.split()).isdisjoint(now.split()):
            return "the saved file was overwritten"
    return ""


async def _open(effect: Effect, snapshot: ProjectSnapshot) -> BinaryIO | None:
    """What a download saved in the project: from its checkpoint if the file has changed since, or else as it is."""
    workspace = snapshot.workspace
    if effect.path in (await workspace.changes(effect.result.after, snapshot.now) or {}):
        kept = await workspace.content(effect.result.after, effect.path)
        return None if kept is None else io.BytesIO(kept)

    def open_file() -> BinaryIO | None:
        try:
            file = (workspace.project / effect.path).resolve()
            return file.open("rb") if file.is_relative_to(workspace.project.resolve()) and file.is_file() else None
        except (OSError, RuntimeError, ValueError):
            return None

    return await asyncio.to_thread(open_file)


async def _digests(effect: Effect, snapshot: ProjectSnapshot) -> dict[str, str]:
    if recorded := effect.evidence.facts.get("digests"):
        return dict(recorded)
    known = {"sha256": effect.evidence.digest} if effect.evidence.digest else {}
    if not (content := await _open(effect, snapshot)):
        return known
    hashes = {name: hashlib.new(name, usedforsecurity=False) for name in ALGORITHMS.values()}

    def read_on() -> bool:
        chunk = content.read(2**22)
        for each in hashes.values():
            each.update(chunk)
        return bool(chunk)

    with content:
        while await asyncio.to_thread(read_on):
            pass
    return {name: each.hexdigest() for name, each in hashes.items()} | known


def _is_clone(effect: Effect) -> bool:
    commands = [each.target for each in effect.result.evidence if each.kind == "command"]
    return not effect.path and any("git" in programs_in(each) for each in commands)


def _matches(checksum: Checksum, download: _Download, ledger: Ledger) -> bool:
    if checksum.algorithm in download.digests:
        return download.digests[checksum.algorithm] == checksum.digest
    # The file is gone, or was never in the project, so only the run's own comparison can tell.
    return any(
        each.evidence.ok
        and each.result.seq >= download.effect.result.seq
        and programs_in(each.evidence.target) & _HASHERS
        and _shows(checksum, each.evidence.target, each.result.output)
        for each in ledger.proofs("command")
    )


def _shows(checksum: Checksum, command: str, output: str) -> bool:
    """The digest was computed and printed, or was given to a `--check` that passed."""
    if checksum.digest in command.lower():
        return ": OK" in output and ": FAILED" not in output
    return checksum.digest in output.lower()


def _is_something_else(checksum: Checksum, ledger: Ledger) -> bool:
    """Whether the run met it as a commit id, a key or a part of an address."""
    if checksum.is_labelled:
        return False
    for each in ledger.proofs("command", "url", "download", earlier=True):
        target = each.evidence.target.lower()
        programs = programs_in(each.evidence.target) if each.evidence.kind == "command" else set()
        if "git" in programs and len(checksum.digest) == 40 and checksum.digest[:7] in target + each.result.output:
            return True
        if checksum.digest in target and not programs & (_HASHERS | {"echo"}):
            return True
    return False


def _concerned(checksum: Checksum, downloads: Sequence[_Download], settled: Sequence[_Download]) -> list[_Download]:
    """The downloads that it may be for, likeliest first. One that has matched another checksum is spoken for."""
    named = [each for each in downloads if checksum.file in each.names]
    if checksum.file and not named:
        return []
    done = {each.effect.evidence.target for each in settled} | {
        each.effect.path for each in settled if each.effect.path
    }
    return [each for each in (*named, *downloads) if done.isdisjoint({each.effect.evidence.target, each.effect.path})]


def _mismatch(checksum: Checksum, download: _Download) -> RequirementResult:
    effect = download.effect
    spec = RequirementSpec("download", effect.evidence.target)
    name = effect.path or effect.evidence.target
    if not (actual := download.digests.get(checksum.algorithm)):
        advice = f"{name} has not been compared with the {checksum.label} in the request. Save it in the project."
        return found(spec, "missing", f"its {checksum.label} was not compared", effect.result, advice=advice)
    detail = f"its {checksum.label} is {actual[:12]}…, not {checksum.digest[:12]}…"
    advice = f"The {checksum.label} of {name} is {actual}, but the request gives {checksum.digest}."
    return found(spec, "missing", detail, effect.result, advice=advice)


def checksums_in(request: str, downloaded: Sequence[str]) -> list[Checksum]:
    """`downloaded` has the names of the files that were. Any other source file or document is no checksum's file."""
    text = request[:MAX_REQUEST_CHARACTERS]
    tokens = list(_TOKEN.finditer(text))
    names = [
        (token.start(), name)
        for token in tokens
        if (name := _name(token))
        and (name in downloaded or not (is_prose(name) or language_of(name) or name.endswith((".html", ".htm"))))
    ]
    ends = [end.start() for end in _SENTENCE_END.finditer(text)]
    labels = re.sub(r"[- ]", "", text.lower())
    checksums: list[Checksum] = []
    for token in tokens:
        digest = _digest(token)
        if len(digest) not in ALGORITHMS or len(checksums) == MAX_CHECKSUMS:
            continue
        if len(digest) == 40 and _GIT_BEFORE.search(text[max(token.start() - 40, 0) : token.start()]):
            continue
        checksums.append(Checksum(digest, _file_at(token.start(), names, ends), ALGORITHMS[len(digest)] in labels))
    return list(dict.fromkeys(checksums))


def _digest(token: re.Match[str]) -> str:
    if encoded := token["short"] or token["long"]:
        return base64.b64decode(f"{encoded}==").hex()
    return (token["hex"] or "").lower()


def _name(token: re.Match[str]) -> str:
    name = token["name"] or file_name_of((token["address"] or "").rstrip(".,;:!?)]>'\"`"))
    return name if "." in name else ""


def _file_at(place: int, names: Sequence[tuple[int, str]], ends: Sequence[int]) -> str:
    """The name before it in its sentence, or else the one after it there, or else the last one before it."""
    index = bisect_left(names, (place, ""))
    before = names[max(index - 1, 0) : index]
    near = [
        name for at, name in (*before, *names[index : index + 1]) if bisect_left(ends, at) == bisect_left(ends, place)
    ]
    return next(iter([*near, *(name for _, name in before)]), "")
