"""The words that a request and a file are matched by. The index reduces them to their stems."""

import re
from collections.abc import Iterable

from ...tools.common.terms import STOP_WORDS

MAX_REQUEST_CHARACTERS = 20_000
MAX_REQUEST_WORDS = 60

IDENTIFIER = re.compile(r"[^\W\d]\w{1,79}")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_VAGUE = {"us", "code", "file", "files", "fix", "function", "make", "project", "py", "js", "ts"}
# Words of quantity are often names in code.
_EMPTY = (STOP_WORDS - {"all", "any", "many", "one"}) | _VAGUE


def words_of(identifiers: Iterable[str]) -> list[str]:
    """Each identifier whole and in parts, so that `parseURL`, `parse_url` and "parsing a URL" all meet."""
    found = (word.lower() for each in identifiers for word in (each.replace("_", ""), *_PART.findall(each)))
    return [word for word in dict.fromkeys(found) if len(word) > 1]


def request_words(request: str) -> list[str]:
    words = words_of(IDENTIFIER.findall(request[:MAX_REQUEST_CHARACTERS]))
    return [word for word in words if word not in _EMPTY][:MAX_REQUEST_WORDS]


def request_paths(request: str) -> list[str]:
    found = re.findall(r"[\w./-]+", request[:MAX_REQUEST_CHARACTERS])
    names = (each.rstrip(".").removeprefix("./") for each in found)
    return [name for name in dict.fromkeys(names) if "." in name or "/" in name][:MAX_REQUEST_WORDS]
