"""How an edit can end."""

from ..common.errors import Refusal, ToolError

# `rewrite` is a whole-file write that follows a miss; `write` is any other over an existing file.
LEVELS = ("exact", "whitespace", "fuzzy", "rewrite", "write", "create")

# The words with which each begins. The store's codec knows the refusals of old logs by them.
REFUSALS: dict[Refusal, str] = {
    "miss": "No match",
    "ambiguous": "Ambiguous",
    "applied": "Nothing to do",
    "stale": "Out of date",
    "placeholder": "Placeholder",
    "markers": "Edit markers",
    "gutter": "Line numbers",
    "encoding": "Wrong encoding",
    "size": "Too large",
}


class EditRefusedError(ToolError):
    def __init__(self, kind: Refusal, reason: str) -> None:
        super().__init__(f"{REFUSALS[kind]}: {reason}")
        self.refusal = kind


def rewrite_offer(name: str) -> str:
    return f"or send all of {name} anew with write_file"
