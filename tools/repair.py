"""Near misses in a call's name, argument names and types, put right by the tool's schema.

Only what has one reading is changed. The rest is left for validation to explain.
"""

import json
import re
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from typing import Any

from .common.errors import ToolError
from .registry import Registry
from .schema import Schema

MAX_NAME_LENGTH = 200
MIN_LIKENESS = 0.85

# Control tokens and namespaces that leak into a tool's name.
_NAME_NOISE = re.compile(
    r"<\|(?:start|channel|constrain)\|> ?\w*|<\|\w+\|>|\[(?:TOOL_CALLS|ARGS)\]|\bto="
    r"|\b(?:functions?|tools?|default_api|repo_browser)[.:]|:\d+$|\(\)$"
)

# An alias must say as plainly as the real name what the tool does: `run`, `file` and `create_file` do not.
_TOOL_ALIASES = {
    "read_file": ("read", "cat", "open_file", "view_file", "read_text_file", "file_read"),
    "write_file": ("write", "write_to_file", "file_write"),
    "edit_file": ("edit", "str_replace", "replace_in_file", "search_replace", "search_and_replace", "file_edit"),
    "bash": ("shell", "sh", "run_command", "run_shell_command", "execute_command", "execute_bash", "container.exec"),
    "grep": ("rg", "ripgrep", "grep_search", "search_file_content", "search_code"),
    "glob": ("find_files", "file_search"),
    "find_tools": ("search_tools", "tool_search"),
    "use_tool": ("call_tool",),
}
# Names for a part of what glob does, with a pattern that goes without saying.
_LISTING_ALIASES = {"glob": ("ls", "list_dir", "list_directory", "list_files")}
# A misspelling is a guess, so it only ever leads to a tool that changes nothing.
_GUESSABLE = ("read_file", "grep", "glob", "find_tools")

_ARGUMENT_ALIASES = {
    "path": ("file", "file_path", "file_name", "target_file", "absolute_path", "dir", "directory", "dir_path"),
    "content": ("contents", "text", "file_text", "file_content", "code"),
    "search": ("old", "old_string", "old_str", "old_text", "old_content", "find", "search_text"),
    "replace": ("new", "new_string", "new_str", "new_text", "new_content", "replacement", "replace_text"),
    "all": ("replace_all",),
    "command": ("cmd", "shell_command", "script"),
    "background": ("run_in_background", "is_background"),
    "pattern": ("query", "regex", "glob_pattern", "search_pattern"),
    "offset": ("start_line", "line_start"),
    "limit": ("max_lines", "num_lines"),
    "query": ("q", "keyword", "keywords", "search_query"),
    "name": ("tool", "tool_name"),
    "arguments": ("args", "parameters", "params", "input"),
}
# What other agents' tools take, and can be left out: the call still does all that was meant.
_REMARKS = {
    "bash": ("description", "explanation"),
    "grep": ("explanation", "-n", "line_numbers", "-r", "recursive", "head_limit", "max_results"),
}

_GREP_SWITCHES = {
    "ignore_case": ("i", "case_insensitive"),
    "files_only": ("l", "files_with_matches", "names_only"),
    "case_sensitive": ("case_sensitive", "match_case"),
    "literal": ("F", "literal", "fixed_strings"),
    "is_regex": ("is_regex", "is_regexp", "use_regex"),
    "multiline": ("multiline",),
}
_GREP_CONTEXTS = ("-A", "-B", "-C", "A", "B", "C", "context_lines", "before_context", "after_context")
_GREP_GLOBS = {
    "": ("g", "include", "includes", "include_pattern", "file_pattern", "file_glob", "glob_pattern", "glob", "globs"),
    "!": ("exclude", "excludes", "exclude_pattern", "exclude_dir"),
    "*.": ("type", "file_type"),
}
_OUTPUT_MODES = {"content": False, "files_with_matches": True, "files": True}
# ripgrep's file types that are not just an extension.
_FILE_TYPES = {
    **dict.fromkeys(("py", "python"), "{py,pyi}"),
    **dict.fromkeys(("js", "javascript"), "{js,jsx,mjs,cjs,vue}"),
    **dict.fromkeys(("ts", "typescript"), "{ts,tsx,mts,cts}"),
    "c": "{c,h}",
    "cpp": "{cpp,cc,cxx,hpp,hh,hxx,h}",
    "rust": "rs",
    "ruby": "rb",
    "csharp": "cs",
    "kotlin": "{kt,kts}",
    "markdown": "md",
    "yaml": "{yaml,yml}",
}

