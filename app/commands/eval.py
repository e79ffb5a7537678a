"""`aries eval`: a line as each task ends, then the totals."""

import asyncio
import signal
from collections.abc import Sequence
from pathlib import Path

from ...agents.config import Config
from ...agents.errors import UsageError
from ...agents.evals import report
from ...agents.evals.scratch import scratch_project
from ...agents.evals.solver import AriesSolver
from ...agents.evals.task import Task, find_tasks
from ...agents.evals.tool_suite import shipped_cases, try_case
from ...agents.evals.trial import DEFAULT_SECONDS, Solver, prepare_keep, try_task
from ...agents.messages import Json
from ...agents.toolbox import Toolbox
from .output import print_json, print_table, print_text, tell


async def evaluate(config: Config, names: Sequence[str], keep: Path | None, *, as_json: bool) -> int:
    if "tools" in names and len(names) > 1:
        raise UsageError("`aries eval tools` runs by itself. For a folder of that name, write ./tools.")
    for warning in config.warnings if "tools" not in names else ():
        _warn(warning)
    stop_on_signals()
    if "tools" in names:
        return await _run_tool_suite(config, as_json=as_json)
    tasks = await asyncio.to_thread(find_tasks, names or ["development"])
    if keep:
        await asyncio.to_thread(prepare_keep, keep, tasks)
    await _warn_if_unconfined(config)
    async with AriesSolver.open(config, _warn) as solver:
        about = {"agent": "aries", "model": solver.model.name, "tool_mode": solver.model.settings.tool_mode}
        await run_tasks(tasks, solver, config, about, keep, as_json=as_json)
    return 0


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


def stop_on_signals() -> None:
    """Let SIGTERM and SIGHUP clean up and report, as Ctrl+C does."""
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # As under nohup.
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)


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


async def _warn_if_unconfined(user: Config) -> None:
    async with scratch_project(user) as config:
        toolbox = Toolbox(config)
        try:
            status = await toolbox.sandbox.status()
        finally:
            await toolbox.close()
    if not status.active:
        _warn(f"The model's commands will run unasked and with no sandbox. {status.detail}")


def _warn(text: str) -> None:
    tell(f"warning: {text}")
