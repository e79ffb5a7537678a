"""Finding, in the user's own words, a rule for the future or a correction. It reads English wording."""

import re
from dataclasses import dataclass

# A longer message is mostly pasted text.
MAX_MESSAGE_CHARACTERS = 2000
MAX_RULE_CHARACTERS = 300


def _rx(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE | re.MULTILINE)


_NOT_THEIR_OWN = _rx(
    r"```[\s\S]*?(?:```|\Z)|^\s*>.*|[\"\u201c][^\"\u201d]{40,}[\"\u201d]|^(?:from|to|subject|date): [\s\S]*"
    r"|\b(?:this|these|following|below|says?|said|wrote|reads|saying|containing|text|e?mail|message|page)\b"
    r"(?<!remember this)[^.:\n]{0,30}:\s[\s\S]*"
)
_LEAD = _rx(
    r"\A(?:(?:no|nope|wrong|ok(?:ay)?|thanks|good|great|sorry|oh|hey|fyi|btw|by the way|one more thing)[,.!:;-]+\s*"
    r"|(?:and|but|also|actually|please|just so you know)\b,?\s*|that(?:'s| is) (?:wrong|not right"
    r"|incorrect)[,.!:;-]*\s*)+"
)
_FOR_THE_FUTURE = _rx(
    r",?\s*\b(?:from now on|(?:in|for) (?:the )?future|going forward|next time)\b,?"
    r"|\A(?:remember|keep in mind|bear in mind)(?! to\b| when\b| how\b| the time)(?: that| this)?[:,]?(?= )"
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
_PREFERS_ANOTHER = _rx(r"\binstead\b|\bshould(?:n't| not)? have\b|\buse [^.]{1,60}, not \w")
_HOW_TO_WORK = _rx(r"\b(?:use|using|don't|do not|never|always|should|must|prefer|stop|instead|our|we|not)\b")
_PLAIN_START = _rx(r"\A(?:use|don't|do|never|always|prefer|stop|our|we|you|the|all|every|i|my|put|write|run|keep) ")
_PASSING = _rx(
    r"\b(?:this time|for now|just (?:this )?once|today|yet|i meant|other (?:file|one)|still|try again"
    r"|line \d+|for this (?:one|task))\b"
)
_TROUBLE = _rx(r"\b(?:but|fail\w+|crash\w*|broken|get (?:an? )?\w*error)\b|\w\(\)")
_POINTS = _rx(r"\b(?:it|them|those|(?:do|like|use|run|touch|change) (?:that|this))\b")
_EVERYWHERE = _rx(r",?\s*\b(?:in|for|across) (?:all|every|any)(?: of)?(?: my)? (?:projects?|repos?|repositories)\b,?")


@dataclass(frozen=True)
class Remark:
    text: str
    # It was given as a rule. Otherwise it corrected one piece of work, and may hold a rule.
    standing: bool
    everywhere: bool = False

    @property
    def stands_alone(self) -> bool:
        """Whether it can be understood without the conversation."""
        pointer = _POINTS.search(self.text)
        return not pointer or len(self.text[: pointer.start()].split()) > 4


def remarks_in(message: str, *, is_reply: bool, is_refusal: bool = False) -> list[Remark]:
    """`is_reply` if Aries has done something by then that the message could correct."""
    if len(message) > MAX_MESSAGE_CHARACTERS:
        return []
    own = _NOT_THEIR_OWN.sub(" ", message.replace("\u2019", "'")).strip()
    # "Use the logger instead" belongs to the sentence before it.
    sentences = [each.strip(" -*") for each in re.split(r"(?<=[.!?])\s++(?![^.!?\n]*\binstead\.?$)|\n+", own)]
    stated = [each for each in sentences if not each.endswith("?") and not _PASSING.search(each)]
    if rules := [remark for each in stated if (remark := _rule_in(each))]:
        return rules
    corrects = is_refusal or (is_reply and (_OBJECTS.match(own) or _PREFERS_ANOTHER.search(own)))
    text = _tidied(" ".join(each for each in stated if _HOW_TO_WORK.search(_LEAD.sub("", each))))
    usable = corrects and not _PASSING.search(own) and len(text.split()) > 2 and len(text) <= MAX_RULE_CHARACTERS
    return [Remark(text, standing=False)] if usable else []


def _rule_in(sentence: str) -> Remark | None:
    bare = _LEAD.sub("", sentence)
    text, everywhere = _EVERYWHERE.subn("", bare)
    text, marked = _FOR_THE_FUTURE.subn("", text.strip())
    is_rule = marked or (_STANDING.match(text.strip()) and not _TROUBLE.search(text))
    fits = len(text.split()) > 2 and len(text) <= MAX_RULE_CHARACTERS
    return Remark(_tidied(text), standing=True, everywhere=bool(everywhere)) if is_rule and fits else None


def _tidied(text: str) -> str:
    text = _LEAD.sub("", text.strip()).strip()
    # A name such as `uv` keeps its case.
    text = text[0].upper() + text[1:] if _PLAIN_START.match(text) else text
    return text if text.endswith((".", "!")) else f"{text}."
