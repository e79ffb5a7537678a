"""Which file an `embedded/` name stands for, and the one that Aries can download."""

import os
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from ....tools.common.text import readable_size
from ...config import Config
from ...config.settings import BUILT_IN_MODEL, MAX_MODEL_NAME
from ...errors import Remedy, UsageError

INSTALL = "run `pip install '.[embedded]'` in Aries's checkout"


@dataclass(frozen=True)
class Weights:
    name: str
    repository: str
    revision: str
    file: str
    size: int
    sha256: str

    @property
    def model(self) -> str:
        return f"embedded/{self.name}"


DEFAULT = Weights(
    name=BUILT_IN_MODEL,
    repository="Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF",
    revision="f86cb2c1fa58255f8052cc32aeede1b7482d4361",
    file="qwen2.5-coder-1.5b-instruct-q4_k_m.gguf",
    size=1_117_320_768,
    sha256="cc324af070c2ecbfd324a30884d2f951a7ff756aba85cb811a6ec436933bb046",
)


class DownloadWantedError(UsageError):
    """There is no model to use, and downloading the default one would mend that."""


def engine_is_installed() -> bool:
    return find_spec("xllamacpp") is not None


def lasting_name(name: str, config: Config) -> str:
    """A name that means the same file from any folder."""
    if name == DEFAULT.name:
        return name
    path = config.locate(name) if name.startswith("~/") else Path(name).absolute()
    if path == config.home.models_folder / DEFAULT.file:
        return DEFAULT.name
    if not str(path).isprintable() or len(f"embedded/{path}") > MAX_MODEL_NAME:
        raise UsageError(f"A model's name must be printable, and at most {MAX_MODEL_NAME} characters with its folders.")
    return str(path)


def runnable_file(name: str, config: Config) -> Path:
    """The file of a lasting name. Raises if it, or the engine, is missing."""
    if not engine_is_installed():
        raise UsageError(f"An embedded model needs the embedded extra: {INSTALL}.")
    path = config.home.models_folder / DEFAULT.file if name == DEFAULT.name else Path(name)
    if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises for a folder that may not be read.
        return path
    if name == DEFAULT.name:
        raise DownloadWantedError(f"{DEFAULT.model} is not downloaded yet.", how_to_download())
    raise UsageError(f"There is no model file at {path}. Name a GGUF file, as in embedded/~/models/NAME.gguf.")


def stored_models(config: Config) -> dict[str, int]:
    """The models in the user's models folder with their sizes, the default first."""
    try:
        sizes = {path: path.stat().st_size for path in config.home.models_folder.glob("*.gguf") if path.is_file()}
    except OSError:
        return {}
    ordered = sorted(sizes, key=lambda path: (path.name != DEFAULT.file, path.name))
    return {DEFAULT.model if path.name == DEFAULT.file else f"embedded/{path}": sizes[path] for path in ordered}


def how_to_download() -> Remedy:
    first = "" if engine_is_installed() else f"{INSTALL}, then "
    size = readable_size(DEFAULT.size)
    advice = f"To download a small model that needs no server ({size}), {first}type `/model {DEFAULT.model}`"
    return Remedy(f"{advice} in the app.", f"{advice}.")
