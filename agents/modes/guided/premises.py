"""What a request takes for granted and the project does not have. In doubt it is nothing, since this blocks a run."""

import re

from ....tools.code.roles import language_of
from .sources import MAX_FILES_SEARCHED, Sources
from .wording.intent import seeks_repair

# A longer request holds pasted output, with names from elsewhere.
MAX_REQUEST_CHARACTERS = 600

_MAKES = re.compile(
    r"\b(?:creat|new|add|writ|mak|put|mov|extract|sav|stor|generat|produc|renam|split|cop[yi]|defin|implement|need|want"
    r"|draft|export|set up|build|give|should|output|log\b|dump|belong|go(?:es)? in|support|load|ignor|delet|remov|use\b"
    r"|replac|switch|instead|miss|exist)",
    re.IGNORECASE,
)
_WORKED_ON = re.compile(r"\b(?:in|of|fix|update|edit|change|open|read|run|summari[sz]e) (?:the file )?[`@]?$", re.I)
_DRAWN_ON = re.compile(r"\b(?:from|using|according to|based on|(?:listed|given|is|are) in)\b(?:(?! (?:in)?to )[^,])*$")
_AT_RUN_TIME = re.compile(r"\b(?:if|when|optional|default|should|function|method|script|option|load|make)|\w\(", re.I)
_CALLED = re.compile(r"(?<![\w.])([a-z]+(?:_[a-z0-9]+|[A-Z][a-z0-9]+)+)\(")


def lacking(sources: Sources, request: str) -> list[str]:
    """It blocks."""
    if len(request) > MAX_REQUEST_CHARACTERS or "```" in request:
        return []
    files = [path for path in sources.absent_in(request) if _is_taken_for_granted(sources, path, request)]
    if files or len(sources.names) > MAX_FILES_SEARCHED or _MAKES.search(request) or not seeks_repair(request):
        return files
    called = list(dict.fromkeys(_CALLED.findall(request)))
    return [] if sources.mentioning(called, sources.names) else [f"{name}()" for name in called]


def _is_taken_for_granted(sources: Sources, path: str, request: str) -> bool:
    before, _, after = request.partition(path)
    lead = re.split(r"[.!?;]\s", before)[-1]
    sentence = lead + " " + re.split(r"[.!?;]\s", after)[0]
    if not language_of(path) and seeks_repair(request):
        return False  # The user's own data, on which the code fails.
    # Beside another file it is likelier to be something that this file should speak of.
    drawn_on = _DRAWN_ON.search(lead) and not _AT_RUN_TIME.search(sentence) and not sources.named_in(sentence)
    return bool(drawn_on or _WORKED_ON.search(lead)) and not _MAKES.search(sentence)
