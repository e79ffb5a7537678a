from pathlib import Path

from ..config import Config


def project_folder(config: Config) -> Path:
    """Where Aries keeps what belongs to one working tree."""
    return config.home.folder_of(config.project)


def dream_marker(config: Config) -> Path:
    """An empty folder, locked for as long as a dream lasts."""
    return config.home.data_folder / "dreaming"


def team_repository(team_folder: Path) -> Path:
    """The repository of the worktrees that lie beside it."""
    return team_folder / "git"
