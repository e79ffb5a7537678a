"""For a model that is weak at tool calls: it picks an action under a schema, and writes code as plain text."""

from .mode import GuidedMode

__all__ = ["GuidedMode"]
