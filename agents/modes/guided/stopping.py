"""When a reply is not worth waiting for any longer."""

import re

from .forms import read_object

MAX_EXPLANATION_WORDS = 70
# A reply is stuck once this much of its end is one stretch, three times over or more.
STUCK_CHARACTERS = 300
MAX_PERIOD = 400


def is_past_its_object(text: str) -> bool:
    """Under a schema a model can go on with white space."""
    return text[-1:].isspace() and (text[-20:].isspace() or (text.rstrip().endswith("}") and bool(read_object(text))))


def repeats_itself(text: str) -> bool:
    for period in range(1, min(len(text) // 3, MAX_PERIOD) + 1):
        span = max(3 * period, STUCK_CHARACTERS)
        if text[-1] == text[-1 - period] and len(text) >= span and text[-span:-period] == text[period - span :]:
            return True
    return False


def rambles(text: str) -> bool:
    """Of a reply that was to be code."""
    has_no_code = "```" not in text and len(re.findall(r"\S+", text)) > MAX_EXPLANATION_WORDS
    return has_no_code or repeats_itself(text)
