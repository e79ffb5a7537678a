"""The failure that a tool reports to the model."""


class ToolError(Exception):
    """A failure that the model can act on. The message becomes the call's output."""