_PARSED_TYPES = {"integer": (int,), "number": (int, float), "boolean": (bool,), "array": (list,), "object": (dict,)}
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


def _folded(name: str) -> str:
    return re.sub(r"[\s_.-]", "", name).lower()


def _name_for(alias: str, aliases: Mapping[str, Collection[str]]) -> str:
    """Empty if `alias` stands for none."""
    wanted = _folded(alias)
    return next((name for name, others in aliases.items() if wanted in map(_folded, others)), "")


def bare_name(name: str) -> str:
    return _NAME_NOISE.sub("", name[:MAX_NAME_LENGTH].strip()).strip()


def respelt(name: str, names: Collection[str]) -> str | None:
    """The one of `names` that differs from `name` only in case, punctuation and control tokens."""
    if name in names:
        return name
    wanted = _folded(bare_name(name))
    alike = [known for known in names if _folded(known) == wanted]
    return alike[0] if len(alike) == 1 else None


def repair_call(name: str, arguments: Mapping[str, Any], registry: Registry) -> tuple[str, dict[str, Any]]:
    """Raises ToolError if the name is in doubt, or if two names for one argument disagree."""
    name, implied = (name, {}) if registry.has_at_hand(name) else _tool_meant(name, list(registry.names))
    schema = registry[name].parameters
    given = {key: value for key, value in arguments.items() if key not in _REMARKS.get(name, ())}
    given = _unwrapped(given, schema)
    repaired = implied | _repair_object(_for_grep(given) if name == "grep" else given, schema)
    if name == "use_tool" and isinstance(repaired.get("name"), str):
        inner = {} if repaired.get("arguments") is None else repaired["arguments"]
        if isinstance(inner, dict):
            repaired["name"], repaired["arguments"] = repair_call(repaired["name"], inner, registry)
    return name, repaired


def _tool_meant(name: str, names: list[str]) -> tuple[str, dict[str, Any]]:
    if found := respelt(name, names):
        return found, {}
    bare = bare_name(name)
    if _name_for(bare, _LISTING_ALIASES) in names:
        return "glob", {"pattern": "*"}
    if (meant := _name_for(bare, _TOOL_ALIASES)) in names:
        return meant, {}
    close = get_close_matches(bare.lower(), names, 2, MIN_LIKENESS)
    return close[0] if len(close) == 1 and close[0] in _GUESSABLE else bare or name, {}


