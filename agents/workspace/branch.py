from contextlib import suppress
from pathlib import Path


def current_branch(project: Path) -> str:
    """The branch that the user's own repository has checked out; empty without a repository. Blocking."""
    for folder in (project, *project.parents):
        with suppress(OSError, ValueError):
            git = folder / ".git"
            if git.is_file():  # A linked worktree or a submodule.
                git = folder / git.read_text().removeprefix("gitdir:").strip()
            head = (git / "HEAD").read_text().strip()
            return head.removeprefix("ref: refs/heads/") if head.startswith("ref:") else "a detached HEAD"
    return ""
