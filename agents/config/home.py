"""Where the user's settings and data live."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ...tools.common.files import make_private
from ..errors import StoreError

PROJECT_FILE = ".aries.toml"
MCP_FILE = ".mcp.json"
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
        return self._read(_trust_file(project, part)) == _hash(content)

    def trust(self, project: Path, content: str, part: str = "") -> None:
        self._write(_trust_file(project, part), _hash(content))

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


def _trust_file(project: Path, part: str) -> str:
    return f"trusted/{_hash(str(project))}" + (f".{Path(part).name}" if part else "")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
