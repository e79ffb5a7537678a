"""A linked worktree on a branch of its own, for one session. It blocks."""

import secrets
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...tools.common.text import one_line
from ..config.home import slug
from ..config.project import (
    MCP_FILE,
    PROJECT_FILE,
    holders_of,
    linked_trees_of,
    main_tree_of,
    project_of,
    user_folder_in,
)
from ..errors import UsageError

SUFFIX = ".worktrees"


@dataclass(frozen=True)
class SessionWorktree:
    branch: str
    tree: Path
    # Where the session starts in it, and where it was asked for.
    folder: Path
    origin: Path
    commit: str
    # Settings that git does not track, and that were copied there.
    copies: tuple[Path, ...]

    @classmethod
    def create(cls, folder: Path, prompt: str, environment: Mapping[str, str]) -> "SessionWorktree":
        """It lies beside the repository, where no search or test run of the repository's finds it."""
        project = project_of(folder := folder.resolve(), user_folder_in(environment))
        head = _git(project, "rev-parse", "--verify", "--quiet", "HEAD")
        if head.returncode or not (project / ".git").exists():
            raise UsageError("--worktree needs a git repository with at least one commit.")
        name, main = f"{slug(prompt) or 'session'}-{secrets.token_hex(2)}", main_tree_of(project)
        tree, branch = main.with_name(main.name + SUFFIX) / name, f"aries/{name}"
        if (made := _git(project, "worktree", "add", "--quiet", "-b", branch, str(tree), "HEAD")).returncode:
            raise UsageError(f"Git could not make the worktree: {one_line(made.stderr, 400)}")
        (start := tree / folder.relative_to(project)).mkdir(parents=True, exist_ok=True)
        files = [base / each for each in (PROJECT_FILE, MCP_FILE) for base in holders_of(each, folder, project)]
        copies = {file: tree / file.relative_to(project) for file in files}
        copies = {old: new for old, new in copies.items() if old.is_file() and not new.exists()}
        for old, new in copies.items():
            shutil.copyfile(old, new)
        return cls(branch, tree, start, project, head.stdout.strip(), tuple(copies.values()))

    def leave(self, *, is_needed: bool) -> str:
        """Remove it if nothing at all was done there. Returns what to tell the user."""
        listed = _git(self.tree, "status", "--porcelain", "-z", "--ignored", "--untracked-files=all")
        found = {self.tree / entry[3:] for entry in listed.stdout.split("\0") if entry} - set(self.copies)
        tips = _git(self.tree, "rev-parse", "HEAD", self.branch).stdout.split()
        if is_needed or listed.returncode or found or tips != [self.commit] * 2:
            place = shlex.quote(str(self.tree))
            return (
                f"The work is in {place}, on the branch {self.branch}. Commit it there, and `git merge {self.branch}` "
                f"brings it here. `git worktree remove {place}` clears it away."
            )
        _git(self.origin, "worktree", "remove", "--force", str(self.tree))
        _git(self.origin, "branch", "-D", self.branch)
        if not any(self.tree.parent.iterdir()):
            self.tree.parent.rmdir()
        return "Nothing was changed, so the worktree and its branch are gone."


def found_again(folder: str, repository: Path) -> Path | None:
    """Where a folder in a session's worktree is now. The worktree may have been moved, or removed."""
    name, _, inside = folder.rpartition(f"{SUFFIX}/")[2].partition("/")
    trees = (tree for tree in linked_trees_of(repository) if tree.name == name and tree.is_dir())
    return next((tree / inside if (tree / inside).is_dir() else tree for tree in trees), None)


def is_for_a_session(project: Path, repository: Path) -> bool:
    return project != repository and project.parent.name.endswith(SUFFIX)


def _git(folder: Path, *arguments: str) -> "subprocess.CompletedProcess[str]":
    command = ["git", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, errors="surrogateescape")
    except FileNotFoundError:
        raise UsageError("--worktree needs git, which is not installed.") from None
