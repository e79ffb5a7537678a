"""A pytest plugin that records each test, and runs only the selected ones."""

# Tests often replace pathlib with a fake.
# ruff: noqa: PTH112, PTH118, PTH120

from __future__ import annotations

import os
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
from pluggy import HookimplMarker

_hook = HookimplMarker("pytest")
_NO_TESTS_COLLECTED = 5


def install(module: Any) -> None:
    get_config: Callable[..., Any] = module.get_config

    def get_config_with_plugin(*arguments: Any, **options: Any) -> Any:
        config = get_config(*arguments, **options)
        remove_pytest_options()
        config.pluginmanager.register(_Starter())
        return config

    module.get_config = get_config_with_plugin


class _Starter:
    @_hook(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        is_worker = getattr(config, "workerinput", {}).get("aries", False)
        if is_nested() and not is_worker:
            return
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(_Collector())
        if TRACES:
            config.pluginmanager.register(_Tracing())
        if not is_worker:
            recorder = Recorder()
            config.add_cleanup(recorder.close)
            config.pluginmanager.register(_Reporter(recorder))


def _file(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def _identity(item: Any) -> dict[str, Any]:
    import pytest

    classes = [node.name for node in item.listchain() if isinstance(node, pytest.Class)]
    path = [*classes, item.name.partition("[")[0]]
    return {"file": _file(item), "path": path, "name": "::".join([*classes, item.name])}


class _Collector:
    """Runs where the tests do, which under xdist is a worker."""

    @_hook(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Iterator[None]:
        import pytest

        file = _file(collector)
        is_folder = os.path.isdir(file) or isinstance(collector, pytest.Package)
        if isinstance(collector, pytest.File) and not is_folder and not selects_file(file):
            collector.collect = list  # type: ignore[method-assign]  # Importing the file is most of the cost.
        outcome: Any = yield
        if is_folder:
            file = os.path.join(file if os.path.isdir(file) else os.path.dirname(file), "")
        outcome.get_result().aries_file = file

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if SELECTION is not None and SELECTION["tests"] is not None:
            items[:] = [item for item in items if selects_test(_file(item), _identity(item)["path"])]

    @_hook(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Iterator[None]:
        outcome: Any = yield
        report = outcome.get_result()
        if call.when == "setup":
            report.aries_test = _identity(item)
        if call.excinfo:
            report.aries_error = call.excinfo.typename


class _Tracing:
    @_hook(hookwrapper=True)
    def pytest_runtest_setup(self) -> Iterator[None]:
        self._tracer = Tracer()
        yield

    @_hook(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Iterator[None]:
        outcome: Any = yield
        if call.excinfo:
            self._tracer.note_error(call.excinfo.tb)
        if call.when == "teardown":
            outcome.get_result().aries_trace = self._tracer.stop()


class _Reporter:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._tests: dict[str, dict[str, Any]] = {}

    @_hook(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["aries"] = True

    def pytest_sessionstart(self, session: Any) -> None:
        coverage = session.config.pluginmanager.getplugin("_cov")
        if coverage and SELECTION is not None:
            coverage.options.cov_fail_under = 0

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            file = getattr(report, "aries_file", "")
            lines = [line[1:].strip() for line in report.longreprtext.split("\n") if line.startswith("E ")]
            self._recorder.write("unloaded", file, "\n".join(lines) or report.longreprtext, file=file)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if hasattr(report, "aries_test"):
            self._tests[report.nodeid] = {**report.aries_test, "outcome": "running"}
        test = self._tests.get(report.nodeid)
        if test and hasattr(report, "aries_trace"):
            self._recorder.write("trace", f"trace {report.nodeid}", **{**test, **report.aries_trace})
        if test is None or test["outcome"] == "failed":
            return
        is_subtest = hasattr(report, "context")
        if report.failed:
            test.update(outcome="failed", message=_message(report))
        elif not is_subtest and (report.skipped or hasattr(report, "wasxfail")):
            test["outcome"] = "skipped"
        elif report.when == "call" and report.passed and not is_subtest:
            test["outcome"] = "passed"
        elif report.when != "setup":
            return
        self._recorder.write("test", report.nodeid, **test)

    def pytest_sessionfinish(self, session: Any) -> None:
        # The selected tests may belong to a later command of the same script.
        if SELECTION is not None and session.exitstatus == _NO_TESTS_COLLECTED:
            session.exitstatus = 0


def _message(report: Any) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    if crash is None:
        return str(report.longreprtext)
    error = getattr(report, "aries_error", "")
    # pytest leaves the type off a plain `assert`.
    prefix = "" if error in crash.message.partition(":")[0] else f"{error}: "
    return f"{prefix}{crash.message}\nat {crash.path}:{crash.lineno}"
