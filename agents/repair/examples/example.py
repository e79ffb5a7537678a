"""What the languages share: reading an example's expressions, and choosing a file that the project's check runs."""

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from ....tools.code.syntax import parse, text_of
from ...proof.command_steps import relative
from ...proof.layout import ProjectLayout, above
from ...proof.model import Check
from ...proof.syntax import descendants

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_TESTS_SEEN = 300

_NUMBERS = ("number", "int_literal", "float_literal")
_STRINGS = ("string", "template_string", "interpreted_string_literal", "raw_string_literal", "rune_literal")


@dataclass(frozen=True)
class Example:
    # The function that it is about.
    path: str
    name: str
    call: str
    expected: str

    @property
    def stem(self) -> str:
        return PurePosixPath(self.path).stem

    @property
    def words(self) -> list[str]:
        """Those of the function's name."""
        return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[^\W_][^\W_A-Z]*", self.name)]


def package_of(layout: ProjectLayout, path: str, is_package: Callable[[ProjectLayout, str], bool]) -> str:
    return next((folder for folder in above(path) if is_package(layout, folder)), "")


def tests_of(
    layout: ProjectLayout, folder: str, language: str, is_package: Callable[[ProjectLayout, str], bool]
) -> list[str]:
    """Relative to the project."""
    found = layout.tests(folder, language, lambda each: is_package(layout, each), MAX_TESTS_SEEN)
    return [posixpath.join(folder, each) for each in found]


def model_test(tests: list[str], example: Example, check: Check | None) -> str | None:
    """The test whose place and style to follow: one that the check names, the module's own, or one of the most."""
    folders = Counter(map(posixpath.dirname, tests))
    named = _named_paths(check) if check else []

    def rank(test: str) -> tuple[bool, bool, int]:
        is_named = any(f"{test}/".startswith(f"{each}/") for each in named)
        subject = re.sub(r"^test[_-]?|[._-](tests?|spec)$", "", PurePosixPath(test).stem)
        return is_named, subject == example.stem.lstrip("_"), folders[posixpath.dirname(test)]

    return max(tests, key=rank, default=None)


def free_path(layout: ProjectLayout, folder: str, start: str, end: str, tests: list[str]) -> str:
    """Its name is new in every folder of tests, since pytest refuses two modules of one name."""
    taken = {name.lower() for name in (*layout.listing(folder).files, *map(posixpath.basename, tests))}
    names = (f"{start}{number if number > 1 else ''}{end}" for number in count(1))
    return posixpath.join(folder, next(name for name in names if name.lower() not in taken))


def with_file(check: Check, model: str, path: str) -> Check:
    """If the check lists its test files, it lists the new one too."""
    old, new = (relative(each, check.folder) for each in (model, path))
    listed = re.compile(rf"(?<= )(?=(\./)?{re.escape(old)}(\s|$|::))")
    if not listed.search(check.command):
        return check
    return replace(check, command=listed.sub(lambda _: f"{shlex.quote(new)} ", check.command, count=1), alternatives=())


def _named_paths(check: Check) -> list[str]:
    words = (word.partition("::")[0] for word in check.command.split())
    return [posixpath.normpath(posixpath.join(check.folder, word)) for word in words]


def expression(filename: str, start: str, code: str) -> "Node | None":
    """`code`, if it is all of what stands in brackets after `start`, and holds no comment."""
    root = parse(filename, f"{start}({code})\n")
    if not root or root.has_error or any("comment" in each.type for each in descendants(root)):
        return None
    span = (len(start), len(f"{start}({code})".encode(errors="replace")))
    brackets = (each for each in descendants(root) if each.type == "parenthesized_expression")
    return next((each.named_children[0] for each in brackets if each.byte_range == span), None)


def literals_in(node: "Node | None") -> list[str]:
    nodes = [each for each in descendants(node) if each.type in (*_NUMBERS, *_STRINGS)] if node else []
    return [text_of(each)[1:-1] if each.type in _STRINGS else text_of(each) for each in nodes]
