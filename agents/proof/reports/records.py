"""Reading the records that the Python and Node probes write: a file for each process, a JSON object on each line.

| Field | Holds |
| --- | --- |
| `kind` | `runner` when one starts, `test`, `lint`, `trace`, or `unloaded` |
| `id` | A later record with the same id replaces the earlier |
| `file` | An absolute path; a folder's ends in "/" |
| `name`, `path`, `message` | As in `TestResult`, but a test's name is without its file |
| `outcome` | `passed`, `failed`, `skipped`, or `running` until it is known |
| `lines` | In a trace, the line numbers that the test ran, by absolute path. Its `message` is the error's stack |
| `values` | In a Python trace, the variables of the innermost line of that stack |
"""

import posixpath
from typing import Any

from ..model import Outcome, TestResult
from .files import json_object, read_files, string
from .results import Results, as_folder

MAX_DEPTH = 50
UNFINISHED = "The process ended before this finished."

_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed", "skipped": "skipped"}


def read(results: Results) -> None:
    for text in read_files(results.folder, ".jsonl"):
        records = {string(record.get("id")): record for record in map(json_object, text.split("\n"))}
        tests = []
        for record in records.values():
            if record.get("outcome") == "running":
                if results.timed_out:
                    continue
                record.update(outcome="failed", message=UNFINISHED)
            kind = string(record.get("kind"))
            results.reported |= kind == "runner"
            if kind == "unloaded":
                results.add_unloaded(_unloaded(string(record.get("file")), results), string(record.get("message")))
            elif kind in ("test", "lint") and string(record.get("outcome")) in _OUTCOMES:
                tests.append(_test(record, results))
            elif kind == "trace" and record.get("outcome") in ("passed", "failed"):
                test, lines = _test(record, results), record.get("lines")
                if isinstance(lines, dict):
                    failed, values = test.outcome == "failed", string(record.get("values"))
                    results.add_trace(test.file, test.path, failed, lines, test.message, values)
        results.add(tests)


def _unloaded(file: str, results: Results) -> str:
    if file.endswith("/"):
        return as_folder(results.relative(file))
    return results.relative(file) or posixpath.basename(file)


def _test(record: dict[str, Any], results: Results) -> TestResult:
    absolute = string(record.get("file"))
    file = results.relative(absolute) or ""
    path = record.get("path")
    return TestResult(
        name="::".join(filter(None, [file or posixpath.basename(absolute), string(record.get("name"))])),
        outcome=_OUTCOMES[record["outcome"]],
        file=file,
        path=tuple(map(string, path[:MAX_DEPTH])) if isinstance(path, list) else (),
        message=string(record.get("message")),
        is_lint=record["kind"] == "lint",
    )
