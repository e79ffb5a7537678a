"""Tools from the user's own Python: installed packages, their files, and a trusted project's. It blocks."""

import hashlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from ...tools import Tool
from ...tools.common.text import one_line
from ..config import Config
from ..config.project import PLUGINS_FOLDER
from ..config.trust import trusted_files

GROUP = "aries.tools"


def plugin_tools(config: Config, is_taken: Callable[[str], bool], warnings: list[str]) -> Iterator[Tool]:
    """A plug-in that fails costs a warning, and the others still load."""
    for origin, load in _plugins(config):
        try:
            tools = _tools_in(load())
            for each in tools:
                each.parameters  # noqa: B018 - A wrong type hint must show now, not in a search.
        except (Exception, SystemExit) as error:
            warnings.append(f"The plug-in {origin} was not loaded: {type(error).__name__}: {one_line(str(error), 300)}")
            continue
        if not tools:
            warnings.append(f"The plug-in {origin} has no function with @tool.")
        for each in tools:
            if is_taken(each.name):
                warnings.append(f"The tool {each.name} of {origin} was left out: another tool has that name.")
            yield each


def _plugins(config: Config) -> Iterator[tuple[str, Callable[[], object]]]:
    base = config.brought().get(PLUGINS_FOLDER, config.project)
    for name, source in trusted_files(base, config.home, PLUGINS_FOLDER).items():
        if _is_plugin(name):
            yield f"{PLUGINS_FOLDER}/{name}", partial(_module, base / PLUGINS_FOLDER / name, source)
    for path in sorted((config.home.config_folder / "plugins").glob("*")):
        if _is_plugin(path.name):
            sys.path += [] if str(path.parent) in sys.path else [str(path.parent)]  # For its helpers.
            yield str(path), partial(_module, path)
    yield from ((point.name, point.load) for point in entry_points(group=GROUP))


def _is_plugin(name: str) -> bool:
    return name.lower().endswith(".py") and "/" not in name and not name.startswith(("_", "."))


def _module(path: Path, source: bytes | None = None) -> ModuleType:
    """From the bytes that were checked, so neither a later change nor a cached .pyc is what runs."""
    name = f"aries_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(__file__=str(path), print=partial(print, file=sys.stderr))  # Stdout may be JSON.
    exec(compile(path.read_bytes() if source is None else source, path, "exec"), vars(module))
    return module


def _tools_in(loaded: object) -> list[Tool]:
    if isinstance(loaded, ModuleType):
        loaded = list(vars(loaded).values())
    candidates = loaded if isinstance(loaded, list | tuple) else [loaded]
    return list({id(each): each for each in candidates if isinstance(each, Tool)}.values())
