"""Rust: its crates, what the stand-in for `cargo` is told, and the output that it keeps, which is the only report."""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

from ....tools.common.patterns import deferred
from ..invocation import KnownRunner
from ..layout import Package, ProjectLayout, Suite, is_sample
from ..model import Check, Outcome, Selection, TestResult
from ..reports.files import json_object, read_files, string
from ..reports.results import Results
from ..reports.run_setup import RunSetup
from .toolchain import Toolchain

MAX_TARGETS = 12

_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_TARGET = deferred(r"^ +(?:Running \S.* \((.+)\)|Doc-tests (\S+))$", re.M)
_RESULT = deferred(r"^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (ok|FAILED|ignored)?", re.M)
_FAILURE = deferred(r"^---- (.+) stdout ----\n((?:(?!---- |failures:$).*\n)*)", re.M)
_PANIC_NOISE = deferred(r"^thread '.*' (?:\(\d+\) )?|^note: run with `RUST_BACKTRACE.*", re.M)
_DOCTEST = deferred(r"(.+?) - (?:(.*) )?\(line \d+\)")
_NOT_COMPILED = deferred(r"^error: (?:could not compile|failed to run custom build command) ", re.M)
_COMPILER_ERROR = deferred(r"^error(?:\[\w+\])?: .*(?:\n +--> .*)?", re.M)
_INTEGRATION_TEST = deferred(r"(.*/)?tests/([\w-]+)(?:/main)?\.rs")

_RUNNERS = (
    KnownRunner(
        "cargo test",
        "rust",
        r"cargo(?: \+\S+)? (?:test|nextest run)",
        harmless=r"-[qv]|--(?:no-fail-fast|nocapture|show-output)|--test-threads[= ]\d+",
        needed=r"--(?:offline|locked|frozen|release|all-features)|--features[= ]\S+",
    ),
    *(KnownRunner(name, "rust", kind="lint") for name in ("cargo clippy", "cargo check")),
)


def _is_crate(layout: ProjectLayout, folder: str) -> bool:
    return layout.has(folder, "Cargo.toml") and not is_sample(folder)


def _crate(layout: ProjectLayout, folder: str) -> Package:
    kinds = ("dependencies", "dev-dependencies", "build-dependencies")
    needs = {
        str(entry.get("package", name))
        for kind in kinds
        for name, entry in layout.table(folder, "Cargo.toml", kind).items()
        if isinstance(entry, dict) and ("path" in entry or "workspace" in entry)
    }
    return Package(str(layout.table(folder, "Cargo.toml", "package").get("name", "")), frozenset(needs))


def _suite(layout: ProjectLayout, folder: str) -> Suite:
    manifest = layout.table(folder, "Cargo.toml")
    if "workspace" in manifest and "package" not in manifest:
        return Suite("rust", (Check("cargo test --workspace", folder),), has_own_tests=False, delegates=True)
    return Suite("rust", (Check("cargo test", folder),))


def _prepare(setup: RunSetup) -> None:
    setup.stand_in_for("cargo", _plan(setup.selection, setup.project) if setup.selection else {})


def _plan(selection: Selection, project: Path) -> dict[str, list[str]]:
    files = [file for file in selection.test_files if file.endswith(".rs")]
    doctests = [test for test in selection.tests if test.name.endswith(" (doc)") or " (doc) #" in test.name]
    names = [] if doctests else ["::".join(test.path) for test in selection.tests]
    targets: dict[str, list[str]] = {}
    for file in dict.fromkeys(files):
        options = _target_options(file, project)
        if not options:
            targets = {}
            break
        if options.startswith(("--lib", "--bins")) and (doctests or not selection.tests):
            targets.setdefault("--doc", []).append(file)
        targets.setdefault(options, []).append(file)
    pairs = [word for options, covered in targets.items() for word in (options, "\t".join(covered))]
    return {"cargo_targets": pairs if len(targets) <= MAX_TARGETS else [], "cargo_tests": names if all(names) else []}


