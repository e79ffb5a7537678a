"""How much a request may hold. Sizes are in estimated tokens, unless they are called a window."""

from dataclasses import dataclass

from ..providers.model import Model

COMPACT_AT = 0.75
SMALLEST_REPLY, LARGEST_REPLY = 256, 16_000


@dataclass(frozen=True)
class Budget:
    # In the model's own tokens; 0 while it is unknown.
    window: int
    scale: float = 1
    # The user's `max_output_tokens`.
    longest_reply: int | None = None

    @property
    def reply(self) -> int:
        """The part of the window that is left free for the reply."""
        usual = min(max(self.window // 8, SMALLEST_REPLY), LARGEST_REPLY)
        return max(usual, min(self.longest_reply or 0, self.window // 3))

    @property
    def limit(self) -> int:
        return int((self.window - self.reply) / self.scale)

    @property
    def threshold(self) -> int:
        return min(int(self.window * COMPACT_AT / self.scale), self.limit)

    def room_above(self, floor: int) -> int:
        """What may be added to `floor`, which cannot shrink, before compacting. A high floor puts that moment off."""
        return max(self.threshold - floor, int((self.limit - floor) * COMPACT_AT))

    def real(self, estimated: int) -> int:
        return round(estimated * self.scale)


class Windows:
    """What overflows have taught about each model. It is not stored, since a server can be given a larger window."""

    def __init__(self) -> None:
        self._stated: dict[str, int] = {}
        self._too_large: dict[str, int] = {}
        # The most tokens that each model has reported reading. Its window is no smaller.
        self.longest_read: dict[str, int] = {}

    def budget(self, model: Model, scale: float) -> Budget:
        windows = (model.window, self._stated.get(model.name), int(self._too_large.get(model.name, 0) * scale))
        return Budget(min(filter(None, windows), default=0), scale, model.settings.max_output_tokens)

    def learn(self, model: Model, scale: float, refused: int, stated: int) -> None:
        """A request of size `refused` did not fit, in a window that the server may have `stated`."""
        if stated:
            self._stated[model.name] = stated
        if not stated or refused <= self.budget(model, scale).limit:  # Either way, it must not be sent again.
            self._too_large[model.name] = int(refused * 0.9)

    def forget(self, model: Model) -> None:
        self._stated.pop(model.name, None)
        self._too_large.pop(model.name, None)
