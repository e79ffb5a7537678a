"""Records each test of the outermost `TextTestRunner`, and runs only the selected ones."""

# Tests often replace pathlib with a fake.
# ruff: noqa: PTH100, PTH112, PTH113, PTH118

from __future__ import annotations

import os
import re
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from typing import Any

from _aries_records import (  # type: ignore[import-not-found]
    SELECTION,
    TRACES,
    Recorder,
    is_nested,
    remove_pytest_options,
    selects_file,
    selects_test,
)
from _aries_tracing import Tracer  # type: ignore[import-not-found]

_OUTCOMES = {
    "startTest": "running",
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def install(module: Any) -> None:
    run = module.TextTestRunner.run
    load = module.TestLoader.loadTestsFromName

    def run_and_record(runner: Any, suite: Any) -> Any:
        if is_nested():
            return run(runner, suite)
        remove_pytest_options()
        if SELECTION is not None:
            _prune(suite)
        recorder = Recorder()
        listener = _Listener(recorder, suite)
        make_result = runner._makeResult
        runner.failfast = False
        runner._makeResult = lambda: listener.attach(make_result())
        try:
            return run(runner, suite)
        finally:
            del runner._makeResult
            recorder.close()

    def load_or_fail_later(loader: Any, name: str, parent: Any = None) -> Any:
        if is_nested() or parent is not None:
            return load(loader, name, parent)
        try:
            suite = load(loader, name)
        except module.SkipTest:
            raise
        except Exception:
            # unittest itself goes on only after an ImportError.
            suite = module.loader._make_failed_import_test(name, loader.suiteClass)[0]
        for test in filter(_is_unloaded, _tests(suite)):
            test.aries_module = name
        return suite

    module.TextTestRunner.run = run_and_record
    module.TestLoader.loadTestsFromName = load_or_fail_later


def _tests(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.BaseTestSuite):
        for each in suite:
            yield from _tests(each)
    elif suite is not None:
        yield suite


def _prune(suite: Any) -> None:
    if isinstance(suite, unittest.BaseTestSuite):
        for each in suite:
            _prune(each)
        suite._tests = [each for each in suite._tests if not isinstance(each, unittest.TestCase) or _is_selected(each)]


def _is_selected(test: Any) -> bool:
    if _is_unloaded(test):
        file = _unloaded_file(test)
        return not file.endswith(".py") or selects_file(file)
    identity = _identity(test)
    return bool(selects_test(identity["file"], identity["path"]))


def _is_unloaded(test: Any) -> bool:
    return type(test).__name__ == "_FailedTest"


def _unloaded_file(test: Any) -> str:
    name: str = getattr(test, "aries_module", test._testMethodName)
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        for place in sys.path:
            path = os.path.abspath(os.path.join(place, *parts[:length]))
            if os.path.isfile(path + ".py"):
                return path + ".py"
            if length == len(parts) and os.path.isdir(path):
                return path + "/"
    return os.path.abspath(os.path.join(*parts) + ".py")


def _identity(test: Any) -> dict[str, Any]:
    if hasattr(test, "_dt_test"):
        file = test._dt_test.filename
        path = [test.id()]
    else:
        file = getattr(sys.modules.get(type(test).__module__), "__file__", None)
        path = [type(test).__name__, getattr(test, "_testMethodName", "runTest")]
        if isinstance(test, unittest.FunctionTestCase):
            path = [test.id()]
    return {"file": os.path.abspath(file) if file else "", "path": path, "name": "::".join(path)}


def _message(error: Any) -> str:
    if not isinstance(error, tuple):
        return "It passed, but is marked as an expected failure."
    frames = [frame for frame, _ in traceback.walk_tb(error[2]) if "__unittest" not in frame.f_globals]
    place = f"at {frames[-1].f_code.co_filename}:{frames[-1].f_lineno}" if frames else ""
    return "".join(traceback.format_exception_only(error[0], error[1])) + place


class _Listener:
    def __init__(self, recorder: Recorder, suite: Any) -> None:
        self._recorder = recorder
        # Taken now, since tests may change the working folder, and a suite drops each test that it has run.
        self._identities = {_key(test): _identity(test) for test in _tests(suite)}
        self._unloaded = {_key(test): _unloaded_file(test) for test in _tests(suite) if _is_unloaded(test)}
        self._outcomes: dict[str, str] = {}
        self._tracer: Any = None

    def attach(self, result: Any) -> Any:
        for method in (*_OUTCOMES, "addSubTest", "stopTest"):
            if hasattr(result, method):
                setattr(result, method, self._wrap(method, getattr(result, method)))
        return result

    def _wrap(self, method: str, original: Callable[..., Any]) -> Callable[..., Any]:
        def listen(test: Any, *details: Any, **options: Any) -> Any:
            self._notice(method, test, details[-1] if details else None)
            if TRACES:
                self._trace(method, test, details[-1] if details else None)
            return original(test, *details, **options)

        return listen

    def _notice(self, method: str, test: Any, error: Any) -> None:
        key = _key(test)
        if key in self._unloaded:
            if method == "addError":
                file = self._unloaded[key]
                self._recorder.write("unloaded", key, str(error[1]).strip().rpartition("\n")[2], file=file)
        elif type(test).__name__ == "_ErrorHolder":
            # Its description is like `setUpClass (module.Class)` or `tearDownModule (module)`.
            scope = re.sub(r".*\((.*)\)", r"\1", test.description)
            for each in self._identities:
                owner = each.partition(" ")[0]
                if scope in (owner, owner.rpartition(".")[0]):
                    self._record(each, _OUTCOMES[method], error)
        elif method == "addSubTest":
            if error:
                self._record(key, "failed", error)
        elif method == "stopTest":
            # A test whose subtest was skipped gets no outcome of its own.
            if self._outcomes.get(key) == "running":
                self._record(key, "skipped", None)
        elif type(test).__name__ != "_SubTest":
            if key not in self._identities:
                self._identities[key] = _identity(test)
            self._record(key, _OUTCOMES[method], error)

    def _trace(self, method: str, test: Any, error: Any) -> None:
        if method == "startTest":
            self._tracer = Tracer()
        elif self._tracer and isinstance(error, tuple):
            self._tracer.note_error(error[2])
        elif self._tracer and method == "stopTest":
            key, trace, self._tracer = _key(test), self._tracer.stop(), None
            if key in self._outcomes:
                self._recorder.write(
                    "trace", f"trace {key}", outcome=self._outcomes[key], **self._identities[key], **trace
                )

    def _record(self, key: str, outcome: str, error: Any) -> None:
        if self._outcomes.get(key) != "failed":
            self._outcomes[key] = outcome
            message = _message(error) if outcome == "failed" else ""
            self._recorder.write("test", key, message, outcome=outcome, **self._identities[key])


def _key(test: Any) -> str:
    name = test.id() if hasattr(test, "id") else ""
    return f"{type(test).__module__}.{type(test).__qualname__} {name}"
