"""Words that ask for, or report, something saved in the user's tasks, calendar or mailbox."""

import re

from ....patterns import deferred
from .prose import shortened

_OPENING = r"^\W*(?:(?:please|now|also|ok|can you|could you|would you),? )*"
_OWN = r"my (?:\w+ )?(?:calendar|agenda|tasks|task list|to-?do(?: list|s)?|inbox)\b"
_OWN += r"(?! (?:page|view|screen|component|widget|module|model|table|folder|file|route|app)s?\b)"
_ORDER = deferred(
    rf"{_OPENING}(?:remind me (?:to|on|at|in|tomorrow|next)\b(?! (?:which|what|how|why|where))"
    r"|(?:add|create|make|set(?: up)?) (?:me )?(?:an? |another )?(?:new |\w+ly |urgent |recurring )?"
    r"(?:task|to-?do|reminder|calendar (?:event|entry))(?:\s*[:,\"“']| (?:to|for|called|named|titled|due|about)\b)"
    r"|(?:schedule|book|set up|reschedule|cancel|move) (?:an?|my|the) (?:[\w'-]+ ){0,3}?(?:meeting|appointment)\b"
    r"(?! (?:class|model|function|module|table|type|view|page|logic|code|notes)\b)"
    rf"|(?:add|put|save|block)\b[^.?!\n]{{0,150}}\b(?:to|in|into|on) {_OWN}"
    r"|(?:make|create) tasks (?:out of|from|for)\b[^.?!\n]{0,60}\b(?:e-?mails?|mail|inbox)\b"
    r"|(?:turn|convert)\b[^.?!\n]{0,60}\b(?:e-?mails?|mail|inbox|messages)\b"
    r"[^.?!\n]{0,30}\b(?:in)?to (?:tasks|to-?dos)\b)",
    re.IGNORECASE,
)
_DONE = "added|created|scheduled|booked|rescheduled|moved|cancell?ed|deleted|completed|updated|archived|saved|marked"
_THING = r"(?:tasks?|reminders?|events?|meetings?|appointments?|e-?mails?|calendar)\b"
_CLAIM = deferred(
    rf"(?:^|[.!] |\bI(?:'ve| have)? )(?:successfully )?(?:{_DONE}) [^.\n]{{0,60}}?\b{_THING}"
    rf"|(?<!\bno )\b{_THING}[^.\n]{{0,60}}? (?:has|have) been (?:successfully )?(?:{_DONE})\b",
    re.IGNORECASE | re.MULTILINE,
)
_DAILY = deferred(
    rf"\b{_OWN}|\b(?:my|the|that|this|any|unread|new) (?:[\w'-]+ ){{0,2}}(?:meeting|appointment|e-?mail|mail)s?\b"
    r"(?! (?:address|field|valid|templat|regex|format|column|server|sender|client|handl|pars|module|model|form|test))"
    r"|\b(?:task #?\d|(?:that|the) task (?:as|is) done|sent me an e-?mail|am I (?:free|busy)|plan my day)\b"
    rf"|\b(?:tasks|meetings|events|appointments) do I have\b|{_OPENING}(?:send|write|draft) an? (?:e-?)?mail to\b",
    re.IGNORECASE,
)
_TARGETS = {
    "task from mail": r"(?:turn|convert|tasks) .*(?:mail|inbox|message)",
    "task": r"task|to-?do",
    "event": "calendar|meeting|appointment",
}
_CODE = deferred(
    r"\w\(|`|\w_\w|\.(?:py|toml|[jt]sx?|json|ya?ml|md|txt|go|rs)\b|\w/(?:\s|$)"
    r"|\b(?:function|class|endpoint|api|code|script|app|makefile|gradle|celery|ci)\b",
    re.IGNORECASE,
)


def is_about_the_day(request: str) -> bool:
    text = shortened(request)
    return record_asked_for(request) is not None or (bool(_DAILY.search(text)) and not _CODE.search(text))


def record_asked_for(request: str) -> str | None:
    """A word that the record's evidence must have; None if the request orders none."""
    text = shortened(request)
    if not (order := _ORDER.search(text)) or (_CODE.search(text) and "remind" not in order[0].lower()):
        return None
    return next((target for target, words in _TARGETS.items() if re.search(words, order[0], re.IGNORECASE)), "")


def is_one_order(request: str) -> bool:
    """Then whatever else it seems to ask for is only the record's wording, as in "Remind me to email Sam"."""
    return not re.search(r"[.;!?]\s+\S|\n|\b(?:and )?then\b|, and\b", shortened(request).strip())
