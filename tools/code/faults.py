"""The syntax errors that a change brings in."""

import json
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from .syntax import parse, parse_module

# Parsers hold the interpreter's lock, and with it the event loop.
MAX_PARSED_CHARACTERS = 500_000
MAX_REPORTED = 3

_JSON_WITH_COMMENTS = re.compile(r"(^|/)([tj]sconfig[^/]*|\.eslintrc|devcontainer|\.vscode/[^/]+)\.json$")
# A grammar cannot tell a macro from an error.
_WITH_MACROS = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp", ".hxx")
_FILENAME = "<aries-edit>"

# A line, from 0, and what is wrong there.
Fault = tuple[int, str]


def new_faults(name: str, before: str, after: str) -> list[str]:
    """An error is known by the text of its line, so one that has only moved is not new."""
    if max(len(before), len(after)) > MAX_PARSED_CHARACTERS or not (faults := _faults(name, after)):
        return []
    old_lines, lines = before.split("\n"), after.split("\n")
    known = Counter(old_lines[row].strip() for row in _faults(name, before))
    untouched = set(old_lines)
    # Among equal lines the last are taken for new, and among all, those that the change wrote come first.
    new = []
    for row, problem in faults.items():
        known[text := lines[row].strip()] -= 1
        if known[text] < 0:
            new.append((lines[row] in untouched, row, f"line {row + 1} ({problem}): {text[:160]}"))
    return [report for _, _, report in sorted(new)[:MAX_REPORTED]]


def _faults(name: str, text: str) -> dict[int, str]:
    if not text.strip():
        return {}
    suffix = PurePath(name).suffix.lower()
    if suffix in _WITH_MACROS:
        return {}
    try:
        if suffix == ".json":
            found = [] if _JSON_WITH_COMMENTS.search(name) else list(_in_json(text))
        elif suffix == ".toml":
            found = list(_in_toml(text))
        else:
            found = list(_in_tree(name, text))
            found = _in_python(text, found) if suffix == ".py" else found
    except (RecursionError, MemoryError, ValueError):  # Nested too deeply, or a number too long, to tell.
        return {}
    last = text.rstrip().count("\n")
    return {min(row, last): problem for row, problem in sorted(found)}


def _in_tree(name: str, text: str) -> Iterator[Fault]:
    root = parse(name, text)
    waiting = [root] if root and root.has_error else []
    while waiting:
        node = waiting.pop()
        inner = [child for child in node.children if child.has_error]
        waiting += inner
        if not inner:
            yield node.start_point.row, f"missing {node.type}" if node.is_missing else "invalid syntax"


def _in_python(text: str, found: list[Fault]) -> list[Fault]:
    """Python places an error better, and sees wrong indentation; but it may be older than the project's Python."""
    warnings.filterwarnings("ignore", module=_FILENAME)
    try:
        parse_module(text, _FILENAME)
    except SyntaxError as error:
        row = (error.lineno or 1) - 1
        if found or isinstance(error, IndentationError) or not re.search(r"f-string|^invalid syntax$|'\('", error.msg):
            # It stops at the first error. The first in the tree is taken to be that one.
            return [(row, re.sub(r" \(detected.*", "", error.msg)), *(f for f in sorted(found)[1:] if f[0] > row)]
    return []


def _in_json(text: str) -> Iterator[Fault]:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        yield error.lineno - 1, error.msg


def _in_toml(text: str) -> Iterator[Fault]:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        problem, _, place = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", place)
        yield int(line[1]) - 1 if line else text.count("\n"), problem
