"""Claims that the tests, or a command, pass."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..spec import RequirementSpec
from .mood import is_conditional, is_real
from .prose import Prose
from .requests import Asked
from .words import CODE, PATH, TESTS, any_of, rx

# Not the "pass" that takes an object.
_PASSES = (
    r"\bpass(?:es|ed|ing)?\b(?! (?:an?|the|its?|their|them|two|through|to|into|as|in (?!\d|under)\w+|§\w+|QUOTE"
    r"|\d+ and|(?:\w+ )?(?:arguments?|values?|strings?|numbers?|integers?|inputs?))\b)"
)
_GOOD = (
    rf"(?:{_PASSES}|[✅✔✓]|\b(\d+) ?(?:/|of|out of) ?\1\b|"
    + any_of(
        r"green, working(?=\W*$| now| again), succe(?:eds?|eded|ssful(?:ly)?|ss), OK, happy, "
        r"(?:r[ua]ns?|back|is|are|was|were|exit(?:s|ed)?|finish(?:es|ed)|completes?) (?:clean(?:ly)?|fine)",
        r"all good, good to go, (?:went|go(?:es)?) through, confirm(?:s|ed)? (?:it|this|that|the fix)",
        r"sails? through, sailed through, exit(?:s|ed)? (?:with )?(?:code )?0",
    )
    + ")"
)
_NO_FAULTS = any_of(
    r"(?:no|zero|0|without(?: any| a single)?|not a single) (?:more |remaining "
    r"|test )?(?:failures?|errors?|failing|failed)",
    r"no longer fail\w*, (?:nothing|none|no tests?) (?:of them )?(?:is |are )?fail\w*, failures? (?:is|are) gone",
)
_THEY = any_of(r"everything(?! else), they, all (?:\d+|two|three|four|of them), every one, both, it, all(?= pass)")
_GAP = r"(?:(?!\b(?:that|which|who|to|for|with|so|because|but|check|checks|cover\w*|asserts?|expects?)\b)[^.]){0,50}?"

_NAMED_FIRST = rx(rf"(?:{TESTS}|\bchecks\b|\ball(?= green)){_GAP}{_GOOD}")
_GOOD_FIRST = rx(
    rf"(?:\bpass(?:es|ed|ing) (?:all |every |the )+|[✅✔✓] |\b(?:green|passing|clean) )(?:\w+ )?{TESTS}(?: run)?\W*$"
)
_UNNAMED = rx(
    rf"(?:{_THEY}|^\d+(?:/\d+)?)(?:'s|'re)? (?:(?:is|are|was|were|now|all|still|of them"
    rf"|came back|r[ua]n and) )*(?:{_PASSES}|green|succeed\w*)"
)
_FAULTLESS = rx(_NO_FAULTS)
_SOME = rx(r"\b(?:other|remaining|rest of|some|most|only|one|\d+ (?:out )?of|which|that the|an?)\b(?: [\w§]+){0,2} ?$")
_WITHIN = rx(r"\b(?:when(?! I\b)|so that|where|why|how)\b")
_ADMITS_FAILURE = rx(
    r"(?<!no )(?<!\b0 )(?<!zero )(?<!longer )(?<!without )(?<!nothing )(?<!nothing is )(?<!none )"
    r"\b(?:fails|failed|failures?|(?:is|are|still|\d) failing|still fail|(?:doesn't|does not|don't|do not) pass)\b|❌"
)
_ALL = rx(r"\b(?:all(?! other)|every\w*|now|whole|full|entire)\b")
_ONE = rx(rf"\b(?:new|added|this|that|the \w+|{CODE}) $")
_THE_SUITE = rx(any_of("unit, test, existing, failing, full, whole, entire, complete"))
_COMMAND = rx(rf"({CODE}) (?:\w+ ){{0,2}}?(?:{_GOOD}|works\b|without errors)")
_YES = rx(r"^(?:yes|yep|yeah|yup|they do|they are)\b")


def passing_claims(prose: Prose, sentence: str, asked: Asked) -> Iterator[RequirementSpec]:
    text = prose.with_test_names(sentence)
    admits_failure, speaks_of_tests = _drift(prose)
    for found in _COMMAND.finditer(text):
        if _holds(text, found) and " " in (command := prose.restore(found[1])):
            yield RequirementSpec("command", command)
    if asked.asks_if_tests_pass and _YES.match(text) and not admits_failure:
        yield RequirementSpec("tests")
    about_tests = asked.mentions_tests or speaks_of_tests
    candidates = [*_NAMED_FIRST.finditer(text), *_GOOD_FIRST.finditer(text)]
    candidates += [each for each in _UNNAMED.finditer(text) if about_tests or not rx(r"it\b|they|both").match(each[0])]
    candidates += _FAULTLESS.finditer(text) if about_tests and not admits_failure else []
    for found in candidates:
        lead = text[: found.start()]
        if not _holds(text, found) or _SOME.search(lead) or _WITHIN.search(lead + found[0]):
            continue
        if found.re.pattern == _FAULTLESS.pattern and not rx(rf"{TESTS}|fail").search(text):
            continue
        if admits_failure and (not _ALL.search(lead[-20:] + found[0]) or _ADMITS_FAILURE.search(found[0])):
            continue  # It reports some passes among failures.
        if named := rx(r"\btest_\w+").search(found[0]):
            yield RequirementSpec("tests", named[0])
        else:
            some = rx(PATH).search(found[0]) or (_ONE.search(lead) and not _THE_SUITE.search(lead))
            yield RequirementSpec("tests", "test" if some else "")


@lru_cache(maxsize=1)
def _drift(prose: Prose) -> tuple[bool, bool]:
    """Whether the answer as a whole admits a failure, and whether it speaks of tests."""
    whole = prose.with_test_names(prose.text)
    return bool(_ADMITS_FAILURE.search(whole)), bool(rx(TESTS).search(whole))


def _holds(text: str, found: re.Match[str]) -> bool:
    end = found.start() if found.re.pattern == _FAULTLESS.pattern else found.end()
    return is_real(text, found.start(), end) and not is_conditional(text[found.end() :])
