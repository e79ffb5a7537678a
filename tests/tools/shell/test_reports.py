import pytest

from aries.tools.shell.reports import RunnerSummary, read_report


@pytest.mark.parametrize(
    ("output", "report"),
    [
        ("Ran 3 tests in 0.001s\n\nOK", RunnerSummary(3)),
        ("Ran 0 tests in 0.000s\n\nOK", RunnerSummary(0)),
        ("Ran 2 tests in 0.000s\n\nOK (skipped=2)", RunnerSummary(0)),
        (
            "FAIL: test_a (m.T.test_a)\nRan 2 tests in 0.1s\n\nFAILED (failures=1)",
            RunnerSummary(2, 1, ("test_a (m.T.test_a)",)),
        ),
        ("ERROR t.py::test_b - boom\n9 passed, 1 error in 0.12s", RunnerSummary(10, 1, ("t.py::test_b",))),
        ("=== 1 failed in 0.1s ===\n=== 4 passed, 1 warning in 3.2s ===", RunnerSummary(4)),
        ("3 deselected in 0.01s", RunnerSummary(0)),
        ("no tests ran in 0.00s", RunnerSummary(0)),
        ("?   \tm\t[no test files]", RunnerSummary(0)),
        ("?   \tm\t[no test files]\nok  \tm/a\t0.002s", RunnerSummary(None)),
        ("--- FAIL: TestA (0.00s)\nFAIL", RunnerSummary(None, 1, ("TestA",))),
        ("test result: ok. 2 passed; 0 failed; 0 ignored\ntest result: ok. 0 passed; 0 failed", RunnerSummary(2)),
        ("not ok 1 - adds\n# tests 2\n# pass 1\n# fail 1", RunnerSummary(2, 1, ("adds",))),
        ("  ● sums\nTests:       1 failed, 2 passed, 3 total", RunnerSummary(3, 1, ("sums",))),
        (
            "    1) adds\n\n  1 passing (4ms)\n  2 failing\n\n  1) sum\n       of two\n         adds:\n\n"
            "      Error: no\n\n  2) alone:\n     Error: no\n",
            RunnerSummary(3, 2, ("sum > of two > adds", "alone")),
        ),
        ("passed", RunnerSummary(None)),
    ],
)
def test_a_runners_summary_is_read(output, report):
    assert read_report(output) == report
