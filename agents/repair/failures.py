"""Telling a small model how a test fails, in as few words as will do. It blocks."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from ...tools.code.roles import is_test
from ...tools.common.text import clip, one_line
from ..locating.model import Frame
from ..proof.assertions import Statement, TestSources
from ..proof.change import FileChange
from ..proof.model import TestResult, Tree
from ..proof.summary import failure_line
from .excerpt import bare_lines

MAX_TEST_LINES = 10
MAX_TEST_CHARACTERS = 600
MAX_ERROR_CHARACTERS = 240
MAX_COMPARED_TESTS = 20
MAX_OUTPUT_LINES = 12
MAX_LINE_CHARACTERS = 200

_FOREIGN_FRAME = re.compile(r'^ *File "[^"\n]*(?:/lib/python|<frozen)[^\n]*\n(?: {4}[^\n]*\n)*|^.*\bnode:\w.*\n', re.M)
# What runners and npm print around a failure.
_FRAMING = re.compile(r"Traceback \(most|Ran \d+ tests?|FAILED \(|[\W_]*$|> \S+|npm (error|ERR|notice)")
_ASSIGNED = re.compile(r"\s*(?:(?:const|let|var) +)?([\w$]+) *:?=(?!=)")
_NAME = re.compile(r"[\w$]+")


def describe_failure(
    project: Path, tree: Tree, failing: Sequence[TestResult], frames: Sequence[Frame]
) -> tuple[TestResult, str]:
    """The one that takes least reading, and the words for it."""
    sources = TestSources(project, {path: FileChange(None, file) for path, file in tree.items()})
    shown = [(_lines_of(sources, test, frames), test) for test in failing[:MAX_COMPARED_TESTS]]
    lines, test = min(shown, key=lambda pair: (not pair[0], len(pair[0]) + len(failure_line(pair[1].message))))
    if not test.path:
        return test, f"`{one_line(test.name)}` fails:\n{trimmed(test.message)}"
    error, title = failure_line(test.message, MAX_ERROR_CHARACTERS), test.name.rpartition("::")[2]
    return test, "\n".join(filter(None, [f"The test {one_line(title, 120)} fails:", lines, error]))


def source_files(frames: Sequence[Frame], project: Path) -> list[str]:
    """The project's own files that a failure runs through, innermost first."""
    names = dict.fromkeys(frame.path.removeprefix(f"{project}/") for frame in frames)
    inside = (name for name in names if not name.startswith(("/", ".")) and "node_modules/" not in name)
    return [
        name for name in inside if not is_test(name) and "site-packages/" not in name and (project / name).is_file()
    ]


def raised_at(frames: Sequence[Frame], project: Path) -> Frame | None:
    """The innermost line of the project's own source that a failure runs through."""
    return next((Frame(path, frame.row) for frame in frames for path in source_files([frame], project)), None)


def trimmed(output: str) -> str:
    lines = (line.strip()[:MAX_LINE_CHARACTERS] for line in _FOREIGN_FRAME.sub("", f"{output}\n").split("\n"))
    kept = [line for line in lines if not _FRAMING.match(line)]
    if len(kept) > MAX_OUTPUT_LINES:
        kept = [*kept[: MAX_OUTPUT_LINES // 2], "...", *kept[-MAX_OUTPUT_LINES // 2 :]]
    return "\n".join(kept) or output.strip()[-MAX_LINE_CHARACTERS:]


def _lines_of(sources: TestSources, test: TestResult, frames: Sequence[Frame]) -> str:
    """Its body up to the statement that failed, without the assertions that passed."""
    statements = sources.statements(test)
    rows = [frame.row for frame in frames if test.file.endswith(frame.path) or frame.path.endswith(test.file)]
    failed = next((n for n, each in enumerate(statements) if any(row in each.rows for row in rows)), None)
    if failed is not None:
        statements = _leading_to(statements[failed], statements[:failed], test.file)
    lines = [line for line in textwrap.dedent("\n".join(each.text for each in statements)).split("\n") if line.strip()]
    kept = lines[:MAX_TEST_LINES] if failed is None else lines[-MAX_TEST_LINES:]
    return clip("\n".join(kept), MAX_TEST_CHARACTERS)


def _leading_to(failed: Statement, earlier: Sequence[Statement], path: str) -> list[Statement]:
    """Without what sets a name that nothing uses, and without comments on other statements."""
    kept, used = [failed], set(_NAME.findall(failed.text))
    for statement, following in zip(reversed(earlier), [failed, *reversed(earlier)], strict=False):
        if not any(bare_lines(path, statement.text.strip())):
            is_needed = following is failed and statement.rows.start + 1 == failed.rows.start
        else:
            assigned = _ASSIGNED.match(statement.text)
            is_needed = not statement.asserts and (not assigned or assigned[1] in used)
        if is_needed:
            kept.insert(0, statement)
            used.update(_NAME.findall(statement.text))
    return kept