def _target_options(file: str, project: Path) -> str:
    """What makes cargo build only the target that holds `file`; empty unless the package has the usual layout."""
    integration = _INTEGRATION_TEST.fullmatch(file)
    source = re.match(r"(.*?/)??src/", file)
    for match in (integration, source):
        package = project / (match[1] or "") if match else None
        if not package or not (package / "Cargo.toml").is_file():
            continue
        try:
            if re.search(rb"^\[\[test\]\]|^autotests", (package / "Cargo.toml").read_bytes(), re.M) and integration:
                return ""
        except OSError:
            return ""
        if integration and match is integration:
            return f"--test {integration[2]}"
        return "--lib --bins" if (package / "src/lib.rs").is_file() else "--bins"
    return ""


def _read(results: Results) -> None:
    for raw in read_files(results.folder, ".cargo.txt"):
        header, _, text = re.sub(r"\x1b(?:\[[0-9;]*m|\(B)", "", raw).partition("\n")
        scope = header.split("\t")
        if len(scope) < 3:
            results.reported |= header == "aries-nothing"
            continue
        pieces = _TARGET.split(text)
        if len(pieces) == 1 and _NOT_COMPILED.search(text):
            for file in scope[2:]:
                results.add_unloaded(file, "\n".join(_COMPILER_ERROR.findall(text)))
        sources = _sources(pieces[0], results)
        for index in range(1, len(pieces), 3):
            program, crate, section = pieces[index : index + 3]
            source = sources.get(crate or posixpath.basename(program))
            if source is not None:
                results.reported = True
                results.add(_tests(section, source, results))


def _sources(text: str, results: Results) -> dict[str, str]:
    """The first source file of each target, by its program's name, and for a library by its own."""
    sources = {}
    for message in map(json_object, text.split("\n")):
        target = message.get("target")
        if not isinstance(target, dict) or (source := results.relative(string(target.get("src_path")))) is None:
            continue
        if program := string(message.get("executable")):
            sources[posixpath.basename(program)] = source
        if target.get("doctest"):
            name = string(target.get("name"))
            sources[name] = source
            sources[name.replace("-", "_")] = source
    return sources


def _tests(section: str, source: str, results: Results) -> Iterator[TestResult]:
    messages = {name: _PANIC_NOISE.sub("", text) for name, text in _FAILURE.findall(section)}
    # What a failing test printed comes after all the outcomes, and may look like one.
    outcomes = dict(_RESULT.findall(section.partition("\nfailures:\n")[0]))
    finished = "\ntest result: " in section
    for name in sorted(outcomes, key=_in_file_order):
        # A subprocess can print between a name and its outcome.
        word = outcomes[name] or ("ok" if finished and name not in messages else "FAILED")
        if not outcomes[name] and not finished and results.timed_out:
            continue
        message = messages.get(name, "")
        if doctest := _DOCTEST.fullmatch(name):
            # Without the line, which any edit above it would change.
            file = _doctest_file(doctest[1], source)
            item = doctest[2] or "crate"
            yield TestResult(f"{file}::{item} (doc)", _OUTCOMES[word], file, tuple(item.split("::")), message)
        else:
            path = tuple(name.split("::"))
            yield TestResult(
                f"{source}::{name}", _OUTCOMES[word], _module_file(source, path, results.root), path, message
            )
    if not finished and not results.timed_out and "process didn't exit successfully" in section:
        # It aborted, or has a harness of its own. Either way the target as a whole is what failed.
        yield TestResult(source, "failed", source, (), "The test program failed, and gave no summary.")


def _in_file_order(name: str) -> tuple[str, int]:
    line = re.search(r"\(line (\d{1,9})\)$", name)
    return (name[: line.start()], int(line[1])) if line else (name, 0)


def _doctest_file(file: str, source: str) -> str:
    """rustdoc gives `file` from the workspace's folder, or in older versions the package's."""
    parts = source.split("/")
    first = file.partition("/")[0]
    return "/".join([*parts[: parts.index(first)], file]) if first in parts else source


def _module_file(source: str, path: tuple[str, ...], root: Path) -> str:
    for length in range(len(path) - 1, 0, -1):
        module = posixpath.join(posixpath.dirname(source), *path[:length])
        for file in (f"{module}.rs", f"{module}/mod.rs"):
            if os.path.isfile(root / file):  # noqa: PTH113 - unlike Path, it takes a name of any length
                return file
    return source


RUST = Toolchain(_RUNNERS, is_package=_is_crate, suite=_suite, package=_crate, prepare=_prepare, read=_read)
