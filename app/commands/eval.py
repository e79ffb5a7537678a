"""`aries eval`: a line as each task ends, then the totals."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ...agents.config import Config
from ...agents.errors import UsageError
from ...agents.evals import report
from ...agents.evals.scratch import sandbox_status
from ...agents.evals.solver import AriesSolver, events_in
from ...agents.evals.task import SETS, Task, find_tasks
from ...agents.evals.tool_suite import shipped_cases, try_case
from ...agents.evals.trial import DEFAULT_SECONDS, Solver, prepare_keep, try_task
from ...agents.events import Event
from ...agents.experiments import require
from ...agents.messages import Json
from ..signals import cancel_on_stop
from .output import print_json, print_table, print_text, tell

_ARMS = ("without", "with")


async def evaluate(config: Config, names: Sequence[str], suite: str | None, keep: Path | None, *, as_json: bool) -> int:
    compares = (suite := (suite or "").lower()) == "memory" or list(names) == ["memory"]
    if suite not in ("", "tools", "mind", *SETS):
        raise UsageError(f"There is no suite {suite!r}. The suites are {', '.join(SETS)}, mind and tools.")
    names = names if suite in ("", "mind") or (compares and names) else [suite, *names]
    if "tools" in names and len(names) > 1:
        raise UsageError("`aries eval tools` runs by itself. For a folder of that name, write ./tools.")
    for warning in config.warnings if "tools" not in names else ():
        _warn(warning)
    cancel_on_stop()
    if "tools" in names:
        return await _run_tool_suite(config, as_json=as_json)
    tasks = await asyncio.to_thread(find_tasks, names or ["development"])
    if compares and (untaught := [task.name for task in tasks if not task.terms.earlier]):
        raise UsageError(f"The memory suite needs `earlier` in each task, and {untaught[0]} has none.")
    arms = _ARMS if compares else ("first",) if suite == "mind" else ("",)
    for folder in [keep / arm for arm in arms] if keep else ():
        await asyncio.to_thread(prepare_keep, folder, tasks)
    if not (status := await sandbox_status(config)).active:
        _warn(f"The model's commands will run unasked and with no sandbox. {status.detail}")
    async with AriesSolver.open(config, _warn) as solver:
        about = {"agent": "aries", "model": solver.model.name, "tool_mode": solver.model.settings.tool_mode}
        await (_compare if compares else _compare_minds if suite == "mind" else run_tasks)(
            tasks, solver, config, about, keep, as_json=as_json
        )
    return 0


async def _compare(
    tasks: Sequence[Task], solver: AriesSolver, config: Config, about: Json, keep: Path | None, *, as_json: bool
) -> None:
    """Each task twice: cold, and after its earlier session and a dream."""
    max_time = config.flags.get("max_time", DEFAULT_SECONDS)
    show, width = tell if as_json else print_text, max(len(task.name) for task in tasks)
    tell(f"{about['model']}, at most {max_time:g} s a run. Tasks to run without and with memory: {len(tasks)}.")
    pairs: list[list[report.Result]] = []
    try:
        for task in tasks:
            pair = []
            for arm, teach in zip(_ARMS, (None, solver.teach), strict=True):
                pair.append(await try_task(task, solver, config, max_time, keep and keep / arm, teach))
                show(f"{arm:8}{pair[-1].line(width)}")
            pairs.append(pair)
    finally:
        cold, taught = ([pair[n] for pair in pairs] for n in (0, 1))
        solved = [sum(each.solved for each in results) for results in (cold, taught)]
        if as_json:
            arms = {
                "without": report.summary(cold),
                "with": report.summary(taught),
                "difference": solved[1] - solved[0],
            }
            print_json(about | {"max_time": max_time, "complete": len(pairs) == len(tasks)} | arms)
        else:
            tried = sum(not each.skipped for each in cold)
            print_text(
                f"\nOf {tried}, {solved[0]} solved without memory and {solved[1]} with it: {solved[1] - solved[0]:+}."
            )


async def _compare_minds(
    tasks: Sequence[Task], solver: AriesSolver, config: Config, about: Json, keep: Path | None, *, as_json: bool
) -> None:
    max_time, comparison = config.flags.get("max_time", DEFAULT_SECONDS), require("mind.measuring").Comparison()
    show, width = tell if as_json else print_text, max(len(task.name) for task in tasks)
    tell(
        f"{about['model']}, at most {max_time:g} s a run. Tasks to run with the interventions off and on: {len(tasks)}."
    )

    async def trial(task: Task, settings: Config, arm: str) -> tuple[report.Result, list[Event]]:
        result = await try_task(task, solver, settings, max_time, keep and keep / arm)
        show(f"{arm:10}{result.line(width)}")
        return result, events_in(result.log)

    try:
        for task in tasks:
            await comparison.add(task, config, trial)
    finally:
        if as_json:
            print_json(
                about | {"max_time": max_time, "complete": len(comparison.first) == len(tasks)} | comparison.as_json()
            )
        else:
            print_text("")
            print_table(comparison.table())


async def run_tasks(
    tasks: Sequence[Task], solver: Solver, config: Config, about: Json, keep: Path | None, *, as_json: bool
) -> None:
    """Whatever stops it early, the results so far are printed."""
    max_time = config.flags.get("max_time", DEFAULT_SECONDS)
    show, width = tell if as_json else print_text, max(len(task.name) for task in tasks)
    tell(f"{about['model']}, at most {max_time:g} s a task. Tasks to run: {len(tasks)}.")
    results: list[report.Result] = []
    try:
        for task in tasks:
            results.append(await try_task(task, solver, config, max_time, keep))
            show(results[-1].line(width))
    finally:
        complete = len(results) == len(tasks)
        if as_json:
            print_json(about | {"max_time": max_time, "complete": complete} | report.summary(results))
        elif results:
            print_text("")
            print_table(report.table(results))
        if not complete:
            tell(f"Stopped after {len(results)} of {len(tasks)} tasks.")


async def _run_tool_suite(config: Config, *, as_json: bool) -> int:
    cases = await asyncio.to_thread(shipped_cases)
    show, results = tell if as_json else print_text, list[Json]()
    try:
        for case in cases:
            failure = await try_case(case, config)
            results.append({"name": case.name, "passed": not failure, "failure": failure})
            show(f"✗ {case.name}: {failure}" if failure else f"✓ {case.name}")
    finally:
        passed = sum(each["passed"] for each in results)
        if as_json:
            print_json({"complete": len(results) == len(cases), "passed": passed, "cases": results})
        else:
            print_text(f"\n{passed} of {len(cases)} passed.")
    return 0 if passed == len(cases) else 1


def _warn(text: str) -> None:
    tell(f"warning: {text}")
