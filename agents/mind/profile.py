"""The model of the user, as a file that exists only because they asked for it. It blocks."""

import re
from contextlib import suppress
from pathlib import Path

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.files import make_private, write_atomically
from .. import front_matter
from ..config import Config
from ..errors import UsageError
from .user import MAX_PREFERENCES, User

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
    """What was kept before counts as much as this session."""
    kept = read(config) or seen
    header = "".join(f"{name}: {(getattr(kept, name) + getattr(seen, name)) / 2:.2f}\n" for name in _LEVELS)
    wishes = list(dict.fromkeys([*kept.preferences, *seen.preferences]))[-5 * MAX_PREFERENCES :]
    text = f"---\n{header}---\n" + "".join(f"- {each}\n" for each in wishes)
    make_private(file_of(config).parent)
    write_atomically(file_of(config), text.encode(errors="replace"), new_mode=0o600)


def forget(config: Config) -> None:
    file_of(config).unlink(missing_ok=True)


def impatience(config: Config) -> float:
    with suppress(UsageError):  # `aries mind` reports it.
        return kept.impatience if (kept := read(config)) else 0
    return 0
