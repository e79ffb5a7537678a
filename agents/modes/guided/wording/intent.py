"""What a request says about tests: whether it is about their failure, and what it permits."""

import re
from collections.abc import Iterable

from .prose import shortened
from .requests import read_request
from .words import TESTS, any_of, rx

_TROUBLE = rx(
    any_of(
        r"fix\w*, bugs?, buggy, fail\w*, broken?, wrong, crash\w*, errors?, repair, debug, "
        r"regress\w+, pass(?:es|ing)?, green, red"
    )
)
_FOLLOW_UP = rx(r"\bfix (?:up )?(?:\w+ ){0,2}(?:imports|references|callers|call sites|usages)\b")
_COSMETIC = rx(any_of(r"typos?, spelling, comments?, docstrings?, wording, format\w*, lint\w*, indent\w*, whitespace"))
_A_TEST = rf"(?:{TESTS}|(?<![^\s`])\S*[._](?:test|spec)\.\w+|assert\w*|expect(?:ed values?|ations?)|snapshots?)"
_REWORK = any_of(
    "remove, delete, drop, skip, disable, xfail, mark, update, change, rewrite, adjust, rename, refactor, correct",
    "edit, port, convert, migrate, relax, loosen, replace, merge, split, move, exclude, deselect, ignore, narrow",
    "simplify, comment out, get rid of, clean up, tidy, ditch, don't (?:want|need)",
)
# Words that lead from the verb to something other than its object.
_ELSEWHERE = any_of("so, until, make, without, not, don't, run, keep, get, fix, leave, but")
_CHANGES_TESTS = rx(
    rf"(?<!not )(?<!n't )(?<!never )(?<!without )(?<!or ){_REWORK}(?: (?!{_ELSEWHERE})[^\s;]*[^\s.;]){{0,6}}?"
    rf" `?(?:\S*/)?{_A_TEST}(?![^.;]*\b(?:must|should) (?:still )?pass)"
    rf"|{_A_TEST}[^.;]{{0,30}}\b(?:is|are) (?:itself )?(?:wrong|outdated|obsolete|stale|incorrect|out of date|flaky)"
    r"|\bfix the (?:test's|tests'|assertion|expect\w+)"
    rf"|{_REWORK}[^;]{{0,100}}\b(?:including|along with|and) (?:its|their|the) tests?\b"
    r"(?! (?:must|should|pass|will|fail|is|are))"
    rf"|\bonly runs? \S*{TESTS}|\bruns? only\b"
)
_WANTS_FAILURE = rx(
    r"\b(?:write|add|create)\b[^.;]{0,30}\b(?:failing test|test (?:that|which) (?:fails"
    r"|reproduces|(?:currently|should) fails?))"
)
_NO_TESTING = rx(r"\b(?:don't|do not|no need to|without) (?:bother )?run(?:ning)? (?:the |any )?tests|\bskip running\b")
_COMMON = frozenset("test tests the and for with not that this py js ts should when from into returns case".split())  # noqa: SIM905


def seeks_repair(request: str) -> bool:
    """Whether the job is to mend behaviour, so that the tests are the measure and not part of the work."""
    text = shortened(request)
    return bool(_TROUBLE.search(_FOLLOW_UP.sub("", text))) and not _COSMETIC.search(text)


def permits_test_changes(request: str) -> bool:
    return bool(_CHANGES_TESTS.search(shortened(request).replace("\u2019", "'")))


def excuses_testing(request: str) -> bool:
    """Whether it wants no test run, or a test that fails."""
    request = shortened(request)
    then_mends = rx(r"(?<!not )(?<!n't )\b(?:fix|implement|make it pass)\b").search(request)
    return bool(_NO_TESTING.search(request) or (_WANTS_FAILURE.search(request) and not then_mends))


def is_about(request: str, failing: Iterable[str]) -> bool:
    """Whether these failing tests are what the request wants mended."""
    if any(each.kind == "tests" and not each.lenient and not each.target for each in read_request(request).wanted):
        return True
    request, names = shortened(request), list(failing)
    # A sentence's first word is its verb: "Add a docstring" is not about test_add.
    said = words_of(rx(r"(?:^|(?<=[.!?] )|(?<=please )|(?<=you )|(?<=and ))\w+").sub("", request))
    cases = {word for name in names for word in words_of(name.rpartition("::")[2].partition(" (")[0])}
    if not seeks_repair(request):
        return (
            bool(said & cases)
            and not _COSMETIC.search(request)
            and bool(rx(r"\b(?:make|implement|should)\b").search(request))
        )
    names_something = re.search(r"`|\w\.\w|\w_\w|\w\(", request)
    return bool(said & words_of(" ".join(names))) or not names_something


def words_of(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}", text)} - _COMMON
