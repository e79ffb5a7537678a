"""Reading a test's source: what it asserts, and whether it uses what the change adds.

No verdict comes from here alone. It matters where a test could not even start on the old code, since any test at all
fails for want of a name.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from ...tools import ToolError
from ...tools.code.roles import is_test
from ...tools.code.syntax import parse, text_of
from ...tools.code.textfile import TextFile
from ...tools.common.text import one_line
from .change import Change
from .model import TestResult
from .syntax import added_rows, descendants, tokens

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_SOURCE_CHARACTERS = 2_000_000
MAX_HELPERS = 30
MAX_ASSERTIONS_SHOWN = 2

_CALLS = ("call", "call_expression", "macro_invocation")
_VARIABLES = ("assignment", "variable_declarator", "var_spec", "const_spec", "aliased_import", "import_specifier")
# The names by which test libraries compare values, and those by which a test fails outright.
_COMPARES = re.compile(
    r"(?i)assert|expect|should|raises|warns|verify|check|equals?$|throws$|rejects$|^require\.|^t\.(?!log|run|skip|help|par)"
)
_FAILS = re.compile(r"(?i)\bfail|\.(?:error|fatal)f?$|^panic$|^unreachable$")
_SET_UP = re.compile(r"set_?up\w*|before\w*", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"%[a-z#]|\$\{[^}]*\}|\$[\w.]+")


@dataclass(frozen=True)
class _TestSource:
    """A test, and the helpers, fixtures and tables of its file that it refers to."""

    nodes: tuple["Node", ...]

    @property
    def assertions(self) -> list["Node"]:
        return [each for node in self.nodes for each in _assertions_in(node)]

    @property
    def words(self) -> set[str]:
        return {word for node in self.nodes for word in _words(text_of(node))}

    @property
    def shape(self) -> list[tuple[str, int, bytes]]:
        return [token for node in self.nodes for token in tokens(node)]


@dataclass(frozen=True)
class Statement:
    """One step of a test."""

    rows: range
    # With its indentation.
    text: str
    asserts: bool


class _TestFile:
    def __init__(self, path: str, text: str) -> None:
        self.root = parse(path, text) if len(text) <= MAX_SOURCE_CHARACTERS else None
        self._named: dict[str, list[Node]] = {}
        self._titled: list[tuple[str, Node]] = []
        self.imports: list[Node] = []
        for node in descendants(self.root) if self.root else ():
            if "function" in node.type or node.type in ("class_definition", "method_declaration", *_VARIABLES):
                fields = (node.child_by_field_name(field) for field in ("alias", "name", "left"))
                outer = node.parent if node.parent and node.parent.type == "decorated_definition" else node
                for name in _words(text_of(next(filter(None, fields), None))):
                    self._named.setdefault(name, []).append(outer)
            elif node.type == "call_expression" and (title := _title_of(node)) is not None:
                self._titled.append((title, node))
            elif node.type in ("import_statement", "import_from_statement", "import_spec", "use_declaration"):
                self.imports.append(node)

    def find(self, test: TestResult) -> _TestSource | None:
        if not test.path:
            return None
        *owners, name = test.path
        found = [node for title, node in self._titled if title == name]
        found = found or [node for node in self._named.get(name, ()) if node.type not in _VARIABLES]
        found = found or [node for title, node in self._titled if _fits(title, name)]
        # Its title is worked out at run time, so the block around it has to speak for it.
        found = found or [node for title, node in self._titled if owners and title == owners[-1]]
        if not found:
            return None
        return _TestSource(tuple(self._with_helpers(max(found, key=lambda node: len(_owners(node) & set(owners))))))

    def _with_helpers(self, test: "Node") -> list["Node"]:
        siblings = test.parent.named_children if test.parent else []
        if test.parent and test.parent.type == "expression_statement" and test.parent.parent:
            siblings = test.parent.parent.named_children
        nodes = [test, *(each for each in siblings if _SET_UP.fullmatch(_first_name(each)))]
        for node in nodes:  # It grows as helpers are found.
            for name in sorted(_words(text_of(node))):
                visible = (each for each in self._named.get(name, ()) if _is_visible(each, test))
                nodes += [each for each in visible if each not in nodes][: MAX_HELPERS - len(nodes)]
        return nodes


class TestSources:
    """The tests of a project, on both sides of a change. Its methods block."""

    __test__ = False

    def __init__(self, project: Path, change: Change) -> None:
        self._project = project
        self._change = change
        self._files: dict[tuple[str, bool], _TestFile] = {}
        self._switches: dict[str, bool] = {}
        self._rows: dict[str, set[int]] = {}

    def is_new_or_changed(self, test: TestResult) -> bool:
        if test.file not in self._change:
            return False
        old, new = self._find(test, old=True), self._find(test)
        if new is None:  # Its name is made at run time, so only its file can say.
            return self._change[test.file].old is None
        return old is None or old.shape != new.shape

    def asserts_something(self, test: TestResult) -> bool:
        source = self._find(test)
        return bool(source.assertions) if source else self.file_asserts(test.file)

    def file_asserts(self, path: str) -> bool:
        """True as well for a language that cannot be read."""
        root = self._file(path).root
        return root is None or any(_assertions_in(root))

    def uses_the_change(self, test: TestResult) -> bool:
        """Whether it refers to something that the change declares or alters the declaration of."""
        if not (source := self._find(test)):
            return True
        imports = (_words(text_of(each)) for each in self._file(test.file).imports)
        imported = {word for words in imports if words & self._new_modules for word in words}
        return bool(source.words & (self._declared | self._new_modules | imported))

    def may_be_switched_off(self, test: TestResult) -> bool:
        """Whether it is an untouched test whose file refers to the change, or skips itself if an import fails."""
        if test.file not in self._switches:
            words = set() if test.file in self._change else _words(self._text(test.file, old=False))
            self._switches[test.file] = not words.isdisjoint({*self._declared, "importorskip"})
        return self._switches[test.file]

    def names_something_added(self, message: str) -> bool:
        return bool(_words(message) & (self._declared | self._new_modules))

    def words(self, test: TestResult) -> list[str]:
        """Those in its own source first, and then those in its helpers and tables."""
        source = self._find(test)
        return [word for node in (source.nodes if source else ()) for word in sorted(_words(text_of(node)))]

    def statements(self, test: TestResult) -> list[Statement]:
        source = self._find(test)
        bodies = (node.child_by_field_name("body") for node in descendants(source.nodes[0])) if source else iter(())
        steps = body.named_children if (body := next(filter(None, bodies), None)) else []
        steps = steps[0].named_children if len(steps) == 1 and steps[0].type == "statement_list" else steps
        return [
            Statement(
                range(each.start_point.row, each.end_point.row + 1),
                " " * each.start_point.column + text_of(each),
                any(_assertions_in(each)),
            )
            for each in steps
        ]

    def describe(self, test: TestResult) -> str:
        """What it asserts; of a test that has grown, what is new in it."""
        source = self._find(test)
        found = source.assertions if source else []
        rows = self._added_rows(test.file)
        new = [each for each in found if not rows.isdisjoint(range(each.start_point.row, each.end_point.row + 1))]
        return "; ".join(list(dict.fromkeys(map(_shown, new or found)))[:MAX_ASSERTIONS_SHOWN])

    def _find(self, test: TestResult, *, old: bool = False) -> _TestSource | None:
        return self._file(test.file, old=old).find(test)

    def _file(self, path: str, *, old: bool = False) -> _TestFile:
        if (path, old) not in self._files:
            self._files[path, old] = _TestFile(path, self._text(path, old=old))
        return self._files[path, old]

    def _text(self, path: str, *, old: bool) -> str:
        if sides := self._change.get(path):
            return sides.old_text if old else sides.new_text
        try:  # The name comes from a report, which the tests themselves could have written.
            file = (self._project / path).resolve()
            return TextFile.read(file).text if file.is_relative_to(self._project) else ""
        except (OSError, ValueError, ToolError):
            return ""

    def _added_rows(self, path: str) -> set[int]:
        if path not in self._rows:
            self._rows[path] = added_rows(self._change[path]) if path in self._change else set()
        return self._rows[path]

    @cached_property
    def _new_modules(self) -> set[str]:
        new = [PurePosixPath(path) for path, sides in self._change.items() if not sides.old and not is_test(path)]
        names = (path.parent.name if path.stem in ("__init__", "index", "mod") else path.stem for path in new)
        return {max(re.findall(r"\w+", name), key=len, default="") for name in names} | {
            path.parent.name for path in new if path.suffix == ".go"
        }

    @cached_property
    def _declared(self) -> set[str]:
        """The names on the source's new lines, outside the bodies of functions."""
        names: set[str] = set()
        for path, sides in self._change.items():
            if sides.new and not is_test(path) and len(sides.new.content) <= MAX_SOURCE_CHARACTERS:
                rows = self._added_rows(path)
                names.update(
                    text_of(node) for node in _outer_names(path, sides.new_text) if node.start_point.row in rows
                )
        return names


