"""Keeps API keys out of the log, and so out of every request that is rebuilt from it."""

import re
from collections.abc import Mapping
from typing import Any

# Shorter values are placeholders such as "ollama", and masking those would garble ordinary text.
MIN_SECRET_LENGTH = 8
MASK = "[hidden by Aries]"

_KEY_SHAPES = r"(?<![\w-])(?:sk-(?=[\w-]*\d)[\w-]{32,}|AIza[\w-]{35})(?![\w-])"
_SURROGATE = re.compile("[\ud800-\udfff]")


class Redactor:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        values = {value.strip() for value in secrets.values()}
        self._values = sorted((value for value in values if len(value) >= MIN_SECRET_LENGTH), key=len, reverse=True)
        self._shapes = re.compile(_KEY_SHAPES, re.ASCII)

    def text(self, text: str) -> str:
        """Without secrets, and without the lone surrogates that no store or provider takes."""
        for value in self._values:
            text = text.replace(value, MASK)
        if "sk-" in text or "AIza" in text:
            text = self._shapes.sub(MASK, text)
        if not text.isascii() and _SURROGATE.search(text):
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text

    def data(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return value
