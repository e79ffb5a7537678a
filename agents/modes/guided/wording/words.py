"""The vocabulary that the rules share."""

import re

from ....patterns import deferred


def rx(pattern: str) -> re.Pattern[str]:
    return deferred(pattern, re.IGNORECASE)


def any_of(*lists: str) -> str:
    """A pattern for any one of the comma-separated phrases, as whole words."""
    phrases = (phrase.strip() for each in lists for phrase in each.split(","))
    return rf"\b(?:{'|'.join(sorted(phrases, key=len, reverse=True))})\b"


def is_one_of(pattern: str, word: str) -> bool:
    return bool(re.fullmatch(pattern, word, re.IGNORECASE))


# The marks that stand for paths, addresses and code.
PATH, URL, MAIL, CODE = r"§p\d+\b", r"§u\d+\b", r"§m\d+\b", r"§c\d+\b"

TESTS = any_of(r"(?:unit ?)?tests?, specs, (?:test )?suite, pytest, test_\w+, CI")
MESSAGE = any_of(r"e-?mails?, messages?, mail, notes?, line, reminder, invit\w+, reply, update, summary, report, memo")
# What is "sent" in a program rather than to a person.
NOT_A_MESSAGE = rx(
    any_of(r"requests?, signals?, SIG\w+, packets?, headers?, payloads?, arguments?, function, stdout, stderr")
)
# An address as a piece of text, not as a place to go or write to.
ABOUT_THE_ADDRESS = rx(
    any_of(
        r"string, format\w*, valid\w*, spelling, parse, (?:en|de)code, shorten, regex, domain, hostname, query, cite",
        r"citation, anonymi[sz]e, redact, mask, (?:lower|upper)case, sort, dedupe, remember",
    )
)
