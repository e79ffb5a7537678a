"""A conversation as strict chat templates take it: those of Mistral and Gemma raise unless the roles alternate."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from ..messages import Message
from .quirks import Quirks

_AFTER_RESULTS = Message(role="assistant", text="I have the results.")


def alternating(messages: Iterable[Message], quirks: Quirks) -> list[Message]:
    turns: list[Message] = []
    for message in _with_images_apart(messages):
        last = turns[-1] if turns else None
        if last and last.role == message.role != "tool":
            text = "\n\n".join(filter(None, [last.text, message.text]))
            turns[-1] = message.model_copy(update={"text": text, "images": last.images + message.images})
            continue
        if last and (last.role, message.role) == ("tool", "user") and not quirks.takes_user_after_result:
            turns.append(_AFTER_RESULTS)
        turns.append(message)
    return turns


def _with_images_apart(messages: Iterable[Message]) -> Iterator[Message]:
    """In these protocols only the user shows images, so those of a turn's results follow the last of them."""
    for are_results, group in groupby(messages, lambda message: message.role == "tool"):
        if not are_results:
            yield from group
            continue
        results = list(group)
        yield from (result.model_copy(update={"images": ()}) if result.images else result for result in results)
        for result in (result for result in results if result.images):
            yield Message(role="user", text=f"The images in the result of {result.name}:", images=result.images)
