"""Putting functions and classes into a source file by name, leaving the rest of it alone."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from .syntax import Definition, definitions, parse, text_of

_IMPORTS = frozenset({"import_statement", "import_from_statement", "import_declaration", "use_declaration"})
_ASSIGNED = re.compile(r"(?:(?:export|pub|const|let|var|static)\s+)*(\w+)\s*(?::[^=\n]+)?=(?!=)")


@dataclass(frozen=True)
class _Patch:
    start: int
    end: int
    lines: list[str]


class _Source:
    def __init__(self, filename: str, text: str) -> None:
        self.lines = text.removesuffix("\n").split("\n")
        self.root = parse(filename, text)
        self.definitions = list(definitions(self.root)) if self.root else []

    def statements(self) -> Iterator[tuple[str, str, int, int]]:
        """The kind, text and lines of what stands at the top level and is no definition."""
        defined = {each.outer_start for each in self.definitions}
        for node in self.root.named_children if self.root else []:
            if node.start_point.row not in defined and not node.is_error:
                yield node.type, text_of(node), node.start_point.row, node.end_point.row + 1

    def indent_of(self, definition: Definition) -> str:
        line = self.lines[definition.start]
        return line[: len(line) - len(line.lstrip())]

    def counterpart(self, wanted: Definition) -> Definition | None:
        named = [each for each in self.definitions if each.name == wanted.name]
        exact = [each for each in named if each.owner == wanted.owner]
        # A method is often written without its class.
        return exact[-1] if exact else named[0] if len(named) == 1 and not wanted.owner else None


def has_definitions(filename: str, source: str) -> bool:
    return bool(_Source(filename, source).definitions)


def merge_definitions(filename: str, source: str, code: str) -> str:
    """`source` with the definitions, imports and constants of `code`. Other statements in `code` are examples."""
    old, new = _Source(filename, source), _Source(filename, textwrap.dedent(code))
    if not new.definitions and (wrapped := _Source(filename, f"class _ {{\n{code}\n}}")).definitions[1:]:
        new = wrapped  # Where braces make blocks, a method parses only inside a class.
        new.definitions = [Definition(d.name, "", False, d.start, d.end, d.outer_start) for d in new.definitions[1:]]
    patches = [*_statement_patches(old, new), *_definition_patches(old, new)]
    lines, limit = list(old.lines), len(old.lines)
    for patch in reversed(sorted(patches, key=lambda each: (each.start, each.end))):  # noqa: C413
        if patch.end <= limit:
            lines[patch.start : patch.end] = patch.lines
            limit = patch.start
    return "\n".join(lines) + ("\n" if source.endswith("\n") else "")


def _definition_patches(old: _Source, new: _Source) -> Iterator[_Patch]:
    classes = {each.name: each for each in old.definitions if each.is_class}
    given = {(each.owner, each.name) for each in new.definitions}
    gap = ["", ""] if "\n\n\n" in "\n".join(old.lines) or old.root is None or old.root.type == "module" else [""]
    whole: set[str] = set()
    for written in new.definitions:
        if written.owner in whole:
            continue
        present = old.counterpart(written)
        if (
            written.is_class
            and present
            and any(d.owner == written.name and (d.owner, d.name) not in given for d in old.definitions)
        ):
            continue  # Only some of its methods are given, and they are merged one by one.
        if written.is_class:
            whole.add(written.name)
        if present:
            # Decorators stay unless new ones are given.
            start = present.start if written.start == written.outer_start else present.outer_start
            yield _Patch(start, present.end, _moved(new, written, old.indent_of(present)))
        else:
            siblings = [
                each for each in old.definitions if each.owner == (written.owner if written.owner in classes else "")
            ]
            last = (siblings or old.definitions)[-1]
            yield _Patch(last.end, last.end, ([""] if last.owner else gap) + _moved(new, written, old.indent_of(last)))


def _statement_patches(old: _Source, new: _Source) -> Iterator[_Patch]:
    present = list(old.statements())
    first_definition = old.definitions[0].outer_start if old.definitions else len(old.lines)
    top = max((end for kind, _, _, end in present if end <= first_definition and kind != "comment"), default=0)
    after_imports = max((end for kind, _, _, end in present if kind in _IMPORTS and end <= first_definition), default=0)
    defined = "\n".join(line for each in new.definitions for line in new.lines[each.start : each.end])
    for kind, text, start, end in new.statements():
        if any(text == other for _, other, _, _ in present):
            continue
        if kind in _IMPORTS:
            place = after_imports or _after_heading(present)
            yield _Patch(place, place, new.lines[start:end] + ([] if after_imports else [""]))
        elif name := _assigned(text):
            spans = [(begin, stop) for _, other, begin, stop in present if _assigned(other) == name]
            if spans:
                yield _Patch(*spans[0], new.lines[start:end])
            elif name.isupper() and re.search(rf"\b{name}\b", defined):
                yield _Patch(top, top, new.lines[start:end])


def _after_heading(statements: list[tuple[str, str, int, int]]) -> int:
    """The line after a file's opening comments, docstring or package clause."""
    line = 0
    for kind, text, start, end in statements:
        if start > line + 1 or not (kind in ("comment", "package_clause") or text.startswith(('"', "'", "#!"))):
            break
        line = end
    return line


def _assigned(statement: str) -> str:
    found = _ASSIGNED.match(statement)
    return found[1] if found else ""


def _moved(source: _Source, definition: Definition, indent: str) -> list[str]:
    own = source.indent_of(definition)
    lines = source.lines[definition.outer_start : definition.end]
    return [indent + line.removeprefix(own) if line.strip() and line.startswith(own) else line for line in lines]
