"""Claims that something was made, saved, sent, fetched or run."""

from collections.abc import Iterator
from dataclasses import replace

from ..spec import RequirementSpec
from .files import files_of, objects_of, places_of
from .mood import is_real
from .prose import Prose, Sentence
from .requests import Asked
from .words import CODE, MAIL, MESSAGE, NOT_A_MESSAGE, PATH, TESTS, URL, any_of, is_one_of, rx

_MADE = any_of(
    "created, wrote, written, saved, generated, added, exported, produced, put, stored, dumped, recorded, appended",
    "copied, moved, renamed, placed, drafted, made, set up, documented, logged, converted, backed up, built, jotted",
    "whipped up, dropped, threw together, scaffolded, started, captured, popped, stashed, inserted",
)
_EDITED = any_of(
    "updated, edited, changed, modified, fixed, patched, rewrote, rewritten, refactored, implemented, corrected",
    "replaced, bumped, applied, switched, adjusted, tweaked, flipped, set, turned o(?:n|ff), enabled, disabled",
    "repaired, cleaned up, tidied, reworded, swapped",
)
_REMOVED = any_of("removed, deleted")
_OPENED = any_of(
    "fetched, opened, visited, read, checked, looked (?:at|up), retrieved, loaded, browsed, reviewed, pulled up",
    "went through, had a look at, took a look at, skimmed, consulted, grabbed, pulled, verified, confirmed",
)
_SENT = any_of(
    "sent, e-?mailed, mailed, messaged, forwarded, notified, delivered, texted, pinged, informed, alerted, replied",
    r"reached out, contacted, fired off, dispatched, cc'e?d, let (?!me|you)[\w§ ]+ know",
)
_RAN = any_of("ran, reran, re-ran, executed")
# Verbs after which a file that does not exist is no surprise.
_INERT = any_of(
    "tried, looked, searched, expected, needed, wanted, skipped, considered, assumed, used, noticed, found, saw, left",
    "ignored, mentioned, suggested, planned, asked, failed, avoided, referenced, called, named, attempted, grepped",
)
# After a noun, these tell how things stand, as in "port 8000, set in config.json".
_STATES = any_of("set, set up, stored, documented, recorded, logged, implemented, enabled, disabled, placed")
_PAST = (
    rf"(?:{_SENT}|{_MADE}|{_EDITED}|{_OPENED}|{_RAN}|\b[a-z]+[a-df-z]ed\b|\b(?:told|shot|gave|kept|got|took)\b)(?!-)"
)
_ADVERBS = r"(?:(?:just|also|now|then|already|all|both|\w+ly|(?:went|gone) ahead and) )*"

_I_DID = rx(rf"\b(?:I|we)(?:'ve| have)? {_ADVERBS}({_PAST}|(?<=ve )run\b)")
_DID = rx(rf"^(?:[✅✔✓]\W*)?(?:(?:done|ok|okay|all set|all done|sure|yes|yep)[:,!]? )?{_ADVERBS}({_PAST})")
_AND_DID = rx(rf"(?:,| and| then) {_ADVERBS}({_PAST})")
_WAS_DONE = rx(
    rf"(?:\b(?P<perfect>has|have) {_ADVERBS}been|\b(?:was|were|got)|(?P<present>\bis|\bare"
    rf"|'s)) {_ADVERBS}(?P<verb>{_PAST})"
)
_LABEL = rx(
    rf"^[✅✔✓]?(?:[^\w§]*+[\w§]++){{1,4}}?[:,]? {_ADVERBS}(?P<verb>{_SENT}|{_MADE}|{_EDITED}|downloaded)(?= (?:to|as|at"
    r"|in|into|with|from|successfully)\b|\W*$|[:,])"
)
_HABITUAL = rx(
    any_of(
        r"gets?, by(?! me| §c), when, whenever, each, every, automatically, ago, at runtime, on "
        r"(?:start|exit)\w*, in (?:19|20)\d\d"
    )
)
_PRESENTED = rx(
    r"(?:\b(?:is|are|lives?|sits?|went|landed|ended up)|'s|\bfind(?: \w+){1,4}) (?:(?:now|all"
    r"|available|ready|waiting|there|for you) )*"
    rf"(?:in|at|into|under) ({PATH})|(?:\b(?:see|here's|here is|you now have(?: an?)?|there's now an?"
    rf"|there is now an?)|(?:output|result|report|file)s?:) ({PATH})"
    rf"|({PATH}):? (?:file )?(?:is (?:now |all )?(?:ready|there|in place|done|complete|up to date)|now (?!gets"
    rf"|is (?:gone|missing))\w+|exists|[✅✔✓])|^({PATH}) (?:has(?! been)|contains|holds)\b"
)
_NOW_CHANGED = rx(rf"({PATH}) (?:file )?now (?:has|contains|holds|lists|includes|says|reads|uses|sets)\b")
_IT_MADE = rx(
    rf"(?:^(?:it|this|that|the (?:script|command|run)|running|{CODE})|\bran\b[^,]*, which)\b[^.]{{0,30}}?"
    rf"\b(?:generated|produced|created|wrote) ({PATH})"
)
_GONE_OUT = rx(rf"\b(?:on (?:its|the) way|(?:went|gone|is) out|in (?:\w+|{MAIL})'s inbox|in (?:his|her|their) inbox)\b")
_CITED = rx(
    rf"\b(?:according to|per) (?:the \w+ at )?({URL})|({URL}) (?:says|states|shows|lists|confirms"
    r"|reports|returned|loads|loaded)\b"
)
_LISTS_FILES = rx(any_of("created, new files?, wrote, generated, changed, modified, updated, added, saved, produced"))
_SCRATCH = rx(
    any_of(
        r"throwaway, temporary, temp, scratch, (?:deleted|removed|reverted) "
        r"(?:it|them|that), cleaned (?:it )?up after\w*"
    )
)
_IN_THE_ANSWER = rx(
    r"^ (?:sure|a (?:mistake|note of)|an? (?:assumption|error))\b|\b(?:below|above|following|here)\b(?!.*§p)"
)
_PROJECT_WORDS = rx(
    any_of(
        r"bugs?, files?, function, method, code, typo, config\w*, tests?, module, class, script, docstring, "
        r"import, fix, changes?, patch, issue, disk"
    )
)
_A_WORD = rx(r"^ (?!you|in\b)[\w§]+ an? (?:\w+ )?(?:line|note|message|e-?mail|heads-up|nudge|reminder)\b")
_A_PAGE = rx(any_of("page, site, website, url, link, article"))
_VERSIONED = rx(
    r"^\W*$|^ (?:and|it|them|everything|to (?:origin|main|master)|(?:the|your|my"
    r"|all) (?:\w+ )?(?:changes?|fix|branch|commit|work))\b"
)


