"""Looking a test up in a report, whether the runner reported each test, only its failures, or only an exit code."""

from typing import Literal

from .model import Check, Report, TestResult

# A test is `unloaded` if its file could not be imported or compiled, and `unknown` after a timeout.
Status = Literal["passed", "failed", "skipped", "unloaded", "absent", "unknown"]
FAILING = ("failed", "unloaded")


def is_itemised(report: Report) -> bool:
    """Whether the runner reported on each test."""
    return bool(report.unloaded) or (not report.only_failures and any(not t.is_lint for t in report.tests.values()))


def whole_check(check: Check, message: str = "") -> TestResult:
    """The check as one test, which its exit code decides."""
    return TestResult(check.line, "failed", message=message)


def failures_in(report: Report, check: Check) -> list[TestResult]:
    """The failed tests, each file that did not load, and the check itself if nothing else explains its exit code."""
    failures = [test for test in report.tests.values() if test.outcome == "failed"]
    for place, error in report.unloaded.items():
        failures.append(TestResult(place, "failed", place, message=error) if place else whole_check(check, error))
    if report.exit_code and not failures:
        return [whole_check(check, report.output)]
    return failures


def is_single(test: TestResult, check: Check) -> bool:
    """Whether it is one test, rather than a file or the whole check."""
    return test.name not in (check.line, test.file)


def status_in(report: Report, test: TestResult, check: Check) -> Status:
    if test.name in report.tests:
        return report.tests[test.name].outcome
    if report.exit_code is None:
        return "unknown"
    if test.name == check.line:
        return "absent" if report.ran_nothing else "failed" if report.exit_code else "passed"
    if load_error(report, test) is not None:
        return "unloaded"
    if test.name == test.file:
        return "passed" if any(each.file.startswith(test.file) for each in report.tests.values()) else "absent"
    if is_itemised(report) or report.ran_nothing:
        return "absent"
    if report.exit_code and not report.only_failures:
        return "unloaded"
    # Only a name that was read from plain output, which lists no passes, has passed by going unmentioned.
    return "absent" if test.path or test.is_lint else "passed"


def load_error(report: Report, test: TestResult) -> str | None:
    for place, error in report.unloaded.items():
        if place in ("", test.file) or (place.endswith("/") and _is_in(test.file, place)):
            return error
    return None


def message_in(report: Report, test: TestResult) -> str:
    found = report.tests.get(test.name)
    return found.message if found else load_error(report, test) or ""


def _is_in(file: str, folder: str) -> bool:
    return file.startswith(folder.removeprefix("./").removeprefix("/"))
