"""What a final answer claims to have happened."""

from dataclasses import dataclass, replace
from functools import lru_cache

from ..spec import RequirementSpec
from .deeds import deeds_claimed
from .passing import passing_claims
from .prose import Prose, Sentence
from .requests import Asked
from .words import PATH, any_of, rx

# A list under such a heading is of things that have not happened, or that others did.
_NOT_A_REPORT = rx(
    any_of(
        r"would, could, should, will, if, to do, todo, next, steps?, plan, suggest\w*, example, options?, draft",
        "history, commits, changelog, phase, definition, criteria, goals?, checklist",
    )
)
_DONE = rx(
    any_of(
        "done, fixed, repaired, all set, finished, completed?, sorted, resolved, taken care "
        "of, handled, updated, changed"
    )
    + r"\W*$|^(?:done|all set|there you go|ready|fixed|repaired)\b|^[✅✔✓]\W*$"
    + r"|\b(?:is|are|been) (?:now )?(?:fixed|repaired|resolved)\b"
)
_NO_CHANGE = rx(
    r"\balready\b|\bno (?:\w+ )?(?:changes?|edits?|typos?|bugs?|need)\b|\bnothing (?:to|needed|was|wrong)\b"
    r"|(?:n't|\bnot) (?:\w+ )?(?:chang|edit|modif|touch|sav|writ|appl|find|need)|\bunchanged\b"
)
_ABSENT = rx(
    r"(?:n't|\bnot|\bno) (?:\w+ ){0,2}(?:exist|such|find|found|there|creat|writ)|\bmissing\b|\bthere(?:'s| is) no\b"
)
_TOOK_AWAY = rx(r"\b(?:renamed|moved|deleted|removed) (?:it|them|that|the \w+ file)\b")
_SUCCESS = rx(
    any_of(
        r"successful(?:ly)?, succeed\w*, clean(?:ly)?, works, working, fine, verified, all good, prints, outputs, ran"
    )
)
_FAULTLESS = rx(r"\b(?:no|zero|0|without(?: any)?) (?:\w+ )?(?:errors?|failures?|problems?|issues?|warnings?)")
_TROUBLE = rx(
    r"n't\b|error|exception|❌|"
    + any_of(
        r"not, no, never, cannot, unable, fail\w*, crash\w*, rais\w+, missing, broken?, wrong, red, bug, but, however",
        r"exit\w*, status (?:code|\d+), [45]\d\d, bounced?, dead, down, unreachable, unavailable, gone",
        r"non-?zero, traceback, timed out, instead, as expected, rejects?, refus\w+",
    )
)


@dataclass(frozen=True)
class Claimed:
    wanted: tuple[RequirementSpec, ...]
    # The request's edits and implied files that still stand after this answer.
    edits: tuple[RequirementSpec, ...]
    # The answer is a question back to the user, and nothing else.
    only_asks: bool


@lru_cache(maxsize=32)
def read_claims(answer: str, asked: Asked) -> Claimed:
    prose = Prose(answer)
    found = [
        replace(each, source="claim", wording=prose.restore(sentence.text))
        for sentence in filter(_reports, prose.sentences)
        for each in (*passing_claims(prose, sentence.text, asked), *deeds_claimed(prose, sentence, asked))
    ]
    if asked.composes:
        found = [each for each in found if _is_beside_the_text(each, asked)]
    if asked.has_code:  # It may come from a file that is not here.
        found = [each for each in found if not (each.kind == "file" and each.lenient)]
    if gone := _TOOK_AWAY.search(prose.text):  # Such a file is not expected to be there still.
        passing = prose.values(PATH, prose.text[: gone.start()])[-1:]
        found = [each for each in found if each.target not in passing]
    done = any(_DONE.search(sentence.text) for sentence in prose.sentences)
    only_asks = prose.text.endswith("?") and not done and not found
    edits = [each for each in asked.edits if done or not each.lenient]
    if asked.has_code or only_asks or _NO_CHANGE.search(prose.text):
        edits = []
    # Code that the user pasted, or only asked to see, is changed in the answer and not on disk.
    if asked.has_code or _NO_CHANGE.search(prose.text) or (prose.has_code and not asked.edits):
        found = [each for each in found if each.kind != "change"]
    if not only_asks and not _ABSENT.search(prose.text):
        edits += [each for each in asked.implied if each.kind != "url" or not _is_discussed(each.target, answer)]
    succeeds = done or _SUCCESS.search(prose.text) or _FAULTLESS.search(prose.text)
    if not _TROUBLE.search(_FAULTLESS.sub("", prose.text)):
        edits += asked.after_a_pass if not only_asks else ()
        found += [RequirementSpec("success", source="claim")] if succeeds else []
        found += [RequirementSpec("success", address, "claim") for address in asked.addresses if not only_asks]
    return Claimed(tuple(found), tuple(edits), only_asks)


def _is_beside_the_text(claim: RequirementSpec, asked: Asked) -> bool:
    """Whether a claim is the model's own, in an answer that is mostly a text written for the user."""
    words = rx(r"\w+").findall(claim.wording.lower())
    echoes = sum(word in asked.words for word in words) > 0.7 * len(words)
    sent_it = claim.kind == "sent" and (claim.target or {"it", "email", "message", "draft"}.intersection(words))
    kept = claim.kind == "file" or bool(sent_it) or (claim.kind == "change" and "saved" in words)
    return kept and not echoes and bool(rx(r"\bI(?:'ve| have)\b").search(claim.wording))


def _is_discussed(url: str, answer: str) -> bool:
    """An answer that repeats the host may have worked on the address as a piece of text."""
    return bool(url) and url.split("/")[2] in answer


def _reports(sentence: Sentence) -> bool:
    return not (
        sentence.text.endswith("?") or sentence.text.startswith("[ ]") or _NOT_A_REPORT.search(sentence.heading)
    )
