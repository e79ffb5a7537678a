"""Facts about the user's own repository, read without running git there. All of it blocks."""

from contextlib import suppress
from pathlib import Path


def git_folder(top: Path) -> Path:
    git = top / ".git"
    # In a linked worktree or a submodule it is a file that points on.
    return top / git.read_text().removeprefix("gitdir:").strip() if git.is_file() else git


def current_branch(project: Path) -> str:
    """Empty without a repository."""
    for folder in (project, *project.parents):
        with suppress(OSError, ValueError):
            head = (git_folder(folder) / "HEAD").read_text().strip()
            return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else "a detached HEAD"
    return ""
