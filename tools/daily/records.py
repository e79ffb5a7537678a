"""The texts that a person gives a task or an event."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from ..common.text import strip_controls


def _typed(text: Any) -> Any:
    """Without escape codes. A carriage return hides nothing here, and a word processor's breaks are line breaks."""
    if not isinstance(text, str):
        return text
    return "\r".join(map(strip_controls, re.sub("[\v\f\x85]", "\n", text).split("\r")))


def _line(text: Any) -> Any:
    return " ".join(filter(None, map(str.strip, _typed(text).splitlines()))) if isinstance(text, str) else text


Title = Annotated[str, BeforeValidator(_line), Field(min_length=1, max_length=1000)]
Project = Annotated[str, BeforeValidator(_line), Field(max_length=200)]
Notes = Annotated[str, Field(max_length=100_000), BeforeValidator(_typed)]
