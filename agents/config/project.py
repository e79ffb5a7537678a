"""Which project a folder belongs to. It blocks, and is light enough for the app's first frame."""

import os
from collections.abc import Mapping
from pathlib import Path

PROJECT_FILE, MCP_FILE = ".aries.toml", ".mcp.json"
SKILLS_FOLDER, PLUGINS_FOLDER = ".agents/skills", ".aries/plugins"
_NOWHERE = Path("/")


def user_folder_in(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home()).resolve()


def project_of(folder: Path, user_folder: Path) -> Path:
    """The top of the working tree around `folder`, unless that is a home folder or above one; else `folder`.

    A folder that the repository ignores is no part of it, and would have no checkpoints there.
    """
    top = next((each for each in (folder, *folder.parents) if _is_top(each)), folder)
    if top == folder or user_folder.is_relative_to(top):
        return folder
    return folder if _ask_git(top, "check-ignore", "--", f"./{folder.relative_to(top)}") else top


def ignored_folders_of(project: Path) -> set[str]:
    listed = _ask_git(project, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    return {name.removesuffix("/") for name in listed.split("\0") if name.endswith("/")}


def main_tree_of(project: Path) -> Path:
    """For a linked worktree, the repository's own working tree, or its folder if it has none. Else `project`."""
    own = git_folder_of(project)
    # Anybody can write a `.git` that leads to another's rules, but only git makes that folder point back.
    if own.parent.name != "worktrees" or Path(os.path.realpath(own / _line_in(own / "gitdir"))) != project / ".git":
        return project
    common = own.parent.parent
    if common.name == ".git":
        return common.parent
    named = _ask_git(project, "config", "--file", str(common / "config"), "core.worktree").strip()  # A submodule's.
    return Path(os.path.realpath(common / named))


def linked_trees_of(project: Path) -> list[Path]:
    pointers = (file.parent / _line_in(file) for file in git_folder_of(project).glob("worktrees/*/gitdir"))
    return [Path(os.path.realpath(pointer)).parent for pointer in pointers]


def git_folder_of(project: Path) -> Path:
    if not os.path.lexists(project / ".git") and (project / "HEAD").is_file():  # A bare repository.
        return project
    return Path(os.path.realpath(project / (_line_in(project / ".git").removeprefix("gitdir:").strip() or ".git")))


def in_main_tree(folder: Path) -> Path:
    """The same folder, in the repository's own working tree."""
    project = project_of(folder, _NOWHERE)
    return main_tree_of(project) / folder.relative_to(project)


def holders_of(name: str, folder: Path, project: Path) -> list[Path]:
    """The folders that have it, from `folder` up to the top. A package in a repository may have its own settings."""
    inside = (each for each in (folder, *folder.parents) if each.is_relative_to(project))
    return [each for each in inside if os.path.lexists(each / name)]


def holder_of(name: str, folder: Path, project: Path) -> Path:
    return next(iter(holders_of(name, folder, project)), project)


def _ask_git(top: Path, *arguments: str) -> str:
    """It starts no program that the repository names."""
    import subprocess

    command = ["git", "-c", "core.fsmonitor=false", f"--git-dir={top / '.git'}", f"--work-tree={top}", *arguments]
    try:
        return os.fsdecode(subprocess.run(command, cwd=top, stdin=subprocess.DEVNULL, capture_output=True).stdout)
    except OSError:
        return ""


def _is_top(folder: Path) -> bool:
    """Like git, it passes over a `.git` that another user has put above the folder, as in /tmp."""
    try:
        is_own = os.getuid() in (0, (folder / ".git").stat().st_uid)
        return is_own and ((folder / ".git" / "HEAD").is_file() or _line_in(folder / ".git").startswith("gitdir:"))
    except OSError:
        return False


def _line_in(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()).strip() if file.is_file() and file.stat().st_size < 5000 else ""
    except OSError:
        return ""
