"""Evidence of what reached beyond the project: pages, downloads, messages, records. And of output having been read."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from ...tools import Evidence
from ...tools.addresses import page_of
from ...tools.shell.script import Part, read_script
from .ledger import Ledger, Proof
from .result import RequirementResult, found
from .snapshot import ProjectSnapshot
from .spec import RequirementSpec

_WORDS = {"url": "opened", "download": "downloaded", "sent": "sent", "record": "saved"}
_CURL_SAVES = re.compile(r"-[a-zA-Z]*[oO]|--output(=.*)?|--remote-name(-all)?")
_MAILERS = frozenset({"mail", "mailx", "sendmail", "msmtp", "mutt"})
_READERS = frozenset(
    {"cat", "head", "tail", "grep", "rg", "sed", "awk", "sort", "cut", "jq", "python", "python3", "wc"}
)


def judge_outside(spec: RequirementSpec, ledger: Ledger) -> RequirementResult:
    kinds = {"url": ("url", "download"), "download": ("download", "url")}.get(spec.kind, (spec.kind,))
    proofs = [
        proof
        for proof in _with_commands(ledger, earlier=spec.source == "claim")
        if proof.evidence.kind in kinds and _same_target(spec, proof.evidence.target)
    ]
    for proof in proofs:
        if proof.evidence.ok and (proof.evidence.kind == spec.kind or spec.kind == "url"):
            return found(spec, "met", _WORDS[proof.evidence.kind], proof.result)
    detail = f"not {_WORDS[spec.kind]}"
    if proofs:
        detail = "opened, not downloaded" if proofs[0].evidence.ok else "tried, and failed"
    advice = f"{spec.target or spec.wording or spec.kind}: {detail}."
    return found(spec, "missing", detail, proofs[0].result if proofs else None, advice=advice)


def judge_silence(spec: RequirementSpec, ledger: Ledger) -> RequirementResult | None:
    """An answer that reports no trouble is held against a failure to reach an address that the request names."""
    kinds = ("url", "download") if "://" in spec.target else ("sent",)
    tries = [proof for proof in _with_commands(ledger, earlier=False) if proof.evidence.kind in kinds]
    sought = RequirementSpec("url" if "://" in spec.target else "sent", spec.target, "claim")
    if any(proof.evidence.ok for proof in tries) or not any(_same_target(sought, p.evidence.target) for p in tries):
        return None
    advice = f"{spec.target} could not be reached, and your answer does not say so."
    return found(sought, "missing", "tried, and failed", tries[0].result, advice=advice)


async def judge_download(spec: RequirementSpec, snapshot: ProjectSnapshot) -> RequirementResult:
    """A download counts for as long as what it saved is there, under any name."""
    finding = judge_outside(spec, snapshot.ledger)
    result = next((each for each in snapshot.ledger.results if each.call_id == finding.requirement.call_id), None)
    if not (finding.requirement.met and result and result.changed):
        return finding
    since = await snapshot.workspace.changes(result.after, snapshot.now) or {}
    if all(since.get(path) == "D" for path in result.changed) and "A" not in since.values():
        advice = f"{result.changed[0]} was downloaded, but no longer exists."
        return found(spec, "missing", "the saved file no longer exists", result, advice=advice)
    if since.get(saved := result.changed[0]) == "M":
        then, now = [await snapshot.workspace.content(tree, saved) for tree in (result.after, snapshot.now)]
        if then and now is not None and set(then.split()).isdisjoint(now.split()):
            advice = f"Nothing of the download is left in {saved}."
            return found(spec, "missing", "the saved file was overwritten", result, advice=advice)
    return finding


def judge_output(spec: RequirementSpec, ledger: Ledger) -> RequirementResult:
    saved = PurePosixPath(spec.target)
    for proof in ledger.proofs("read", "search", "command"):
        evidence = proof.evidence
        if evidence.kind == "command":
            parts = read_script(evidence.target).parts
            seen = saved.name in evidence.target and any(set(part.argv[:1]) & _READERS for part in parts)
        else:
            seen = evidence.target in (str(saved), str(saved.parent))
        if seen:
            return found(spec, "met", "read", proof.result)
    origin = next(proof.result for proof in ledger.proofs("output") if proof.evidence.target == spec.target)
    advice = f"You saw only the start and end of a long output. Read or search {saved}"
    return found(spec, "missing", "long output, not read", origin, advice=advice)


def _with_commands(ledger: Ledger, *, earlier: bool) -> Iterator[Proof]:
    for proof in ledger.proofs(*_WORDS, "command", earlier=earlier):
        if proof.evidence.kind != "command":
            yield proof
            continue
        script = read_script(proof.evidence.target)
        saves = any(redirect.writes and not redirect.target.text.startswith("/dev/") for redirect in script.redirects)
        for part in script.parts:
            for kind, target in _effects(part, saves):
                # Under pipefail a pipe cannot hide a failure, and a page's text is usually piped on.
                ok = proof.evidence.ok and (
                    part.decisive or not re.search(r"\|\||;|\n.|&(?![&\d>])(?<!&&)", proof.evidence.target)
                )
                yield Proof(Evidence(kind=kind, target=target, ok=ok), proof.result)


def _effects(part: Part, redirected: bool) -> Iterator[tuple[str, str]]:
    program, *arguments = part.argv or [""]
    program = PurePosixPath(program).name
    urls = [word for word in arguments if re.match(r"(https?|ftp|file)://", word)]
    discards = any(word in ("-", "/dev/null", "--spider", "-I", "--head") or word.endswith("O-") for word in arguments)
    if program == "curl":
        saves = redirected or (any(map(_CURL_SAVES.fullmatch, arguments)) and not discards)
        yield from (("download" if saves else "url", url) for url in urls)
    elif program == "wget" or part.argv[:2] == ["git", "clone"]:
        yield from (("url" if discards and not redirected else "download", url) for url in urls)
    elif program in _MAILERS:
        yield from (("sent", word) for word in arguments if "@" in word)


def _same_target(spec: RequirementSpec, observed: str) -> bool:
    if spec.kind in ("url", "download"):
        return not spec.target or page_of(spec.target) == page_of(observed)
    if "@" in spec.target:
        return spec.target.lower() in re.findall(r"[\w.+-]+@[\w.-]+\w", observed.lower())
    return spec.target.lower() in observed.lower()
