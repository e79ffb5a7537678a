"""The models that have shown that they need guiding, remembered from one session to the next."""

from contextlib import suppress

from ...tools.common.files import write_atomically
from ..config import Config

FILE_NAME = "guided-models"


def needs_guiding(config: Config, model: str) -> bool:
    return model in _recorded(config)


def note_needs_guiding(config: Config, model: str) -> None:
    lines = "".join(f"{name}\n" for name in dict.fromkeys([*_recorded(config), model]))
    with suppress(OSError):  # The next session then finds it out again.
        write_atomically(config.home.data_folder / FILE_NAME, lines.encode(errors="replace"), new_mode=0o600)


def _recorded(config: Config) -> list[str]:
    try:
        text = (config.home.data_folder / FILE_NAME).read_text("utf-8", errors="replace")
    except OSError:
        return []
    return [line.strip() for line in text.splitlines() if line.strip()]
