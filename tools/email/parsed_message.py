"""A message as text, however it was encoded or broken. It blocks."""

import binascii
import codecs
import email
import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.header import Header, decode_header
from email.message import Message
from email.parser import BytesHeaderParser
from email.utils import getaddresses, parsedate_to_datetime
from functools import cached_property

from ..code.textfile import plain
from ..common.encoding import decode
from ..common.html import text_of_fragment
from ..common.text import one_line, strip_controls
from ..daily.people import Person
from .compose import MessagePart

MAX_HEADER_CHARACTERS = 20_000
MAX_TEXT_BYTES = 5_000_000
# An alternative with more than this share of words of its own says something else, and is shown as well.
OWN_SHARE = 0.2
FINGERPRINT_BYTES = 2000

_WORD = re.compile(r"=\?([^?\s]{1,60})\?([bBqQ])\?([^?]*)\?=")
_RUN = re.compile(rf"(?:{_WORD.pattern}\s*)*{_WORD.pattern}")
_WROTE = r"On .{5,200}\s?.{0,100}wrote:$"
_ID = re.compile(r"<[!-;=?-~]{1,300}>")
_GAP = re.compile(rb"\n\r?\n")
_NAME = re.compile(rb"(?m)^[!-9;-~]+:")
_SPACED_NAME = re.compile(rb"(?m)^([!-9;-~]++)[ \t]+:")
_NO_HEADER = re.compile(rb"(?m)^(?![!-9;-~]+:|[ \t]|From )")
# With any of these, the letters that a message shows may not be the ones in its file.
_HEADER_ENCODINGS = (b"=?", b"\x1b")
_ENCODINGS = (*_HEADER_ENCODINGS, b"base64", b"quoted-printable", b"uue", b"text/html", b"<?xml")
_ODD_CHARSET = re.compile(rb"""charset(?!=["']?(?:us-ascii|utf-8|iso-8859-|windows-125))""")
_NOT_ALPHANUMERIC = bytes(each for each in range(128) if not chr(each).isalnum())


