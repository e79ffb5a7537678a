"""What a request plainly asks for."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from .files import files_of, objects_of, places_of
from .mentions import mentioned
from .orders import (
    DERIVE,
    DOWNLOAD,
    EDIT,
    MAKE,
    ONLY_TALK,
    OPEN,
    REMOVE,
    RUN,
    SEND,
    TALK,
    Order,
    is_asserted,
    is_question,
    orders_in,
    wonders,
)
from .prose import Prose
from .wish import Wish
from .words import ABOUT_THE_ADDRESS, CODE, MAIL, MESSAGE, NOT_A_MESSAGE, PATH, TESTS, URL, any_of, is_one_of, rx

_NOTHING_WRITTEN = rx(
    r"\b(?:don't|do not|without) (?:actually )?(?:\w+ or )?(?:creat|writ|sav|chang|touch|edit|modif)\w+"
    r" (?:any(?:thing| files?)(?! else| other)|it\b|the file\b)|\bin (?:the |this )?chat\b|\bin your (?:reply|answer)\b"
)
_NOTHING_SENT = rx(r"\b(?:don't|do not|without) (?:actually )?send|\bi(?:'ll| will) send\b")
_FALLBACK = r"\b(?:or|otherwise|else|fall ?back|failing that|if (?!you (?:can|could))|should (?:it|that))\b[^.§]*"
_ALTERNATIVE = rx(rf"{URL}.*{_FALLBACK}{URL}")
_OTHER_RECIPIENT = rx(rf"{MAIL}.*{_FALLBACK}{MAIL}")
_THAT_PAGE = rx(
    r"(?:open|read|fetch|visit|skim|summari[sz]e) (?:it|that|the (?:page|link))\b|pull (?:it|that) up\b"
    r"|(?:save|get|grab) (?:me )?an? (?:local|offline) copy"
)
_CORRECTION = rx(rf"\b(?:actually|wait|sorry|oops|i mean|make that|correction)\b[^.§]{{0,40}}({PATH}|{MAIL}|{URL})")
_A_TEXT = any_of(
    "haiku, poem, limerick, song, story, joke, tweet, slogan, plan, outline, template, example, sample, sentences?",
    r"(?:commit|error|status) message, (?:pr|pull request) \w+, release notes?, paragraph, stand-?up \w+, draft",
)
_COMPOSES = rx(
    rf"\b(?:write|draft|give|suggest|compose|make up|come up with|need|what would)\b[^.§]{{0,30}}{_A_TEXT}|"
    + any_of("translate, rephrase, reword, paraphrase, proofread, outline, role-?play, pretend, grammar, repeat, draft")
    + r"|\b(?:help me|how (?:do|should|can) i) (?:word|phrase|say|write|reply)\b|\bwhat should i (?:say|write)\b"
)

_PASSING = any_of(
    "pass(?:es|ing)?(?! an? | the ), green, succeeds?, exits? (?:with )?(?:0|zero|cleanly), clean(?:ly)?",
    "work(?:s|ing)?",
    "without (?:any )?(?:errors?|failures?|crashing), stops? (?:failing|crashing), happy, runs(?=\\W*$)",
)
_FAILING = any_of("fail(?:s|ed|ing|ures?)?, broken?, red")
_GAP = r"(?: [\w§']+){0,4}?"
_TESTS_PASS = rx(rf"(?:{TESTS}|\bbuild\b){_GAP} {_PASSING}|\b(?:green|clean|passing) (?:\w+ )?(?:{TESTS}|build)")
_THEY_PASS = rx(rf"^(?: sure)? (?:it(?:'s)?|them|they(?:'re)?|everything|us|this)\b{_GAP} {_PASSING}")
_MUST = rf" (?:must|needs? to|ha(?:s|ve) to|should)(?: \w+){{0,2}} {_PASSING}"
_MUST_PASS = rx(TESTS + _MUST)
_FAILING_TESTS = rx(rf"{_FAILING} (?:\w+ )?(?:{TESTS}|build)|(?:{TESTS}|\bbuild\b){_GAP} {_FAILING}")
_THE_TESTS = rx(rf"^ (?:(?:the|all|my|our|this|that|whole|full|entire) )*{TESTS}(?!'| name| doc| comment| file| data)")
_IT = rx(r"^(?: (?:it|them|that|this|the (?:bug|code|cause)))?\W*(?:please|thanks|for me)?\W*$")
_GOAL = rx(r"^(?:make|get|ensure|keep|turn|need|verify that|check that|confirm)\b|\b(?:so|until|such that)\b")
_A_BUG = rx(any_of("bugs?, errors?, crash, failures?, problem, issue"))
_ONLY_ASKS = rx(any_of("if, whether, why"))


@dataclass(frozen=True)
class Asked:
    wanted: tuple[Wish, ...]
    # Changes to existing files, which an answer may show to be needless.
    edits: tuple[Wish, ...]
    # What it only mentions. That should be dealt with, unless the answer says why not.
    implied: tuple[Wish, ...]
    # It asks for a text, so the answer's words are that text and no report.
    composes: bool
    # It seeks knowledge, so the answer will describe things rather than report work.
    explains: bool

    @property
    def wants_nothing_done(self) -> bool:
        return not (self.wanted or self.edits or self.implied)


@lru_cache(maxsize=32)
def read_request(request: str) -> Asked:
    prose = Prose(request)
    orders, sentences = orders_in(prose), [sentence.text for sentence in prose.sentences]
    wanted = [
        each for order in orders for each in (*_checks(prose, order), *_things(prose, order)) if not order.after_a_pass
    ]
    if rx(rf"\b(?:it|that|which){_MUST}").search(prose.text):
        wanted = [replace(each, lenient=False) if each.kind in ("command", "tests") else each for each in wanted]
    demands = " ".join(ONLY_TALK.split(text)[0] for text in sentences if is_asserted(text))
    wanted += [Wish("tests")] if _MUST_PASS.search(demands) else []
    wanted += [Wish("command", command) for command in prose.values(f"{CODE}(?={_MUST})", demands) if " " in command]
    if _OTHER_RECIPIENT.search(prose.text):
        wanted = [Wish("sent") if each.kind == "sent" else each for each in wanted]
    implied = [] if prose.has_code or any(map(is_question, sentences)) else list(mentioned(prose, orders))
    if _ALTERNATIVE.search(prose.text) or _OTHER_RECIPIENT.search(prose.text):
        implied = [each if each.kind == "file" else Wish(each.kind) for each in implied]
    if corrected := _CORRECTION.search(prose.text):
        earlier = prose.values(rf"{corrected[1][:2]}\d+", prose.text[: corrected.start()])[-1:]
        later = prose.restore(corrected[1])
        if not rx(r"\b(?:also|too|as well|and)\b").search(prose.text[corrected.start() :]):
            wanted = [replace(each, target=later) if each.target in earlier else each for each in wanted]
            implied = [each for each in implied if each.target not in earlier]
    barred = {"file", "change"} if _NOTHING_WRITTEN.search(prose.text) else set()
    barred |= {"sent"} if _NOTHING_SENT.search(prose.text) else set()
    edits = [each for order in orders for each in _edits(prose, order)]
    verbs = [order.verb for order in orders]
    talks = [is_one_of(TALK, verb) for verb in verbs]
    return Asked(
        wanted=tuple(each for each in wanted if each.kind not in barred),
        edits=tuple(each for each in edits if each.kind not in barred),
        implied=tuple(each for each in implied if each.kind not in barred),
        composes=not wanted and bool(_COMPOSES.search(prose.text)) and all(each.lenient for each in edits),
        explains=not (implied and "give" in verbs)
        and all(talks)
        and (bool(talks) or any(map(wonders, sentences)) or not is_asserted(prose.text)),
    )


def _things(prose: Prose, order: Order) -> Iterator[Wish]:
    verb, told = order.verb, ONLY_TALK.split(order.rest, maxsplit=1)[0]
    urls, places = prose.values(URL, told), places_of(prose, told)
    if not urls and _THAT_PAGE.match(f"{verb}{told}") and not rx(PATH).search(prose.text.split("§u")[0]):
        urls = prose.values(URL, prose.text)[-1:]
    any_will_do = bool(_ALTERNATIVE.search(prose.text))
    copies = (
        urls
        and not rx("summar|note|link|title").search(told)
        and (places or rx(r"\b(?:copy|locally|disk)\b").search(told))
    )
    if verb in ("download", "mirror") or (copies and is_one_of(rf"{DOWNLOAD}|save|fetch|need", verb)):
        urls = urls or prose.values(URL, prose.text)[:1]
        yield from (Wish("download", url) for url in (urls if urls and not any_will_do else [""]))
        yield from (Wish("file", path) for path, _ in places)
        return
    if is_one_of(rf"{OPEN}|{DOWNLOAD}|summari[sz]e|compare", verb) and not ABOUT_THE_ADDRESS.search(
        rx(r",| and ").split(told)[0]
    ):
        yield from (Wish("url", "" if any_will_do else url) for url in urls)
    yield from _files(prose, order)
    if is_one_of(rf"{SEND}|drop|write", verb):
        yield from _messages(prose, verb, told)


def _files(prose: Prose, order: Order) -> Iterator[Wish]:
    verb, rest = order.verb, rx(r"\b(?:asking|telling|reminding)\b").split(order.rest)[0]
    if verb == "make" and (rest.startswith(" sure") or rx(_PASSING).search(rest)):
        if rx(r"\bexists?\b").search(rest):
            yield from (Wish("file", path, lenient=True) for path in prose.values(PATH, rest))
    elif verb in ("need", "give", "get", "keep"):
        yield from (
            Wish("file", path, lenient=True)
            for path, _ in files_of(prose, rest)
            if verb != "give" or rx(" an? ").search(rest)
        )
    elif verb in ("start", "build", "compile") and objects_of(prose, rest):
        return
    elif is_one_of(MAKE, verb) and _IT.match(rest):
        yield from (
            Wish("file", path, lenient=True) for path in prose.values(f"(?:(?<=called )|(?<=named )){PATH}", prose.text)
        )
    elif is_one_of(MAKE, verb):
        sources = objects_of(prose, rest) if verb in ("convert", "copy", "move", "duplicate", "back up") else []
        yield from (Wish("file", path, lenient=not sure) for path, sure in files_of(prose, rest) if path not in sources)
    elif is_one_of(DERIVE, verb):
        into = bool(rx(rf"\b(?:to|into|as) (?:\w+ ){{0,3}}{PATH}").search(rest))
        if into or verb not in ("list", "count", "sum", "total", "describe"):
            yield from (Wish("file", path, lenient=not into) for path, _ in places_of(prose, rest))
    elif is_one_of(REMOVE, verb):
        yield from (Wish("file", path) for path in objects_of(prose, rest))


def _edits(prose: Prose, order: Order) -> Iterator[Wish]:
    if not is_one_of(rf"{EDIT}|{REMOVE}|add|rename", order.verb):
        return
    if is_one_of(EDIT, order.verb) and not _A_BUG.search(order.rest):  # A bug may lie elsewhere than it shows.
        subject = rx(r" (?:to|with) ").split(order.rest, maxsplit=1)[0]
        yield from (Wish("file", path) for path, sure in files_of(prose, subject) if sure)
    yield Wish("change", lenient=not rx(PATH).search(order.rest))


def _checks(prose: Prose, order: Order) -> Iterator[Wish]:
    verb, rest = order.verb, prose.with_test_names(order.rest)
    if is_one_of(RUN, verb):
        if _THE_TESTS.match(rest):
            yield Wish("tests", lenient=True)
        elif command := rx(rf"^:? ({CODE})").match(rest):
            yield Wish("command", prose.restore(command[1]), lenient=True)
    if is_one_of(TALK, verb) or _ONLY_ASKS.search(rest):
        return
    aims, about_tests = _GOAL.search(verb + rest), rx(TESTS).search(prose.with_test_names(prose.text))
    commands = prose.values(rf"{CODE}(?={_GAP} {_PASSING})", order.rest) if aims else []
    if aims and _THEY_PASS.match(rest) and not about_tests:
        commands = prose.values(CODE, prose.text)[-1:]
    if commands := [command for command in commands if " " in command or "/" in command]:
        yield from (Wish("command", command) for command in commands)
        return
    mends = verb in ("fix", "repair", "sort out", "resolve") and (
        _THE_TESTS.match(rest)
        or _FAILING_TESTS.search(rest)
        or (_IT.match(rest) and _FAILING_TESTS.search(prose.with_test_names(prose.text)))
    )
    if mends or (aims and (_TESTS_PASS.search(rest) or (_THEY_PASS.match(rest) and about_tests))):
        named = rx(r"\btest_\w+").search(rest)
        yield Wish("tests", named[0] if named else "")


def _messages(prose: Prose, verb: str, told: str) -> Iterator[Wish]:
    if told.startswith((" me ", " us ")) or (verb == "write" and not rx(rf"^ to {MAIL}").match(told)):
        return
    addressing = rx(
        r"\b(?:that|saying|about|from|with(?! §m)|mentioning|not|but|leave|leaving|except|asking)\b(?!.* to §m)"
    ).split(told)[0]
    if addresses := prose.values(MAIL, addressing):
        yield from (Wish("sent", address) for address in addresses)
    elif not NOT_A_MESSAGE.search(told) and not rx(r"^ (?:e-?mails|messages)\b").match(told):
        plainly = verb in ("email", "e-mail", "mail", "notify", "dm")
        if plainly or (verb in ("send", "forward", "shoot") and rx(rf"{MESSAGE}|^ it\b").search(told)):
            yield Wish("sent")
