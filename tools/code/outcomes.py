"""How an edit can end. A refusal leaves only its words in the log, so its first words name its kind."""

from ..common.errors import ToolError

# `rewrite` is a whole-file write that follows a miss; `write` is any other over an existing file.
LEVELS = ("exact", "whitespace", "fuzzy", "rewrite", "write", "create")

REFUSALS = {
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
    def __init__(self, kind: str, reason: str) -> None:
        super().__init__(f"{REFUSALS[kind]}: {reason}")


def refusal_in(output: str) -> str | None:
    return next((kind for kind, heading in REFUSALS.items() if output.startswith(f"{heading}: ")), None)


def rewrite_offer(name: str) -> str:
    return f"or send all of {name} anew with write_file"
