"""The tool contract, and the tools that Aries ships."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .common.errors import ToolError
    from .contract import Evidence, Fetch, Intent, Preview, Read, Run, ToolContext, ToolResult, Unknown, Write
    from .definition import Tool, tool
    from .shell.scripted import script_tool

__all__ = [
    "Evidence",
    "Fetch",
    "Intent",
    "Preview",
    "Read",
    "Run",
    "Tool",
    "ToolContext",
    "ToolError",
    "ToolResult",
    "Unknown",
    "Write",
    "script_tool",
    "tool",
]
_MODULES = {"Tool": ".definition", "tool": ".definition", "script_tool": ".shell.scripted"}


def __getattr__(name: str) -> Any:
    # On first use: the app's first frame needs `text`, and cannot wait for pydantic.
    if name in __all__:
        return getattr(import_module(_MODULES.get(name, ".contract"), __name__), name)
    raise AttributeError(name)
