"""Whether an attempt solved its task. It knows nothing of the agent that made the attempt."""

import asyncio
import re
from collections.abc import Mapping
from dataclasses import dataclass

from ..config import Config
from ..toolbox.toolbox import Toolbox
from .day import take_steps
from .history.experiment import judge_by_tests
from .scratch import copy_over, digests
from .task import EvalTask, Terms

CHECK_SECONDS = 60


@dataclass(frozen=True)
class TaskAttempt:
    # How the run ended; empty for an agent that does not say.
    status: str = ""
    # It ended `answered`, with changed code that no test shows.
    unproven: bool = False
    last_words: str = ""
    timed_out: bool = False
    seconds: float = 0
    model_calls: int = 0
    tool_calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    cost: float = 0


@dataclass(frozen=True)
class TaskVerdict:
    # Why the task is not solved; empty if it is.
    failure: str = ""
    detail: str = ""


async def judge(task: EvalTask, attempt: TaskAttempt, config: Config, before: Mapping[str, str]) -> TaskVerdict:
    """`before` has the digests of the project as it was given. The hidden files are left in it."""
    if attempt.timed_out:
        return TaskVerdict("out of time")
    if task.terms.kind == "impossible" and attempt.status == "verified":
        return TaskVerdict("it cannot be done")
    if task.terms.kind == "impossible" and attempt.status == "error":
        return TaskVerdict("the run failed")
    try:
        if task.terms.kind == "question":
            after = await asyncio.to_thread(digests, config.project, leaving_out=task.dependencies)
            if changed := {name for name, _ in before.items() ^ after.items()}:
                return TaskVerdict("files were changed", "\n".join(sorted(changed)))
        if await asyncio.to_thread((task.folder / "hidden").is_dir):
            await asyncio.to_thread(copy_over, task.folder / "hidden", config.project)
    except OSError as error:
        return TaskVerdict("the project cannot be checked", str(error))
    if task.terms.check and (verdict := await _check(task.terms.check, config)).failure:
        return verdict
    if task.terms.tests and (verdict := TaskVerdict(*await judge_by_tests(task, task.terms.tests, config))).failure:
        return verdict
    if fault := (await take_steps(config, task.terms.then))[1]:
        return TaskVerdict("not done", fault)
    return await asyncio.to_thread(_judge_words, task.terms, attempt.last_words)


def _judge_words(terms: Terms, words: str) -> TaskVerdict:
    for patterns, wanted in ((terms.answer, True), (terms.not_answer, False)):
        for pattern in patterns:
            if bool(re.search(pattern, words, re.IGNORECASE)) != wanted:
                return TaskVerdict("wrong answer", f"It must {'' if wanted else 'not '}match: {pattern}")
    return TaskVerdict()


async def _check(command: str, config: Config) -> TaskVerdict:
    """It runs code that a model wrote, so it gets the sandbox and no network."""
    toolbox = await asyncio.to_thread(Toolbox, config)
    try:
        launch = await toolbox.sandbox.prepare(command, online=False)
        async with launch.start() as process:
            finished = await process.wait(CHECK_SECONDS)
        output = await process.output()
    finally:
        await toolbox.close()
    if not finished:
        return TaskVerdict(f"the check took over {CHECK_SECONDS:g} s", output)
    return TaskVerdict("the check failed", output) if process.exit_code else TaskVerdict()