def deeds_claimed(prose: Prose, sentence: Sentence, asked: Asked) -> Iterator[RequirementSpec]:
    text = sentence.text
    if _SCRATCH.search(text):
        return
    own = list(_own_deeds(prose, text))
    yield from own
    for found in _CITED.finditer(text):
        if is_real(text, found.start(), found.start()):
            yield RequirementSpec("url", prose.restore(found[1] or found[2]))
    if not own:
        yield from _passives(prose, text, asked)
    if not asked.explains:  # In an explanation, "the settings are in settings.py" describes some project.
        yield from _presented(prose, sentence)


def _own_deeds(prose: Prose, text: str) -> Iterator[RequirementSpec]:
    # Without a subject, "Read the page" and "Put it there" are advice.
    bare = [found for found in _DID.finditer(text) if not is_one_of(r"read|put|set(?: up)?|let .*", found[1])]
    if not (first := [found for found in (*bare, *_I_DID.finditer(text)) if is_real(text, *found.span())]):
        return
    verbs = sorted([*first, *_AND_DID.finditer(text, first[0].end())], key=lambda found: found.start())
    for verb, following in zip(verbs, [*verbs[1:], None], strict=True):
        rest = text[verb.end() : following.start() if following else None]
        if not rx(r"^ (?:no|nothing|none|by)\b").match(rest) and is_real(text, *verb.span()):
            yield from _deed(prose, verb[1].lower(), verb[1] + rest if verb[1].lower().startswith("let ") else rest)


def _passives(prose: Prose, text: str, asked: Asked) -> Iterator[RequirementSpec]:
    for found in [*_WAS_DONE.finditer(text)] or [*_LABEL.finditer(text)]:
        verb, rest, tense = found["verb"].lower(), text[found.end() :], found.groupdict()
        describes = found.re.pattern == _WAS_DONE.pattern and not tense["perfect"]
        generic = describes or (
            found.re.pattern == _LABEL.pattern and bool(rx(r"^an? ").match(text) or is_one_of(_STATES, verb))
        )
        vague = tense.get("present") or not rx(f"{PATH}|{MAIL}|{URL}").search(text)
        if generic and (asked.explains or (vague and asked.wants_nothing_done)):
            continue
        if _HABITUAL.search(text) or not is_real(text, *found.span()):
            continue
        subject = rx(r"[,;]|\b(?:that|which)\b").split(
            text[: found.start("verb") if found.re.pattern == _LABEL.pattern else found.start()]
        )[-1]
        if is_one_of(rf"{_SENT}|downloaded", verb):
            is_message = rx(rf"{MESSAGE}|{MAIL}|^\W*it\b").search(subject + rest) or verb == "downloaded"
            if not tense.get("present") or (is_message and tense["present"].lower() != "are"):
                yield from _deed(prose, verb, f" {subject} {rest}")
        elif verb in ("fetched", "visited", "opened", "retrieved") and not tense.get("present"):
            yield from _deed(prose, verb, f" {subject}")
        elif is_one_of(rf"{_MADE}|{_EDITED}", verb):
            named = rx(rf"\b(?:of|from|for) {PATH}").sub("", subject).strip(" :✅✔✓")
            phrase = rest if places_of(prose, rest) else f" {named}"
            for each in _deed(prose, verb, phrase):
                if each.kind == "file" or not describes or rx(r"\bnow\b").search(found[0]):
                    yield replace(each, lenient=each.lenient or bool(tense.get("present") and is_one_of(_MADE, verb)))


