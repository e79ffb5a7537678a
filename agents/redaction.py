"""Keeps secrets out of the log, and so out of every request that is rebuilt from it."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from ..tools.common import secret_text

MASK = secret_text.MASK
# Shorter values are placeholders such as "ollama", and masking those would garble ordinary text.
MIN_SECRET_LENGTH = 8

# The keys of the providers themselves, however little they look like one.
_KEY_SHAPES = r"(?<![\w-])(?:sk-(?=[\w-]*\d)[\w-]{32,}|AIza[\w-]{35})(?![\w-])"
_SURROGATE = re.compile("[\ud800-\udfff]")
# Fields that hold hashes, ids and a provider's sealed data. They look like tokens, and are no use once changed.
_OPAQUE = frozenset(
    {"id", "call_id", "session", "subagent", "before", "after", "digest", "digests", "seen", "wording"}
    | {"edited_from", "replay", "images", "base", "seed", "trial"}
)


class Redactor:
    def __init__(self, secrets: Mapping[str, str]) -> None:
        values = {value.strip() for value in secrets.values()}
        self._values = sorted((value for value in values if len(value) >= MIN_SECRET_LENGTH), key=len, reverse=True)
        self._shapes = re.compile(_KEY_SHAPES, re.ASCII)

    def text(self, text: str) -> str:
        """Without secrets. It blocks when it first meets something like a token, and has to load the rules."""
        return secret_text.without_tokens(self.quickly(text))

    def quickly(self, text: str) -> str:
        return secret_text.without_private_keys(self.without_own_keys(text))

    def without_own_keys(self, text: str) -> str:
        """Without the providers' keys, and without the lone surrogates that no store or provider takes."""
        for value in self._values:
            text = text.replace(value, MASK)
        if "sk-" in text or "AIza" in text:
            text = self._shapes.sub(MASK, text)
        if not text.isascii() and _SURROGATE.search(text):
            text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return text

    def data(self, value: Any, mask: Callable[[str], str] | None = None) -> Any:
        """`value` with `mask`, or else `text`, applied to each string."""
        if isinstance(value, str):
            return (mask or self.text)(value)
        if isinstance(value, dict):
            return {
                self.data(key, self.without_own_keys): self.data(item, self._for(key, mask))
                for key, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.data(item, mask) for item in value]
        return value

    def _for(self, field: str, mask: Callable[[str], str] | None) -> Callable[[str], str] | None:
        """A call's arguments may have any name, so none of them is opaque."""
        if mask in (None, self.quickly) and field in _OPAQUE:
            return self.without_own_keys
        return mask or (self.text if field == "arguments" else None)
