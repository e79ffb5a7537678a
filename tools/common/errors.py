"""The failure that a tool reports to the model, and words that many failures share."""

from typing import Literal

# Why an edit was refused.
Refusal = Literal["miss", "ambiguous", "applied", "stale", "placeholder", "markers", "gutter", "encoding", "size"]


class ToolError(Exception):
    """A failure that the model can act on. The message becomes the call's output."""

    refusal: Refusal | None = None


def missing_extra(feature: str, extra: str) -> str:
    """It names no package: Aries is not on PyPI, so installing by name would fetch somebody else's."""
    return f"{feature} needs the `{extra}` extra. Install Aries again from its clone, with `'.[{extra}]'`."
