"""What mailboxes that have folders have in common."""

from collections.abc import Iterable, Mapping

from ..common.errors import ToolError
from ..common.text import one_line
from .model import MailQuery, Stored
from .parsed_message import ParsedMessage

INBOX = "INBOX"

_USUAL = {
    "archive": ("Archive", "Archives"),
    "trash": ("Trash", "Deleted Items", "Deleted Messages", "Bin"),
    "sent": ("Sent", "Sent Items", "Sent Messages", "Sent Mail"),
    "drafts": ("Drafts", "Draft"),
    "spam": ("Junk", "Spam", "Junk Email"),
}


def folder_called(name: str, existing: Iterable[str], marked: Mapping[str, str], prefix: str = "") -> str:
    """`marked` has the folders that the server itself has given a role."""
    wanted, known = name.strip(), {each.casefold(): each for each in existing}
    if not wanted or not wanted.isprintable() or set(wanted) & set("*%") or len(wanted) > 200:
        raise ToolError(f"{one_line(name)!r} cannot be a folder's name.")
    if (role := wanted.casefold()) == "inbox" or role in marked:
        return marked.get(role, INBOX)
    names = [each for usual in _USUAL.get(role, (wanted,)) for each in (prefix + usual, usual)]
    return next((known[each.casefold()] for each in names if each.casefold() in known), names[0])


def matches(message: Stored, query: MailQuery) -> bool:
    """It blocks. A message that cannot be read is listed, with its fault, unless words are looked for."""
    if query.unread and not message.unread:
        return False
    if (query.since and message.received < query.since.timestamp()) or (
        query.before and message.received >= query.before.timestamp()
    ):
        return False
    try:
        letter = ParsedMessage(message.raw)
        everything = f"{letter.sender} {letter.header('to')} {letter.subject} {letter.text}" if query.words else ""
        wanted = ((query.sender, letter.sender), (query.subject, letter.subject), (query.words, everything))
    except Exception:
        return not (query.sender or query.subject or query.words)
    return all(word in text.casefold() for words, text in wanted for word in words.casefold().split())


def family_of(message: Stored) -> list[str]:
    letter = ParsedMessage(message.raw)
    return list(filter(None, [*letter.ancestors, letter.message_id]))
