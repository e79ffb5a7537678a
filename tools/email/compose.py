"""The one builder of messages, sent or drafted. Code writes every header, and no text can add one."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from email import policy
from email.header import Header
from email.message import EmailMessage
from email.utils import formataddr, formatdate, make_msgid

from ..common.errors import ToolError
from ..daily.people import Person, is_address
from .model import Outgoing

MAX_RECIPIENTS = 100
MAX_ATTACHED_BYTES = 25_000_000
MAX_REFERENCES = 30

# Headers are encoded here and left alone by the library, which would decode an encoded word that a subject holds.
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


@dataclass(frozen=True)
class MessagePart:
    """An attachment, or an invitation."""

    name: str
    kind: str
    content: bytes

    def __str__(self) -> str:
        return f"{self.name} ({self.kind}, {len(self.content):,} bytes)"


@dataclass(frozen=True)
class Draft:
    """A message that is yet to be sent or saved. Making one raises ToolError if it could not be."""

    sender: str
    to: Sequence[Person]
    subject: str
    body: str
    cc: Sequence[Person] = ()
    bcc: Sequence[Person] = ()
    attachments: Sequence[MessagePart] = ()
    # The ids of the messages that it answers, oldest first, and Gmail's id of their thread.
    references: Sequence[str] = ()
    thread: str = ""
    invitation: MessagePart | None = None

    def __post_init__(self) -> None:
        if re.search(r"[\x00-\x08\x0a-\x1f\x7f\x85\u2028\u2029]", self.subject):
            raise ToolError("A subject must be one line, with no control characters.")
        if len(self.recipients) > MAX_RECIPIENTS:
            raise ToolError(f"A message may have {MAX_RECIPIENTS} recipients.")
        if strange := next((recipient for recipient in self.recipients if not is_address(recipient)), None):
            raise ToolError(f"{strange!r} is no address that Aries can write to.")
        if sum(len(attachment.content) for attachment in self.attachments) > MAX_ATTACHED_BYTES:
            raise ToolError(f"Attachments may have {MAX_ATTACHED_BYTES // 10**6} MB in all.")

    @property
    def recipients(self) -> list[str]:
        return list({each.address.lower(): each.address for each in (*self.to, *self.cc, *self.bcc)}.values())

    @property
    def names(self) -> list[str]:
        return [each.name for each in (*self.to, *self.cc, *self.bcc) if each.name]

    @property
    def preview(self) -> str:
        """All of it. The hash ties an approval to an attachment's very bytes."""
        people = {"To": self.to, "Cc": self.cc, "Bcc": self.bcc}
        lines = [
            f"From: {self.sender}",
            *(f"{name}: {', '.join(map(str, who))}" for name, who in people.items() if who),
        ]
        lines.append(f"Subject: {self.subject}")
        lines += [f"Attached: {each} {hashlib.sha256(each.content).hexdigest()[:12]}" for each in self.attachments]
        return "\n".join([*lines, "", self.body])

    def build(self) -> Outgoing:
        """It blocks."""
        message = EmailMessage(_POLICY)
        message_id = make_msgid(domain=self.sender.rpartition("@")[2] or "localhost")
        headers = {
            "From": self.sender,
            "To": _people(self.to),
            "Cc": _people(self.cc),
            "Subject": _encoded(self.subject, "Subject"),
            "Date": formatdate(localtime=True),
            "Message-ID": message_id,
            "In-Reply-To": "".join(self.references[-1:]),
            "References": "\r\n ".join(dict.fromkeys([*self.references[:1], *self.references[-MAX_REFERENCES:]])),
        }
        message.set_content(self.body.encode(errors="replace").decode())
        if self.invitation:
            method = {"method": self.invitation.kind.rpartition("=")[2]}
            message.add_alternative(self.invitation.content.decode(), subtype="calendar", params=method)
        for part in self.attachments:
            # Those kinds may not be sent in Base64, and anything else could change their bytes.
            plain = re.fullmatch(r"(?!message|multipart)([\w.+-]+)/([\w.+-]+)", part.kind, re.ASCII)
            main, sub = plain.groups() if plain else ("application", "octet-stream")
            message.add_attachment(
                part.content, main, sub, filename=re.sub(r"=\?|[\x00-\x1f\x85\u2028\u2029]", "_", part.name)
            )
        raw = "".join(f"{name}: {value}\r\n" for name, value in headers.items() if value).encode() + message.as_bytes()
        hidden = f"Bcc: {_people(self.bcc)}\r\n".encode() if self.bcc else b""
        return Outgoing(raw, message_id, self.recipients, hidden + raw, self.thread)


def _people(people: Sequence[Person]) -> str:
    def one(person: Person) -> str:
        name = " ".join(person.name.split())[:100]
        if not (name.isascii() and name.isprintable()) or "=?" in name:
            return f"{_encoded(name, 'To')} <{person.address}>"
        return formataddr((name, person.address))

    return ",\r\n ".join(map(one, people))


def _encoded(text: str, name: str) -> str:
    is_plain = text.isascii() and "=?" not in text and len(text) < 900
    return text if is_plain else Header(text.encode(errors="replace"), "utf-8", header_name=name).encode(linesep="\r\n")
