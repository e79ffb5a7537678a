"""Finding, in the user's own words, a rule for the future or a correction. It reads English wording."""

import re
from dataclasses import dataclass, replace

# A longer message is mostly pasted text.
MAX_MESSAGE_CHARACTERS = 2000
MAX_RULE_CHARACTERS = 300


def _rx(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


_QUOTED = _rx(r"```[\s\S]*?(?:```|\Z)|^\s*>.*|[\"\u201c][^\"\u201d]{40,}[\"\u201d]")
# What follows one of these was pasted.
_PASTED = _rx(
    r"^(?:from|to|subject|date): |^(?:hi|hello|dear)\b.{0,40},$|(?<!remember)(?<!remember this)(?<!rules):$"
    r"|\b(?:summari[sz]e|translate|proofread|reply to|says?|said|wrote|reads|saying|containing|e?mail|page)\b"
    r"[^.:\n]{0,30}:\s"
)
_LEAD = _rx(
    r"\A(?:(?:no|nope|wrong|ok(?:ay)?|thanks|good|great|sorry|oh|hey|fyi|btw|by the way|one more thing)[,.!:;-]+\s*"
    r"|(?:and|but|also|actually|please|just so you know)\b,?\s*|that(?:'s| is) (?:wrong|not right"
    r"|incorrect)[,.!:;-]*\s*)+"
)
_FOR_THE_FUTURE = _rx(
    r",?\s*\bfrom now on\b,?|\A(?:(?:in|for) (?:the )?future|going forward|next time)\b(?! (?:i|we|it)\b),?"
    r"|\A(?:remember|keep in mind|bear in mind)(?! to\b| when\b| how\b| the time)(?: that| this)?[:,]?(?= )"
    r"|\A(?:remember to|make sure (?:to|you))(?= always| never)"
)
_STANDING = _rx(
    r"\A(?:(?:in this (?:project|repo\w*|codebase)|here),? )?(?:you (?:should|must) )?(?:always|never(?! ?mind))\b"
    r"|\A(?:in this (?:project|repo\w*|codebase),? |here,? )?(?:i|we) (?:always|never|prefer|(?:only "
    r"|now |don't )?use|no longer"
    r"|gave up|switched)\b|\Ain this (?:project|repo\w*|codebase)\b.*\b(?:must|always|never|are|is)\b"
    r"|\A(?:my (?:editor|shell|name|time ?zone|os|browser|\w+'s \w+|birthday|address|phone number"
    r"|e?mail\w*)|our convention) is\b"
    r"|\A(?:i(?:'m| am) (?:allergic|colou?r.?blind|diabetic|dyslexic)|i live in)\b"
)
_OBJECTS = _rx(
    r"\A(?:no[,.!]|nope|wrong|that(?:'s| is) (?:not|wrong|incorrect)|actually|(?:please )?(?:don't|do not|stop))"
)
_PREFERS_ANOTHER = _rx(r"\binstead\W*$|\buse [^.]{1,60}(?:, not \w| instead)|\bshould(?:n't| not)? have\b")
# It says how to work, whatever a model makes of it.
_FIRM = _rx(r"\A(?:(?:we |please )?(?:don't |do not )?use|stop using|you should(?:n't)? have)\b|\binstead\W*$")
_STATES_A_FACT = _rx(r"\A(?:the|our) (?:\w+ ){1,3}is (?!not|wrong|still)\S+\Z")
_HOW_TO_WORK = _rx(r"\b(?:use|using|don't|do not|never|always|should|must|prefer|stop|instead|our|we|not)\b")
_PLAIN_START = _rx(r"\A(?:use|don't|do|never|always|prefer|stop|our|we|you|the|all|every|i|my|put|write|run|keep) ")
_PASSING = _rx(
    r"\b(?:this time|for now|just (?:this )?once|today|yet|i meant|other (?:file|one)|still|try again"
    r"|line \d+|for this (?:one|task))\b"
)
# About what has happened, and not about what should.
_REPORTS = _rx(
    r"\A(?:i|we) (?:always|never) (?:get|got|see|saw|said|had|\w+ed)\b|\A(?:i|we) .*\b(?:but|fail\w+|crash\w*|broken)\b"
    r"|\b(?:first|second|third|last|former|latter) (?:one|option|version)\b|\Adon't (?:worry|bother)"
    r"|\b(?:from|in) \w+\(\)"
)
_POINTS = _rx(r"\b(?:it|them|those|(?:do|like|use|run|touch|change) (?:that|this))\b")
_EVERYWHERE = _rx(r",?\s*\b(?:in|for|across) (?:all|every|any)(?: of)?(?: my)? (?:projects?|repos?|repositories)\b,?")


@dataclass(frozen=True)
class Remark:
    text: str
    # It was given as a rule. Otherwise it corrected one piece of work, and may hold a rule.
    standing: bool
    everywhere: bool = False
    # Why it should wait for the user, if it should.
    doubt: str = ""

    @property
    def stands_alone(self) -> bool:
        """Whether it can be understood without the conversation."""
        pointer = _POINTS.search(self.text)
        return not pointer or len(self.text[: pointer.start()].split()) > 4


def remarks_in(message: str, *, is_reply: bool, is_refusal: bool = False) -> list[Remark]:
    """`is_reply` if Aries has done something by then that the message could correct."""
    if len(message) > MAX_MESSAGE_CHARACTERS:
        return []
    own = _QUOTED.sub(" ", message.replace("\u2019", "'")).strip()
    if pasted := _PASTED.search(own):  # The sentence that introduces it goes too.
        own = re.sub(r"[^.!?\n]*\Z", "", own[: pasted.start()]).strip()
    # "Use the logger instead" belongs to the sentence before it.
    sentences = [each.strip(" -*") for each in re.split(r"(?<=[.!?])\s++(?![^.!?\n]*\binstead\.?$)|\n+", own)]
    sentences = [re.sub(r"^.*\bstill\b.*\. ", "", each) for each in sentences]
    stated = [
        each
        for each in sentences
        if not (each.endswith("?") or _PASSING.search(each) or _REPORTS.search(_LEAD.sub("", each)))
    ]
    if rules := [remark for each in stated if (remark := _rule_in(each))]:
        first_part = own.partition("\n\n")[0]
        doubt = "It stood in a later paragraph, which may have been pasted."
        return [each if each.text[1:-1] in first_part else replace(each, doubt=doubt) for each in rules]
    if not is_refusal and not (is_reply and (_OBJECTS.match(own) or _PREFERS_ANOTHER.search(own))):
        return []
    bare = [_LEAD.sub("", each) for each in stated]
    text = _tidied(" ".join(each for each in bare if _HOW_TO_WORK.search(each) or _STATES_A_FACT.match(each)))
    doubt = "" if _FIRM.search(text) or _STATES_A_FACT.match(text) else "It may be a remark on one job only."
    return [Remark(text, standing=False, doubt=doubt)] if " " in text and len(text) <= MAX_RULE_CHARACTERS else []


def _rule_in(sentence: str) -> Remark | None:
    bare = _LEAD.sub("", sentence)
    text, everywhere = _EVERYWHERE.subn("", bare)
    text, marked = _FOR_THE_FUTURE.subn("", text.strip())
    is_rule = marked or _STANDING.match(text.strip())
    fits = len(text.split()) > 2 and len(text) <= MAX_RULE_CHARACTERS
    return Remark(_tidied(text), standing=True, everywhere=bool(everywhere)) if is_rule and fits else None


def _tidied(text: str) -> str:
    text = _LEAD.sub("", text.strip()).strip()
    # A name such as `uv` keeps its case.
    text = text[0].upper() + text[1:] if _PLAIN_START.match(text) else text
    return text if text.endswith((".", "!")) else f"{text}."