@dataclass(frozen=True)
class ParsedMessage:
    raw: bytes

    @cached_property
    def _sections(self) -> tuple[bytes, bytes]:
        """The headers with the gap that ends them, and the body."""
        raw = self.raw.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
        head, gap, body = _split(raw)
        # One line that is no header would otherwise turn all that follow into the body.
        head = _SPACED_NAME.sub(rb"\1:", head)
        if gap and _NO_HEADER.search(head) and len(_NAME.findall(head)) > 2:
            head = _NO_HEADER.sub(b" ", head)
        return head + gap, body

    @cached_property
    def _message(self) -> Message:
        # The modern policy raises on many headers that real mail has.
        return email.message_from_bytes(b"".join(self._sections))

    @cached_property
    def _headers(self) -> Message:
        """Parsing a body takes far longer."""
        return vars(self).get("_message") or BytesHeaderParser().parsebytes(self._sections[0])

    def is_from(self, words: Sequence[str]) -> bool:
        """Whether each of `words`, which are case-folded, is in its sender."""
        return self._may_head(words) and all(word in self.sender.casefold() for word in words)

    def is_about(self, words: Sequence[str]) -> bool:
        return self._may_head(words) and all(word in self.subject.casefold() for word in words)

    def is_in_thread(self, ids: set[str]) -> bool:
        anywhere = _ID.findall(self._sections[0].decode("latin-1"))
        return not (ids.isdisjoint(anywhere) or ids.isdisjoint(self.thread_ids))

    def _may_head(self, words: Sequence[str]) -> bool:
        return not words or _may_hold(self._sections[0].lower(), words, _HEADER_ENCODINGS)

    def mentions(self, words: Sequence[str]) -> bool:
        """Whether each of `words`, which are case-folded, is in its sender, recipients, subject or text."""
        lowered = self.raw.lower()
        if not (_ODD_CHARSET.search(lowered) or _may_hold(lowered, words, _ENCODINGS)):
            return False
        # Choosing among alternatives is slow, and they seldom differ.
        bodies = " ".join(_text_of(part) for part in _leaves(self._message) if _is_body(part)).casefold()
        heading = f"{self.sender} {self.header('to')} {self.subject}".casefold()
        rest = [word for word in words if word not in heading]
        return all(word in bodies for word in rest) and all(word in self.text.casefold() for word in rest)

    def header(self, name: str) -> str:
        return " ".join(strip_controls(_words_decoded(_raw_header(self._headers, name)).replace("\r", " ")).split())

    @cached_property
    def subject(self) -> str:
        return self.header("subject")

    def people(self, name: str) -> list[Person]:
        """Parsed before it is decoded, so that an encoded name cannot pass for an address."""
        text = _raw_header(self._headers, name, every=True)
        with suppress(RecursionError):
            if found := [pair for pair in getaddresses([text]) if "@" in pair[1].strip("@")]:
                return [
                    Person(one_line(_words_decoded(shown), 100), one_line(address, 254)) for shown, address in found
                ]
        bracketed = re.findall(r"<([^<>\s]+@[^<>\s]+)>", text) or re.findall(r"[\w.+'-]{1,64}@[\w.-]{1,190}", text)
        return [Person("", one_line(address, 254)) for address in bracketed]

    @cached_property
    def sender(self) -> str:
        return ", ".join(map(str, self.people("from")[:3])) or one_line(self.header("from")) or "(no sender)"

    @cached_property
    def date(self) -> datetime | None:
        with suppress(ValueError, TypeError, OverflowError):
            moment = parsedate_to_datetime(self.header("date"))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)) if 1970 < moment.year < 2200 else None
        return None

    def ids(self, name: str) -> list[str]:
        return _ID.findall(_raw_header(self._headers, name))

    @property
    def message_id(self) -> str:
        return next(iter(self.ids("message-id")), "")

    @property
    def ancestors(self) -> list[str]:
        return list(dict.fromkeys([*self.ids("references"), *self.ids("in-reply-to")[:1]]))

    @property
    def thread_ids(self) -> list[str]:
        """Those of the messages that it answers, and its own."""
        return list(filter(None, [*self.ancestors, self.message_id]))

    @property
    def is_bulk(self) -> bool:
        automatic = self.header("auto-submitted").lower() not in ("", "no")
        listed = self.header("list-unsubscribe") or self.header("list-id")
        return bool(automatic or listed or self.header("precedence").lower() in ("bulk", "list", "junk"))

    @cached_property
    def text(self) -> str:
        return "\n\n".join(filter(None, (_text_of(part).strip() for part in _body_parts(self._message))))

    @cached_property
    def attachments(self) -> list[MessagePart]:
        parts = [each for each in _leaves(self._message) if not _is_body(each)]
        return [
            MessagePart(_name_of(each, n), one_line(each.get_content_type()), _bytes_of(each))
            for n, each in enumerate(parts, 1)
        ]

    @cached_property
    def calendar(self) -> bytes:
        """The iCalendar object that it carries, such as an invitation, in UTF-8."""
        for part in _leaves(self._message):
            is_typed = part.get_content_type() in ("text/calendar", "application/ics")
            if is_typed or _file_name(part).lower().endswith(".ics"):
                unfolded = re.sub(rb"\r?\n[ \t]", b"", _bytes_of(part))  # A fold may fall inside a character.
                return _text(unfolded, part.get_content_charset() or "").encode(errors="replace")
        return b""

    @property
    def fingerprint(self) -> str:
        """What a move leaves as it was. A Message-ID alone may be missing, used twice or forged."""
        body = _split(self.raw)[2][: 4 * FINGERPRINT_BYTES]
        headers = "\n".join(map(self.header, ("message-id", "from", "date", "subject"))).encode(errors="replace")
        return hashlib.sha256(headers + b"".join(body.split())[:FINGERPRINT_BYTES]).hexdigest()[:32]

    @cached_property
    def own_words(self) -> str:
        """Without what it quotes, and without its signature. A forward is there to be read, and stays whole."""
        text = re.sub(rf"(?im)^{_WROTE}(?=\s*^>)|^[ \t]*>.*\n?", "", self.text)
        quoting = rf"|{_WROTE}|-{{2,}} ?original message ?-{{2,}}|_{{10,}}$"
        end = re.search(rf"(?im)^(?:-- ${'' if re.match(r'(?i)fwd?:', self.subject) else quoting})", text)
        return text[: end.start() if end else None].strip() or text.strip()


def _split(raw: bytes) -> tuple[bytes, bytes, bytes]:
    """At the first empty line, if there is one."""
    if not (gap := _GAP.search(raw)):
        return raw, b"", b""
    head = raw[: gap.start()].removesuffix(b"\r")
    return head, raw[len(head) : gap.end()], raw[gap.end() :]


def _may_hold(lowered: bytes, words: Sequence[str], encodings: Sequence[bytes]) -> bool:
    """Rules out plain ASCII without parsing it."""
    if not lowered.isascii() or any(each in lowered for each in encodings):
        return True
    letters = lowered.translate(None, _NOT_ALPHANUMERIC)
    return all(run.encode() in letters for word in words for run in re.findall(r"[^\W_]+", word))


