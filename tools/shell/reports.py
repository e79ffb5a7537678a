"""What a test runner's output says happened."""

import re
from dataclasses import dataclass

from ..common.patterns import deferred

MAX_READ_CHARACTERS = 400_000
MAX_NAMES = 200

_FAILING = deferred(
    r"^(?:(?:FAIL|ERROR): (\w+ \([\w.]+\))"  # unittest
    r"|(?:FAILED|ERROR) ([^\s(]+\.py\S*)"  # pytest
    r"|\s*--- FAIL: (\S+)"  # go
    r"|FAIL\t(\S+) \[(?:build|setup) failed\]"
    r"|test (\S+) \.\.\. FAILED"  # cargo
    r"|\s*not ok \d+ - (.+)|\s*✖ (.+) \([\d.]+m?s\)"  # node
    r"|\s*● (.+)| FAIL +(\S+ > .+))",  # jest, vitest
    re.MULTILINE,
)
# Mocha numbers its failures after the summary, with each enclosing block on a line of its own.
_MOCHA_SUMMARY = deferred(r"^ +\d+ failing$", re.MULTILINE)
_MOCHA_FAILING = deferred(r"^  \d+\) ((?:.+\n {5,}){0,20}?.+):$", re.MULTILINE)
_UNITTEST = deferred(r"^Ran (\d+) tests? in [\d.]+s\s+(OK|FAILED|NO TESTS RAN)(.*)", re.MULTILINE)
_TALLY_LINE = deferred(
    r"^(?:=* ?(?:\d+ [a-z]+(?:, )?)+(?: in [\d.]+s.*)?|\s*Tests:? +\d+ [a-z]+.*|test result: .*)$", re.MULTILINE
)
_TALLY = deferred(r"(\d+) (passed|failed|errors?|skipped|deselected|xfailed)\b")
_LABELLED = deferred(r"^[#ℹ] (pass|fail) (\d+)$|^ +(\d+) (passing|failing)\b", re.MULTILINE)  # noqa: RUF001
_NOTHING = deferred(
    r"no tests ran|No tests? (?:files? )?found|\[no test files\]|\[no tests to run\]"
    r"|\Amake: (?:Nothing to be done for .(?:tests?|check).|.(?:tests?|check). is up to date)\.\s*\Z"
)
_GO_PASSED = deferred(r"^ok +\t(?!.*\[no tests to run\])", re.MULTILINE)


@dataclass(frozen=True)
class RunnerSummary:
    # How many tests really ran, or None if the output does not say.
    ran: int | None = None
    failed: int = 0
    failing: tuple[str, ...] = ()


def read_report(output: str) -> RunnerSummary:
    text = output[-MAX_READ_CHARACTERS:]
    names = (next(filter(None, groups)).strip() for groups in _FAILING.findall(text))
    failing = tuple(dict.fromkeys([*names, *_mocha_failures(text)]))[:MAX_NAMES]
    tallies = _tallies(text)
    if tallies:
        # A test may print another runner's summary; the real one is last. Cargo has one for each target.
        ran, failed = map(sum, zip(*tallies, strict=True)) if "test result: " in text else tallies[-1]
        return RunnerSummary(ran, failed, failing if failed else ())
    if _NOTHING.search(text) and not _GO_PASSED.search(text) and not failing:
        return RunnerSummary(ran=0)
    return RunnerSummary(None, len(failing) if "--- FAIL: " in text else 0, failing)


def _mocha_failures(text: str) -> list[str]:
    summary = _MOCHA_SUMMARY.search(text)
    titles = _MOCHA_FAILING.findall(text, summary.end()) if summary else []
    return [" > ".join(line.strip() for line in title.split("\n")) for title in titles]


def _tallies(text: str) -> list[tuple[int, int]]:
    """(ran, failed) for each summary."""
    found: list[tuple[int, int, int]] = []
    for summary in _UNITTEST.finditer(text):
        counts = {name.strip(): int(number) for name, number in re.findall(r"([a-z ]+)=(\d+)", summary[3])}
        ran = max(int(summary[1]) - counts.get("skipped", 0) - counts.get("expected failures", 0), 0)
        found.append((summary.start(), ran, counts.get("failures", 0) + counts.get("errors", 0)))
    for line in _TALLY_LINE.finditer(text):
        if counts := {name.removesuffix("s"): int(number) for number, name in _TALLY.findall(line[0])}:
            failed = counts.get("failed", 0) + counts.get("error", 0)
            found.append((line.start(), counts.get("passed", 0) + failed, failed))
    if labelled := {(a or d)[:4]: int(b or c) for a, b, c, d in _LABELLED.findall(text)}:
        found.append((len(text), sum(labelled.values()), labelled.get("fail", 0)))
    return [(ran, failed) for _, ran, failed in sorted(found)]
