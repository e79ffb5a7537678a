"""The commits that have the shape of a task, and the functions that they change. Nothing is run."""

import asyncio
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from ....tools.code.faults import MAX_PARSED_CHARACTERS
from ....tools.code.roles import holds_tests, is_test
from ....tools.code.syntax import defines_class, defines_function, has_grammar, name_of, parse, text_of
from ....tools.common.text import one_line, readable_size
from ...errors import UsageError
from ...proof.change import FileChange
from ...proof.model import File
from ...proof.repository import Repository
from ...proof.syntax import tokens
from ...workspace.git import GitError, TreeEntry
from ..task import MAX_TEXT_CHARACTERS, Function

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_COMMITS = 5_000
MAX_FUNCTIONS = 2
MAX_SOURCE_FILES = 10
MAX_FILES = 20_000
MAX_BYTES = 200_000_000

_LINK = "120000"
_ELSEWHERE = "changes code outside existing functions"

Files = Mapping[str, File]

_IMPORTS = frozenset(
    {"import_statement", "import_from_statement", "import_declaration", "use_declaration", "preproc_include"}
)
# In JavaScript a function is also defined by giving it to a name. These are the fields that hold the name and it.
_ASSIGNMENTS = {"assignment_expression": ("left", "right"), "pair": ("key", "value")}


