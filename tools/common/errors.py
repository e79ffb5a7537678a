"""The failure that a tool reports to the model."""

from typing import Literal

# Why an edit was refused.
Refusal = Literal["miss", "ambiguous", "applied", "stale", "placeholder", "markers", "gutter", "encoding", "size"]


class ToolError(Exception):
    """A failure that the model can act on. The message becomes the call's output."""

    refusal: Refusal | None = None
