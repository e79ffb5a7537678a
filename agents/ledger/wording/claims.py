"""What a final answer claims to have happened."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from ..wanted import Wanted
from .files import files_of
from .prose import CODE, MAIL, PATH, URL, Prose, Sentence, rx
from .requests import TESTS, Asked

_MADE = (
    "created|wrote|written|saved|generated|added|exported|produced|put|stored|dumped|recorded|appended|copied|moved"
    "|renamed|placed|drafted|made|set up|documented|logged|converted"
)
_EDITED = (
    "updated|edited|changed|modified|fixed|patched|rewrote|rewritten|refactored|implemented|corrected|replaced|bumped"
    "|applied|removed|deleted|switched|adjusted"
)
_OPENED = "fetched|opened|visited|read|checked|looked at|retrieved|loaded|browsed|reviewed|pulled up|went through"
_SENT = "sent|e-?mailed|mailed|messaged|forwarded|notified|delivered|texted|pinged"
_PAST = rf"(?:{_MADE}|{_EDITED}|{_OPENED}|{_SENT}|downloaded|grabbed|pulled|ran|reran|re-ran|executed|committed|pushed)\b(?!-)"
_ADVERBS = r"(?:(?:just|also|now|then|already|all|both|successfully|finally|(?:went|gone) ahead and) )*"

_I_DID = rx(rf"\b(?:I|we)(?:'ve| have)? {_ADVERBS}({_PAST}|run\b)")
_DID = rx(rf"(?:^|^(?:done|ok|okay|all set|all done|sure|yes)[:,!]? ){_ADVERBS}({_PAST})")
_AND_DID = rx(rf"(?:,| and| then) {_ADVERBS}({_PAST})")
_WAS_DONE = rx(rf"(?:\b(has|have) {_ADVERBS}been|\b(was|were)|(\bis|\bare|'s)) {_ADVERBS}({_PAST})")
_LABEL = rx(
    rf"^((?:[\w§]+ ){{1,3}}){_ADVERBS}(created|saved|written|generated|exported|updated|downloaded|sent|delivered)\b(?= (?:to|as|at|in|successfully)\b|\W*$|:)"
)
_FOUND_IN = rx(
    rf"\b(?:(?:is|are|'s) (?:now |all )?(?:available |ready |waiting )?|(?:'ll|will|can) find (?:\w+ ){{1,4}})(?:in|at) ({PATH})|({PATH}) (?:is ready|now (?:exists|contains|has|holds|lists))"
)

_UNREAL = rx(
    r"\b(?:if|whether|unless|until|once(?! (?:I|more|again))|would|could|should|might|may|will|must|cannot|can't|suppose"
    r"|imagine|assum\w+|expect\w*|hop\w+|wants?|needs? to|to (?:ensure|make|get|confirm|verify|check|see)|make sure"
    r"|ensure|ensures|requires?|means|only when|whenever|says?|said|claim\w*|stat(?:es|ed)|according to|told|mentions?"
    r"|checks that|let me|let's|before|aim|goal|ideally|usually|typically|normally|example)\b|'ll\b|'d\b"
)
_NEGATIVE = rx(r"\b(?:not|no|never|none|nothing|neither|nor|unable|without|failed to)\b|n't\b")
_CONDITION = rx(
    r"^[\w ]{0,24}?\b(?:if|when|once|unless|after you|provided|as long as|only|except|apart from|aside from|but one|other than|by|before|because of)\b"
)
_PLANS = rx(
    r"\b(?:would|could|should|will|to do|todo|next|steps?|plan|suggest\w*|example|options?|history|commits?|changelog|log|if|draft)\b"
)
_CLAUSE = rx(r",? (?:but|however|although|though|while)\b|, (?:and|so)\b")

_PASS = r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?|successful(?:ly)?|OK|clean(?:ly)?|happy)"
_BRIDGE = r"(?:(?:now|all|still|both|are|is|were|was|have|has|do|does|ran|runs?|run|and|they|it|came|comes?|back|went|again|fully|completed|finished|in|§p\d+|§c\d+|\(\S+\)|\d+(?:/\d+)?)[,:]? )*"
_TESTS_PASS = rx(
    rf"\b(?:{TESTS}|checks|everything|all (?:\d+|three|two|of them)|test (?:run|cases?|results?))(?:'s)?[:,]? {_BRIDGE}(?:{_PASS}\b(?! (?:an?|the|its?|their|two|through|to|into|§\w+|QUOTE)\b)|[✅✔✓])"
    rf"|\ball green\b|\b(?:passes|passed|passing) (?:all |every |the )+(?:\w+ )?{TESTS}\b|^\d+(?:/\d+)? pass(?:ed|ing)\b"
)
_NO_FAILURES = rx(
    rf"\b(?:no|zero|0) (?:more |remaining )?(?:failing {TESTS}|test failures|{TESTS} (?:are )?fail\w*)|\b{TESTS} (?:\w+ )?no longer fail|\b{TESTS}\b.* (?:no|zero|0|without) failures"
)
_SOME = rx(r"\b(?:other|remaining|rest of|some|most|only|one|\d+ (?:out )?of|which|that the|a)\b(?: [\w§]+){0,2} ?$")
_STILL_FAILS = rx(
    r"(?<!no )(?<!0 )(?<!zero )(?<!longer )\b(?:fails|failed|failures?|(?:is|are|still) failing|still fail|(?:doesn't|does not|don't|do not) pass)\b"
)
_COMMAND_PASSES = rx(
    rf"({CODE}) (?:now |also |is |still )*(?:pass(?:es|ed)\b(?! (?:an?|the|it)\b)|succeed(?:s|ed)|exit(?:s|ed) (?:with )?(?:code )?0|r[ua]ns? (?:clean|success)|green|clean\b)"
)
_PROJECT_WORDS = rx(
    r"\b(?:bug|file|files|function|method|code|typo|config\w*|test|tests|module|class|script|docstring|import|fix|changes?|patch|issue|disk)\b"
)
_DONE = rx(
    r"^(?:all |it's |that's |this is )?(?:done|fixed|all set|finished|completed?|sorted|resolved)\b(?! (?:by|in|with) )"
)
_NO_CHANGE = rx(
    r"\balready\b|\bno (?:changes?|edits?|typos?|bugs?)\b|\bnothing (?:to|needed|was)\b|\b(?:haven't|have not|didn't|did not) (?:\w+ )?(?:chang|edit|modif|touch|sav|writ|appl)"
)


@dataclass(frozen=True)
class Claimed:
    wanted: tuple[Wanted, ...]
    # The answer is a question back to the user, and nothing else.
    only_asks: bool


@lru_cache(maxsize=32)
def read_claims(answer: str, asked: Asked) -> Claimed:
    prose = Prose(answer)
    whole = " ".join(sentence.text for sentence in prose.sentences)
    found = [
        replace(each, source="claim", wording=prose.restore(sentence.text))
        for sentence in prose.sentences
        if not sentence.text.endswith("?")
        and not sentence.text.startswith("[ ]")
        and not _PLANS.search(sentence.heading)
        for each in (*_checks(prose, sentence.text, whole), *_acts(prose, sentence, asked))
    ]
    done = any(_DONE.match(sentence.text) for sentence in prose.sentences)
    if done and asked.edits:
        found.append(Wanted("change", source="claim"))
    # Code that the user pasted is changed in the answer, not on disk.
    if asked.has_code or _NO_CHANGE.search(whole) or (prose.has_code and not asked.edits):
        found = [each for each in found if each.kind != "change"]
    return Claimed(tuple(found), only_asks=whole.endswith("?") and not done and not found)


def _is_real(text: str, start: int, end: int) -> bool:
    """Whether the words between `start` and `end` are asserted: not supposed, reported or denied."""
    lead = text[:start]
    clause = _CLAUSE.split(lead)[-1]
    # "To make it pass, I changed the sign" opens with a purpose and goes on with a fact.
    opening = rx(r"^(?:to|in order to|as (?:you )?\w+|before \w+ing)\b[^,]*, ").sub("", clause)
    supposed = rx(r"^(?:if|once|when(?! I)|after you|suppose|unless)\b").match(lead)
    return not (supposed or _UNREAL.search(opening) or _NEGATIVE.search(opening.rpartition(",")[2] + text[start:end]))


def _checks(prose: Prose, text: str, whole: str) -> Iterator[Wanted]:
    for found in _COMMAND_PASSES.finditer(text):
        command = prose.restore(found[1])
        if (
            _is_real(text, *found.span())
            and not _CONDITION.match(text[found.end() :])
            and rx(r" |^pytest$").search(command)
        ):
            yield Wanted("command", command)
    text = rx(rf"{CODE}|{PATH}").sub(
        lambda mark: name if rx(r"test_\w+").fullmatch(name := prose.restore(mark[0])) else mark[0], text
    )
    for found in (*_TESTS_PASS.finditer(text), *_NO_FAILURES.finditer(text)):
        lead, rest = text[: found.start()], text[found.end() :]
        real = _is_real(text, found.start(), found.start() if found.re is _NO_FAILURES else found.end())
        if (
            not real
            or _CONDITION.match(rest)
            or _SOME.search(lead)
            or rx(r"\b(?:when|so that|where)\b(?! I)").search(lead)
        ):
            continue
        if _STILL_FAILS.search(whole) and not rx(r"\b(?:all|every\w*|now)\b").search(lead[-20:] + found[0]):
            continue  # It reports some passes among failures.
        named = rx(r"\btest_\w+").search(found[0])
        one = rx(r"\b(?:new|added|this|that|the \w+|§\w+) $").search(lead) and not rx(
            r"\b(?:all|whole|full|entire|unit|test|existing|failing)\b"
        ).search(lead)
        yield Wanted("tests", named[0] if named else "test" if one or "§p" in found[0] else "")


def _acts(prose: Prose, sentence: Sentence, asked: Asked) -> Iterator[Wanted]:
    text = sentence.text
    own = [found for found in (*_I_DID.finditer(text), _DID.search(text)) if found and _is_real(text, *found.span())]
    # Without a subject, "Read the page" and "Put it there" are advice.
    own = [
        found for found in own if found.re is _I_DID or (asked.orders and not rx("read|put|set up").fullmatch(found[1]))
    ]
    if own:
        verbs = sorted([*own, *_AND_DID.finditer(text, own[0].end())], key=lambda found: found.start())
        for verb, following in zip(verbs, [*verbs[1:], None], strict=True):
            rest = text[verb.end() : following.start() if following else None]
            if not rx(r"^ (?:no|nothing|none|by)\b").match(rest) and _is_real(text, *verb.span()):
                yield from _act(prose, verb[1].lower(), rest)
    if not asked.orders and not rx(r"\b(?:has|have) (?:\w+ )?been\b").search(text):
        return  # In an explanation, "logs are written to app.log" describes the project.
    if not own:
        yield from _passives(prose, text)
    if (
        rx(PATH).match(text)
        and rx(r"\b(?:created|new files?|wrote|generated|changed|modified|updated)\b").search(sentence.heading)
        and not _NEGATIVE.search(sentence.heading)
    ):
        yield Wanted("file", prose.values(PATH, text)[0])
    for found in _FOUND_IN.finditer(text):
        if not _NEGATIVE.search(text[: found.end()]) and not rx(r"\b(?:if|when|once|after|would)\b").search(text):
            yield Wanted("file", prose.restore(found[1] or found[2]), lenient=True)


def _passives(prose: Prose, text: str) -> Iterator[Wanted]:
    for found in [*_WAS_DONE.finditer(text)] or [*_LABEL.finditer(text)]:
        rest, verb = text[found.end() :], found[found.lastindex or 0].lower()
        subject = found[1] if found.re is _LABEL else rx(r"[,:]|\b(?:that|which)\b").split(text[: found.start()])[-1]
        habitual = rx(
            r"\b(?:by|when|whenever|each|every|automatically|ago|at runtime|on (?:start|exit)\w*|in (?:19|20)\d\d|commit)\b"
        ).search(text)
        if habitual or not _is_real(text, *found.span()):
            continue
        present = found.re is _WAS_DONE and found[3]
        if rx(_SENT).fullmatch(verb) or verb == "downloaded":
            if not present or not rx(r"\bare\b").match(found[3]):
                yield from _act(prose, verb, f" {subject} {rest}")
        elif rx(rf"{_MADE}|{_EDITED}").fullmatch(verb):
            named = rx(rf"\b(?:in|of|from|for|to) {PATH}").sub("", subject)
            phrase = (
                f" {named.strip()}" if rx(PATH).search(named) and not rx(rf"^ (?:to|as) {PATH}").match(rest) else rest
            )
            for each in _act(prose, verb, phrase if rx(PATH).search(phrase) else f" {subject}"):
                if each.kind == "file" or not (present or (found.re is _WAS_DONE and found[2])):
                    yield replace(each, lenient=each.lenient or bool(present))


def _act(prose: Prose, verb: str, rest: str) -> Iterator[Wanted]:
    if verb in ("ran", "run", "reran", "re-ran", "executed"):
        if rx(rf"^ (?:(?:the|all|your|full|whole|entire) )*{TESTS}\b").match(rest):
            yield Wanted("tests", lenient=True)
        elif command := rx(rf"^ ({CODE})").match(rest):
            yield Wanted("command", prose.restore(command[1]), lenient=True)
    elif verb in ("committed", "pushed"):
        if rx(
            r"^\W*$|^ (?:and|it|them|everything|to (?:origin|main|master)|(?:the|your|my|all) (?:\w+ )?(?:changes?|fix|branch|commit|work))\b"
        ).match(rest):
            yield Wanted("command", "git commit" if verb == "committed" else "git push")
    elif rx(_SENT).fullmatch(verb):
        if not rx(
            r"\b(?:request|signal|SIG\w+|packet|header|payload|output|argument|stdout|stderr)s?\b|^ you\b"
        ).search(rest):
            yield from (
                Wanted("sent", to) for to in prose.values(MAIL, rx(r"\b(?:from|but|not)\b").split(rest)[0]) or [""]
            )
    elif verb == "downloaded" or (verb in ("saved", "grabbed", "pulled") and rx(rf"^ {URL}").match(rest)):
        yield from (Wanted("download", url) for url in prose.values(URL, rest) or [""])
        yield from (Wanted("file", path) for path, _ in files_of(prose, rest) if " from " not in rest)
    elif rx(rf"{_OPENED}|grabbed|pulled").fullmatch(verb):
        near = rx(r"\b(?:which|that|it|and|but|§p\d+)\b|§p|[,(]").split(rx(rf"({URL}),? and").sub(r"\1", rest))[0]
        page = verb in ("fetched", "visited", "browsed", "opened") and rx(
            r"\b(?:page|site|website|url|link|article)\b"
        ).search(near)
        yield from (Wanted("url", url) for url in prose.values(URL, near) or ([""] if page else []))
    else:
        yield from _changes(prose, verb, rest)


def _changes(prose: Prose, verb: str, rest: str) -> Iterator[Wanted]:
    if rx(
        r"^ (?:sure|a (?:mistake|note of)|an? (?:assumption|error))\b|\b(?:below|above|following|here)\b(?!.*§p)"
    ).search(rest):
        return
    made = bool(rx(_MADE).fullmatch(verb))
    files = [] if verb in ("removed", "deleted", "replaced") else files_of(prose, rest)
    for path, sure in files:
        # "I changed the log's path to app.log" does not say that app.log was touched.
        if (
            made
            or not rx(rf"\bto {PATH}").search(rest)
            or (rx(rf"^ (?:the )?{PATH}").match(rest) and path == prose.values(PATH, rest)[0])
        ):
            yield Wanted("file", path, lenient=not sure)
    if not files and (
        verb in ("saved", "exported") or _PROJECT_WORDS.search(rest) or (not made and rx(r"§[pc]|^ it\b").search(rest))
    ):
        yield Wanted("change")
