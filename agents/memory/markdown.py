"""A long-term memory as a Markdown file with a YAML header. A procedure is an Agent Skills SKILL.md."""

import difflib
import re
from pathlib import PurePosixPath
from typing import Any

from pydantic import ValidationError

from ..front_matter import HEADER
from .model import MAX_TEXT_CHARACTERS, BrokenFileError, Memory, id_from
from .times import read_time, written

MAX_HEADER_CHARACTERS = 20_000

_KEYS = [name for name in Memory.model_fields if name not in ("text", "path", "foreign")]
_LISTS = ("events", "replaces", "links", "files", "tools")
_TIMES = ("time", "replaced")
# Written even at their defaults, to show what can be changed.
_ALWAYS = ("id", "kind", "source", "time", "importance", "pinned", "private")


def is_skill(path: str) -> bool:
    return PurePosixPath(path).name.lower() == "skill.md"


def parse(path: str, content: str, modified: float) -> Memory:
    """A file with no header is a fact. Raises BrokenFileError."""
    header, body = _split(content)
    if is_skill(path):
        if not isinstance(metadata := header.pop("metadata", None) or {}, dict):
            raise BrokenFileError("`metadata` must hold keys and values")
        header = {"kind": "procedure"} | {key.lower(): value for key, value in metadata.items()} | header
        description, _ = header.pop("description", ""), header.pop("name", "")
        if not description or not isinstance(description, str):
            raise BrokenFileError("a skill needs a `description`")
        body = f"{' '.join(description.split())}\n{body}".strip()
    if not body or len(body) > MAX_TEXT_CHARACTERS:
        raise BrokenFileError(f"its text must have 1 to {MAX_TEXT_CHARACTERS:,} characters")
    foreign = {key: value for key, value in header.items() if key not in _KEYS}
    for key in foreign:  # A misspelt `private` must not pass for a key of somebody else's.
        if near := difflib.get_close_matches(key, _KEYS, 1, 0.8):
            raise BrokenFileError(f"`{key}` is unknown; did you mean `{near[0]}`?")
    given = {key: _value(key, value) for key, value in header.items() if key in _KEYS and value}
    try:
        return Memory.model_validate(
            {"id": id_from(path), "time": modified} | given | {"text": body, "path": path, "foreign": foreign}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        raise BrokenFileError(f"`{fault['loc'][0]}` is wrong ({fault['msg']})") from None


def render(memory: Memory) -> str:
    import yaml

    values = memory.model_dump(mode="json")
    stated = memory.model_dump(exclude_defaults=True)
    header = {key: values[key] for key in _KEYS if key in _ALWAYS or key in stated}
    header |= {key: written(header[key], exact=header[key] % 1 > 0) for key in _TIMES if key in header}
    body = memory.text
    if is_skill(memory.path):
        description, _, body = body.partition("\n")
        metadata = {key: _as_text(value) for key, value in header.items()}
        header = {"name": PurePosixPath(memory.path).parent.name, "description": description, "metadata": metadata}
    dumped = yaml.safe_dump(header | memory.foreign, sort_keys=False, allow_unicode=True, width=10_000)
    return f"---\n{dumped}---\n\n{body}\n"


def _split(content: str) -> tuple[dict[str, Any], str]:
    if not (found := HEADER.match(content)):
        if content.lstrip().startswith("---"):
            raise BrokenFileError("its header has no closing `---`")
        if re.search(r"^---[ \t]*$", content, re.MULTILINE) and re.search(r"^(id|private):", content, re.M | re.I):
            raise BrokenFileError("its header must begin with `---`, on the first line")
        return {}, content.strip()
    if len(found[1]) > MAX_HEADER_CHARACTERS:
        raise BrokenFileError(f"its header is longer than {MAX_HEADER_CHARACTERS:,} characters")
    import yaml

    try:
        # Every value is read as text, so that an id such as 1e10 stays what it is.
        loader = yaml.CBaseLoader if yaml.__with_libyaml__ and _is_shallow(found[1]) else yaml.BaseLoader
        header = yaml.load(found[1], loader) or {}
        if "*" in found[1] and any(isinstance(each, yaml.AliasToken) for each in yaml.scan(found[1])):
            raise BrokenFileError("its header uses a YAML alias")
    except (yaml.YAMLError, RecursionError) as error:
        raise BrokenFileError(f"its header is not valid YAML ({getattr(error, 'problem', 'too deep')})") from None
    if not isinstance(header, dict):
        raise BrokenFileError("its header must be lines of `key: value`")
    return {key.lower(): value for key, value in header.items()}, content[found.end() :].strip()


def _is_shallow(header: str) -> bool:
    """The quick parser has no limit on nesting."""
    return sum(map(header.count, "[{-?")) < 200


def _value(key: str, value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if key in _TIMES:
        try:
            return read_time(value)
        except ValueError as error:
            raise BrokenFileError(f"`{key}`: {error}") from None
    if key in _LISTS:
        return [part.strip() for part in value.split(",") if part.strip()]
    return value.lower() if key in ("id", "kind", "status") else value


def _as_text(value: Any) -> str:
    """The format allows only strings under `metadata`."""
    if isinstance(value, bool):
        return str(value).lower()
    return ", ".join(value) if isinstance(value, list) else str(value)