class PassedOverError(Exception):
    """A commit gives no task."""

    def __init__(self, cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.detail = detail


@dataclass(frozen=True)
class Commit:
    id: str
    # Without its trailers.
    message: str
    functions: tuple[Function, ...]
    # The whole project at its parent.
    old: Files
    # The new form of each file of the tests that it changes; None for one that it removes.
    tests: Mapping[str, File | None]
    solution: Files

    @property
    def test_files(self) -> tuple[str, ...]:
        return tuple(path for path, file in self.tests.items() if file and holds_tests(path))

    @property
    def old_with_tests(self) -> Files:
        return {path: file for path, file in {**self.old, **self.tests}.items() if file}


async def recent_commits(repository: Repository) -> list[tuple[str, str]]:
    """Each with its one parent, newest first."""
    try:
        listed = await repository(
            "rev-list", "--parents", "--min-parents=1", "--max-parents=1", f"--max-count={MAX_COMMITS}", "HEAD", "--"
        )
    except GitError as error:
        raise UsageError(f"This repository has no history to read. Git says: {error}") from None
    return [(commit, parent) for commit, parent in map(str.split, listed.decode().splitlines())]


async def read_commit(repository: Repository, commit: str, parent: str) -> Commit:
    """Raises PassedOverError."""
    try:
        changed = await repository.differences(parent, commit)
        tests = {path: new for path, (_, new) in changed.items() if is_test(path)}
        source = {path: sides for path, sides in changed.items() if path not in tests and _is_source(path)}
        if not source:
            raise PassedOverError("changes no source file")
        if not any(holds_tests(path) and new.is_file for path, new in tests.items()):
            raise PassedOverError("brings no test")
        functions, solution = await _read_source(repository, source)
        message = await _message(repository, commit)
        old = await _read_files(repository, await repository.entries(parent))
        new_tests = await _read_files(repository, tests)
    except GitError as error:
        raise PassedOverError("cannot be read from this clone", str(error)) from None
    return Commit(commit, message, functions, old, {path: new_tests.get(path) for path in tests}, solution)


def _is_source(path: str) -> bool:
    return has_grammar(path) and not path.endswith(".d.ts")


async def _read_source(
    repository: Repository, source: Mapping[str, tuple[TreeEntry, TreeEntry]]
) -> tuple[tuple[Function, ...], Files]:
    if not all(old.is_file and new.is_file for old, new in source.values()):
        raise PassedOverError(_ELSEWHERE)
    if len(source) > MAX_SOURCE_FILES:
        raise PassedOverError(f"changes more than {MAX_SOURCE_FILES} source files")
    old = await _read_files(repository, {path: sides[0] for path, sides in source.items()})
    new = await _read_files(repository, {path: sides[1] for path, sides in source.items()})
    functions: list[Function] = []
    for path in source:
        if max(len(old[path].content), len(new[path].content)) > MAX_PARSED_CHARACTERS:
            raise PassedOverError("changes a file that is too large to parse")
        if (found := await asyncio.to_thread(changed_functions, path, FileChange(old[path], new[path]))) is None:
            raise PassedOverError(_ELSEWHERE)
        if len(functions := functions + found) > MAX_FUNCTIONS:
            raise PassedOverError(f"changes more than {MAX_FUNCTIONS} functions")
    if not functions:
        raise PassedOverError("changes no function")
    return tuple(functions), new


async def _message(repository: Repository, commit: str) -> str:
    shown = await repository(
        "log", "-1", "-z", "--no-show-signature", "--encoding=UTF-8", "--format=%B%x00%(trailers)", commit, "--"
    )
    whole, trailers = (part.strip() for part in shown.decode(errors="replace").split("\0")[:2])
    message = whole.removesuffix(trailers).strip()
    if not 0 < len(message) <= MAX_TEXT_CHARACTERS:
        raise PassedOverError("has no message that could be a request")
    return message


async def _read_files(repository: Repository, entries: Mapping[str, TreeEntry]) -> Files:
    """Submodules are left out."""
    entries = {path: each for path, each in entries.items() if each.is_file or each.mode == _LINK}
    if any(part.lower() in ("..", ".git", "/") for path in entries for part in PurePosixPath(path).parts):
        raise PassedOverError("has a path that git would not check out")
    wanted = "".join(f"{each.blob}\n" for each in entries.values()).encode()
    sizes = (await repository("cat-file", "--batch-check=%(objectsize)", stdin=wanted)).splitlines()
    if not all(size.isdigit() for size in sizes):
        raise GitError("Some of its files are missing.")
    if len(sizes) > MAX_FILES or sum(map(int, sizes)) > MAX_BYTES:
        raise PassedOverError(f"has more than {MAX_FILES:,} files or {readable_size(MAX_BYTES)}")
    blobs = await repository.blobs({each.blob for each in entries.values()})
    return {
        path: File(blobs[each.blob], "executable" if each.is_executable else "file" if each.is_file else "link")
        for path, each in entries.items()
    }


def changed_functions(path: str, sides: FileChange) -> list[Function] | None:
    """With their lines in the old file. None if anything else changed, other than imports and documentation."""
    old, new = parse(path, sides.old_text), parse(path, sides.new_text)
    if not (old and new):
        return None
    before, after = _functions(old), _functions(new)
    if before.keys() != after.keys() or _rest(old, before) != _rest(new, after):
        return None
    return [
        Function(path=path, name=name, start=node.start_point.row + 1, end=node.end_point.row + 1)
        for (name, number), node in before.items()
        if _differ(node, after[name, number])
    ]


def _functions(root: "Node") -> dict[tuple[str, int], "Node"]:
    """The outermost ones that have a name, by that name and by how many have had it so far."""
    found = {}
    seen: Counter[str] = Counter()
    waiting = [(root, "")]
    while waiting:
        node, owner = waiting.pop()
        if name := _function_name(node, owner):
            seen[name] += 1
            is_decorated = node.parent is not None and node.parent.type == "decorated_definition"
            found[name, seen[name]] = node.parent if node.parent and is_decorated else node
        else:
            inner = name_of(node)[1] if defines_class(node) else owner
            waiting += [(child, inner) for child in reversed(node.named_children)]
    return found


def _function_name(node: "Node", owner: str) -> str:
    if defines_function(node):
        scope, name = name_of(node)
        return ".".join(filter(None, [owner or scope, name]))
    if node.type in _ASSIGNMENTS:
        target, value = map(node.child_by_field_name, _ASSIGNMENTS[node.type])
        return one_line(text_of(target)) if value and "function" in value.type else ""
    return ""


def _differ(old: "Node", new: "Node") -> bool:
    return old.text != new.text and list(tokens(old, _is_docstring)) != list(tokens(new, _is_docstring))


def _rest(root: "Node", functions: dict[tuple[str, int], "Node"]) -> list[tuple[str, int, bytes]]:
    inside = {node.id for node in functions.values()}
    return list(tokens(root, lambda node: node.id in inside or _is_docstring(node) or _is_import(node)))


def _is_docstring(node: "Node") -> bool:
    return node.type == "expression_statement" and [each.type for each in node.named_children] == ["string"]


def _is_import(node: "Node") -> bool:
    if node.type in ("lexical_declaration", "variable_declaration"):
        return all(text_of(each.child_by_field_name("value")).startswith("require(") for each in node.named_children)
    return node.type in _IMPORTS
