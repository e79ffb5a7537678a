"""For a small model. Aries does the searching and the judging, and asks it only what code cannot tell."""

from .mode import GuidedMode

__all__ = ["GuidedMode"]
