"""Where the user's settings and data live."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...tools.common.files import make_private
from ..errors import StoreError
from .project import in_main_tree

# Beside config.toml: the settings that self-improvement has kept.
LEARNT_FILE = "learnt.toml"


@dataclass(frozen=True)
class Home:
    config_folder: Path
    data_folder: Path
    # Apart from the data folder, so that a scratch home can share the user's downloads.
    models_folder: Path

    @classmethod
    def find(cls, environment: Mapping[str, str]) -> "Home":
        if chosen := environment.get("ARIES_HOME"):
            folder = Path(chosen).expanduser().resolve()
            return cls(folder, folder, folder / "models")
        import platformdirs

        data = platformdirs.user_data_path("aries").resolve()
        return cls(platformdirs.user_config_path("aries").resolve(), data, data / "models")

    @property
    def config_file(self) -> Path:
        return self.config_folder / "config.toml"

    @property
    def database(self) -> Path:
        return self.data_folder / "aries.db"

    @property
    def backups(self) -> Path:
        return self.data_folder / "backups"

    def folder_of(self, project: Path) -> Path:
        """Where Aries keeps what belongs to one project."""
        return self.data_folder / "projects" / _hash(str(project))[:16]

    def memory_scope(self, project: Path) -> str:
        """Its folder in the memory folder."""
        return f"projects/{slug(project.name) or 'project'}-{self.folder_of(project).name}"

    def remembered_model(self) -> str:
        return self._read("last-model")

    def remember_model(self, model: str) -> None:
        self._write("last-model", model)

    def remembered_theme(self) -> str:
        return self._read("last-theme")

    def remember_theme(self, theme: str) -> None:
        self._write("last-theme", theme)

    def trusts(self, project: Path, content: str, part: str = "") -> bool:
        """`part` is one of the project's folders or its MCP_FILE, and with none its settings are meant."""
        return _hash(content) in map(self._read, _trust_files(project, part))

    def trust(self, project: Path, content: str, part: str = "") -> None:
        own, shared = _trust_files(project, part)
        for name in {own, own if self._read(shared) else shared}:
            self._write(name, _hash(content))

    def move_trust(self, folders: Mapping[Path, Path]) -> None:
        moves = {_hash(str(old)): _hash(str(new)) for old, new in folders.items()}
        for file in self.data_folder.glob("trusted/*"):
            if new := moves.get(old := file.name.partition(".")[0]):
                file.replace(file.with_name(new + file.name.removeprefix(old)))

    def _read(self, name: str) -> str:
        try:
            return (self.data_folder / name).read_text("utf-8", errors="replace").strip()
        except OSError:
            return ""

    def _write(self, name: str, text: str) -> None:
        from ...tools.common.files import write_atomically

        path = self.data_folder / name
        try:
            make_private(path.parent)
            write_atomically(path, f"{text}\n".encode(), new_mode=0o600)
        except OSError as error:
            raise StoreError(f"Cannot write {path}: {error.strerror}. Mend that, or set ARIES_HOME.") from None


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text[:200].lower())[:6])[:40].strip("-")


def _trust_files(project: Path, part: str) -> list[str]:
    """A linked worktree shares the repository's, and has its own too, since its branch may have other settings."""
    ending = f".{Path(part).name}" if part else ""
    return [f"trusted/{_hash(str(folder))}{ending}" for folder in (project, in_main_tree(project))]


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
