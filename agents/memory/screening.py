"""Telling secrets and card numbers, which are never stored."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from ...tools.common.patterns import deferred
from ..redaction import MASK, Redactor
from .cards import without_cards

_PASSWORD = r"(?:pass(?:word|wd|phrase|code)|_pass|密码|пароль)"
_KEY = r"(?:secret|token|(?:api|access|private|licen[cs]e)[ _-]?key|credentials?)"
_VALUE = r"""["'`]?([^\s"'`]{4,200})"""
_OF_WHAT = r"(?: (?:for|of|to|on)(?: \S{1,40}){1,4}?)?"
# The one group of each pattern is the value, and the test beside it says whether that is a secret.
_STANDS_FOR_ONE = deferred(
    r"\$(?:[A-Z_]+\b|[{(])|[<{\[(*~/]|\.{1,3}/|[A-Z]+(?:_[A-Z]+)+\W*$|[\w.]+[(\[]|(?i:none|null|true|false)\W*$"
)
_NAMES_A_KIND = deferred(r"(?:base|sha|uuid|ed|rsa|aes|utf|md|argon|pbkdf|oauth|hs|rs|python)-?\d+\w{0,2}$", re.I)
_DESCRIBES = deferred(r"\w+(?:ed|ing|al|ory|ble)$|empty|blank|secret|wrong|weak|strong|unknown|random|unset", re.I)


def _is_odd(value: str) -> bool:
    return bool(re.search(r"\d|[!@#$%^&*]\w", value)) and not _NAMES_A_KIND.match(value)


def _is_random(value: str) -> bool:
    return len(value) >= 12 and _is_odd(value)


_SIGNS: tuple[tuple[re.Pattern[str], Callable[[str], object]], ...] = tuple(
    (deferred(pattern, re.IGNORECASE | re.MULTILINE), test)
    for pattern, test in (
        (r"://[^\s/:@]{0,100}:([^\s/@]{1,200})@", bool),
        (r"(?:-u|--user) [\w.@-]{1,60}:(\S{4,200})", lambda value: not value.isdigit()),
        (r"\b(?:mysql|mariadb)\w*\b[^\n]{0,100} -p(\S{4,200})", _is_odd),
        (r"hooks\.slack\.com/services/(\S{10,200})", bool),
        (
            rf"""(?:{_PASSWORD}|{_KEY})(?:_(?:key|base|value)){{0,2}}["']? ?= ?{_VALUE}""",
            lambda value: _is_odd(value) or len(value) >= 8,
        ),
        (rf"""{_PASSWORD}{_OF_WHAT}(?: is| was| to|["'*]{{0,2}}:|是)[ *:]{{0,5}}(?:now )?{_VALUE}""", _is_odd),
        (rf"{_PASSWORD}{_OF_WHAT}(?: is|:) ([a-z]{{6,200}})\.?$", lambda value: not _DESCRIBES.match(value)),
        (rf"(?:{_PASSWORD} |\blogin is \S{{1,60}} ?/ ?){_VALUE}", _is_odd),
        (rf"(?<!\S)(\S{{4,200}}) is (?:my|the|our) (?:\w+ )?{_PASSWORD}", _is_odd),
        (
            rf"""{_KEY}{_OF_WHAT}(?: is| was|["'*]{{0,2}}:)[ *:]{{1,5}}(?:now )?{_VALUE}""",
            lambda value: _is_odd(value) and len(value) >= 6,
        ),
        (rf"(?:{_KEY}|key|bearer|basic){_OF_WHAT}(?: is | ?[:=] ?| ){_VALUE}", _is_random),
        (r"\bpin(?: code)?(?: is|:) (\d{4,8})\b", bool),
    )
)
_CHEAP_SIGN = deferred(r"pass|secret|token|key|credential|pin|bearer|basic|login|://|-[up]|密码|пароль", re.IGNORECASE)


class SecretScreen:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._redactor = Redactor(secrets)

    def masked(self, text: str) -> str:
        return without_cards(self._without_secrets(text))

    def has_secret(self, text: str) -> bool:
        return self._without_secrets(text).count(MASK) > text.count(MASK)

    def refuses(self, text: str) -> bool:
        """Whether it has a secret or a card number."""
        return self.has_secret(text) or without_cards(text) != text

    def _without_secrets(self, text: str) -> str:
        text = self._redactor.text(text)
        if not _CHEAP_SIGN.search(text):
            return text
        for pattern, is_secret in _SIGNS:
            text = pattern.sub(partial(_without_value, is_secret), text)
        return text


def _without_value(is_secret: Callable[[str], object], found: re.Match[str]) -> str:
    value, start = found[1].rstrip(".,;!?"), found.start(1) - found.start()
    if _STANDS_FOR_ONE.match(value) or not is_secret(value):
        return found[0]
    return f"{found[0][:start]}{MASK}{found[0][start + len(value) :]}"
