import hashlib
import os
from pathlib import Path

from ..config import Config


def project_folder(config: Config) -> Path:
    """Where Aries keeps what belongs to one project."""
    return config.home.data_folder / "projects" / hashlib.sha256(os.fsencode(config.project)).hexdigest()[:16]


def dream_marker(config: Config) -> Path:
    """An empty folder, locked for as long as a dream lasts."""
    return config.home.data_folder / "dreaming"


def team_repository(team_folder: Path) -> Path:
    """The repository of the worktrees that lie beside it."""
    return team_folder / "git"
