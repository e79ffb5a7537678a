"""The failure that a tool reports to the model."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    pass


class ToolError(Exception):
    """A failure that the model can act on. The message becomes the call's output."""
