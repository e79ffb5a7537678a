"""Ways of going through a set of tasks. A suite may try each task several times, in arms that it then compares."""

from collections.abc import Awaitable, Callable, Sequence

from ..config import Config
from ..errors import UsageError
from ..messages import Json
from . import report
from .report import TaskResult
from .task import EvalTask
from .trial import Teacher

# Tries a task under these settings, in the arm of this name.
Trial = Callable[[EvalTask, Config, str, Teacher | None], Awaitable[TaskResult]]


class EvalSuite:
    """As it stands, it tries each task once."""

    # The arms that try every task, and what they differ in.
    arms: tuple[str, ...] = ("",)
    manner = ""

    def __init__(self) -> None:
        # Of the first arm, for the tasks that all arms are through with.
        self.results: list[TaskResult] = []

    async def add(self, task: EvalTask, config: Config, trial: Trial) -> None:
        self.results.append(await trial(task, config, "", None))

    def as_json(self) -> Json:
        return report.summary(self.results)

    def table(self) -> list[Sequence[str]]:
        return report.table(self.results)


class MemorySuite(EvalSuite):
    """Each task twice: cold, and after its earlier session and a dream."""

    arms, manner = ("without", "with"), " without and with memory"

    def __init__(self, teach: Teacher) -> None:
        super().__init__()
        self._teach, self._taught = teach, list[TaskResult]()

    @staticmethod
    def check(tasks: Sequence[EvalTask]) -> None:
        if untaught := [task.name for task in tasks if not task.terms.earlier]:
            raise UsageError(f"The memory suite needs `earlier` in each task, and {untaught[0]} has none.")

    async def add(self, task: EvalTask, config: Config, trial: Trial) -> None:
        cold = await trial(task, config, "without", None)
        self._taught.append(await trial(task, config, "with", self._teach))
        self.results.append(cold)

    def as_json(self) -> Json:
        cold, taught = report.summary(self.results), report.summary(self._taught)
        pairs = [pair for pair in zip(self.results, self._taught, strict=True) if not any(e.skipped for e in pair)]
        return {
            "without": cold,
            "with": taught,
            "difference": taught["totals"]["solved"] - cold["totals"]["solved"],
            "mistakes": [first.name for first, _ in pairs if first.failure],
            "repeated": [first.name for first, second in pairs if first.failure and second.failure],
            "spoilt": [first.name for first, second in pairs if second.failure and not first.failure],
        }

    def table(self) -> list[Sequence[str]]:
        cold, gain = (found := self.as_json())["without"]["totals"], found["difference"]
        solved = f"{cold['solved']} solved without memory and {cold['solved'] + gain} with it"
        mistakes, repeated, spoilt = (len(found[name]) for name in ("mistakes", "repeated", "spoilt"))
        return [
            [f"Of {cold['tasks']}, {solved}: {gain:+}."],
            [f"Mistakes without memory: {mistakes}. Repeated with it: {repeated}. Tasks that it spoilt: {spoilt}."],
        ]
