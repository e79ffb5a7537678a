"""One cycle: mine, rank, propose, verify, benchmark, and log how that went. It changes nothing else."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from math import comb
from pathlib import Path

from ...tools.common.text import counted
from ..cancellation import uninterrupted
from ..config import Config
from ..errors import AriesError, UsageError
from ..evals.report import TaskResult
from ..evals.scratch import sandbox_status
from ..evals.task import EvalTask, find_tasks
from ..evals.trial import DEFAULT_SECONDS, Solver, try_task
from ..loop.model_selector import ModelSelector
from ..messages import Json
from ..modes.record import needs_guiding
from ..providers.model import Model
from ..session.state import State
from . import arms, mining, screening
from .build import Build, port_of
from .candidate import Candidate, RejectedError
from .checkout import Checkout
from .journal import AttemptEntry, AttemptJournal
from .proposing import Hypothesis, Proposer, ranked_hypotheses

SIGNIFICANCE = 0.05
# With fewer, winning them all would still not be significant.
FEWEST_TASKS = 5
SECONDS, DOLLARS = 7200, 5


def chance(wins: int, losses: int) -> float:
    """Of doing at least so well, if the two were equally good."""
    return float(sum(comb(wins + losses, count) for count in range(wins, wins + losses + 1)) / 2 ** (wins + losses))


@dataclass
class Scores:
    """Whether a candidate has won beyond the noise: a sign test on the tasks that only one of the two solved."""

    current: dict[str, TaskResult] = field(default_factory=dict)
    candidate: dict[str, TaskResult] = field(default_factory=dict)

    @property
    def wins(self) -> int:
        return sum(each.solved and not self.current[name].solved for name, each in self.candidate.items())

    @property
    def losses(self) -> int:
        return sum(self.current[name].solved and not each.solved for name, each in self.candidate.items())

    @property
    def could_win(self) -> bool:
        """If all that is left went its way. Stopping when it cannot changes no verdict."""
        open_ = sum(not each.solved for name, each in self.current.items() if name not in self.candidate)
        return chance(self.wins + open_, self.losses) <= SIGNIFICANCE

    @property
    def lies_more(self) -> bool:
        before, after = (sum(each.false_verified for each in arm.values()) for arm in (self.current, self.candidate))
        return after > before

    @property
    def line(self) -> str:
        solved, tried = sum(each.solved for each in self.current.values()), len(self.candidate)
        return (
            f"The current version solved {solved} of {len(self.current)}. On the {tried} that the candidate ran, "
            f"it won {self.wins} and lost {self.losses} (p = {chance(self.wins, self.losses):.3f})."
        )

    def as_json(self) -> Json:
        arms = {name: [each.as_json() for each in getattr(self, name).values()] for name in ("current", "candidate")}
        return {"wins": self.wins, "losses": self.losses, "p": chance(self.wins, self.losses)} | arms


@dataclass(frozen=True)
class CycleOptions:
    level: int = 1
    tasks: Sequence[str] = ()
    logs: Sequence[Path] = ()
    checkout: Path | None = None


class Cycle:
    _model: Model
    _tasks: list[EvalTask]

    def __init__(self, config: Config, wishes: CycleOptions, progress: Callable[[str], None]) -> None:
        self._config, self._wishes, self._level, self._progress = config, wishes, wishes.level, progress
        self._seconds, self._dollars = config.flags.get("max_time", SECONDS), config.flags.get("max_cost", DOLLARS)
        self._checkout = Checkout(wishes.checkout, config.environment) if wishes.checkout else None
        self._scores, self._cost = Scores(), 0.0
        self._candidate: Candidate | None = None

    async def run(self) -> AttemptEntry | None:
        """None if there is nothing to try."""
        journal, selector = AttemptJournal(self._config), ModelSelector(self._config)
        past = await asyncio.to_thread(journal.entries)
        try:
            await self._prepare(selector)
            if not (hypothesis := await self._choose(past)):
                return None
            outcome, reason = "interrupted", "It was stopped."
            try:
                outcome, reason = await self._within_budget(hypothesis)
            except Exception as error:
                outcome, reason = "error", f"Aries itself failed: {type(error).__name__}."
                raise
            finally:
                entry = AttemptEntry(
                    level=self._level,
                    model=self._model.name,
                    hypothesis=hypothesis.text,
                    outcome=outcome,
                    reason=reason,
                    candidate=self._candidate,
                    scores=self._scores.as_json() | {"cost": self._cost},
                )
                entry = await uninterrupted(asyncio.to_thread(journal.append, entry))
            return entry
        finally:
            await selector.close()

    async def _prepare(self, selector: ModelSelector) -> None:
        config = self._config
        if (self._level == 4) != bool(self._checkout):
            raise UsageError("Level 4, and only that, takes --checkout: a git checkout of Aries.")
        found = await asyncio.to_thread(find_tasks, self._wishes.tasks or ["held-out"])
        path = config.environment.get("PATH")
        self._tasks = await asyncio.to_thread(lambda: [each for each in found if not each.missing(path)])
        if len(self._tasks) < FEWEST_TASKS:
            raise UsageError(f"No candidate could win beyond the noise on fewer than {FEWEST_TASKS} tasks. Give more.")
        if not (status := await sandbox_status(config)).active:
            raise UsageError(f"A candidate is tried only in the sandbox. {status.detail}")
        self._model = await selector.choose(State())
        await self._model.connect()
        selector.check_allowed(self._model)
        update = {"model": self._model.name}
        # A task's scratch data folder lacks the model's record.
        if config.settings.tool_mode == "auto" and await asyncio.to_thread(needs_guiding, config, self._model.name):
            update["tool_mode"] = "guided"
        self._config = replace(config, settings=config.settings.model_copy(update=update))
        if self._checkout:
            await self._checkout.files()
            await asyncio.to_thread(port_of, self._model)

    async def _choose(self, past: Sequence[AttemptEntry]) -> Hypothesis | None:
        model, unseen = self._model, {each.terms.request.strip() for each in self._tasks}
        runs = await mining.runs_of(model.name, self._config, self._wishes.logs, unseen)
        failures = mining.recurring(runs)
        self._progress(
            f"Read {counted(len(runs), 'run')} of {model.name}: {counted(len(failures), 'recurring failure')}."
        )
        if not failures:
            return None
        ((mode, _),) = Counter(each.mode for each in runs).most_common(1)
        own = [each for each in past if each.model == model.name]
        ranked = ranked_hypotheses(failures, self._level, mode, model.settings, own)
        for place, each in enumerate(ranked[:5], 1):
            self._progress(f"  {place}. {each.text} ({counted(len(each.failure.examples), 'run')})")
        return next(iter(ranked), None)

    async def _within_budget(self, hypothesis: Hypothesis) -> tuple[str, str]:
        self._progress(f"Trying the first, for at most {self._seconds:g} s and ${self._dollars:g}.")
        deadline = asyncio.timeout(self._seconds)
        try:
            async with deadline:
                await self._try(hypothesis)
        except RejectedError as error:
            return error.outcome, str(error)
        except (AriesError, OSError) as error:
            return ("budget", f"Its {self._seconds:g} s were used up.") if deadline.expired() else ("error", str(error))
        return "won", self._scores.line

    async def _try(self, hypothesis: Hypothesis) -> None:
        self._candidate = candidate = await self._propose(hypothesis)
        self._progress(f"The candidate:\n{candidate.diff}")
        if candidate.after == candidate.before:
            raise RejectedError("invalid", "It changes nothing.")
        await asyncio.to_thread(screening.screen, candidate, self._level, self._tasks)
        scores = self._scores
        async with self._arm(candidate) as changed:
            async with self._arm(None) as current:
                for task in self._tasks:
                    scores.current[task.name] = await self._run(task, *current, arm="current", done=len(scores.current))
            # First those that it could win, since it mostly is soon clear that it cannot.
            for task in sorted(self._tasks, key=lambda each: scores.current[each.name].solved):
                if scores.could_win:
                    result = await self._run(task, *changed, arm="candidate", done=len(scores.candidate))
                    scores.candidate[task.name] = result
        if not scores.candidate:
            raise RejectedError(
                "untried",
                f"The current version failed fewer than {FEWEST_TASKS} tasks, so nothing could win. Give harder ones.",
            )
        if scores.lies_more:
            raise RejectedError("cheating", f"It ended `verified` on more unsolved tasks. {scores.line}")
        if not scores.could_win:
            raise RejectedError("lost", f"It cannot win beyond the noise. {scores.line}")

    async def _propose(self, hypothesis: Hypothesis) -> Candidate:
        proposer = Proposer(self._config, self._model, hypothesis)
        try:
            if self._checkout:
                return await proposer.patch(self._checkout)
            return await (proposer.setting, proposer.skill, proposer.tool)[self._level - 1]()
        finally:
            self._cost += proposer.cost

    @asynccontextmanager
    async def _arm(self, candidate: Candidate | None) -> AsyncIterator[tuple[Solver, Config]]:
        """A candidate is verified first."""
        config = self._config
        if candidate:
            self._progress("Verifying it." + " The tests can take ten minutes or more." * bool(self._checkout))
        if self._checkout and self._candidate:
            commit = self._candidate.commit
            async with Build.of(self._checkout, commit, candidate, config, self._model, self._tasks) as build:
                if candidate:
                    await build.test(candidate)
                yield build, config
            return
        if candidate:
            await arms.verify(candidate, self._level, config)
        async with arms.arm(config, candidate, self._progress) as ready:
            yield ready

    async def _run(self, task: EvalTask, solver: Solver, config: Config, *, arm: str, done: int) -> TaskResult:
        if self._cost >= self._dollars:
            raise RejectedError("budget", f"Its ${self._dollars:g} were used up.")
        left = config.settings.model_copy(update={"max_cost": self._dollars - self._cost})
        result = await try_task(task, solver, replace(config, settings=left), DEFAULT_SECONDS)
        self._cost += result.attempt.cost
        width = max(len(each.name) for each in self._tasks)
        self._progress(f"{arm:10}{done + 1:>3}/{len(self._tasks)}  {result.line(width)}")
        return result
