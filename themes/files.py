"""A user's theme: a TOML file of colours, over one of Aries's own. It blocks."""

import tomllib
from dataclasses import replace
from pathlib import Path

from textual.color import Color, ColorParseError
from textual.theme import Theme

from ..tools.code.textfile import TextFile
from . import BUILT_IN

MAX_BYTES = 100_000

_COLOURS = ("primary", "secondary", "foreground", "background", "surface", "panel", "success", "warning", "error")
_VARIABLES = {"muted": "muted", "unproven": "unproven", "selection": "block-cursor-background"}


def theme_files(folder: Path) -> dict[str, Path]:
    return {file.stem.lower(): file for file in sorted(folder.glob("*")) if file.suffix.lower() == ".toml"}


def theme_named(name: str, folder: Path) -> Theme:
    """Raises ValueError, with a sentence for the user."""
    files = theme_files(folder)
    if not (file := files.get(name.lower())):
        if name.lower() in BUILT_IN:
            return BUILT_IN[name.lower()]
        raise ValueError(f"There is no theme {name[:80]!r}. There are {', '.join(BUILT_IN | files)}.")
    try:
        if not file.is_file() or file.stat().st_size > MAX_BYTES:
            raise ValueError(f"it must be a file of at most {MAX_BYTES:,} bytes")
        if not (saved := TextFile.decode(file.read_bytes())):
            raise ValueError("it is not text")
        return _theme(name.lower(), tomllib.loads(saved.text))
    except (OSError, ValueError, RecursionError) as error:
        raise ValueError(f"The theme {file} cannot be used: {getattr(error, 'strerror', error)}.") from None


def _theme(name: str, table: dict[str, object]) -> Theme:
    given = {key.lower(): str(value).strip().lower() for key, value in table.items()}
    if not (base := BUILT_IN.get(given.pop("base", "dark"))):
        raise ValueError(f"`base` must be one of {', '.join(BUILT_IN)}")
    theme = replace(base, name=name, variables=dict(base.variables))
    for key, value in given.items():
        if key not in (*_COLOURS, *_VARIABLES):
            raise ValueError(f"`{key}` is unknown; the keys are base, {', '.join([*_COLOURS, *_VARIABLES])}")
        try:
            colour = Color.parse(value).hex6
        except ColorParseError:
            raise ValueError(f'`{key}` must be a colour such as "#82a8d0"') from None
        if key in _VARIABLES:
            theme.variables[_VARIABLES[key]] = colour
        else:
            setattr(theme, key, colour)
    return theme
