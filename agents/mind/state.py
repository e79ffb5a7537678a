"""The inner state: a pure fold over a session's events."""

from collections import deque
from collections.abc import Iterable
from dataclasses import asdict
from itertools import pairwise

from .. import events as ev
from ..messages import Json
from .appraisal import Appraisal, Appraiser
from .phi import phi
from .user import User, moved
from .workspace import Attention, AttentionShift

AT_REST = {"confidence": 0.5, "frustration": 0.0, "curiosity": 0.3}
MAX_SAMPLES = 64
MAX_THOUGHTS = 200
# For each reply of the model.
STRAIN, FADING = 0.015, -0.01

_BARS = "▁▂▃▄▅▆▇█"


class Mind:
    def __init__(self, events: Iterable[ev.Event] = ()) -> None:
        self.emotions, self.plasticity = dict(AT_REST), 0.8
        self.user, self.workspace = User(), Attention()
        self.thoughts: deque[AttentionShift] = deque(maxlen=MAX_THOUGHTS)
        # What last moved an emotion.
        self.cause = ""
        # The levels at each reply, and at each run's end.
        self._samples: deque[dict[str, float]] = deque(maxlen=MAX_SAMPLES + 1)
        self._appraiser, self._context, self._strain = Appraiser(), 0.0, 0.0
        for event in events:
            self.apply(event)

    @property
    def fatigue(self) -> float:
        return 1 - (1 - self._context) * (1 - self._strain)

    @property
    def levels(self) -> dict[str, float]:
        return self.emotions | {"fatigue": self.fatigue, "plasticity": self.plasticity}

    @property
    def phi(self) -> float | None:
        """A module's activity is how much it changed in a step. Levels that merely drift would all correlate."""
        return phi([[abs(now[name] - then[name]) for name in now] for then, now in pairwise(self._samples)])

    def apply(self, event: ev.Event) -> AttentionShift | None:
        if isinstance(event, ev.LiveEvent):
            return None
        cause = self._tire(event)
        if self.user.hear(event, has_replied=bool(self._samples)):
            cause = self._feel(Appraisal("the user corrected me", confidence=-0.2, learning=0.3))
        if appraisal := self._appraiser.of(event):
            cause = self._feel(appraisal)
        thought = self.workspace.compete(self._signals(), event.seq, cause) if cause else None
        self.thoughts.extend([thought] if thought else [])
        if isinstance(event, ev.ModelReply | ev.RunFinished):
            self._samples.append(self.levels | {"attention": self.workspace.strength})
        return thought

    def sparkline(self, name: str, length: int) -> str:
        levels = [*(each[name] for each in self._samples), self.levels[name]][-length:]
        return "".join(_BARS[min(int(level * len(_BARS)), len(_BARS) - 1)] for level in levels)

    def as_json(self) -> Json:
        return {
            "emotions": {name: round(level, 3) for name, level in self.emotions.items()},
            "fatigue": round(self.fatigue, 3),
            "plasticity": round(self.plasticity, 3),
            "phi": None if (value := self.phi) is None else round(value, 3),
            "attention": self.workspace.attention,
            "monologue": list(map(asdict, self.thoughts)),
            "user": asdict(self.user),
        }

    def _tire(self, event: ev.Event) -> str:
        """Returns what happened, if anything did."""
        match event:
            case ev.RunStarted():
                self.emotions = {name: (level + AT_REST[name]) / 2 for name, level in self.emotions.items()}
                return "there is a new request"
            case ev.ModelReply() if event.model:
                self._context = min(event.estimate / event.window, 1) if event.window else 0
                self._strain, self.plasticity = moved(self._strain, STRAIN), moved(self.plasticity, FADING)
                return f"the window is {self._context:.0%} full" if self.fatigue > self.workspace.strength else ""
            case ev.EpochStarted() if event.tokens:
                self._context, self._strain = (
                    min(event.tokens / event.window, 1) if event.window else 0,
                    self._strain / 2,
                )
                return "the conversation was compacted"
            case ev.Dreamt():
                self._strain = 0
                return "I have dreamt"
        return ""

    def _feel(self, appraisal: Appraisal) -> str:
        self.emotions = {name: moved(level, getattr(appraisal, name)) for name, level in self.emotions.items()}
        self.plasticity, self.cause = moved(self.plasticity, appraisal.learning), appraisal.cause
        return appraisal.cause

    def _signals(self) -> dict[str, float]:
        """Each is nothing at rest."""
        return {
            "frustration": self.emotions["frustration"],
            "doubt": max(1 - 2 * self.emotions["confidence"], 0),
            "curiosity": max(self.emotions["curiosity"] - AT_REST["curiosity"], 0),
            "fatigue": self.fatigue,
            "user": self.user.impatience,
        }


def plasticity_at_ends(log: Iterable[ev.Event]) -> dict[int, float]:
    """By the number of each run's last event."""
    mind, found = Mind(), {}
    for event in log:
        mind.apply(event)
        if isinstance(event, ev.RunFinished):
            found[event.seq] = mind.plasticity
    return found
