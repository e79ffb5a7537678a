"""What a guided model is shown of the project's files. Everything here blocks."""

import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from ....tools.code.roles import is_prose, is_test, language_of
from ....tools.code.syntax import definitions, parse
from ....tools.common.terms import stems
from ....tools.common.text import clip, fenced
from ...locating.model import Suspect
from ...repair.excerpt import GAP, rows_to_show
from .context import Situation
from .reply_reader import is_rewritten
from .sources import Sources, identifiers_in, unique, words_in

MAX_FILES_SHOWN = 4
MAX_SUSPECTS_SHOWN = 2
# A longer file is shown as the definitions that matter.
MAX_WHOLE_CHARACTERS = 1600
# What the shown code imports comes along if it is this short.
MAX_IMPORTED_CHARACTERS = 600
MAX_HEAD_ROWS = 20

_LANGUAGES = {".py": "python", ".js": "javascript", ".ts": "typescript", ".rs": "rust"}


def users_of(situation: Situation) -> list[str]:
    """The source files that mention a name from the request."""
    names = [*identifiers_in(situation.request), *situation.definitions]
    return situation.sources.mentioning(names, situation.sources.code)


def opening_files(situation: Situation, *, guessing: bool) -> dict[str, str]:
    """What the request points to, as far as it fits."""
    sources, room = situation.sources, situation.toolbox.output_limit // 2
    found, suspects = unique([*situation.subjects, *users_of(situation)]), []
    if not found and guessing:
        words = stems(f"{situation.request} {situation.reading.keywords}")
        suspects = [each for each in situation.suspects[:MAX_SUSPECTS_SHOWN] if words & _stems_of(each, sources)]
        found = unique([*(each.path for each in suspects), *_all_if_short(sources)])
    if situation.reading.kind == "question":
        imports = (other for name in found[:MAX_FILES_SHOWN] for other in sources.imports_of(name))
        found += [name for name in imports if len(sources.read(name) or "") <= MAX_IMPORTED_CHARACTERS]
    quoted: dict[str, str] = {}
    for name in unique(found)[: 2 * MAX_FILES_SHOWN]:
        shown = excerpt(sources, name, situation.request, suspects, room) if sources.read(name) is not None else ""
        if name not in situation.progress.in_view and 0 < len(shown) <= room and len(quoted) < MAX_FILES_SHOWN:
            quoted[name] = shown
            room -= len(shown)
    return quoted


def excerpt(sources: Sources, name: str, request: str, suspects: Iterable[Suspect], room: int) -> str:
    text = sources.read(name) or ""
    is_whole = len(text) <= MAX_WHOLE_CHARACTERS or is_rewritten(name, text)
    rows = set() if is_whole else _rows_that_matter(name, text, request, suspects)
    body = _with_gaps(text.split("\n"), rows) if rows else text
    return f"{name}{' (in part)' * bool(rows)}:\n{fence(name, clip(body, room))}"


def fence(name: str, text: str) -> str:
    """With the language named, which the model copies: its reply can then be stopped at the closing fence."""
    suffix = PurePosixPath(name).suffix.lower()
    return fenced(text).replace("\n", f"{_LANGUAGES.get(suffix, suffix[1:] if suffix[1:].isalnum() else '')}\n", 1)


def _stems_of(suspect: Suspect, sources: Sources) -> set[str]:
    lines = (sources.read(suspect.path) or "").split("\n")[suspect.start : suspect.end]
    return stems(" ".join([suspect.path, *lines]), split_names=True)


def _all_if_short(sources: Sources) -> list[str]:
    """A request's words often differ from the code's, and a small model is poor at searching."""
    names = [name for name in sources.names if not is_test(name) and (language_of(name) or not is_prose(name))]
    if len(names) > 4 * MAX_FILES_SHOWN:
        return []
    sizes = {name: len(sources.read(name) or "") for name in names}
    return [name for name, size in sizes.items() if size] if sum(sizes.values()) <= 1.5 * MAX_WHOLE_CHARACTERS else []


def _rows_that_matter(name: str, text: str, request: str, suspects: Iterable[Suspect]) -> set[int]:
    if not (root := parse(name, text)):
        return set()
    lines, everything, words = text.split("\n"), list(definitions(root)), set(words_in(request))
    rows: set[int] = set()
    for each in everything:
        if each.name in words:
            rows.update([each.start] if each.is_class else range(each.outer_start, each.end))
            rows.update(owner.start for owner in everything if owner.is_class and owner.name == each.owner)
    if not rows and (names := "|".join(map(re.escape, identifiers_in(request)))):
        used = [row for row, line in enumerate(lines) if re.search(rf"\b(?:{names})\b", line)][:MAX_HEAD_ROWS]
        rows = {*used, *(each.start for each in everything if any(each.start <= row < each.end for row in used))}
    if not rows:
        rows = {row for each in suspects if each.path == name for row in rows_to_show(text, each)}
    return rows or (set(range(min(MAX_HEAD_ROWS, len(lines)))) if everything else set())


def _with_gaps(lines: Sequence[str], rows: Collection[int]) -> str:
    return "\n".join(("" if row - 1 in rows or not row else f"{GAP}\n") + lines[row] for row in sorted(rows))
