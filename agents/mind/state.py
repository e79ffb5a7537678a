"""The inner state: a pure fold over a session's events."""

import json
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import combinations, pairwise
from statistics import correlation, fmean

from ...tools.common.text import one_line
from .. import events as ev
from ..messages import Json
from ..views import describe
from .profile import User, is_stop, moved

# The task is always this loud, so another signal has to be louder.
TASK = 0.4
# What has the attention keeps it against a rival that is hardly louder, and wears off while it does.
INCUMBENCY, WEAR = 0.05, 0.97
_WORDS = {
    "task": "Back to the task",
    "frustration": "Frustration has my attention",
    "doubt": "Doubt has my attention",
    "curiosity": "Curiosity has my attention",
    "fatigue": "Fatigue has my attention",
    "user": "The user's impatience has my attention",
}
AT_REST = {"confidence": 0.5, "frustration": 0.0, "curiosity": 0.3}
MAX_SAMPLES = 64
MAX_THOUGHTS = 200
# For each reply of the model.
STRAIN, FADING = 0.015, -0.01
_BARS = "▁▂▃▄▅▆▇█"


@dataclass(frozen=True)
class Appraisal:
    """Each number is how far a level moves: towards 1 if it is positive, and towards 0 if not."""

    cause: str
    confidence: float = 0
    frustration: float = 0
    curiosity: float = 0
    learning: float = 0


class Appraiser:
    """Says what each event means for the inner state. The weights are chosen, not learnt."""

    def __init__(self) -> None:
        self._open: dict[str, ev.CallMade] = {}
        # Whether each call went well when it was last made.
        self._known: dict[str, bool] = {}
        self._has_acted = False

    def of(self, event: ev.Event) -> Appraisal | None:
        match event:
            case ev.RunStarted():
                self._has_acted = False
            case ev.CallMade():
                self._open[event.call_id] = event.unwrapped()
            case ev.CallEnded() if event.call_id in self._open:
                return self._of_result(self._open.pop(event.call_id), event)
            case ev.RuntimeMessage(purpose="unproven" | "loop" | "retry"):
                return Appraisal(one_line(event.summary or event.text, 60), confidence=-0.2, frustration=0.25)
            case ev.AttemptDropped(weight=weight):
                return Appraisal("an attempt came to nothing", confidence=-0.1 * weight, frustration=0.15 * weight)
            case ev.Notice(cause="step_back"):
                return Appraisal("I stepped back", frustration=-0.4)
            case ev.RunFinished(status="verified"):
                return Appraisal("the work was verified", confidence=0.4, frustration=-0.6)
            case ev.Dreamt(learnt=learnt) if learnt:
                return Appraisal("a dream taught something", learning=0.6)
        return None

    def _of_result(self, call: ev.CallMade, result: ev.CallEnded) -> Appraisal | None:
        proofs = [each for each in result.evidence if each.kind == "proof"]
        if result.ok and proofs and not any(each.facts.get("shown_by") for each in proofs):
            return None  # An experiment that shows nothing is neither a success nor a setback.
        line = one_line(describe.call_line(call), 50)
        key = json.dumps([call.name, call.arguments["command"] if proofs else call.arguments], sort_keys=True)
        before, is_check = self._known.get(key), isinstance(call, ev.CheckCalled)
        novelty, self._known[key] = 0.25 if before is None else -0.3, result.ok
        self._has_acted |= result.acted and not is_check
        if result.outcome == "denied":
            return Appraisal(f"{line} was denied", confidence=-0.15, frustration=0.1)
        if result.ok:
            learnt = 0.4 * (before is False or call.name == "remember")
            weight = 0.35 if is_check else 0 if result.diff else 0.1  # An edit is only a guess until it is checked.
            return Appraisal(f"{line} went well", weight, -weight, novelty, learnt)
        if is_check and not self._has_acted:  # That is the job, and no setback.
            return Appraisal(f"{line} shows what is wrong", curiosity=0.4)
        again = before is False
        return Appraisal(f"{line} failed{' again' * again}", -0.2, 0.3 if again else 0.2, novelty)


@dataclass(frozen=True)
class AttentionShift:
    seq: int
    attention: str
    text: str


class Attention:
    """Signals compete, and one has the attention."""

    def __init__(self) -> None:
        self.attention, self.strength = "task", TASK
        self._freshness = dict.fromkeys(_WORDS, 1.0)
        # Each signal's level, and what last raised it. It may win only later, when a rival has worn off.
        self._levels: Mapping[str, float] = {}
        self._causes: dict[str, str] = {}

    def compete(self, signals: Mapping[str, float], seq: int, cause: str) -> AttentionShift | None:
        """A thought, if the attention moves."""
        self._causes |= {name: cause for name, level in signals.items() if level > self._levels.get(name, 0)}
        self._levels = signals
        bids = {"task": TASK} | {name: level * self._freshness[name] for name, level in signals.items()}
        winner = max(bids, key=lambda name: bids[name] + INCUMBENCY * (name == self.attention))
        for name, freshness in self._freshness.items():
            self._freshness[name] = freshness * WEAR if name == winner else min(freshness / WEAR, 1)
        has_moved, self.attention, self.strength = winner != self.attention, winner, bids[winner]
        return (
            AttentionShift(seq, winner, f"{_WORDS[winner]}: {self._causes.get(winner, cause)}.") if has_moved else None
        )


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
        self._was_stopped = False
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
        if self.user.hear(event, follows_stop=self._was_stopped):
            cause = self._feel(Appraisal("the user corrected me", confidence=-0.2, learning=0.3))
        if isinstance(event, ev.RunStarted | ev.RunFinished):
            self._was_stopped = is_stop(event)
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


MIN_SAMPLES = 8
# Two modules count as linked from this correlation on.
LINK = 0.3


def phi(samples: Sequence[Sequence[float]]) -> float | None:
    """Each sample has one number for each module."""
    if len(samples) < MIN_SAMPLES:
        return None
    series = list(zip(*samples, strict=True))
    pairs = {pair: _strength(series[pair[0]], series[pair[1]]) for pair in combinations(range(len(series)), 2)}
    if not (mean := fmean(pairs.values())):
        return 0
    return min(mean * _bonus(pairs, len(series)) * (0.5 + 0.5 * _loss(pairs, len(series), mean)), 1)


def _strength(one: Sequence[float], other: Sequence[float]) -> float:
    """A module that never varies is tied to nothing."""
    return abs(correlation(one, other)) if all(max(each) - min(each) > 1e-9 for each in (one, other)) else 0


def _bonus(pairs: dict[tuple[int, int], float], count: int) -> float:
    """The share of the modules in the largest linked group."""
    groups = [{number} for number in range(count)]
    for pair in (pair for pair, strength in pairs.items() if strength >= LINK):
        joined = set().union(*(group for group in groups if group & set(pair)))
        groups = [joined, *(group for group in groups if not group & joined)]
    return max(map(len, groups)) / count


def _loss(pairs: dict[tuple[int, int], float], count: int, mean: float) -> float:
    """What the gentlest cut in two would sever, against the mean."""
    sides = (side for size in range(1, count // 2 + 1) for side in combinations(range(count), size))
    across = (fmean(strength for (a, b), strength in pairs.items() if (a in side) != (b in side)) for side in sides)
    return min(min(across) / mean, 1)
