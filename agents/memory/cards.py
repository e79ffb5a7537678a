"""Finding the numbers of payment cards, however their digits are grouped."""

import re

from ...tools.common.patterns import deferred
from ..redaction import MASK

SHORTEST, LONGEST = 13, 19

# White space, also of no width, and the dashes, dots and strokes that people put between groups.
_GAP = r"[\s\u00ad\u200b-\u200d\u2060\u2010-\u2015\u2212\uff0d\u00b7\u2022._/-]"
_DIGITS = deferred(rf"\d(?:{_GAP}*+\d){{{SHORTEST - 1},}}")
# The issuers' first digits and lengths. Without them one long number in ten, such as a time, would pass for a card.
_ISSUED = deferred(r"4(?:\d{12}|\d{15}|\d{18})|3[47]\d{13}|3[05689]\d{12,17}|[56]\d{12,18}|(?:2[2-7]|8[12])\d{14}")


def without_cards(text: str) -> str:
    return _DIGITS.sub(_masked, text)


def _masked(found: re.Match[str]) -> str:
    """A date or a security code may stand beside the number, so the whole row of digits goes."""
    groups = re.findall(r"\d+", found[0])
    for first in range(len(groups)):
        number = ""
        for group in groups[first : first + LONGEST]:
            if len(number) + len(group) > LONGEST:
                break
            number += "".join(str(int(digit)) for digit in group)
            if _ISSUED.fullmatch(number) and _passes_luhn(number):
                return MASK
    return found[0]


def _passes_luhn(number: str) -> bool:
    return not sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(number[::-1])) % 10
