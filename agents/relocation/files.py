"""The rules and the checkpoints in one project's data folder become another's. Their paths gain the subfolder."""

import glob
import json
import os
import posixpath
import re
import shutil
import subprocess
from collections.abc import Mapping
from contextlib import closing
from functools import cache, partial
from pathlib import Path

from ...tools.code.textfile import TextFile
from ...tools.common.files import make_private, write_atomically
from ..gate.rules import EDIT
from ..workspace.git import ShadowGit, bare_variables
from ..workspace.journal import Change, read_run, write_run

_RELATIVE_EDIT = re.compile(rf"(?im)^\s*(?:allow|deny)\s+{EDIT}(?!/)")
_PATH_LISTS = ("named", "revealed", "late", "uncovered", "moved_in")


def move_rules(old: Path, new: Path, subfolder: str) -> None:
    prefix = glob.escape(f"{subfolder}/") if subfolder else ""
    for file in filter(Path.is_file, [old / "rules.txt", *old.glob("denials/*.txt")]):
        target = new / file.relative_to(old)
        known = TextFile.read(target).text if target.exists() else ""
        rules = _RELATIVE_EDIT.sub(lambda rule: rule[0] + prefix, TextFile.read(file).text)
        lines = dict.fromkeys(filter(None, f"{known}\n{rules}".split("\n")))
        make_private(target.parent)
        write_atomically(target, "".join(f"{line}\n" for line in lines).encode(), new_mode=0o600)
        file.unlink()


def move_checkpoints(old: Path, new: Path, subfolder: str, tree: Path, environment: Mapping[str, str]) -> None:
    """What else is in `old` can be made again, and goes."""
    with closing(ShadowGit(new / "snapshots", tree, environment)) as git:
        git.prepare([])
    variables = bare_variables(environment) | {"GIT_DIR": str(new / "snapshots")}
    inside = partial(posixpath.join, subfolder)

    @cache
    def nested(fingerprint: str) -> str:
        for name in reversed(Path(subfolder).parts) if fingerprint else ():
            entry = os.fsencode(f"040000 tree {fingerprint}\t{name}\0")
            command = ["git", "mktree", "-z", "--missing"]
            made = subprocess.run(command, input=entry, env=variables, cwd=new, capture_output=True, umask=0o077)
            fingerprint = made.stdout.decode().strip()
        return fingerprint

    def moved(change: Change) -> Change:
        fields: dict[str, object] = {"before": nested(change.before), "after": nested(change.after)}
        fields |= {key: tuple(map(inside, getattr(change, key))) for key in _PATH_LISTS}
        for key in ("modes", "permissions"):
            fields[key] = {inside(path): value for path, value in getattr(change, key).items()}
        is_gone = change.repository and not Path(change.repository).parent.exists()
        return change.model_copy(update=fields | ({"repository": str(tree / ".git")} if is_gone else {}))

    for pattern in ("snapshots/objects/*/*", "outputs/*", "copies/*/*"):
        for path in sorted(old.glob(pattern)):
            make_private((target := new / path.relative_to(old)).parent)
            if path.name == "files.json":
                kept = {inside(name): copy for name, copy in json.loads(path.read_bytes()).items()}
                write_atomically(target, json.dumps(kept).encode(), new_mode=0o600)
            elif not os.path.lexists(target):
                path.rename(target)
    for file in (*old.glob("runs/*.json"), *old.glob("pending/*/*.json")):
        if run := read_run(file):
            lists = {key: tuple(map(moved, getattr(run, key))) for key in ("changes", "partly_undone_by")}
            undone = {"undone_by": run.undone_by and moved(run.undone_by)}
            write_run(new / file.relative_to(old), run.model_copy(update=lists | undone))
    shutil.rmtree(old)
