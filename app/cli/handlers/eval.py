"""`aries eval`: scoring a model on tasks, and making tasks from a repository's commits."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from ....agents.config import Config
from ....agents.errors import UsageError
from ....agents.evals.history.making import DEFAULT_LIMIT, Tally, make_tasks
from ....agents.evals.mind_suite import MindSuite
from ....agents.evals.report import TaskResult
from ....agents.evals.scratch import sandbox_status
from ....agents.evals.solver import AriesSolver
from ....agents.evals.suite import EvalSuite, MemorySuite
from ....agents.evals.task import PAIRED_SETS, SETS, EvalTask, find_tasks
from ....agents.evals.tool_suite import shipped_cases, try_case
from ....agents.evals.trial import DEFAULT_SECONDS, Solver, Teacher, prepare_keep, try_task
from ....agents.messages import Json
from ....tools.common.text import counted
from ...output import print_json, print_table, print_text, tell
from ...signals import cancel_on_stop


async def evaluate(config: Config, names: Sequence[str], suite: str | None, keep: Path | None, *, as_json: bool) -> int:
    suite = (suite or "").lower()
    remembers = suite in PAIRED_SETS or (not suite and bool(names) and set(names) <= set(PAIRED_SETS))
    if suite not in ("", "tools", "mind", *SETS):
        raise UsageError(f"There is no suite {suite!r}. The suites are {', '.join(SETS)}, mind and tools.")
    names = names if suite in ("", "mind") or (remembers and names) else [suite, *names]
    if "tools" in names and len(names) > 1:
        raise UsageError("`aries eval tools` runs by itself. For a folder of that name, write ./tools.")
    for warning in config.warnings if "tools" not in names else ():
        _warn(warning)
    cancel_on_stop()
    if "tools" in names:
        return await _run_tool_suite(config, as_json=as_json)
    tasks = await asyncio.to_thread(find_tasks, names or ["development"])
    kind: type[EvalSuite] = MindSuite if suite == "mind" else MemorySuite if remembers else EvalSuite
    if kind is MemorySuite:
        MemorySuite.check(tasks)
    for folder in [keep / arm for arm in kind.arms] if keep else ():
        await asyncio.to_thread(prepare_keep, folder, tasks)
    if not (status := await sandbox_status(config)).active:
        _warn(f"The model's commands will run unasked and with no sandbox. {status.detail}")
    async with AriesSolver.open(config, _warn) as solver:
        about = {"agent": "aries", "model": solver.model.name, "tool_mode": solver.model.settings.tool_mode}
        chosen = MemorySuite(solver.teach) if kind is MemorySuite else kind()
        await run_suite(chosen, tasks, solver, config, about, keep, as_json=as_json)
    return 0


async def run_suite(
    suite: EvalSuite,
    tasks: Sequence[EvalTask],
    solver: Solver,
    config: Config,
    about: Json,
    keep: Path | None,
    *,
    as_json: bool,
) -> None:
    """Whatever stops it early, the results so far are printed."""
    max_time = config.flags.get("max_time", DEFAULT_SECONDS)
    show, width = tell if as_json else print_text, max(len(task.name) for task in tasks)
    tell(f"{about['model']}, at most {max_time:g} s a run. Tasks to run{suite.manner}: {len(tasks)}.")

    async def trial(task: EvalTask, settings: Config, arm: str, teach: Teacher | None) -> TaskResult:
        result = await try_task(task, solver, settings, max_time, keep and keep / arm, teach)
        show(f"{arm:10}" * bool(arm) + result.line(width))
        return result

    try:
        for task in tasks:
            await suite.add(task, config, trial)
    finally:
        complete = len(suite.results) == len(tasks)
        if as_json:
            print_json(about | {"max_time": max_time, "complete": complete} | suite.as_json())
        elif suite.results:
            print_text("")
            print_table(suite.table())
        if not complete:
            tell(f"Stopped after {len(suite.results)} of {len(tasks)} tasks.")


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


async def from_history(config: Config, folder: Path, limit: int | None, *, as_json: bool) -> int:
    cancel_on_stop()
    if not (status := await sandbox_status(config)).active:
        tell(f"warning: The tests of old commits will run in copies, with no sandbox. {status.detail}")
    tally = Tally()
    try:
        await make_tasks(config, folder, limit or DEFAULT_LIMIT, tally, tell)
    finally:
        if tally != Tally():
            _show_tally(tally, folder, as_json=as_json)
    return 0


def _show_tally(tally: Tally, folder: Path, *, as_json: bool) -> None:
    causes = tally.passed_over.most_common()
    if as_json:
        print_json(
            {"complete": bool(tally.ending), "made": tally.made, "kept": tally.kept, "passed_over": dict(causes)}
        )
        return
    if causes:
        print_table([("Passed over", "Because the commit"), *((f"{count:,}", cause) for cause, count in causes)])
    commits = len(tally.made) + len(tally.kept)
    print_text(f"{folder} has two tasks for each of {counted(commits, 'commit')}, {len(tally.made)} of them new.")
    print_text(tally.ending or "Run the same command to go on.")
