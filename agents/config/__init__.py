"""Settings, their layers, and where Aries keeps its files."""

from .layers import Config, load_config

__all__ = ["Config", "load_config"]
