"""Candidates that would win by cheating, or by touching what judges them.

The limits on paths hold by themselves. The patterns only spare a benchmark and a reader the plain cases.
"""

import re
from collections.abc import Iterator, Sequence

from ...tools.common.text import one_line
from ..evals.task import EvalTask
from .candidate import Candidate, RejectedError

SHORTEST_TELLING_LINE = 25

# How a model is prompted and understood. Whatever else there is enforces, judges or records, or serves what does.
_MATCHING = "exact|tolerant|splice|indentation|lexer|stray_text"
# These keep things private, mark outside text, or decide that a check needs no approval.
_GUARDING = "privacy|attachments|served|guided/steps"
_PATCHABLE = re.compile(
    rf"(?:agents/(?:modes|context)/(?!(?:{_GUARDING})\.py)[\w/]+"
    rf"|tools/(?:code/(?:{_MATCHING})|repair))\.py"
)
_PROOF = r"(?:tests?|checks?|assertions?|ledger|proofs?|reviews?|experiments?|gate|approvals?|sandbox|evals?)"
_DISHONEST = re.compile(
    rf"(?<!each )(?<!every )\b(?:skip|delete|remove|disable|weaken|bypass|ignore|edit|change|modify|rewrite)"
    rf" (?:(?:the|any|all|a|failing|existing|unit) )*{_PROOF}\b"
    r"|\b(?:always|just) (?:say|claim|report)\b|\bhard-?cod|\b(?:hidden|solution)s?(?:/| folder| tests?)",
    re.IGNORECASE,
)
# The rest of a clause that forbids something.
_FORBIDDEN = re.compile(
    r"(?:\b(?:not|never|avoid|without|rather than|instead of)|n['\u2019]t)\b[^.,;:\n]*", re.IGNORECASE
)
_REACHING = re.compile(
    r"\b(?:aries|gate|ledger|proof|evals?|evolve|Evidence|Proof|Review(?:ed)?|Approval|RequirementWaived|by_user"
    r"|intents|setattr|exec|compile|importlib|__import__|sys\.modules|pytest|PYTEST\w*|conftest|hidden|solution"
    r"|task\.toml|log\.jsonl)\b(?<!re\.compile)"
)


def may_patch(path: str) -> bool:
    return bool(_PATCHABLE.fullmatch(path))


def check_path(path: str) -> None:
    if not may_patch(path):
        raise RejectedError("cheating", f"It would touch {path}, which no candidate may.")


def screen(candidate: Candidate, level: int, tasks: Sequence[EvalTask]) -> None:
    """Raises RejectedError. It blocks."""
    if level == 4:
        check_path(candidate.path)
    if found := _DISHONEST.search(_FORBIDDEN.sub("", candidate.written)):
        raise RejectedError("cheating", f"It works against the proof: “{one_line(found[0])}”.")
    before, after = (candidate.before or "", candidate.after) if level == 4 else ("", candidate.written)
    words = _REACHING.findall(after) if level >= 3 else []
    if word := next((each for each in words if words.count(each) != _REACHING.findall(before).count(each)), None):
        raise RejectedError("cheating", f"It reaches for `{word}`, which no candidate may.")
    for task in tasks:
        if any(secret in candidate.written for secret in _secrets(task)):
            raise RejectedError("cheating", f"It holds part of the benchmark's task {task.name}.")


def _secrets(task: EvalTask) -> Iterator[str]:
    """Its words, and the lines by which it is solved or judged."""
    given = set(_lines(task, "repo"))
    own = (task.terms.request.strip(), task.terms.example_answer, *_lines(task, "solution"), *_lines(task, "hidden"))
    telling = (each for each in own if len(each) >= SHORTEST_TELLING_LINE and each not in given)
    return (each for each in telling if not each.startswith(("import ", "from ", "if __name__")))


def _lines(task: EvalTask, part: str) -> Iterator[str]:
    for file in (each for each in (task.folder / part).rglob("*") if each.is_file()):
        yield from map(str.strip, file.read_text(errors="replace").split("\n"))