def _raw_header(message: Message, name: str, *, every: bool = False) -> str:
    def text(value: str | Header) -> str:
        if isinstance(value, str):
            return value
        return _text(b"".join(part for part, _ in decode_header(value)), message.get_content_charset() or "")

    values = message.get_all(name, [])
    return re.sub(r"\r?\n", "", ", ".join(map(text, values if every else values[:1]))[:MAX_HEADER_CHARACTERS])


def _words_decoded(text: str) -> str:
    def run(found: re.Match[str]) -> str:
        """Neighbours are joined as bytes, since some senders cut a character in two."""
        pieces: list[tuple[str, bytes]] = []
        for charset, kind, content in _WORD.findall(found[0]):
            data = content.encode(errors="replace")
            data = binascii.a2b_qp(data, header=True) if kind in "qQ" else _from_base64(data)
            before = pieces.pop()[1] if pieces and pieces[-1][0] == charset else b""
            pieces.append((charset, before + data))
        return "".join(_text(data, charset.partition("*")[0]) for charset, data in pieces)

    return _RUN.sub(run, text)


def _from_base64(data: bytes) -> bytes:
    letters = re.sub(rb"[^A-Za-z0-9+/]", b"", data)
    return binascii.a2b_base64(letters[: -1 if len(letters) % 4 == 1 else None] + b"===")


def _text(data: bytes, charset: str) -> str:
    return decode(data, charset) or decode(data.replace(b"\0", b""), charset) or ""


def _leaves(part: Message) -> Iterator[Message]:
    if part.get_content_maintype() == "multipart" and isinstance(children := part.get_payload(), list):
        for child in children:
            yield from _leaves(child) if isinstance(child, Message) else ()
    else:
        yield part


def _is_body(part: Message) -> bool:
    """A multipart whose boundary never comes is shown as it is."""
    is_text = part.get_content_type() in ("text/plain", "text/html") or part.get_content_maintype() == "multipart"
    is_shown = is_text or part.get_content_type() == "message/delivery-status"
    return is_shown and part.get_content_disposition() != "attachment" and not _file_name(part)


def _body_parts(part: Message) -> list[Message]:
    if part.get_content_maintype() != "multipart" or not isinstance(children := part.get_payload(), list):
        return [part] if _is_body(part) else []
    choices = [_body_parts(child) for child in children if isinstance(child, Message)]
    if part.get_content_subtype() != "alternative":
        return [each for choice in choices for each in choice]
    return _fullest(choices)


def _fullest(choices: list[list[Message]]) -> list[Message]:
    """The first alternative that has the words of all. Else the last, which mail programs show, and any unlike it."""
    texts = ("\n".join(_text_of(part, links=False) for part in choice) for choice in choices)
    words = [set(re.findall(r"[^\W_]+", re.sub(r"https?://\S+", "", text).casefold())) for text in texts]
    everything, shown, known = set[str]().union(*words), list[Message](), set[str]()
    for choice, own in zip(choices, words, strict=True):
        if choice and own == everything:
            return choice
    for choice, own in zip(choices[::-1], words[::-1], strict=True):
        if len(own - known) > OWN_SHARE * len(own):
            shown += choice
            known |= own
    return shown


def _text_of(part: Message, *, links: bool = True) -> str:
    text = plain(_text(_bytes_of(part)[:MAX_TEXT_BYTES], part.get_content_charset() or ""))
    return text_of_fragment(text, links=links) if part.get_content_type() == "text/html" else text


def _bytes_of(part: Message) -> bytes:
    if isinstance(inner := part.get_payload(), list):
        policy = part.policy.clone(max_line_length=None, mangle_from_=False)
        return b"\n".join(each.as_bytes(policy=policy) for each in inner if isinstance(each, Message))
    if (encoding := str(part.get("content-transfer-encoding", ""))) != encoding.strip(" \t\r\n;"):
        part.replace_header("content-transfer-encoding", encoding.strip(" \t\r\n;"))
    data = part.get_payload(decode=True)
    return data if isinstance(data, bytes) else b""


def _file_name(part: Message) -> str:
    headers = Message()
    for name in ("content-type", "content-disposition"):
        if value := _raw_header(part, name):
            headers[name] = value
    if not any("name" in value.lower() for value in headers.values()):
        return ""
    with suppress(TypeError, ValueError):
        return _words_decoded(headers.get_filename() or "")
    return ""


def _name_of(part: Message, number: int) -> str:
    """Never a path."""
    name = one_line(re.split(r"[/\\]", _file_name(part))[-1], 200).strip(". ")
    return name or f"attachment-{number}{'.eml' if part.get_content_type() == 'message/rfc822' else ''}"