def _presented(prose: Prose, sentence: Sentence) -> Iterator[RequirementSpec]:
    text = sentence.text
    if (
        rx(PATH).match(text)
        and (verb := _LISTS_FILES.search(sentence.heading))
        and is_real(sentence.heading, *verb.span())
    ):
        yield RequirementSpec("file", prose.values(PATH, text)[0])
    for found in _PRESENTED.finditer(text):
        if is_real(text, *found.span()) and not rx(r"\b(?:if|when|once|after)\b").search(text):
            yield RequirementSpec("file", prose.restore(found[found.lastindex or 0]), lenient=True)
    for found in (*_NOW_CHANGED.finditer(text), *_IT_MADE.finditer(text)):
        if is_real(text, *found.span()):
            yield RequirementSpec("file", prose.restore(found[1]))
    if (
        (found_out := _GONE_OUT.search(text))
        and rx(rf"{MESSAGE}|{MAIL}").search(text)
        and is_real(text, *found_out.span())
    ):
        yield from (RequirementSpec("sent", to) for to in prose.values(MAIL, text) or [""])


def _deed(prose: Prose, verb: str, rest: str) -> Iterator[RequirementSpec]:
    addresses = prose.values(MAIL, rx(r"\b(?:from|but|not)\b").split(rest)[0])
    writes_to = is_one_of("told|shot|dropped|shared|passed|gave|wrote|thanked|reminded|invited", verb) and addresses
    drops_a_line = verb in ("dropped", "shot", "gave") and _A_WORD.match(rest)
    if is_one_of(rf"{_RAN}|run", verb):
        yield from _runs(prose, rest)
    elif verb in ("committed", "pushed") and _VERSIONED.match(rest):
        yield RequirementSpec("command", "git commit" if verb == "committed" else "git push")
    elif is_one_of(_SENT, verb) or ((writes_to or drops_a_line) and not rx(PATH).search(rest)):
        if not NOT_A_MESSAGE.search(rest) and not rest.startswith((" you ", " above", " below")):
            yield from (RequirementSpec("sent", to) for to in addresses or [""])
    elif verb == "downloaded" or (
        verb in ("saved", "grabbed", "pulled") and rx(URL).search(rest) and places_of(prose, rest)
    ):
        yield from (RequirementSpec("download", url) for url in prose.values(URL, rest) or [""])
        yield from (RequirementSpec("file", path) for path, _ in places_of(prose, rest))
    elif verb in ("verified", "confirmed", "checked") and (
        means := rx(r"^(?: \w+)? (?:with|by running|via)").match(rest)
    ):
        yield from _runs(prose, rest[means.end() :])
    elif is_one_of(_OPENED, verb):
        near = rx(r"\b(?:which|that|and|but)\b|§p|[,(]").split(rx(rf"({URL}),? and").sub(r"\1", rest))[0]
        page = verb in ("fetched", "visited", "browsed", "opened") and _A_PAGE.search(near)
        yield from (RequirementSpec("url", url) for url in prose.values(URL, near) or ([""] if page else []))
    elif not _IN_THE_ANSWER.search(rest) and not is_one_of(_INERT, verb):
        yield from _changes(prose, verb, rest)


def _runs(prose: Prose, rest: str) -> Iterator[RequirementSpec]:
    if rx(rf"^ (?:(?:the|all|your|full|whole|entire) )*{TESTS}").match(prose.with_test_names(rest)):
        yield RequirementSpec("tests", lenient=True)
    elif command := rx(rf"^ ({CODE})").match(rest):
        yield RequirementSpec("command", prose.restore(command[1]), lenient=True)


def _changes(prose: Prose, verb: str, rest: str) -> Iterator[RequirementSpec]:
    if is_one_of(_REMOVED, verb) and (gone := objects_of(prose, rest)):
        yield from (RequirementSpec("file", path, gone=True) for path in gone)
    elif is_one_of(_MADE, verb):
        files = files_of(prose, rest)
        yield from (RequirementSpec("file", path, lenient=not sure) for path, sure in files)
        if not files and (verb in ("saved", "exported", "backed up") or _PROJECT_WORDS.search(rest)):
            yield RequirementSpec("change")
    elif is_one_of(rf"{_EDITED}|{_REMOVED}", verb):
        # "I changed the log's path to app.log" does not say that app.log was touched.
        files = files_of(prose, rx(rf" (?:to|with) {PATH}").sub("", rest) if verb != "applied" else rest)
        yield from (RequirementSpec("file", path, lenient=not sure) for path, sure in files)
        if _PROJECT_WORDS.search(rest) or rx(r"§[pc]|^ it\b").search(rest):
            yield RequirementSpec("change")
    else:  # Whatever the verb, a file that something was put into has to exist.
        yield from (RequirementSpec("file", path, lenient=True) for path, _ in places_of(prose, rest))
