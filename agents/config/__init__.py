"""Settings, and where they come from."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .layers import Config, load_config

__all__ = ["Config", "load_config"]


def __getattr__(name: str) -> Any:
    # On first use: the app's first frame needs the home folder, and cannot wait for pydantic.
    if name in __all__:
        from . import layers

        return getattr(layers, name)
    raise AttributeError(name)
