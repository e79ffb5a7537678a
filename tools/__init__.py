"""The tool contract, and the tools that Aries ships."""

from typing import TYPE_CHECKING, Any

from .common.errors import ToolError

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    # On first use: the app's first frame needs `common.text`, and cannot wait for pydantic.
    if name not in __all__:
        raise AttributeError(name)
    if name == "script_tool":
        from .shell.scripted import script_tool

        return script_tool
    from . import contract, definition

    return getattr(definition if name in ("Tool", "tool") else contract, name)
