"""Counting tokens without the model's tokenizer: an estimate, corrected by what the server reports."""

from collections.abc import Iterable

from .. import events as ev
from ..messages import Message

# Below this, a chat template's fixed part outweighs the text.
SMALLEST_SAMPLE = 400
LARGEST_SCALE = 4
# No server is taken to have cut a prompt to a window below this.
SMALLEST_WINDOW = 2048


def size_of(messages: Iterable[Message]) -> int:
    return sum(message.estimated_tokens for message in messages)


class Calibration:
    """How many of the model's tokens one estimated token stands for. It errs on the high side."""

    def __init__(self) -> None:
        self.scale = 1.0
        self._estimated = self._reported = 0

    def learn(self, reply: ev.ModelReply) -> None:
        estimated, reported = reply.estimate, reply.usage.input
        # Some servers report nothing, or only what was not cached. A longer prompt cannot have fewer tokens.
        partial = reported < 0.7 * estimated or (estimated >= self._estimated and reported < self._reported)
        if estimated >= SMALLEST_SAMPLE and not partial:
            self.scale = min(max(reported / estimated, 1), LARGEST_SCALE)
            self._estimated, self._reported = estimated, reported


def window_that_cut(estimated: int, reported: int) -> int:
    """The window of a server that dropped part of a prompt without saying so; 0 if there is no sign of that.

    A low count may only leave out the cache. But a cut prompt fills the window, or half of it plus its first few
    tokens, and windows are powers of two.
    """
    power = 1 << max((reported * 3 // 2).bit_length() - 1, 10)
    if abs(reported - power) > 8 or reported > 0.6 * estimated:
        return 0
    return 2 * power if reported > power and estimated > 2 * power else power
