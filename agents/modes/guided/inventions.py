"""Asked for a fact that it cannot know, a small model makes one up. It blocks."""

import re
from collections.abc import Iterable

from ....tools.code.roles import is_prose, language_of
from .wording.prose import shortened

# The request is after one particular value, which exists somewhere outside the project.
_OUTSIDE_FACT = re.compile(
    r"\b(?:real|actual|exact(?:ly)? (?:the|what|as)|the exact|(?:to|yester)day's|to(?:morrow|night)'s|current|latest"
    r"|live|official|production|restore|recover|look(?:ed)? (?:it )?up|pass(?:word|phrase|code)|secret|api key|token"
    r"|(?:this|last|next) (?:week|month|year|night|morning)|my (?:\w+ ){0,2}\w+'s"
    r"|(?:told|sent|gave|gives|e?mailed|texted|quoted) (?:me|us)"
    r"|(?:i|we|he|she|they) (?:\w+ )?(?:wrote|had|agreed|mentioned|chose|picked|decided|said|measured|paid))\b",
    re.IGNORECASE,
)
_ANY_WILL_DO = re.compile(
    r"\b(?:sample|example|dummy|fake|random|placeholder|made.up|make up|generate|pick|choose|sensible|any)\b", re.I
)
_NUMBER = r"(?<![\w.])\d+(?:\.\d+)?"
_LITERAL = re.compile(rf""""[^"\n]*"|'[^'\n]*'|{_NUMBER}""")
# Once its values are gone, such a line holds at most the name that they are given.
_ONLY_VALUES = re.compile(r"(?:(?:export|const|let|var|return) )*(?:[\w.]+(?:\[\])? ?[:=])?[\s,:;()\[\]{}+-]*")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")


def invented(path: str, before: str, after: str, request: str, known: Iterable[str]) -> list[str]:
    """The values of a change that consists of values alone, if the job needs true ones and nothing has given them."""
    asked = shortened(request)
    if not _OUTSIDE_FACT.search(asked) or _ANY_WILL_DO.search(asked):
        return []
    old = before.split("\n")
    added = [line for line in after.split("\n") if line.strip() and line not in old]
    if language_of(path):
        added = [_COMMENT.sub("", line) for line in added]
        shapes = {_shape(_COMMENT.sub("", line)) for line in old}
        if not all(_shape(line) in shapes or _ONLY_VALUES.fullmatch(_shape(line)) for line in added):
            return []
        values = [value.strip("\"'") for line in added for value in _LITERAL.findall(line)]
    else:
        values = re.findall(_NUMBER if is_prose(path) and before else r"\w+(?:\.\d+)?", "\n".join(added))
    given = set(_words("\n".join([request, before, *known])))
    return list(dict.fromkeys(value for value in values if not given.issuperset(_words(value))))


def _shape(line: str) -> str:
    return _LITERAL.sub("", line).strip()


def _words(text: str) -> list[str]:
    return re.findall(r"\w+(?:\.\d+)?", text.lower())
