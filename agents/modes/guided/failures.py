"""A check's output cut down to what tells a model something, and one failure held against another."""

import re
from dataclasses import dataclass

from ... import events as ev

MAX_LINES = 24
MAX_LINE_CHARACTERS = 200

_FOREIGN_FRAME = re.compile(
    r'^ *File "[^"\n]*(?:/lib/python|<frozen)[^\n]*\n(?: {4}[^\n]*\n)*|^ *File "[^\n]*in <\w+(?:comp|expr)>\n.*\n'
    r"|^.*\bnode:\w.*\n",
    re.MULTILINE,
)
# Python's own comparison of two values only repeats the line before it.
_REPEATED_VALUES = re.compile(r"^(AssertionError: .* != (?!.*chars\]).*\n)(?:[-+?] .*\n|First .*\n.*\n.*\n|\n)*", re.M)
_RULE = re.compile(r"([-=_~^*.])\1{3,}")
_CEREMONY = re.compile(
    r"Traceback \(most|Ran \d+ tests?|FAILED \(|\[exit \d+\]$|[~^ ]+$|> \S+@|> node|> test$|TAP version|# \w+|ok \d+ "
    r"|\d+\.\.\d+$"
    r"|(duration_ms|location|failureType|code|operator|type|stack|exitCode|signal):|(---|\.\.\.)$|[ℹ✔] "  # noqa: RUF001
    r"|ImportError: Failed to import test|[.FEsx]+ +\[\d+%\]|short test summary|npm (error|ERR|notice)"
)
_TEST_ID = re.compile(r"^((?:FAIL|ERROR): \w+) \([\w.]+\)", re.MULTILINE)


def trimmed(output: str) -> str:
    text = _TEST_ID.sub(r"\1", _REPEATED_VALUES.sub(r"\1", _FOREIGN_FRAME.sub("", f"{output}\n")))
    lines = (_RULE.sub("", line[: 2 * MAX_LINE_CHARACTERS]).strip() for line in text.split("\n"))
    kept = [line[:MAX_LINE_CHARACTERS] for line in lines if line and not _CEREMONY.match(line)]
    if len(kept) > MAX_LINES:
        kept = [*kept[: MAX_LINES - 7], "...", *kept[-6:]]
    return "\n".join(kept) or output.strip()[-MAX_LINE_CHARACTERS:]


@dataclass(frozen=True)
class Outcome:
    """How a check did."""

    ok: bool
    output: str
    failing: frozenset[str]
    # None if the output does not say.
    passed: int | None

    @classmethod
    def of(cls, result: ev.CheckFinished) -> "Outcome":
        facts = next((each.facts for each in result.evidence if each.kind == "command"), {})
        ran, failed = facts.get("ran"), facts.get("failed", 0)
        passed = None if ran is None else ran - failed
        return cls(result.ok and not failed, result.output, frozenset(facts.get("failing", ())), passed)

    def is_better_than(self, other: "Outcome") -> bool:
        return self.passed is not None and self.passed > (other.passed or 0) and not self.is_worse_than(other)

    def is_worse_than(self, other: "Outcome") -> bool:
        if self.ok or other.ok:
            return not self.ok
        # While nothing passes, as when the tests cannot be imported, no failure is a new one.
        return bool(other.passed) and ((self.passed or 0) < (other.passed or 0) or bool(self.failing - other.failing))
