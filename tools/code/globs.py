"""Patterns for file names: those of `.gitignore`, with braces, and with brackets that may stand for themselves."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

from ..common.errors import ToolError
from ..common.patterns import expand_braces

MAX_ALTERNATIVES = 256

_PIECE = re.compile(r"\\.|\[\[[^\]/]+\]\]|\[[!^]?\]?[^\]/]*\]|.", re.DOTALL)


def name_matcher(pattern: str, root: Path, shown_root: str) -> Callable[[str], bool]:
    """For paths relative to `root`. An alternative that begins with `!` leaves files out."""
    # `*.js,*.ts` is a list, unless a file is called so.
    written = [pattern, *(re.split(r",\s*", pattern) if "," in pattern and "{" not in pattern else ())]
    wanted: list[str] = []
    unwanted: list[str] = []
    for choice in islice((each for text in written for each in expand_braces(text)), MAX_ALTERNATIVES):
        body = choice.removeprefix("!").removeprefix(f"{root}/").removeprefix("./")
        # Models often say `path` again at the start of the pattern.
        bodies = [body, body.removeprefix(shown_root)] if body.startswith(f"{shown_root}/") else [body]
        if body.startswith("/") or ".." in bodies[-1].split("/"):
            raise ToolError("The pattern must be relative to `path`, and stay inside it. Give the folder as `path`.")
        readings = (reading for each in bodies for reading in _readings(each, root))
        (unwanted if choice.startswith("!") else wanted).extend(islice(readings, MAX_ALTERNATIVES))
    lines = [*(wanted or ["*"])[:MAX_ALTERNATIVES], *(f"!{each}" for each in unwanted[:MAX_ALTERNATIVES])]
    from pathspec import PathSpec

    try:
        return PathSpec.from_lines("gitignore", lines).match_file
    except ValueError as error:
        raise ToolError(f"The pattern is not valid: {error}") from None


def _readings(pattern: str, root: Path) -> Iterator[str]:
    """`[id]` is a name in many web projects, and a class of characters too, unless the path exists as it is written."""
    options: list[list[str]] = []
    for piece in _PIECE.finditer(pattern):
        text, rest_of_name = piece[0], pattern[piece.end() :].partition("/")[0]
        if text == "[[]":
            options.append([r"\["])
        elif len(text) > 2 and text.startswith("["):
            exists = os.path.lexists(f"{root}/{pattern[: piece.end()]}{rest_of_name}")
            options.append([re.sub(r"[\[\]]", r"\\\g<0>", text), *([text] if _is_class(text) and not exists else [])])
        else:
            options.append([r"\#" if text == "#" else text])
    return map("".join, product(*options))


def _is_class(text: str) -> bool:
    """Neither `[[...slug]]` nor `[shop-id]` is one."""
    with suppress(re.error):
        return not re.search(r"^\[\[|--|&&|~~|\|\|", text) and bool(re.compile(text.replace("\\", r"\\")))
    return False