def _outer_names(path: str, text: str) -> Iterator["Node"]:
    root = parse(path, text)
    waiting = [root] if root else []
    while waiting:
        node = waiting.pop()
        if "identifier" in node.type and not node.named_child_count:
            yield node
        elif _is_function(node):
            waiting += filter(None, [node.child_by_field_name("name")])
        else:
            waiting += node.named_children


def _assertions_in(test: "Node") -> Iterator["Node"]:
    end = 0
    for node in descendants(test):
        if node.start_byte >= end and _is_assertion(node):
            end = node.end_byte
            yield node


def _is_assertion(node: "Node") -> bool:
    if node.type in ("raise_statement", "throw_statement"):
        return True
    if node.type == "assert_statement":
        return bool(node.named_children) and _has_name(node.named_children[0])
    if node.type == "member_expression":  # As in chai's `x.should.be.true`.
        return text_of(node.child_by_field_name("property")) == "should"
    if node.type not in _CALLS or _title_of(node) is not None:
        return False
    callee = re.sub(r"^require\(.((?:node:)?assert[\w/]*).\)", r"\1", text_of(node.named_children[0])).partition("(")[0]
    # What is compared must be more than constants.
    lists = (each for each in descendants(node) if each.type in ("argument_list", "arguments", "token_tree"))
    if _FAILS.search(callee) or (_COMPARES.search(callee) and any(map(_has_name, lists))):
        return True
    if callee.rpartition(".")[2].startswith("assert_"):  # A mock's own.
        return True
    return text_of(node.named_children[-1]).startswith("(t, ")  # Go hands the test to a helper that can fail it.


