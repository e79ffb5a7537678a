"""A guess at the user, folded from their corrections and denials. It becomes a file only if they ask for one."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.files import make_private, write_atomically
from ...tools.common.text import one_line
from .. import events as ev
from .. import front_matter
from ..config import Config
from ..errors import UsageError
from ..memory.runs import words_of_user
from ..memory.secret_screen import without_cards

MAX_PREFERENCES = 20
MAX_READ_CHARACTERS = 2000

_TECHNICAL = re.compile(r"`[^`]+`|\w[_/]\w|\w\(\)|\w\.[a-z]{1,4}\b|(?<!\S)--?[a-z]")
_EMPHATIC = re.compile(r"[!?\uff01\uff1f]{2}")

_LEVELS = ("expertise", "impatience")


def moved(level: float, by: float) -> float:
    return level + by * (1 - level if by > 0 else level)


@dataclass
class User:
    expertise: float = 0.5
    impatience: float = 0
    preferences: list[str] = field(default_factory=list)
    corrections: int = 0
    denials: int = 0

    def hear(self, event: ev.Event, *, follows_stop: bool) -> bool:
        """Returns whether it was a correction: words that came with a denial, or after the user stopped a run."""
        if isinstance(event, ev.RunStarted) and event.delegated:
            return False
        is_denial = isinstance(event, ev.Approval) and (event.by, event.decision) == ("user", "denied")
        self.denials += is_denial
        if is_denial or is_stop(event):
            self.impatience = moved(self.impatience, 0.2)
        if not (text := next((each.text[:MAX_READ_CHARACTERS] for each in words_of_user([event])), "")):
            return False
        is_correction = is_denial or follows_stop
        self.impatience = moved(self.impatience, 0.35 if _EMPHATIC.search(text) else 0 if is_correction else -0.25)
        if is_correction:
            self.corrections += 1
            self.expertise = moved(self.expertise, 0.25 if _TECHNICAL.search(text) else -0.05)
        if is_denial:
            wish = one_line(without_cards(text), 200)
            self.preferences = list(dict.fromkeys([*self.preferences, wish]))[-MAX_PREFERENCES:]
        return is_correction


def is_stop(event: ev.Event) -> bool:
    return isinstance(event, ev.RunFinished) and event.status == "interrupted"


def file_of(config: Config) -> Path:
    return config.home.data_folder / "mind" / "user.md"


def read(config: Config) -> User | None:
    try:
        header, body = front_matter.split(TextFile.read(file_of(config)).text)
        levels = [float(front_matter.value(header, name) or getattr(User, name)) for name in _LEVELS]
        if not all(0 <= level <= 1 for level in levels):
            raise ValueError
    except FileNotFoundError:
        return None
    except (OSError, ToolError, ValueError) as error:
        cause = "its levels must be numbers from 0 to 1." if type(error) is ValueError else error
        raise UsageError(f"Cannot use {file_of(config)}: {cause}") from None
    return User(levels[0], levels[1], [each.strip() for each in re.findall(r"^\s*[-*] (.+)", body, re.MULTILINE)])


def keep(config: Config, seen: User) -> None:
    """What was kept before counts as much as this session, and the user's own words in it stay."""
    kept, file = read(config), file_of(config)
    body = front_matter.split(TextFile.read(file).text)[1] if kept else ""
    sources = [kept] if kept and not (seen.corrections or seen.denials) else [kept or seen, seen]
    header = "".join(f"{name}: {fmean(getattr(each, name) for each in sources):.2f}\n" for name in _LEVELS)
    new = [f"- {each}" for each in seen.preferences if not kept or each not in kept.preferences]
    text = f"---\n{header}---\n" + "".join(f"{each}\n" for each in (body, *new) if each)
    make_private(file.parent)
    write_atomically(file.resolve(), text.encode(errors="replace"), new_mode=0o600)


def forget(config: Config) -> None:
    file_of(config).unlink(missing_ok=True)


def impatience(config: Config) -> float:
    with suppress(UsageError):  # `aries mind` reports it.
        return kept.impatience if (kept := read(config)) else 0
    return 0
