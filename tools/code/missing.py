"""What a path that does not exist may have meant. Nothing is named that could not be read."""

import json
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from threading import Event

from ..common.errors import ToolError
from ..common.secret_files import is_secret
from ..contract import ToolContext
from .walk import stopping_after, walk

MAX_SUGGESTIONS = 3
MAX_SECONDS = 1
MAX_ENTRIES = 50_000
MAX_NAME_CHARACTERS = 255
# How many ways to spell the start of a path are followed.
MAX_BRANCHES = 8
MIN_LIKENESS = 0.75

_SPACE = re.compile(r"[^\S\x00-\x1f]")


def readable(context: ToolContext, path: Path) -> Path | None:
    """Where `path` leads, unless that is out of bounds or a secret."""
    try:
        return context.resolve(str(path))
    except ToolError:
        return None


@contextmanager
def showing_names(context: ToolContext) -> Iterator[None]:
    """The system's complaints name a file as the model is to call it."""
    try:
        yield
    except OSError as error:
        if not isinstance(error.filename, str):
            raise
        raise ToolError(f"{error.strerror}: {context.shown(Path(error.filename))}") from None


def located(context: ToolContext, path: str) -> tuple[Path, str]:
    """For reading: `path`, or else the one name that looks just like it, with a remark that says so. Blocks."""
    if not _is_missing(target := context.resolve(path)):
        return target, ""
    with stopping_after(MAX_SECONDS, Event()) as stop:
        twins = [each for each in _respelt(target, _twin_of, stop) if _may_name(context, each)]
    if len(twins) != 1:
        raise _not_found(context, target)
    remark = f"[The name has other spaces or Unicode forms. It is {_spelt_out(context.shown(twins[0]))}.]"
    return context.resolve(str(twins[0])), remark


def refuse_missing(context: ToolContext, target: Path) -> None:
    """For changing: raises ToolError, with near names, unless the resolved path exists. Blocks."""
    with showing_names(context):
        if _is_missing(target):
            raise _not_found(context, target)


def _is_missing(path: Path) -> bool:
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return True
    return False


def _not_found(context: ToolContext, target: Path) -> ToolError:
    with stopping_after(MAX_SECONDS, Event()) as stop:
        near = (each for each in dict.fromkeys(_near(context, target, stop)) if _may_name(context, each))
        names = [_spelt_out(context.shown(each)) for each in islice(near, MAX_SUGGESTIONS)]
    offer = f". Did you mean {' or '.join(names)}?" if names else ""
    return ToolError(f"No such file or directory: {context.shown(target)}{offer}")


def _near(context: ToolContext, target: Path, stop: Event) -> list[Path]:
    """Best first. A sure guess stands alone."""
    # The model may have written it from the project's top, or from any folder on the way here.
    written = target.relative_to(context.folder) if target.is_relative_to(context.folder) else None
    above = [each / written for each in context.folder.parents if written and each.is_relative_to(context.project)]
    if sure := [each for each in above if _may_name(context, each)]:
        return sure
    found = [each for path in (target, *above[-1:]) for each in _respelt(path, _like, stop)]
    if sure := [each for each in found if _folded(str(each)) == _folded(str(target)) and _may_name(context, each)]:
        return sure
    name, elsewhere = _folded(target.name), set()
    for path in islice(walk(context.project, stop), MAX_ENTRIES):
        if name in _folded(path):
            parts = path.split("/")
            elsewhere |= {"/".join(parts[:n]) for n, part in enumerate(parts, 1) if _folded(part) == name}
    steps = set(target.parts)
    likely = sorted(elsewhere, key=lambda path: (-len(steps.intersection(path.split("/"))), len(path), path))
    others = [context.project / path for path in likely[:MAX_BRANCHES]]
    return [*found[:2], *others, *found[2:]]


def _respelt(target: Path, measure: Callable[[str], Callable[[str], float]], stop: Event) -> list[Path]:
    """Existing paths in which each missing name gave way to one that `measure` rates above 0. Best first."""
    start = next(each for each in target.parents if os.path.lexists(each))
    paths = [(1.0, start)]
    for part in target.relative_to(start).parts:
        likeness = measure(part[:MAX_NAME_CHARACTERS])
        rated = (
            (score * own, folder / name)
            for score, folder in paths
            for name in _names_in(folder, stop)
            if (own := likeness(name))
        )
        paths = sorted(rated, key=lambda each: (-each[0], each[1]))[:MAX_BRANCHES]
    return [path for _, path in paths]


def _names_in(folder: Path, stop: Event) -> Iterator[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in islice(entries, MAX_ENTRIES):
            if stop.is_set():
                return
            yield entry.name


def _twin_of(wanted: str) -> Callable[[str], float]:
    plain = _plain(wanted)
    return lambda name: _plain(name) == plain


def _like(wanted: str) -> Callable[[str], float]:
    whole = _folded(wanted)
    stem = _stem(whole)
    # A shared extension would make any two short names look alike.
    matcher = SequenceMatcher(None, "", stem)

    def likeness(name: str) -> float:
        if (name := _folded(name)) == whole:
            return 1
        own = _stem(name)
        matcher.set_seq1(own)
        if matcher.real_quick_ratio() < MIN_LIKENESS or matcher.quick_ratio() < MIN_LIKENESS:
            return 0
        ratio = max(matcher.ratio(), MIN_LIKENESS if len(own) < 5 and sorted(own) == sorted(stem) else 0)
        return 0 if ratio < MIN_LIKENESS else ratio * (0.99 if name[len(own) :] == whole[len(stem) :] else 0.9)

    return likeness


def _stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _plain(name: str) -> str:
    return name if name.isascii() else _SPACE.sub(" ", unicodedata.normalize("NFC", name))


def _folded(name: str) -> str:
    return _plain(name).casefold()


def _may_name(context: ToolContext, path: Path) -> bool:
    real = readable(context, path)
    return real is not None and os.access(real, os.F_OK) and not (is_secret(str(path)) and real.is_file())


def _spelt_out(name: str) -> str:
    """A model cannot copy a difference that it cannot see."""
    return name if name == _plain(name) else f"{name} (in JSON, {json.dumps(name)})"
