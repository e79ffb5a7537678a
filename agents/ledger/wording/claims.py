"""What a final answer claims to have happened."""

from dataclasses import dataclass, replace
from functools import lru_cache

from ..wanted import Wanted
from .deeds import deeds_claimed
from .passing import passing_claims
from .prose import Prose, Sentence
from .requests import Asked
from .words import any_of, rx

# A list under such a heading is of things that have not happened, or that others did.
_NOT_A_REPORT = rx(
    any_of(
        r"would, could, should, will, if, to do, todo, next, steps?, plan, suggest\w*, example, options?, draft, history, commits, changelog"
    )
)
_DONE = rx(
    any_of("done, fixed, all set, finished, completed?, sorted, resolved, taken care of, handled, updated, changed")
    + r"\W*$|^(?:done|all set|there you go|ready)\b|^[✅✔✓]\W*$"
)
_NO_CHANGE = rx(
    r"\balready\b|\bno (?:\w+ )?(?:changes?|edits?|typos?|bugs?|need)\b|\bnothing (?:to|needed|was|wrong)\b"
    r"|(?:n't|\bnot) (?:\w+ )?(?:chang|edit|modif|touch|sav|writ|appl|find|need)|\bunchanged\b"
)


@dataclass(frozen=True)
class Claimed:
    wanted: tuple[Wanted, ...]
    # The request's edits that still stand after this answer.
    edits: tuple[Wanted, ...]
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
    done = any(_DONE.search(sentence.text) for sentence in prose.sentences)
    only_asks = prose.text.endswith("?") and not done and not found
    edits = [each for each in asked.edits if done or not each.lenient]
    if asked.has_code or only_asks or _NO_CHANGE.search(prose.text):
        edits = []
    # Code that the user pasted, or only asked to see, is changed in the answer and not on disk.
    if asked.has_code or _NO_CHANGE.search(prose.text) or (prose.has_code and not asked.edits):
        found = [each for each in found if each.kind != "change"]
    return Claimed(tuple(found), tuple(edits), only_asks)


def _reports(sentence: Sentence) -> bool:
    return not (
        sentence.text.endswith("?") or sentence.text.startswith("[ ]") or _NOT_A_REPORT.search(sentence.heading)
    )
