"""Where the tokens of the next request go."""

from .. import events as ev
from ..messages import Message, tokens_in
from ..providers.base import Request
from .budget import Budget
from .instructions import HEADING

BAR_WIDTH = 20

_PART_OF_ORIGIN = {"map": "Map", "output": "Tool output", "checkpoint": "Checkpoint", "instructions": "Instructions"}


def breakdown(epoch: ev.EpochStarted, messages: list[Message], budget: Budget) -> list[str]:
    rules, heading, instructions = epoch.system.partition(HEADING)
    parts = {
        "System prompt": tokens_in(rules),
        "Instructions": tokens_in(heading + instructions),
        "Tools": Request("", (), epoch.tools).estimated_tokens,
    } | dict.fromkeys(("Map", "Checkpoint", "Conversation", "Tool output"), 0)
    for message in messages:
        part = "Tool output" if message.role == "tool" else _PART_OF_ORIGIN.get(message.origin, "Conversation")
        parts[part] += message.estimated_tokens
    parts = {name: budget.real(size) for name, size in parts.items()}
    used, window = sum(parts.values()), budget.window
    if window:
        parts |= {"For the reply": budget.reply, "Room left": max(window - budget.reply - used, 0)}
        title = f"About {used:,} of {window:,} tokens ({used / window:.0%})."
        title += f" Aries compacts at {budget.real(budget.threshold):,}."
    else:
        title = f"About {used:,} tokens. The window is unknown until it overflows, or you set `num_ctx`."
    return [title, *(_row(name, size, max(window, used)) for name, size in parts.items())]


def _row(name: str, size: int, whole: int) -> str:
    bar = ("░" if name in ("For the reply", "Room left") else "█") * -(-size * BAR_WIDTH // whole)
    return f"{name:<14}{size:>9,} {size / whole:>4.0%} {bar}".rstrip()
