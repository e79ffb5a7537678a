"""What the app is started with. Checking the settings takes as long as drawing the screen, so it comes second."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...agents.config.home import Home
from ...agents.config.project import PROJECT_FILE, holder_of, project_of, user_folder_in

if TYPE_CHECKING:
    from ...agents.config import Config


@dataclass(frozen=True)
class LaunchOptions:
    folder: Path
    flags: Mapping[str, Any] = field(default_factory=dict)
    prompt: str | None = None
    resume: str | None = None

    @cached_property
    def home(self) -> Home:
        return Home.find(os.environ)

    @cached_property
    def config(self) -> "Config":
        """It blocks."""
        from ...agents.relocation import open_config

        return open_config(self.folder, **self.flags)

    @property
    def model(self) -> str | None:
        if named := self.flags.get("model") or os.environ.get("ARIES_MODEL"):
            return str(named)
        base = holder_of(PROJECT_FILE, self.folder, project_of(self.folder, user_folder_in(os.environ)))
        if "model" in _glance(base / PROJECT_FILE):  # Whether that counts is a matter of trust.
            return self.config.settings.model
        return str(self._settings.get("model") or self.home.remembered_model()) or None

    @property
    def theme(self) -> str:
        return str(self._settings.get("theme") or self.home.remembered_theme())

    @cached_property
    def _settings(self) -> dict[str, Any]:
        return _glance(self.home.config_file)


def _glance(file: Path) -> dict[str, Any]:
    """A fault is left for the real reading to report."""
    try:
        return tomllib.loads(file.read_text("utf-8-sig")) if file.is_file() and file.stat().st_size < 100_000 else {}
    except (OSError, ValueError, RecursionError):
        return {}
