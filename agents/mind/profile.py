"""The model of the user, as a file that exists only because they asked for it. It blocks."""

import re
from contextlib import suppress
from pathlib import Path
from statistics import fmean

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.files import make_private, write_atomically
from .. import front_matter
from ..config import Config
from ..errors import UsageError
from .user import User

_LEVELS = ("expertise", "impatience")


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
