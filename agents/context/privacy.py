"""Taking what is private out of a conversation that is leaving this machine."""

import asyncio
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ...tools.common.text import one_line
from .. import events as ev
from ..messages import Message
from ..session.extensions import Hook

# A message with anything private begins so, where no shortening can lose it.
PRIVATE_HEADING = "[Private: for a local model only]\n"
LEFT_OUT = "[A private memory was left out.]"


def without_private(messages: Iterable[Message], texts: Sequence[str] = ()) -> tuple[Message, ...]:
    """Marked messages go whole. From the others go `texts`, where they are quoted."""
    cleaned, messages = [], list(messages)
    marked = [each for each in messages if PRIVATE_HEADING.strip() in each.text[:100]]
    texts = [*texts, *(line[2:] for each in marked for line in each.text.split("\n") if line.startswith("- "))]
    for each in messages:
        # The user's newest words are for the model that they have chosen.
        is_newest = each.origin == "user" and each is messages[-1]
        text = LEFT_OUT if each in marked else each.text if is_newest else _scrubbed(each.text, texts)
        calls = tuple(call.model_copy(update={"arguments": _scrubbed(call.arguments, texts)}) for call in each.calls)
        cleaned.append(each.model_copy(update={"text": text, "calls": calls}))
    return tuple(cleaned)


def recalled(texts: Sequence[str], messages: Iterable[Message]) -> list[str]:
    """Those that came into the conversation as memories. The same words from a file or a cloud are not private."""
    told = "\n".join(each.text for each in messages if each.role != "assistant" and each.origin != "user")
    return [text for text in texts if f"\n- {one_line(text).removesuffix('…')}" in told]


async def cleared(epoch: ev.EpochStarted, hook: Hook, *, was_local: bool) -> ev.EpochStarted:
    """`epoch` with only what its model may see."""
    if epoch.local or not epoch.history:
        return epoch
    texts = await hook.private_texts()
    if not was_local:
        texts = await asyncio.to_thread(recalled, texts, epoch.history)
    history = await asyncio.to_thread(without_private, epoch.history, texts)
    return epoch.model_copy(update={"history": history, "notes": tuple(_scrubbed(list(epoch.notes), texts))})


def _scrubbed(value: Any, texts: Sequence[str]) -> Any:
    if isinstance(value, dict):
        return {key: _scrubbed(item, texts) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item, texts) for item in value]
    for words in (re.findall(r"\w+", text) for text in texts if isinstance(value, str)):
        if words and words[0].lower() in value.lower():
            value = re.sub(r"(?<!\w)" + r"[\W_]+".join(map(re.escape, words)), LEFT_OUT, value, flags=re.IGNORECASE)
    return value
