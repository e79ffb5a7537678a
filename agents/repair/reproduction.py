"""Making a test file of one call and its expected value. Everything here blocks, and nothing is run."""

import os
from dataclasses import dataclass
from pathlib import Path
from threading import Event

from ...tools.code.roles import language_of
from ..proof.layout import ProjectLayout
from ..proof.model import Check
from .examples import go, node, python
from .examples.example import Example

MAX_EXAMPLE_CHARACTERS = 2_000

_LANGUAGES = {"python": python, "node": node, "go": go}


@dataclass(frozen=True)
class Reproduction:
    """A new test file, and the check that runs it."""

    # A file that does not exist yet.
    path: str
    content: str
    check: Check


def reproduction_test(
    project: Path, check: Check | None, path: str, name: str, call: str, expected: str
) -> Reproduction | None:
    """A test that `call` gives `expected`, for the function `name` in `path`, and a check that runs it.

    None unless `call` is one expression that uses the file's own code, and `expected` a literal or an exception's name.
    """
    language = _LANGUAGES.get(language_of(path) or "")
    layout = ProjectLayout(project, (path,), os.environ, Event())
    if not language or len(call + expected) > MAX_EXAMPLE_CHARACTERS or not layout.text("", path):
        return None
    made = language.wrap(layout, check, Example(path, name, call.strip(), expected.strip()))
    return Reproduction(*made) if made else None


def literals_of(path: str, code: str) -> list[str]:
    """The numbers, without their signs, and the contents of the strings in an expression in the language of `path`."""
    language = _LANGUAGES.get(language_of(path) or "")
    return language.literals(code.strip()) if language and len(code) <= MAX_EXAMPLE_CHARACTERS else []
