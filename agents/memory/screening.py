"""Telling secrets, which are never stored, and personal details, which wait for consent."""

import re
from collections.abc import Mapping

from ..redaction import MASK, Redactor

_SHAPES = re.compile(
    r"(?<![\w-])(?:gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{16,}|xox[abeprs]-[\w-]{10,}|(?:AKIA"
    r"|ASIA)[A-Z0-9]{16}"
    r"|[sr]k_(?:live|test)_\w{10,}|sk-(?=[\w-]{0,200}\d)[\w-]{16,}|(?:hf|npm)_[A-Za-z0-9]{30,}|pypi-[\w-]{40,}"
    r"|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|\Z)"
)
_NAME = (
    r"(?:pass(?:word|wd|phrase|code)|pwd|secret|token|(?:api|access|private|secret|licen[cs]e)[ _-]?key|credentials?)"
)
# The first group of each is the secret.
_ASSIGNED = re.compile(rf"""(?:{_NAME}|_key|_pass)["']? ?[:=] ?["']?([^\s"']{{4,200}})""", re.IGNORECASE)
_STATED = re.compile(
    rf"""\b(?:{_NAME}|pin|key)(?: (?:for|of|to|on)(?: \S{{1,40}}){{1,4}}?)? (?:is|was"""
    rf"""|to):? (?:now )?["'`]?([^\s"'`]{{4,200}})"""
    r"""|(?:\bbearer |\bbasic |--(?:password|token) |\bpassword )([^\s"'`]{6,200})""",
    re.IGNORECASE,
)
_LAST_WORD = re.compile(r"\bpass(?:word|phrase|code) is (?!\w+(?:ed|ing)\b)([a-z]{6,200})\.?$", re.I | re.M)
_IN_ADDRESS = re.compile(r"://[^\s/:@]{0,100}:([^\s/@]{1,200})@")
_STANDS_FOR_ONE = re.compile(r"[$<{\[(*~/]|\.{1,3}/|[A-Z]+(?:_[A-Z]+)+\W*$|[\w.]+[(\[]|(?:none|null|true|false)\W*$")
_CHEAP_SIGN = re.compile(r"pass|pwd|secret|token|key|credential|pin|bearer|basic|://", re.IGNORECASE)

_PERSONAL = re.compile(
    r"\b(?:(?:my|his|her|our|user's) (?:\w+ )?(?:wife|husband|partner|girlfriend|boyfriend|son|daughter"
    r"|kids?|child(?:ren)?"
    r"|mother|father|mum|mom|dad|sister|brother|doctor|therapist|salary|income|debts?|mortgage|birthday|religion|health"
    r"|(?:home|postal) address|address is|phone number|bank|visa|medication|meds)"
    r"|diagnosed|diabet\w+|cancer|pregnan\w+|depress(?:ed|ion)|anxiety|adhd|autis\w+|dyslexi\w+|allerg\w+|asthma|hiv"
    r"|colou?r.?blind|disability|divorc\w+|passport|social security|date of birth|iban|i (?:live|was born"
    r"|earn|vote[d]?)"
    r"|(?:i'm|i am|he is|she is|user is) (?:an? )?(?:gay|lesbian|bisexual|trans|muslim|jewish|christian"
    r"|hindu|ill|sick))\b"
    r"|(?<![\w.+-])(?!git@)[\w.+-]{1,64}@[\w-]{1,64}\.[a-z]{2,}|\+\d[\d ()-]{8,16}\d|\b\d{3}[- ]\d{2,3}[- ]\d{4}\b"
    r"|\b(?:\d{4}[ -]){3}\d{4}\b",
    re.IGNORECASE,
)


class Screen:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        self._redactor = Redactor(secrets)

    def masked(self, text: str) -> str:
        text = _SHAPES.sub(MASK, self._redactor.text(text))
        if not _CHEAP_SIGN.search(text):
            return text
        for pattern in (_IN_ADDRESS, _ASSIGNED, _STATED, _LAST_WORD):
            text = pattern.sub(_without_value, text)
        return text

    def has_secret(self, text: str) -> bool:
        return self.masked(text).count(MASK) > text.count(MASK)


def is_personal(text: str) -> bool:
    return bool(_PERSONAL.search(text))


def _without_value(found: re.Match[str]) -> str:
    group = found.lastindex or 0
    value = found[group].rstrip(".,;!?")
    # In a sentence, a plain word is likelier to say where the secret is kept.
    in_prose = found.re is _STATED or (found.re is _ASSIGNED and ": " in found[0] and "pass" not in found[0].lower())
    if _STANDS_FOR_ONE.match(value) or (in_prose and not re.search(r"\d|[!@#%^&*]\w", value)):
        return found[0]
    start = found.start(group) - found.start()
    return f"{found[0][:start]}{MASK}{found[0][start + len(value) :]}"
