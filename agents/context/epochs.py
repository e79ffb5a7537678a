"""Beginning an epoch: the one moment at which the start of the prompt is written."""

import asyncio
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from ...tools.text import counted, one_line
from .. import events as ev
from ..config import Config
from ..messages import CHARACTERS_PER_TOKEN, Message, ToolSpec
from ..providers.model import Model
from .history import port
from .instructions import load_instructions

INSTRUCTIONS_HEADING = "The project's instructions"


async def begin_epoch(
    config: Config, model: Model, mode: ev.ToolMode, rules: str, tools: Sequence[ToolSpec], history: Sequence[Message]
) -> tuple[ev.EpochStarted, list[ev.Event]]:
    instructions = await asyncio.to_thread(load_instructions, config.project)
    today = datetime.now(ZoneInfo(config.settings.timezone) if config.settings.timezone else None)
    parts = [rules, f"Paths are relative to the project's folder. This session began on {today:%Y-%m-%d}."]
    if instructions.text:
        parts.append(f"{INSTRUCTIONS_HEADING} ({instructions.file}):\n{instructions.text}")
    epoch = ev.EpochStarted(
        model=model.name,
        local=model.local,
        mode=mode,
        system="\n\n".join(parts),
        tools=tuple(tools),
        history=port(history, native_calls=bool(tools)),
    )
    return epoch, [ev.Notice(text=instructions.warning)] if instructions.warning else []


def disclosure(model: Model, history: Sequence[Message]) -> str:
    """What a cloud model is about to be sent of a conversation that has been local."""
    tokens = sum(len(message.text) for message in history) // CHARACTERS_PER_TOKEN
    calls = [call for message in history for call in message.calls]
    files = list(dict.fromkeys(str(call.arguments["path"]) for call in calls if "path" in call.arguments))
    among = f" (among them {one_line(', '.join(files), 200)})" if files else ""
    return (
        f"This session has been local. Its history goes to {model.endpoint.name}, a cloud service, with the next "
        f"request: {counted(len(history), 'message')}, about {tokens:,} tokens, including the command output and "
        f"the files that the model has read{among}."
    )
