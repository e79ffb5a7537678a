"""A guess at the user, from their corrections and denials. It is a fold, and kept only if they ask for that."""

import re
from dataclasses import dataclass, field

from ...tools.common.text import one_line
from .. import events as ev
from ..memory.dream.corrections import remarks_in
from ..memory.runs import words_of_user
from ..memory.secret_screen import without_cards

MAX_PREFERENCES = 20
MAX_READ_CHARACTERS = 2000

_TECHNICAL = re.compile(r"`[^`]+`|\w[_/]\w|\w\(\)|\w\.[a-z]{1,4}\b|(?<!\S)--?[a-z]")
_CURT = re.compile(
    r"(?i:\b(?:again|already|still|i said|i told you|hurry|come on|stop)\b)|[!?]{2}|\b[A-Z]{3,} [A-Z]{3,}"
)


def moved(level: float, by: float) -> float:
    return level + by * (1 - level if by > 0 else level)


@dataclass
class User:
    expertise: float = 0.5
    impatience: float = 0
    preferences: list[str] = field(default_factory=list)
    corrections: int = 0
    denials: int = 0

    def hear(self, event: ev.Event, *, has_replied: bool) -> bool:
        """Returns whether it was a correction."""
        if isinstance(event, ev.RunStarted) and event.delegated:
            return False
        is_denial = isinstance(event, ev.Approval) and (event.by, event.decision) == ("user", "denied")
        self.denials += is_denial
        if is_denial or (isinstance(event, ev.RunFinished) and event.status == "interrupted"):
            self.impatience = moved(self.impatience, 0.2)
        if not (text := next((each.text[:MAX_READ_CHARACTERS] for each in words_of_user([event])), "")):
            return False
        remarks = remarks_in(text, is_reply=has_replied, is_refusal=is_denial)
        if has_replied:
            self.impatience = moved(self.impatience, 0.35 if _CURT.search(text) else 0 if is_denial else -0.25)
        if not (remarks or is_denial):
            return False
        self.corrections += 1
        self.expertise = moved(self.expertise, 0.25 if _TECHNICAL.search(text) else -0.05)
        wishes = (one_line(without_cards(each.text), 200) for each in remarks)
        self.preferences = list(dict.fromkeys([*self.preferences, *wishes]))[-MAX_PREFERENCES:]
        return True
