"""Telling secrets and card numbers, which are never stored."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from ...tools.common.patterns import deferred
from ..redaction import MASK, Redactor

_PASSWORD = r"(?:pass(?:word|wd|phrase|code)|_pass|密码|пароль)"
_OTHER_PASSWORD = (
    r"contraseña|\bclave\b|passwort|kennwort|mot de passe|\bsenha|wachtwoord|hasło|пароль|パスワード|비밀번호"
)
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
        # Whatever the verb, the value is the next word with a digit.
        (rf"(?:{_OTHER_PASSWORD})[^\d\n]{{0,60}}?((?=[!-~]{{0,200}}\d)[!#-&(-9;-~]{{6,200}})", _is_odd),
        (r"\bpin(?: code)?(?: is|:) (\d{4,8})\b", bool),
    )
)
_CHEAP_SIGN = deferred(
    rf"pass|secret|token|key|credential|pin|bearer|basic|login|://|-[up]|密码|{_OTHER_PASSWORD}", re.IGNORECASE
)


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


SHORTEST_CARD, LONGEST_CARD = 13, 19

# White space, also of no width, and the dashes, dots and strokes that people put between groups.
_GAP = r"[\s\u00ad\u200b-\u200d\u2060\u2010-\u2015\u2212\uff0d\u00b7\u2022._/-]"
_DIGITS = deferred(rf"\d(?:{_GAP}*+\d){{{SHORTEST_CARD - 1},}}")
# The issuers' first digits and lengths. Without them one long number in ten, such as a time, would pass for a card.
_ISSUED = deferred(r"4(?:\d{12}|\d{15}|\d{18})|3[47]\d{13}|3[05689]\d{12,17}|[56]\d{12,18}|(?:2[2-7]|8[12])\d{14}")


def without_cards(text: str) -> str:
    return _DIGITS.sub(_masked_card, text)


def _masked_card(found: re.Match[str]) -> str:
    """A date or a security code may stand beside the number, so the whole row of digits goes."""
    groups = re.findall(r"\d+", found[0])
    for first in range(len(groups)):
        number = ""
        for group in groups[first : first + LONGEST_CARD]:
            if len(number) + len(group) > LONGEST_CARD:
                break
            number += "".join(str(int(digit)) for digit in group)
            if _ISSUED.fullmatch(number) and _passes_luhn(number):
                return MASK
    return found[0]


def _passes_luhn(number: str) -> bool:
    return not sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(number[::-1])) % 10
