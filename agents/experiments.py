"""The experimental features. Each is one folder, and Aries works without it. Importing blocks."""

from importlib import import_module
from types import ModuleType

from .errors import UsageError


def load(name: str) -> ModuleType | None:
    """A module such as `mind.state`, if its folder is there."""
    try:
        return import_module(f".{name}", __package__)
    except ModuleNotFoundError as error:
        if not (error.name or "").startswith(f"{__package__}.{name.partition('.')[0]}"):
            raise
        return None


def require(name: str) -> ModuleType:
    if module := load(name):
        return module
    raise UsageError(f"This Aries was installed without its experimental `{name.partition('.')[0]}`.")
