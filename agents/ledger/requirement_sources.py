"""Everything that a run has to prove besides its code, most binding first."""

import re
from collections.abc import Iterator

from .. import events as ev
from ..proof.commands import is_check, runs_tests
from .ledger import Ledger
from .result import RequirementSpec
from .snapshot import ProjectSnapshot

_PATH = re.compile(r"[^\n]*[./][^\n]*|[A-Z]\w*")


def required_specs(snapshot: ProjectSnapshot, answer: str) -> Iterator[RequirementSpec]:
    ledger = snapshot.ledger
    is_due = (ledger.verify_always and not ledger.planning) or snapshot.may_have_changed
    if ledger.verify and is_due and not ledger.verify_shared:
        yield RequirementSpec("command", ledger.verify, "verify")
    yield from ledger.added
    # In plan mode the work is only described; what the answer claims still needs proof.
    yield from () if ledger.planning else ledger.steps.values()
    only_describes = ledger.planning or ledger.only_reviews
    yield from (spec for spec in _reviewed(snapshot, answer) if not only_describes or _is_false_claim(spec))
    for each in reversed(list(ledger.proofs("output"))):
        if isinstance(each.result, ev.ToolFinished) and not _check_passed(ledger, each.result):
            yield RequirementSpec("output", each.evidence.target, "output")


def _reviewed(snapshot: ProjectSnapshot, answer: str) -> Iterator[RequirementSpec]:
    """The review can ask only for what somebody said."""
    ledger = snapshot.ledger
    if not (review := ledger.review or (ev.Review() if ledger.work_asked else None)):
        return
    request, answer = _plain(ledger.request), _plain(answer)
    for demand in review.requirements:
        target = demand.target.strip().strip("`")
        is_asked = review.work_asked and (_plain(target) in request or demand.kind in ("record", "sent", "tests"))
        said = f"{request}\n{answer}"
        if demand.kind == "command" and _plain(target) not in said and runs_tests(target, snapshot.workspace.project):
            yield RequirementSpec("tests", source="claim")  # The reviewer can only guess at the command for that.
        elif _is_grounded(demand.kind, target, said):
            yield RequirementSpec(demand.kind, target, "request" if is_asked else "claim", demand.action)
    if any(action.seq > ledger.review_given for action in ledger.actions):  # It spoke of the work as it was then.
        return
    for quotation in review.missing:
        if re.search(r"\w", words := _plain(quotation)):
            if words in answer:
                yield RequirementSpec("work", quotation.strip(), "claim")
            elif words in request and review.work_asked:
                yield RequirementSpec("work", quotation.strip(), "request")
    if review.work_asked and not ledger.waived and not _has_done_anything(ledger):
        yield RequirementSpec("work")


def _is_grounded(kind: str, target: str, said: str) -> bool:
    """A path, an address or a command must stand in the words. A record or a recipient may be put differently."""
    if kind == "file":
        return not target or (bool(_PATH.fullmatch(target)) and _plain(target.rstrip("/").rpartition("/")[2]) in said)
    if kind in ("url", "download"):
        return _plain(target.rpartition("://")[2].rstrip("/")) in said
    return kind != "command" or _plain(target) in said or is_check(target)


def _is_false_claim(spec: RequirementSpec) -> bool:
    return spec.source == "claim" and spec.kind == "work"


def _has_done_anything(ledger: Ledger) -> bool:
    """Anything but look at the project."""
    observed = (each.kind for result in ledger.results for each in result.evidence)
    return bool(ledger.actions or ledger.refused) or any(
        kind not in ("read", "search", "command", "trial") for kind in observed
    )


def _check_passed(ledger: Ledger, result: ev.CallEnded) -> bool:
    """Whether the output is the log of a check that passed, then or since."""
    commands = {each.target for each in result.evidence if each.kind == "command"}
    checks = {command for command in commands if is_check(command, testing=True) or command == ledger.verify}
    return any(
        each.evidence.ok
        and each.result.seq >= result.seq
        and (each.evidence.target in checks or (checks and isinstance(each.result, ev.CheckFinished)))
        for each in ledger.proofs("command", "proof")
    )


def _plain(text: str) -> str:
    """Without what a model changes as it quotes: case, spacing, quotation marks and a closing stop."""
    return " ".join(re.sub("[`*\"'\u2018\u2019\u201c\u201d]", "", text).casefold().split()).rstrip(".\u3002")
