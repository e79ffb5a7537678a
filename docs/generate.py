"""Rewrites the marked parts of docs/reference/ from the code. Run it as `python docs/generate.py`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from aries.agents.config.settings import Settings, Tuning
from aries.app.cli.root import aries

REFERENCE = Path(__file__).resolve().parent / "reference"
_MARKED = re.compile(r"(<!-- generated:(\w+) -->\n).*?(<!-- /generated -->)", re.DOTALL)


def _commands(group: click.Group, path: str) -> Iterator[tuple[str, click.Command]]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if command is None or command.hidden:
            continue
        if not isinstance(command, click.Group) or command.invoke_without_command:
            yield f"{path} {name}", command
        if isinstance(command, click.Group):
            yield from _commands(command, f"{path} {name}")


def _options(command: click.Command) -> dict[str, click.Option]:
    """By how each is written, as in `--limit N`."""
    context = click.Context(command)
    options = (option for option in command.params if isinstance(option, click.Option) and not option.hidden)
    return {
        "|".join(option.opts + option.secondary_opts)
        + ("" if option.is_flag else f" {option.make_metavar(context)}"): option
        for option in options
    }


def _run_flags() -> dict[str, click.Option]:
    """Those that `aries` shares with `aries run`."""
    of_run = _options(dict(_commands(aries, "aries"))["aries run"])
    return {usage: option for usage, option in _options(aries).items() if usage in of_run}


def flags() -> Iterator[str]:
    for usage, option in _run_flags().items():
        yield f"- `{usage}`: {option.help}"


def commands() -> Iterator[str]:
    run_flags = _run_flags().keys()
    for path, command in _commands(aries, "aries"):
        context = click.Context(command)
        arguments = [param.make_metavar(context) for param in command.params if isinstance(param, click.Argument)]
        options = list(_options(command))
        if run_flags <= set(options):
            options = ["RUN-FLAGS", *(usage for usage in options if usage not in run_flags)]
        usage = " ".join([path, *arguments, *(f"[{option}]" for option in options)])
        yield f"- `{usage}`: {command.get_short_help_str(limit=200)}"


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def _setting(name: str, field: FieldInfo) -> str:
    if not field.description:
        raise ValueError(f"The setting {name} needs a description.")
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    value = "" if default in (None, "", (), {}) else f" = {json.dumps(default)}"
    choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
    return f"- `{name}{value}`: {field.description}{f' ({choices})' if choices else ''}."


def _tables() -> Iterator[tuple[str, str, type[BaseModel]]]:
    """Each table's key, header and model."""
    for name, field in Settings.model_fields.items():
        holder, inner = get_origin(field.annotation), get_args(field.annotation)
        kind = inner[holder is dict] if holder in (dict, tuple) else field.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            yield name, {dict: f"[{name}.NAME]", tuple: f"[[{name}]]"}.get(holder, f"[{name}]"), kind


def settings() -> Iterator[str]:
    tables = sorted(_tables())
    elsewhere = {*Tuning.model_fields, *(name for name, _, _ in tables)}
    yield "## General\n"
    yield from (_setting(name, field) for name, field in sorted(Settings.model_fields.items()) if name not in elsewhere)
    yield "\n## Tuning\n"
    yield from (_setting(name, field) for name, field in Tuning.model_fields.items())
    for _, header, table in tables:
        inherited = Tuning.model_fields if issubclass(table, Tuning) else {}
        yield f"\n## `{header}`\n"
        yield from (_setting(name, field) for name, field in table.model_fields.items() if name not in inherited)


def regenerated(page: str) -> str:
    parts = {part.__name__: part for part in (flags, commands, settings)}
    return _MARKED.sub(lambda found: found[1] + "\n".join(parts[found[2]]()) + "\n" + found[3], page)


if __name__ == "__main__":
    for path in REFERENCE.glob("*.md"):
        path.write_text(regenerated(path.read_text("utf-8")), "utf-8")
