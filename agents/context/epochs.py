"""Beginning an epoch: the one moment at which the start of the prompt is written."""

import asyncio
from bisect import bisect_right
from collections.abc import Sequence

from ...tools.common.text import counted, one_line
from .. import events as ev
from ..config import Config
from ..messages import CHARACTERS_PER_TOKEN, Json, Message, ToolSpec, tokens_in
from ..providers.model import Model
from ..session.history import History, port, without_images
from .instructions import Instructions, heading_of, instructions_down_to
from .place import day_of, place_of

# Of the window. Compaction cannot shorten the instructions, so they must leave room for the work.
INSTRUCTIONS_SHARE = 0.25
# On a CPU, reading a page of them takes longer than a whole repair.
MAX_GUIDED_CHARACTERS = 600


async def begin_epoch(
    config: Config,
    model: Model,
    mode: ev.ToolMode,
    rules: str,
    tools: Sequence[ToolSpec],
    history: Sequence[Message],
    *,
    of_project: bool = True,
) -> tuple[ev.EpochStarted, list[ev.Event]]:
    def look() -> tuple[Instructions, str]:
        if not of_project:
            return Instructions(), day_of(config)
        instructions = fitted(instructions_down_to(config.folder, config.project), model.window)
        return instructions, f"{place_of(config, mode)} {day_of(config)}"

    instructions, place = await asyncio.to_thread(look)
    parts = [rules, place]
    told = heading_of(instructions.file) + instructions.text if instructions.text else ""
    is_deferred = mode == "guided" and model.local and len(instructions.text) > MAX_GUIDED_CHARACTERS
    if told and not is_deferred:
        parts.append(told)
    history = [each for each in history if each.origin != "instructions"]
    epoch = ev.EpochStarted(
        model=model.name,
        local=model.local,
        mode=mode,
        system="\n\n".join(parts),
        deferred=told if is_deferred else "",
        tools=tuple(tools),
        history=port(history if model.sees else map(without_images, history), native_calls=bool(tools)),
    )
    return epoch, [ev.Notice(text=instructions.warning)] if instructions.warning else []


def epoch_after(events: Sequence[ev.Event], epoch: ev.EpochStarted, update: Json) -> ev.EpochStarted:
    """The same prompt, with the conversation as `events` left it."""
    history = History()
    for event in events:
        history.apply(event)
    left = port(history.messages, native_calls=bool(epoch.tools))
    return epoch.model_copy(update=history.carried() | update | {"history": left, "seen": {}, "tokens": 0})


def fitted(instructions: Instructions, window: int) -> Instructions:
    file, text, room = instructions.file, instructions.text, window * INSTRUCTIONS_SHARE
    if not window or tokens_in(text) <= room:
        return instructions
    length = bisect_right(range(1, len(text)), room, key=lambda n: tokens_in(text[:n]))
    warning = (
        f"Only the first {length:,} characters of {file} were loaded, to leave room in a window of {window:,} tokens. "
        "Shorten it, or use a larger --ctx."
    )
    return Instructions(file, text[:length], warning)


def disclosure(model: Model, history: Sequence[Message]) -> str:
    """What a cloud model is about to be sent of a conversation that has been local."""
    tokens = sum(len(message.text) for message in history) // CHARACTERS_PER_TOKEN
    calls = [call for message in history for call in message.calls]
    supplied = [name for each in history if each.role == "user" and each.name for name in each.name.split(", ")]
    named = [str(call.arguments["path"]) for call in calls if "path" in call.arguments]
    files = list(dict.fromkeys([*supplied, *named]))
    files = [counted(images, "image"), *files] if (images := sum(len(each.images) for each in history)) else files
    among = f" (among them {one_line(', '.join(files), 200)})" if files else ""
    return (
        f"This session has been local. Its history goes to {model.endpoint.name}, a cloud service, with the next "
        f"request: {counted(len(history), 'message')}, about {tokens:,} tokens, including the command output and "
        f"the files that the model has read{among}. Private memories are left out, but not what the local model has "
        "said of them in its own words."
    )