def _shown(assertion: "Node") -> str:
    """A bare failure says less than the condition that leads to it."""
    above = next((each for each in _ancestors(assertion) if each.type == "if_statement" or _is_function(each)), None)
    is_bare = assertion.type not in _CALLS or _FAILS.search(text_of(assertion.named_children[0]).partition("(")[0])
    if above and above.type == "if_statement" and is_bare and assertion.type != "assert_statement":
        return one_line(f"fails if {text_of(above.child_by_field_name('condition'))}", 160)
    return one_line(text_of(assertion), 160)


def _title_of(call: "Node") -> str | None:
    """Of a call such as `it("adds", () => {})`."""
    arguments = call.child_by_field_name("arguments")
    given = arguments.named_children if arguments else []
    if len(given) < 2 or given[0].type not in ("string", "template_string") or not any(map(_is_function, given[1:])):
        return None
    return re.sub(r"\\(['\"`\\])", r"\1", text_of(given[0])[1:-1])


def _fits(title: str, name: str) -> bool:
    """Whether filling in a title's placeholders could give `name`."""
    first, *rest = _PLACEHOLDER.split(title)
    return bool(rest) and name.startswith(first) and all(part in name for part in rest)


def _owners(node: "Node") -> set[str]:
    return {_title_of(each) or text_of(each.child_by_field_name("name")) for each in _ancestors(node)}


def _is_visible(definition: "Node", test: "Node") -> bool:
    """Whether it lies outside the test, in a scope that the test can see."""
    scope = next(filter(_is_function, _ancestors(definition)), None)
    return scope is None or scope in _ancestors(test)


def _ancestors(node: "Node") -> Iterator["Node"]:
    while node.parent:
        yield (node := node.parent)


def _is_function(node: "Node") -> bool:
    return node.type != "function_type" and bool(re.search(r"function|^method_de|^func_literal|^lambda$", node.type))


def _has_name(node: "Node") -> bool:
    return any("identifier" in each.type for each in descendants(node))


def _first_name(node: "Node") -> str:
    return next((text_of(each) for each in descendants(node) if each.type == "identifier"), "")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))
