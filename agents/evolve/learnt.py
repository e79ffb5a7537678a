"""Models' settings as TOML."""

import json
import re
import tomllib
from collections.abc import Mapping

from ...tools.code.textfile import TextFile
from ..errors import UsageError
from ..messages import Json
from .candidate import as_bytes

_HEADING = "# What `aries evolve` has kept. The same keys in the same tables of config.toml win over these.\n"


def with_setting(content: str | None, model: str, setting: Json) -> str:
    """A rule is added to those that are there."""
    file = TextFile.decode(as_bytes(content or ""))
    data = tomllib.loads(file.text if file else "")
    if data.keys() - {"models"}:
        raise UsageError("learnt.toml may hold only [models] tables. Move the rest to config.toml.")
    table = data.setdefault("models", {}).setdefault(model, {})
    table |= {key: [*table.get(key, ()), *value] if key == "rules" else value for key, value in setting.items()}
    return _HEADING + tables("models", data["models"])


def tables(section: str, by_name: Mapping[str, Json]) -> str:
    return "".join(
        f"\n[{section}.{_value(name)}]\n" + "".join(f"{key} = {_value(value)}\n" for key, value in table.items())
        for name, table in by_name.items()
    )


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return "[\n" + "".join(f"    {_value(each)},\n" for each in value) + "]"
    return re.sub("\x7f", r"\\u007f", json.dumps(value, ensure_ascii=False))
