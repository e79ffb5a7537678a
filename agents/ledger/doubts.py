"""What is left open about a finish, found by code, so that a small reviewer only has to choose.

Left to itself, a small model lists every file and command that it can think of, at a few tokens a second. And it cannot
tell from a diff whether the work is done: it accuses all that it is offered, or nothing.
"""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from ...tools.code.roles import is_prose, is_test, language_of
from ...tools.common.patterns import deferred
from .. import events as ev
from ..proof.change import Change
from ..proof.syntax import same_code
from .ledger import Ledger

MAX_READ_CHARACTERS = 8000

_PATH = deferred(r"(?<![\w@:/.-])[\w./-]{1,200}\.[A-Za-z]\w{0,7}(?![\w@(])")
_ADDRESS = deferred(r"https?://[^\s<>\"'`)]*[\w/]")
_SENTENCE = deferred(r".{1,120}?(?:[.!?](?=\s)|[\u3002\uff01\uff1f]|$)", re.MULTILINE)
_FENCED = deferred(r"```.*?```", re.DOTALL)
# A name from the code, in any language of request: in backticks, with an underscore or an inner capital, or called.
_NAME = deferred(r"(?<=`)\w+(?=`)|\b[a-z]+[A-Z]\w*|\b[A-Z][a-z]+[A-Z]\w*|\b\w+_\w+|\b\w+(?=\(\))", re.ASCII)


@dataclass(frozen=True)
class Finish:
    """What there is to review."""

    ledger: Ledger
    answer: str
    project: Path
    change: Change
    proof: ev.Proof | None

    @property
    def changes_only_comments(self) -> bool:
        return bool(self.proof and self.change) and all(same_code(*each) for each in self.change.items())


def open_requirements(finish: Finish) -> dict[str, list[str]]:
    """The kinds that could bear on the status, each with its possible targets; none for a target in free words."""
    ledger, proof = finish.ledger, finish.proof
    request = ledger.request[:MAX_READ_CHARACTERS]
    if proof:
        named = (path for path in _PATH.findall(request) if language_of(path) or is_prose(path))
        unchanged = (path for path in named if not any(each.endswith(path) for each in finish.change))
        absent = [path for path in unchanged if not os.path.lexists(finish.project / path)]
        failing = proof.added_failing or _may_be_the_job(proof, ledger, request)
        return ({"tests": [""]} if failing else {}) | ({"file": absent} if absent else {})
    paths = _PATH.findall(f"{request}\n{finish.answer[:MAX_READ_CHARACTERS]}")
    targets = {
        "file": [path for path in paths if path in finish.change or not os.path.lexists(finish.project / path)],
        "command": re.findall(r"`([^`\n]+ [^`\n]+)`", request),
        "url": _ADDRESS.findall(request),
        "download": _ADDRESS.findall(request),
    }
    kinds = {kind: some for kind, some in targets.items() if some}
    return kinds | {kind: [] for kind in ("sent", "record") if any(ledger.proofs(kind))}


def _may_be_the_job(proof: ev.Proof, ledger: Ledger, request: str) -> bool:
    """Whether the request may be about the old failures. Asked that, a small model always says so.

    A guided repair has already settled which failures it is about, and has left a doubt if any of those remain.
    """
    if not (proof.shown_by and ledger.kind == "bug"):
        return bool(proof.already_failing)
    named = [Path(path).stem for path in _PATH.findall(request) if is_test(path)]
    return any(stem in name for stem in named for name in proof.already_failing)


def doubted_sentences(finish: Finish) -> dict[str, str]:
    """The sentences of the request that the change to code does not bear out, each with the reason."""
    if not finish.proof:
        return {}
    request = _ADDRESS.sub("\n", _FENCED.sub("\n", finish.ledger.request[:MAX_READ_CHARACTERS]))
    sentences = [each.strip() for each in _SENTENCE.findall(request) if each.strip()]
    if finish.changes_only_comments:
        return dict.fromkeys(sentences, "only comments were changed, and no code")
    if finish.proof.shown_by and finish.ledger.kind == "bug":  # Its names are those of the symptom.
        return {}
    texts = "\n".join(f"{path}\n{sides.old_text}\n{sides.new_text}" for path, sides in finish.change.items()).lower()
    absent = {each: [name for name in _NAME.findall(each) if name.lower() not in texts] for each in sentences}
    return {each: f"`{names[0]}` is in none of the changed files" for each, names in absent.items() if names}
