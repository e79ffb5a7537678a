"""What a request plainly asks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ..wanted import Wanted
from .files import files_of
from .prose import CODE, MAIL, PATH, URL, Prose, Sentence, rx

_MAKE = (
    "create|write|make|generate|save|add|produce|export|put|draft|store|dump|record|output|touch|scaffold|append|copy"
    "|move|rename|convert|jot|note|drop|stick|set up|whip up|summari[sz]e|document|list|translate|extract|prepare"
)
_EDIT = (
    "fix|repair|update|edit|change|modify|rewrite|correct|refactor|implement|replace|remove|delete|set|bump|patch"
    "|sort out|clean up|resolve|turn|switch|enable|disable|simplify|adjust|tweak|debug"
)
_OPEN = "open|fetch|visit|read|look at|look up|have a look at|take a look at|check|go to|browse|load|review|pull up"
_DOWNLOAD = "download|grab|pull|get|retrieve"
_SEND = "send|e-?mail|mail|message|forward|notify|text|dm|ping|reply|tell|let|shoot|fire off|remind"
_OTHER = "run|rerun|re-run|execute|ensure|verify|confirm|keep|commit|explain|show|give|skip"
_VERB = rf"(?:{_MAKE}|{_EDIT}|{_OPEN}|{_DOWNLOAD}|{_SEND}|{_OTHER})\b(?!-)"
_FILLER = (
    r"(?:please|pls|plz|kindly|just|now|also|then|first|next|finally|lastly|quickly|and|but|so|ok|okay|afterwards)"
)
_POLITE = (
    r"(?:(?:can|could|would|will) (?:you|u|we)|any chance you (?:can|could)|(?:i|we)(?:'d| would)? (?:need|want|like|love)"
    r"(?: you)? to|you (?:should|need to|must)|let's|go ahead and|be sure to|remember to|don't forget to|help me|try to)"
)
_LEAD = rf"(?:(?:{_FILLER}|{_POLITE}),? )*"

_ORDER = rx(rf"^{_LEAD}({_VERB})(.*)")
_JOINT = rx(rf"(?:,|:| and| then| but| &|,? so)(?= {_LEAD}(?:{_VERB}|don't|do not|never))")
_QUESTION = rx(
    r"^(?:how|what|why|when(?! you)|where|which|who|whose|should|shall|is|are|was|were|does|did|do (?:i|we|you|they)"
    r"|has|have (?:i|we|you)|(?:can|could|would|will|may) (?!you\b|u\b|we\b))\b"
)
_SUPPOSING = rx(
    r"^(?:if(?! you (?:can|could|don't mind|have))|suppose|imagine|unless|hypothetically|say|assuming|in case)\b"
)
_ONLY_TALK = rx(
    r"\b(?:how (?:to|i|we|you|one|would|do|can)|whether|what (?:would|happens)|(?:used|going|about|plan(?:ning)?|tried|me) to"
    r"|(?:function|script|program|class|method|code|command|tool|cli|endpoint|test)s? (?:that|which|to|should)"
    r"|(?:says?|said|reads|wrote|asked|told \w+)(?=[:,])|i(?:'ll| will| might| may| usually))\b"
)
_NEGATED = rx(rf"^{_LEAD}(?:don't|do not|never|no need|avoid|you don't|i don't)\b(?! forget)")
_DOUBTFUL = rx(r"\b(?:if (?:needed|necessary|there|it|they|any|missing)|only if|unless|later|tomorrow)\b")
_IN_CHAT = rx(r"\b(?:here in (?:the )?chat|in (?:the |this )?chat|in your (?:reply|answer))\b")
_NEED = rx(rf"^(?:i|we)(?:'d| would)? (?:need|want|like|love)( (?:an?|the|two|three) .*| {PATH}.*)")
_NOTHING_WRITTEN = rx(
    r"\b(?:don't|do not|without) (?:actually )?(?:\w+ or )?(?:creat|writ|sav|chang|touch|edit|modif)\w+ (?:any|it\b|the file\b)"
)
_NOTHING_SENT = rx(r"\b(?:don't|do not|without) (?:actually )?send")

TESTS = r"(?:(?:unit ?)?tests?|specs?|(?:test )?suite|pytest|test_\w+|CI)"
_PASSING = r"(?:pass(?:es|ing)?|green|succeeds?|exits? (?:with )?(?:0|zero|cleanly)|runs? clean(?:ly)?|clean|works?)"
_FAILING = r"(?:fail(?:s|ed|ing|ures?)?|broken?|red)"
_TESTS_PASS = rx(rf"\b{TESTS}\b(?: [\w§']+){{0,4}}? {_PASSING}\b(?! (?:a|an|the)\b)")
_GOAL = rx(r"^(?:make|get|ensure|keep|turn|verify that|confirm)\b|\b(?:so|until|such that)\b")
_MUST_PASS = rx(
    rf"\b(?:(?:need|want) .*\b{TESTS}\b.* {_PASSING}|{TESTS} (?:must|needs? to|ha(?:s|ve) to|should) (?:\w+ ){{0,2}}{_PASSING})\b"
)
_FAILING_TESTS = rx(rf"\b{_FAILING} (?:\w+ )?{TESTS}\b|\b{TESTS}\b(?: [\w§']+){{0,4}}? {_FAILING}\b")
_MEND = rx(r"^(?:fix|repair|sort out|resolve)$")
_THE_TESTS = rx(
    rf"^ (?:(?:the|all|my|our|this|that|whole|full|entire|project's) )*{TESTS}\b(?!')(?! (?:name|doc|comment))"
)
_MESSAGE = rx(r"\b(?:e-?mail|message|mail|note|reminder|invit\w+|reply|update|summary|report|memo|know)\b")
_NO_MESSAGE = rx(r"^ (?:me|us)\b|\b(?:request|signal|packet|header|payload|output|function|stdout|stderr)s?\b")


@dataclass(frozen=True)
class Asked:
    wanted: tuple[Wanted, ...]
    # Whether it tells the agent to do something, and whether that is to change the project.
    orders: bool
    edits: bool
    has_code: bool


@lru_cache(maxsize=32)
def read_request(request: str) -> Asked:
    prose = Prose(request)
    whole = " ".join(sentence.text for sentence in prose.sentences)
    orders = [order for sentence in prose.sentences for order in _orders(sentence)]
    wanted = [each for verb, rest in orders for each in _wanted_by(prose, verb, rest, whole)]
    if any(_MUST_PASS.search(each.text) and not _asks_or_supposes(each.text) for each in prose.sentences):
        wanted.append(Wanted("tests"))
    in_chat = bool(_NOTHING_WRITTEN.search(whole) or _IN_CHAT.search(whole))
    barred = {"file"} if in_chat else set()
    barred |= {"sent"} if _NOTHING_SENT.search(whole) else set()
    acts = [verb for verb, _ in orders if verb not in ("explain", "show", "tell", "give", "list", "read", "review")]
    edits = any(rx(rf"{_EDIT}|add|rename").fullmatch(verb) for verb in acts) and not in_chat
    return Asked(tuple(each for each in wanted if each.kind not in barred), bool(acts), edits, prose.has_code)


def _asks_or_supposes(text: str) -> bool:
    text = rx(rf"^(?:{_FILLER},? )*").sub("", text)
    return bool(_QUESTION.match(text) or _SUPPOSING.match(text))


def _orders(sentence: Sentence) -> Iterator[tuple[str, str]]:
    """Each imperative in a sentence, as its verb and the words after it."""
    heading = sentence.heading
    if (
        _asks_or_supposes(sentence.text)
        or _asks_or_supposes(heading)
        or _NEGATED.match(heading)
        or _ONLY_TALK.search(heading)
    ):
        return
    if rx(PATH).match(sentence.text) and (listing := _ORDER.match(heading)) and "file" in listing[2]:
        yield listing[1].lower(), f" {sentence.text}"
    if need := _NEED.match(sentence.text):
        yield "need", need[1]
    under_talk, position = False, 0
    for end, joint in [*((found.start(), found[0]) for found in _JOINT.finditer(sentence.text)), (None, "")]:
        clause = sentence.text[position:end].strip()
        position = (end or 0) + len(joint)
        under_talk = under_talk and not clause.lower().startswith(("then ", "and then ", "just ", "but "))
        if not under_talk and (order := _ORDER.match(clause)) and not _DOUBTFUL.search(clause):
            yield order[1].lower(), order[2]
        # "Explain how to build it and save the result": the second verb is still being talked about.
        talk = _NEGATED.match(clause) and joint == " and"
        under_talk |= bool(
            talk
            or _asks_or_supposes(clause)
            or _ONLY_TALK.search(clause, 0 if not _ORDER.match(clause) else len(clause) - len(_ORDER.match(clause)[2]))
        )  # type: ignore[index]


def _wanted_by(prose: Prose, verb: str, rest: str, whole: str) -> Iterator[Wanted]:
    yield from _checks(prose, verb, rest, whole)
    told = _ONLY_TALK.split(rest, maxsplit=1)[0]
    urls, files = prose.values(URL, told), files_of(prose, rest)
    copies = verb in ("save", "fetch") or rx(_DOWNLOAD).fullmatch(verb)
    if verb == "download" or (copies and urls and files and not rx("summar|note|link").search(told)):
        yield from (Wanted("download", url) for url in urls or prose.values(URL, whole)[:1] or [""])
        yield from (Wanted("file", path) for path, _ in files if not rx(rf"^ (?:the )?{PATH} from").match(rest))
        return
    if rx(rf"{_OPEN}|{_DOWNLOAD}|summari[sz]e").fullmatch(verb):
        yield from (Wanted("url", url) for url in urls if not rx(r"\b(?:link|url|string|format|valid)\b").search(told))
    if verb == "need":
        yield from (Wanted("file", path, lenient=True) for path, _ in files)
    elif verb in ("summarise", "summarize", "list", "translate", "document", "note", "extract", "drop"):
        places = [(path, sure) for path, sure in files_of(prose, rx(rf"^ (?:the )?{PATH}").sub(" all of it", rest))]
        yield from (
            Wanted("file", path, lenient=not rx(r"\b(?:in)?to §p").search(rest))
            for path, _ in places
            if verb != "list" or "to §p" in rest
        )
    elif rx(_MAKE).fullmatch(verb) and not (verb == "make" and (rest.startswith(" sure") or rx(_PASSING).search(rest))):
        yield from (Wanted("file", path, lenient=not sure) for path, sure in files)
    if rx(_SEND).fullmatch(verb) or (verb == "drop" and rx(MAIL).search(told)):
        yield from _messages(prose, verb, told)


def _checks(prose: Prose, verb: str, rest: str, whole: str) -> Iterator[Wanted]:
    clause = verb + rest
    if verb in ("explain", "tell", "show", "give") or (rx(r"\b(?:if|whether|why)\b").search(rest) and verb != "run"):
        return
    commands = [*prose.values(rf"{CODE}(?= (?:\w+ ){{0,2}}{_PASSING}\b)", rest)] if _GOAL.search(clause) else []
    yield from (Wanted("command", command) for command in commands if " " in command or "/" in command)
    mends = _MEND.match(verb) and (_THE_TESTS.match(rest) or _FAILING_TESTS.search(rest))
    mends_it = _MEND.match(verb) and rx(
        r"^(?: (?:it|them|that|this|the (?:bug|code|cause)))?\W*(?:please|thanks|for me)?\W*$"
    ).match(rest)
    aims = _GOAL.search(clause) and (
        _TESTS_PASS.search(prose.restore(rest)) or rx(r"^ (?:it|them) (?:to )?pass").match(rest)
    )
    if mends or aims or (mends_it and _FAILING_TESTS.search(prose.restore(whole))):
        named = rx(r"\btest_\w+\b(?!\.)").search(prose.restore(rest))
        yield Wanted("tests", named[0] if named else "")
    elif verb in ("run", "rerun", "re-run", "execute"):
        if _THE_TESTS.match(rest):
            yield Wanted("tests", lenient=True)
        elif command := rx(rf"^:? ({CODE})").match(rest):
            yield Wanted("command", prose.restore(command[1]), lenient=True)


def _messages(prose: Prose, verb: str, rest: str) -> Iterator[Wanted]:
    addresses = prose.values(MAIL, rx(r"\b(?:that|saying|about|from|with|mentioning)\b(?!.* to §m)").split(rest)[0])
    if addresses and not rest.startswith((" me ", " us ")):
        yield from (Wanted("sent", address) for address in addresses)
    elif not _NO_MESSAGE.search(rest) and (
        verb in ("email", "e-mail", "mail", "notify", "dm") or (verb in ("send", "forward") and _MESSAGE.search(rest))
    ):
        yield Wanted("sent")
