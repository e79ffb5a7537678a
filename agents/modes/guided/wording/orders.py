"""Finding the imperatives in a request. A question, a supposition or a negation has none."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from .prose import Prose, Sentence
from .words import MAIL, PATH, URL, any_of, is_one_of, rx

MAKE = any_of(
    "create, write, make, generate, save, add, produce, export, put, draft, store, dump, record, output, touch",
    "scaffold, append, copy, move, rename, convert, jot, stick, set up, whip up, prepare, start, back up, duplicate",
    "knock up, throw together, cook up, compile, build, init, initiali[sz]e, persist, paste, pop, chuck, toss, insert",
)
# These make a file only when they are given somewhere to put the result.
DERIVE = any_of(
    "summari[sz]e, document, list, translate, extract, note, drop, log, capture, collect, count, compute, calculate",
    "sum, total, plot, chart, render, turn, split, merge, combine, zip, archive, describe, leave, redirect, pipe",
)
EDIT = any_of(
    "fix, repair, update, edit, change, modify, rewrite, correct, refactor, implement, replace, set, bump, patch",
    "sort out, clean up, resolve, switch, enable, disable, simplify, adjust, tweak, flip, turn on, turn off",
    "mention, tidy, reword",
)
REMOVE = any_of("remove, delete, get rid of")
OPEN = any_of(
    "open, fetch, visit, read, look at, look up, have a look at, take a look at, check, go to, browse, load",
    "review, pull up, skim, head (?:over )?to, hit, go through, see",
    r"(?:have|take) a (?:\w+ )?(?:read|look|peek|glance|skim|gander) (?:of|at|through|over)",
)
DOWNLOAD = any_of("download, grab, pull, get, retrieve, snag, mirror")
SEND = any_of(
    "send, e-?mail, mail, message, forward, notify, text, dm, ping, reply, tell, let, shoot, fire off, remind",
    "inform, alert, contact, ask, share, thank, invite",
)
RUN = any_of("run, rerun, re-run, execute")
TALK = any_of(
    "explain, show, give, describe, tell me, walk me, quote, suggest, compare, review, list, read, draft, plan",
    "outline, propose, recommend, brainstorm, compose, sketch, teach, discuss, think, consider, imagine, pretend",
    "proofread",
)
_ASSURE = any_of("ensure, verify, confirm, keep")
_VERB = rf"(?:{EDIT}|{REMOVE}|{MAKE}|{DERIVE}|{OPEN}|{DOWNLOAD}|{TALK}|{SEND}|{RUN}|{_ASSURE})(?!-)"

_FILLER = any_of(
    r"please, pls, plz, kindly, just, now, also, then, first, next, finally, lastly, quickly, and, but, so, ok, okay",
    r"afterwards, hey, hi, yo, maybe, go(?! to| through), be a dear and, do me a favou?r and",
)
_POLITE = any_of(
    "(?:can|could|would|will) (?:you|u|we)(?: possibly)?, any chance (?:you|u) (?:can|could), let's, go ahead and",
    "(?:i|we)(?:'d| would)? (?:need|want|like|love)(?: you)? to, you (?:should|need to|must), be sure to",
    "please to, remember to, don't forget to, help me, try to, your (?:job|task) is to, time to",
    "(?:it(?:'d| would) be (?:great|nice|good)|i(?:'d| would) (?:appreciate|love) it|i was "
    "wondering|i(?:'d| would) be (?:grateful|glad|obliged)) if you(?: could| would|'d)?",
)
_LEAD = rf"(?:(?:{_FILLER}|{_POLITE}),? )*"
_ORDER = rx(rf"^{_LEAD}({_VERB})(.*)")
# Any other verb shows by its place: first, in its base form, and before an object or a particle.
_NO_VERB = any_of(
    r"i, we, you, he, she, it, they, the, an?, my, our, your, this, that, these, those, there, here, all, both, some",
    r"in, on, at, for, from, with, by, of, to, as, after, before, since, because, per, about, like, than, or, not, no",
    r"yesterday, today, earlier, last, thanks, sorry, fyi, btw, re, QUOTE, ignore, skip, forget, stop, cancel, assume",
    r"\w+(?:[^r]ing|[^e]ed|[^s]s|[^p]ly)",
)
_OBJECT_START = any_of("the, an?, my, our, this, these, those, it, them, me, us, up, out, in, to, with, both, all")
_OTHER_ORDER = rx(
    rf"^{_LEAD}(?!{_NO_VERB}|{_FILLER})([a-z]+)( (?:{_OBJECT_START}|§[pum])(?![^,]*\b(?:is|are|was|were|has|had)\b).*)"
)
_GERUND = rx(r"\b(?:(?:would|do) you )?mind (\w+)ing\b")
_JOINT = rx(rf"(?:,|:| and| then| but| &| \+|,? so)(?= {_LEAD}(?:{_VERB}|don't|do not|never|if\b))")
_QUESTION = rx(
    rf"^(?:{_FILLER},? )*"
    + any_of(
        "how(?! about), what, why, when(?! you| done| finished| that), where, which, who, "
        "whose, should, shall, is, are",
        "was, were, does, did, do (?:i|we|you|they|the|all)(?! needful| following| same| rest)",
        "has, have (?:i|we|you|the)",
        r"(?:can|could|would|will|may)(?! you\b| u\b| we\b| i (?:get|have)\b)",
    )
)
_SUPPOSING = rx(
    rf"^(?:{_FILLER},? )*"
    + any_of(
        "if(?! you (?:can|could|don't mind|have|get)), suppose, imagine, unless, hypothetically, say, assuming",
        "only (?:if|when|once), in case, provided, as long as, otherwise, failing that",
    )
)
# What follows one of these is being talked about, or is somebody else's to do.
ONLY_TALK = rx(
    any_of(
        "how (?:to|i|we|you|one|would|do|can), whether, what (?:would|happens), i(?:'ll| will| might| may| usually)",
        r"(?:used|going|about|plan(?:ning)?|tried|me) to, (?:says?|said|reads|wrote|asked)(?=[^\w ])",
        "(?:function|script|program|class|method|code|command|tool|cli|endpoint|test)s? (?:that|which|to|should)",
        "(?:the|what) (?:steps|way|instructions) (?:to|for)",
        "which (?:should|will|must), it (?:should|must) (?:tell|say|explain|describe|list|remind)",
    )
)
# What follows is the content of a file or a message.
CONTENT = rx(
    any_of(
        "containing, saying, (?:that|which) (?:says|reads|lists), listing, asking, telling, reminding, explaining",
        r"with (?:these|this|the following|the (?:\w+ )?(?:text|line|words|items"
        r"|steps)), (?:a|the|to-?do) (?:check)?list",
    )
    + rf"|^ {MAIL} (?:to|that)\b"
)
_NEGATED = rx(rf"^{_LEAD}" + any_of("(?:don't|do not)(?! forget), never, no need, avoid, you don't, i don't"))
_DOUBTFUL = rx(
    r"^(?:(?!\b(?:about|that|saying|know|see|check|tell me|find out|i'll)\b).)*?"
    + any_of("if (?:needed|necessary|there|it|they|any|missing), only if, unless, later, tomorrow(?!'), not yet")
)
_NOT_FOR_ARIES = rx(
    r"n't\b|" + any_of("not, no, never, without, instead, if, was, were, had, used, i(?! need| want|'d)")
)
_OWN_TASK = rx(r"\b(?:i|we)(?:'d| would)? (?:need|want|like|have) to\b")
# In "we'll tag it and email the team", the second verb has the same subject.
_OTHERS_TASK = rx(
    r"\b(?:i|we|they|he|she|people|users|someone)(?:'ll|'d| will| would| might| may| should| can| usually| always"
    r"| (?:have|has|had|got|ought|meant|forgot) to)\b"
)
_RESUMES = rx(rf"(?:and |so )?(?:then|just|but|please|{_POLITE}) ")
# What follows "Rank these:" is material to work on, and no order.
_WORKS_ON = (
    rf"^{_LEAD}(?:{TALK}(?<!read)|make(?= th\w+ (?:\w+ )?(?:sound|more|less|\w+er)\b)|"
    + any_of(
        "rank, sort, order, prioriti[sz]e, estimate, categori[sz]e, classify, group, translate, rephrase, reword",
        "rewrite, shorten, polish, format, summari[sz]e, count, rate, critique, alphabeti[sz]e, turn, proofread",
        "tidy(?: up)?, type up, write up, condense, organi[sz]e",
    )
    + r") (?:th(?:is|ese|ose)|the following|the above|my)\b"
)
_ON_MATERIAL = rx(rf"{_WORKS_ON}[^:]*:(?! *§[pu])")
_IF_THEY_PASS = rx(
    r"(?:^|,? and |, )(?:then )?(?:if|once|when) (?:they|it|everything|all|(?:the |all )*(?:tests|suite))"
    r"(?:'s|'re| is| are| all)* (?:pass(?:es|ing)?|green),? (?=\w)"
)
WITHDRAWN = rx(
    any_of(
        r"actually\W+(?:no|don't|never)|never ?mind, (?:scratch|scrap|cancel|ignore) that",
        r"on second thought, forget (?:that|it), wait\W+no",
    )
)
_REASON = rx(r"^(?:(?:before|for|since|as)\b[^,§]*?,? |[^§]*,? so )(?=(?:i|we)(?:'d| would)? (?:need|want|like) an? )")
_WISH = rx(
    rf"^{_LEAD}(?:(?:i|we)(?:'d| would)? (?:need|want|like|love)|need|want|there should be|(?:can|could) i (?:get|have)"
    rf"|gimme|how about|let's have)( (?!you\b|to\b).*)|^( ?an? (?:\w+ ){{0,2}}{PATH}.*) (?:would be|please)"
)


@dataclass(frozen=True)
class Order:
    # In lower case; `need` for a wish, such as "I need a README.md".
    verb: str
    rest: str
    # As in "if they pass, tell Sam".
    after_a_pass: bool = False


def is_known(verb: str) -> bool:
    return is_one_of(_VERB, verb)


def is_question(text: str) -> bool:
    return bool(_QUESTION.match(text))


def wonders(text: str) -> bool:
    """Whether it is a question, by its first word or by its mark, and no polite order."""
    return is_question(text) or (text.endswith("?") and not any(_orders(Sentence(text))))


def is_asserted(text: str) -> bool:
    return not (is_question(text) or _SUPPOSING.match(text))


def is_instruction(text: str) -> bool:
    """Whether a sentence could be telling Aries to do something now, whatever its verb."""
    doubts = (ONLY_TALK, _DOUBTFUL, _NOT_FOR_ARIES)
    return is_asserted(text) and not any(doubt.search(text) for doubt in doubts)


def orders_in(prose: Prose) -> list[Order]:
    orders: list[Order] = []
    asks = any(wonders(sentence.text) for sentence in prose.sentences)
    lists_are_material = any(rx(_WORKS_ON).match(each.text) for each in prose.sentences if not each.heading)
    for sentence in prose.sentences:
        if lists_are_material and sentence.heading and not rx(f"{PATH}|{URL}").fullmatch(sentence.text):
            continue
        if WITHDRAWN.search(sentence.text):
            orders.clear()
        if not (asks and _OWN_TASK.search(sentence.text)):  # "I need to write a report. Where do I start?"
            first, *then = _IF_THEY_PASS.split(sentence.text, maxsplit=1)
            orders += _orders(replace(sentence, text=first))
            orders += (
                [replace(each, after_a_pass=True) for text in then for each in _orders(Sentence(text))]
                if orders
                else []
            )
    return orders


def _orders(sentence: Sentence) -> Iterator[Order]:
    text, heading = _GERUND.sub(lambda found: _base_form(found[1]), sentence.text), sentence.heading
    if not is_asserted(text) or not _lists_tasks(heading):
        return
    text = material[0] if (material := _ON_MATERIAL.match(text)) else text.removeprefix("[ ] ")
    if listing := _ORDER.match(heading):
        if rx(f"{PATH}|{URL}|{MAIL}").match(text):
            yield Order(listing[1].lower(), f" {text}")
        elif _introduces_content(listing, ":"):
            return
    if wish := _WISH.match(_REASON.sub("", text)):
        yield Order("need", f" {(wish[1] or wish[2]).strip()}")
    suspended = False
    for clause, joint in _clauses(text):
        suspended &= not _RESUMES.match(clause)
        order = _ORDER.match(clause) or (None if wish else _OTHER_ORDER.match(clause))
        if order and not suspended and not _DOUBTFUL.search(clause):
            yield Order(order[1].lower(), order[2])
        # In "explain how to build it and save the result", the second verb is still being talked about.
        suspended |= bool(ONLY_TALK.search(order[2] if order else clause)) or not is_asserted(clause)
        suspended |= bool(order and _introduces_content(order, joint))
        suspended |= joint == " and" and bool(_NEGATED.match(clause) or (not order and _OTHERS_TASK.search(clause)))
        if _SUPPOSING.match(clause):
            return


def _lists_tasks(heading: str) -> bool:
    refused = _NEGATED.match(heading) or rx(r"\b(?:don't|do not|without) (?:actually )?(?:do|start|act)").search(
        heading
    )
    return is_asserted(heading) and not (refused or ONLY_TALK.search(heading) or _ON_MATERIAL.match(heading))


def _introduces_content(order: re.Match[str], joint: str) -> bool:
    """As in "Create TODO.md with these items: fix the bug, email Sam"."""
    if not is_one_of(f"{MAKE}|{SEND}|{DERIVE}", order[1]) or not rx(f"{PATH}|{MAIL}").search(order[2]):
        return False
    return joint == ":" or (":" in order[2].rstrip(":") and bool(CONTENT.search(order[2])))


def _clauses(text: str) -> Iterator[tuple[str, str]]:
    position = 0
    for joint in _JOINT.finditer(text):
        yield text[position : joint.start()].strip(), joint[0]
        position = joint.end()
    yield text[position:].strip(), ""


def _base_form(stem: str) -> str:
    return next(filter(is_known, (stem, f"{stem}e", stem[:-1])), stem)
