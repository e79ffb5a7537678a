"""Files, pages and people that an instruction names without a verb that says what for."""

from collections.abc import Iterator, Sequence

from .files import PURPOSE, places_of
from .orders import CONTENT, ONLY_TALK, REMOVE, TALK, WITHDRAWN, Order, is_instruction, is_known
from .prose import Prose
from .wish import Wish
from .words import ABOUT_THE_ADDRESS, MAIL, PATH, URL, is_one_of, rx

_EXAMPLE = rx(r"\b(?:like|such as|e\.g|for example|similar to|ignore|exclude|except|missing|absent|gitignore)\b")


def mentioned(prose: Prose, orders: Sequence[Order]) -> Iterator[Wish]:
    for order in orders:
        if not order.after_a_pass and (order.verb == "give" or not is_one_of(rf"{TALK}|{REMOVE}", order.verb)):
            yield from _named_by(prose, order)
    for sentence in prose.sentences if not WITHDRAWN.search(prose.text) else ():
        if is_instruction(sentence.text) and is_instruction(sentence.heading):
            for clause in rx(r",| and ").split(sentence.text):
                paths = [path for path, _ in places_of(prose, clause)]
                if rx(r"\.(?:md|txt|rst)$").search("".join(paths)) or rx(r"\b(?:saved|called|named)\b|->|→").search(
                    clause
                ):
                    yield from (Wish("file", path, lenient=True) for path in paths)


def _named_by(prose: Prose, order: Order) -> Iterator[Wish]:
    told = order.rest
    for end in (ONLY_TALK, PURPOSE, CONTENT, _EXAMPLE):
        told = end.split(told, maxsplit=1)[0]
    if order.verb != "give":
        yield from (Wish("file", path, lenient=True) for path in prose.values(PATH, told))
    if ABOUT_THE_ADDRESS.search(order.verb + order.rest):
        return
    if not is_known(order.verb) or order.verb in ("need", "give", "get", "keep", "update"):
        yield from (Wish("url", url) for url in prose.values(URL, told))
        if order.verb != "need" and not told.startswith(" me "):
            yield from (Wish("sent", address) for address in prose.values(MAIL, told))
