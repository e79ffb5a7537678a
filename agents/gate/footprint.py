"""What a call will plainly do to files, read from its intents. It blocks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from ...tools import Intent, Read, Run, ToolError, Write
from ...tools.contract import Fetch, Network, Unconfined
from ..workspace.footprint import Footprint
from .boundary import Boundary
from .places import Places
from .programs import Use, git_subcommand, has_option, keeps_to_its_paths
from .steps import ProgramStep, read_command

_KEEPS_CONTENT = ("touch", "mkdir", "chmod", "chown", "chgrp")
_COPIES = ("cp", "mv", "install", "rsync", "ln")
# Git replaces a file by removing it first.
_GIT_DISCARDS = ("clean", "reset", "checkout", "restore", "switch", "stash", "rm", "mv")


def footprint_of(intents: Sequence[Intent], boundary: Boundary) -> Footprint:
    footprint = Footprint()
    for intent in intents:
        try:
            if isinstance(intent, Write):
                footprint.written.append(boundary.resolve(intent.path, write=True))
            elif isinstance(intent, Run):
                _add_command(footprint, intent, boundary)
            elif not isinstance(intent, Read | Fetch | Network | Unconfined):
                footprint.is_complete = False
        except ToolError:  # The call is going to be refused.
            footprint.is_complete = False
    return footprint


def _add_command(footprint: Footprint, run: Run, boundary: Boundary) -> None:
    reading, places = read_command(run.command, run.folder), Places(boundary, private_tmp=True)
    places.follow(reading)
    footprint.written += places.redirected
    footprint.is_complete &= reading.understood and not places.doubt
    footprint.is_complete &= all(keeps_to_its_paths(step) for step, _ in places.steps)
    for step, used in places.steps:
        _add_step(footprint, step, used)
        is_vague = any(word.dynamic for word in step.arguments) or bool(places.doubt) or not reading.understood
        footprint.removes_unnamed |= is_vague and step.program in ("rm", "unlink", "mv")
        subcommand, rest = git_subcommand(step)
        footprint.discards_unignored |= subcommand in _GIT_DISCARDS
        if subcommand in ("clean", "stash") and has_option(rest, "-x -X -a --all"):
            footprint.removed.append(boundary.project)


def _add_step(footprint: Footprint, step: ProgramStep, used: Sequence[tuple[Use, Path]]) -> None:
    removed, written, read = ([path for use, path in used if use == kind] for kind in ("remove", "write", "read"))
    {"shred": footprint.written, "mv": footprint.moved}.get(step.program, footprint.removed).extend(removed)
    if step.program in _KEEPS_CONTENT:
        footprint.touched += written
    elif step.program == "find":
        footprint.removed += [path for root in written for path in _found(root, step.texts)]
    elif step.program in _COPIES and not has_option(step.texts, "--delete"):
        footprint.touched += written
        footprint.written += [path for target in written for path in _overwritten(target, [*read, *removed])]
    else:
        footprint.written += written


def _found(root: Path, texts: Sequence[str]) -> Iterator[Path]:
    """At least what `find` would."""
    names = [name for option, name in pairwise(texts) if option == "-name"]
    if len(names) != 1 or {"!", "-not", "-o", "-or"} & set(texts) or "/" in names[0] or "**" in names[0]:
        yield root
    elif names[0]:
        yield from root.rglob(names[0])


def _overwritten(target: Path, sources: Sequence[Path]) -> Iterator[Path]:
    if not target.is_dir():
        yield target
        return
    for source in sources:
        yield target / source.name
        with suppress(OSError):  # As by `cp -r source/. target`.
            yield from (target / each.name for each in source.iterdir() if (target / each.name).exists())
