import random

import pytest

from aries.agents import events as ev
from aries.agents.proof.summary import failure_line, proof_summary
from aries.agents.views import describe

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n    import gone\n'
FAILURES = {
    "AssertionError: assert 1 == 2\n +  where 1 = f()\nat test_a.py:3": "AssertionError: assert 1 == 2",
    f"ImportError: Failed to import test module: a\n{TRACEBACK}ImportError: no gone": "ImportError: no gone",
    "ImportError while importing 'a.py'.\na.py:1: in <module>\n    import b\nE   KeyError: 'b'": "KeyError: 'b'",
    '  File "a.py", line 1\n    def f(\n         ^\nSyntaxError: never closed': "SyntaxError: never closed",
    "Error: expect(received).toBe(expected)\n\nExpected: 5\nReceived: -1\nat a.js:3:9": "Expected: 5, Received: -1",
    "AssertionError: Not equal:\n\n-1 !== 5\n\nat T (a.js:3:9)": "AssertionError: Not equal: -1 !== 5",
    "AssertionError: Not equal:\n+ actual - expected\n\n  [\n+   1\n-   2\n  ]": "AssertionError: Not equal: + 1 - 2",
    "=== RUN   TestAdd\n    a_test.go:9: got 1, want 5\n--- FAIL: TestAdd (0.00s)": "a_test.go:9: got 1, want 5",
    "# example/a\n./a.go:3:9: undefined: b\nFAIL": "./a.go:3:9: undefined: b",
    "panicked at src/lib.rs:5:9:\nassertion `left == right` failed\n  left: 1\n right: 2": "left: 1, right: 2",
    "   Compiling a\nerror[E0425]: no `b`\n --> src/lib.rs:1:1\nerror: could not compile `a`": "error[E0425]: no `b`",
    "> check\n\nreading\nparsing\ncomparing\n2 files differ\n": "2 files differ",
    "does not parse: line 3": "does not parse: line 3",
}


def receipt(status, state, proof, *, unproven=False, more=""):
    detail = proof_summary(proof) + more
    change = ev.Requirement(
        kind="command", target="pytest", met=state == "met", state=state, source="change", detail=detail
    )
    place = "requirements" if change.counts else "excused"
    return describe.receipt(ev.RunFinished(status=status, proof=proof, unproven=unproven, **{place: [change]}))


@pytest.mark.parametrize(("message", "line"), FAILURES.items())
def test_a_failure_is_told_by_one_line(message, line):
    assert failure_line(message) == line


def test_any_failure_gives_one_short_printable_line():
    chance = random.Random(5)
    pieces = [*"\n".join(FAILURES).split("\n"), "\x1b[2J", "\r", "\0", "x" * 5000, "a." * 2000, ":"]
    for _ in range(300):
        line = failure_line("\n".join(chance.choices(pieces, k=chance.randrange(8))))
        assert len(line) <= 160 and line.isprintable()


def test_a_receipt_names_the_tests_and_gives_a_shared_assertion_once():
    cases = [f"test_add[{n}]" for n in range(7)]
    details = dict.fromkeys(cases, "assert add(a, b) == c") | {"test_old": f"{TRACEBACK}OSError: no disk"}
    assert receipt("verified", "met", ev.Proof(shown_by=cases, already_failing=["test_old"], details=details)) == [
        "VERIFIED  1 of 1 proven",
        "  ✓ pytest  (7 tests failed before and pass now)",
        "  ✓ Shown by",
        *(f"    {name}" for name in cases[:5]),
        "      assert add(a, b) == c",
        "    and 2 more",
        "  - Already failing",
        "    test_old",
        "      OSError: no disk",
    ]


@pytest.mark.parametrize(
    ("found", "more", "lines"),
    [
        ({"passing": 9}, "", ["no test shows the change", "○ pytest  (9 tests pass)"]),
        ({}, "; the suite was ruled out", ["no test shows the change", "○ pytest  (passes; the suite was ruled out)"]),
        ({"unknown": ["it timed out"]}, "", ["the tests have not all run", "○ pytest", "? it timed out"]),
        (
            {"changed_tests": ["test_a"]},
            "",
            [
                "the old tests do not pass as they were",
                "○ pytest  (passes with its tests rewritten)",
                "! Changed expectation",
                "  test_a",
            ],
        ),
    ],
)
def test_an_unproven_receipt_says_why_and_has_no_tick(found, more, lines):
    shown = receipt("answered", "untested", ev.Proof(checks=["pytest"], **found), unproven=True, more=more)
    assert shown == [f"UNPROVEN  {lines[0]}", *(f"  {line}" for line in lines[1:])]
