"""The interventions, on and off. A run that never reaches a threshold is the same either way, so it is run once."""

from collections.abc import Sequence
from dataclasses import replace

from ..config import Config
from ..config.settings import MindSettings
from ..messages import Json
from ..mind.steering import INTERVENTIONS, would_intervene
from .report import TaskResult, summary
from .solver import events_in
from .suite import EvalSuite, Trial
from .task import EvalTask


class MindSuite(EvalSuite):
    arms, manner = ("first",), " with the interventions off and on"

    def __init__(self) -> None:
        super().__init__()
        # For each intervention: a second run without it, and one with it.
        self.pairs: dict[str, list[tuple[TaskResult, TaskResult]]] = {name: [] for name in INTERVENTIONS}

    async def add(self, task: EvalTask, config: Config, trial: Trial) -> None:
        """The first run was picked for going badly, so comparing with it would flatter any second try."""
        first = await trial(task, _with(config), "first", None)
        if names := would_intervene(events_in(first.log)):
            off = await trial(task, _with(config), "off", None)
            for name in names:
                self.pairs[name].append((off, await trial(task, _with(config, name), name, None)))
        self.results.append(first)

    def as_json(self) -> Json:
        arms = {
            name: {arm: summary([pair[n] for pair in pairs]) for n, arm in enumerate(("off", "on"))}
            for name, pairs in self.pairs.items()
        }
        return {"first": summary(self.results), "interventions": arms}

    def table(self) -> list[Sequence[str]]:
        keys = ("solved", "false_verified", "seconds")
        rows: list[Sequence[str]] = [("", "tasks", "solved off, on", "false done off, on", "seconds off, on")]
        for name, arms in self.as_json()["interventions"].items():
            off, on = arms["off"]["totals"], arms["on"]["totals"]
            rows.append(
                (name, f"{on['tasks']} of {len(self.results)}", *(f"{off[key]:g}, {on[key]:g}" for key in keys))
            )
        return rows


def _with(config: Config, name: str = "") -> Config:
    mind = MindSettings(**{each: each == name for each in INTERVENTIONS})
    return replace(config, settings=config.settings.model_copy(update={"mind": mind}))
