"""The trees that a change is tried on. Each takes its source from one side of the change, and its tests from one."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from ...tools.code.roles import RUST_TEST, holds_tests, is_prose, is_test
from ...tools.code.syntax import parse, text_of
from .change import Change, FileChange, text_in
from .model import Check, File, Tree
from .syntax import same_code
from .toolchains import TOOLCHAINS

_BUILD_FILES = ("Makefile", "makefile", "GNUmakefile", "justfile", "Justfile")
_PACKAGE_KEYS = ("scripts", "jest", "mocha", "ava", "tap")


@dataclass(frozen=True)
class Trees:
    """The new code is the project as it stands, and needs no tree."""

    # The old source, with the final tests.
    before: Tree
    # The new source, with the tests and the runner's settings as they were.
    kept: Tree
    # Everything as it was.
    start: Tree
    # Whether the source differs in more than comments and prose.
    source_changed: bool

    @classmethod
    def of(cls, change: Change, check: Check) -> "Trees":
        before: dict[str, File | None] = {}
        kept: dict[str, File | None] = {}
        change = {path: sides for path, sides in change.items() if not _gains_its_tests(path, sides)}
        for path, sides in change.items():
            if (file := _mixed(path, check, source=sides.old, tests=sides.new)) != sides.new:
                before[path] = file
            if (file := _mixed(path, check, source=sides.new, tests=sides.old)) != sides.new:
                kept[path] = file
        source = (path for path in before if not is_prose(path))
        changed = any(not same_code(path, FileChange(before[path], change[path].new)) for path in source)
        return cls(before, kept, {path: sides.old for path, sides in change.items()}, changed)


def may_hold_tests(path: str) -> bool:
    return holds_tests(path) or path.endswith(".rs")


def _gains_its_tests(path: str, sides: FileChange) -> bool:
    """A package that had no test script has no old way of running tests, so every tree keeps the new one."""
    return PurePosixPath(path).name == "package.json" and _has_tests(sides.new) and not _has_tests(sides.old)


def _has_tests(package: File | None) -> bool:
    try:
        return "no test specified" not in json.loads(text_in(package))["scripts"]["test"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def _mixed(path: str, check: Check, *, source: File | None, tests: File | None) -> File | None:
    """One file, with what is source in it from one side, and what belongs to the tests from the other."""
    name = PurePosixPath(path).name
    is_settings = any(re.fullmatch(toolchain.settings_files, name) for toolchain in TOOLCHAINS.values())
    if is_test(path) or is_settings or _is_run_by(path, check):
        return tests
    if name in ("pyproject.toml", "setup.cfg"):
        return source if _pytest_settings(name, source) == _pytest_settings(name, tests) else tests
    if name == "package.json":
        return _with_scripts(source, tests) if source and tests else tests
    if name.endswith(".rs") and source and tests:
        return _with_inline_tests(source, tests)
    return source


def _is_run_by(path: str, check: Check) -> bool:
    """Whether it is the script or the build file that the check consists of."""
    file = PurePosixPath(path)
    words = re.findall(r"[\w./-]+", check.command)
    if file.name in _BUILD_FILES:
        return not {"make", "just"}.isdisjoint(words)
    is_named = any(PurePosixPath(check.folder, word) == file for word in words)
    return is_named and bool(re.search(r"test|check|verify", file.stem))


def _pytest_settings(name: str, file: File | None) -> Any:
    try:
        if name == "pyproject.toml":
            return tomllib.loads(text_in(file)).get("tool", {}).get("pytest")
        parser = configparser.RawConfigParser()
        parser.read_string(text_in(file))
        return dict(parser["tool:pytest"])
    except (ValueError, KeyError, AttributeError, configparser.Error):
        return None


def _with_scripts(source: File, tests: File) -> File:
    try:
        package, other = json.loads(text_in(source)), json.loads(text_in(tests))
        if all(package.get(key) == other.get(key) for key in _PACKAGE_KEYS):
            return source
        mixed = {key: value for key, value in package.items() if key not in _PACKAGE_KEYS}
    except (ValueError, AttributeError, RecursionError):
        return source
    mixed |= {key: other[key] for key in _PACKAGE_KEYS if key in other}
    return tests if mixed == other else replace(source, content=json.dumps(mixed, indent=2).encode())


def _with_inline_tests(source: File, tests: File) -> File:
    """Rust keeps its unit tests in the file that they test."""
    code, own = _split_rust(source)
    other_code, others = _split_rust(tests)
    if own == others:
        return source
    return tests if code.split() == other_code.split() else replace(source, content=b"\n".join([code, *others]))


def _split_rust(file: File) -> tuple[bytes, list[bytes]]:
    data = text_in(file).encode()
    code, tests, position = [], [], 0
    for start, end in _rust_test_items(text_in(file)):
        code.append(data[position:start])
        tests.append(data[start:end])
        position = end
    return b"".join([*code, data[position:]]), tests


def _rust_test_items(text: str) -> Iterator[tuple[int, int]]:
    root = parse("tests.rs", text)
    assert root
    attributes = []
    for node in root.named_children:
        if node.type == "attribute_item":
            attributes.append(node)
        elif not node.type.endswith("comment"):
            if any(RUST_TEST.match(text_of(each)) for each in attributes):
                yield attributes[0].start_byte, node.end_byte
            attributes = []
