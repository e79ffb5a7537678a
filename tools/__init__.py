"""The tool contract, and the tools that Aries ships."""

from .contract import Evidence, Intent, Preview, Read, Run, ToolContext, ToolError, ToolResult, Unknown, Write
from .definition import Tool, tool

__all__ = [
    "Evidence",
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
    "tool",
]
