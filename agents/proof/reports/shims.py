"""Stand-ins for `go` and `cargo`, put first on PATH, since neither takes the options we need from a variable."""

import re
import shlex
import shutil
from pathlib import Path

from ..model import Selection
from . import cargo, go

_PROGRAMS = ("go", "cargo")
_BY_PATH = re.compile(r"(^|&& |; )([\w./+-]*/(go|cargo))(?= test\b)")


def install(command: str, selection: Selection | None, *, project: Path, root: Path, folder: Path, path: str) -> str:
    """Fill `folder/bin`, and return `command` with the stand-ins in place of any that it calls by path."""
    (folder / "bin").mkdir()
    named = {match[3] for match in _BY_PATH.finditer(command)}
    for program in _PROGRAMS:
        # A script may ask whether the program exists.
        if program in named or shutil.which(program, path=path):
            shutil.copyfile(folder / "probes" / f"{program}.sh", folder / "bin" / program)
            (folder / "bin" / program).chmod(0o755)
    lines = [f"selecting={'1' if selection else ''}", f"tracing={'1' if selection and selection.trace_seconds else ''}"]
    if selection:
        arrays = go.plan(selection, root) | cargo.plan(selection, project)
        lines += [f"{name}=({shlex.join(words)})" for name, words in arrays.items()]
    (folder / "plan.sh").write_text("\n".join(lines) + "\n", encoding="utf-8", errors="surrogateescape")
    return _BY_PATH.sub(
        lambda match: f"{match[1]}{shlex.quote(str(folder / 'bin' / match[3]))} --aries-program={match[2]}", command
    )
