"""Mail addresses that are safe to put in a header."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ..common.errors import ToolError
from ..common.text import one_line

_ADDRESS = r"[A-Za-z0-9_%+'&#=~^{}$!*/?-]+(?:\.[A-Za-z0-9_%+'&#=~^{}$!*/?-]+)*@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*"
_ONE = r'\s*(?:(?P<name>"[^"]*"|[^"<>@,;]*?)\s*<(?P<inner>[^<>\s]+)>|(?P<bare>[^<>\s,;"]+))\s*(?:[,;]|$)'


@dataclass(frozen=True)
class Person:
    """An address, with the name that is shown beside it."""

    name: str
    address: str

    def __str__(self) -> str:
        """A name is quoted if it could pass for more addresses."""
        name = self.name.replace('"', "'")
        shown = f'"{name}"' if re.search(r"[,;<>@]", name) else name
        return f"{shown} <{self.address}>" if name else self.address


def is_address(text: str) -> bool:
    return len(text) <= 254 and "=?" not in text and bool(re.fullmatch(_ADDRESS, text))


def people_in(texts: Iterable[str]) -> list[Person]:
    """Each text has one or more of `a@b.example` and `Name <a@b.example>`. Raises ToolError for anything else."""
    people: dict[str, Person] = {}
    for text in (each.strip() for each in texts):
        position = 0
        while position < len(text):
            found = re.compile(_ONE).match(text, position) if text.isprintable() else None
            if not found or not is_address(address := in_ascii(found["inner"] or found["bare"])):
                raise ToolError(f"{one_line(text)!r} is not a mail address. Write it like sam@example.com.")
            people.setdefault(address.lower(), Person((found["name"] or "").strip('" '), address))
            position = found.end()
    return list(people.values())


def bare_addresses(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(each.address.lower() for each in people_in(texts))


def in_ascii(address: str) -> str:
    local, _, domain = address.removeprefix("mailto:").rpartition("@")
    try:
        return f"{local}@{domain.encode('idna').decode()}"
    except UnicodeError:
        return ""