def _unwrapped(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """Some models put the arguments inside one more object."""
    if len(arguments) == 1:
        ((key, inner),) = arguments.items()
        wraps = key in ("arguments", *_ARGUMENT_ALIASES["arguments"]) and isinstance(inner, dict)
        if wraps and _argument_meant(key, list(schema["properties"])) is None:
            return dict(inner)
    return arguments


def _for_grep(given: dict[str, Any]) -> dict[str, Any]:
    """Other tools' options, of which several may make up one of grep's."""
    rest: dict[str, Any] = {}
    switches: dict[str, bool] = {}
    globs: list[str] = []
    lines: list[int] = []
    for key, raw in given.items():
        value = _parsed(raw, ["integer", "boolean"]) if isinstance(raw, str) else raw
        texts, kind = raw if isinstance(raw, list) else [raw], _name_for(key, _GREP_SWITCHES)
        sign = next((sign for sign, names in _GREP_GLOBS.items() if respelt(key, names)), None)
        if kind and isinstance(value, bool) and not (kind == "multiline" and value):
            switches[kind] = value
        elif _folded(key) == "outputmode" and str(raw) in _OUTPUT_MODES:
            switches["files_only"] = _OUTPUT_MODES[raw]
        elif key in (*_GREP_CONTEXTS, "context") and type(value) is int:
            lines.append(value)
        elif sign is not None and all(isinstance(text, str) for text in texts):
            globs += [f"{sign}{_FILE_TYPES.get(text, text) if sign == '*.' else text}" for text in texts if text]
        elif raw is not None:
            rest[key] = raw
    if "case_sensitive" in switches:
        switches.setdefault("ignore_case", not switches["case_sensitive"])
    if switches.get("literal") or switches.get("is_regex") is False:
        plain = (key for key in rest if _argument_meant(key, ["pattern"]) and isinstance(rest[key], str))
        rest |= {key: re.escape(rest[key]) for key in plain}
    made = {name: switches[name] for name in ("ignore_case", "files_only") if name in switches}
    joined = {"glob": f"{{{','.join(globs)}}}" if globs[1:] else globs[0]} if globs else {}
    return made | joined | ({"context": max(lines)} if lines else {}) | rest


def _repair_object(given: dict[str, Any], schema: Schema) -> dict[str, Any]:
    if not (properties := schema.get("properties")):
        return given
    repaired: dict[str, Any] = {}
    sources: dict[str, str] = {}
    for key, raw in given.items():
        name = _argument_meant(key, list(properties)) or key
        value = _repair_value(raw, properties.get(name, {}), name)
        if repaired.get(name) is None:
            repaired[name], sources[name] = value, key
        elif value is not None and value != repaired[name]:
            raise ToolError(f"`{sources[name][:80]}` and `{key[:80]}` disagree, so nothing ran. Give only `{name}`.")
    return repaired


def _argument_meant(key: str, names: list[str]) -> str | None:
    if found := respelt(key, names):
        return found
    if re.fullmatch(r"#[0-9]{1,2}", key):  # A pythonic call's arguments by position.
        return names[int(key[1:])] if int(key[1:]) < len(names) else None
    return meant if (meant := _name_for(key, _ARGUMENT_ALIASES)) and meant in names else None


def _repair_value(value: Any, schema: Schema, name: str) -> Any:
    kinds = [option.get("type") for option in schema.get("anyOf", [schema])]
    if kinds == ["string"]:
        return _as_text(value, schema, name)
    if isinstance(value, str) and "string" not in kinds and None not in kinds:
        value = _parsed(value, kinds)
    if kinds == ["array"]:
        items = schema.get("items", {})
        if isinstance(value, str) and items.get("type") == "string" and not value.lstrip().startswith("["):
            value = [value]
        return [_repair_value(item, items, "") for item in value] if isinstance(value, list) else value
    return _repair_object(value, schema) if isinstance(value, dict) else value


def _as_text(value: Any, schema: Schema, name: str) -> Any:
    if isinstance(value, str):
        return respelt(value, schema["enum"]) or value if "enum" in schema else value
    if type(value) is int:
        return str(value)
    if name != "content":
        return value
    # A list of strings may be lines as well as JSON, and an echo of the schema is nobody's content.
    is_list = isinstance(value, list) and not all(isinstance(item, str) for item in value)
    is_object = isinstance(value, dict) and not (value.get("type") == "string" and {*value} <= {"type", "description"})
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n" if is_list or is_object else value


def _parsed(text: str, kinds: list[str]) -> Any:
    try:
        value = json.loads(_PYTHON_WORDS.get(text.strip(), text), strict=False)
    except (ValueError, RecursionError):
        return text
    return value if value is None or any(type(value) in _PARSED_TYPES.get(kind, ()) for kind in kinds) else text
