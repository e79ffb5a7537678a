"""The interventions, on and off. A run that never reaches a threshold is the same either way, so it is run once."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace

from .. import events as ev
from ..config import Config
from ..config.settings import MindSettings
from ..evals.report import Result, summary
from ..evals.task import Task
from ..messages import Json
from .steering import INTERVENTIONS, would_intervene

# Tries a task under these settings, in the arm of this name.
Trial = Callable[[Task, Config, str], Awaitable[tuple[Result, Sequence[ev.Event]]]]


@dataclass
class Comparison:
    first: list[Result] = field(default_factory=list)
    # For each intervention: a second run without it, and one with it.
    pairs: dict[str, list[tuple[Result, Result]]] = field(default_factory=lambda: {name: [] for name in INTERVENTIONS})

    async def add(self, task: Task, config: Config, trial: Trial) -> None:
        """The first run was picked for going badly, so comparing with it would flatter any second try."""
        first, log = await trial(task, _with(config), "first")
        if names := would_intervene(log):
            off, _ = await trial(task, _with(config), "off")
            for name in names:
                self.pairs[name].append((off, (await trial(task, _with(config, name), name))[0]))
        self.first.append(first)

    def as_json(self) -> Json:
        arms = {
            name: {arm: summary([pair[n] for pair in pairs]) for n, arm in enumerate(("off", "on"))}
            for name, pairs in self.pairs.items()
        }
        return {"first": summary(self.first), "interventions": arms}

    def table(self) -> list[Sequence[str]]:
        keys = ("solved", "false_verified", "seconds")
        rows: list[Sequence[str]] = [("", "tasks", "solved off, on", "false done off, on", "seconds off, on")]
        for name, arms in self.as_json()["interventions"].items():
            off, on = arms["off"]["totals"], arms["on"]["totals"]
            rows.append((name, f"{on['tasks']} of {len(self.first)}", *(f"{off[key]:g}, {on[key]:g}" for key in keys)))
        return rows


def _with(config: Config, name: str = "") -> Config:
    mind = MindSettings(**{each: each == name for each in INTERVENTIONS})
    return replace(config, settings=config.settings.model_copy(update={"mind": mind}))
