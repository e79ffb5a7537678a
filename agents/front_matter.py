"""The header between two lines of --- with which a skill, a role, a memory or a command begins."""

import re

from ..tools import ToolError

MAX_CHARACTERS = 200_000

HEADER = re.compile(r"\s*---[^\S\n]*\n(.*?)^---[^\S\n]*$", re.DOTALL | re.MULTILINE)


def split(text: str) -> tuple[str, str]:
    """The header and the body. Raises ToolError."""
    if len(text) > MAX_CHARACTERS:
        raise ToolError(f"it is longer than the limit of {MAX_CHARACTERS:,} characters.")
    if not (found := HEADER.match(text)):
        raise ToolError("it must begin with a header between two lines of ---.")
    return found[1], text[found.end() :].strip()


def value(header: str, key: str) -> str:
    """Key by key, since many real headers are not YAML: their descriptions have colons and no quotes."""
    if not (
        found := re.search(rf"^[\"']?{key}[\"']?\s*:(.*(?:\n(?:[ \t].*)?$)*)", header, re.IGNORECASE | re.MULTILINE)
    ):
        return ""
    text = found[1].strip()
    if text[:1] in ("'", '"', "|", ">"):
        import yaml

        try:
            return str(yaml.load(f"key: {text}", yaml.BaseLoader)["key"]).strip()
        except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
            return text
    return text.partition(" #")[0] if key == "name" else text
