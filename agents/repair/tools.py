"""The survey and the trial as calls of the runtime's own, so that they are logged, gated and skipped like any other."""

import asyncio
from collections.abc import Sequence

from ...tools import Evidence, Preview, Tool, ToolContext, ToolError, ToolResult, Write, tool
from ...tools.common.text import counted, one_line
from ...tools.contract import Intent
from ...tools.sandbox.diagnosis import lacks_network
from ...tools.shell.settings import ShellSettings
from .. import events as ev
from ..gate.boundary import Boundary
from ..ledger.proof_tool import check_intents, commands_of
from ..ledger.tools import CoreResult
from ..proof.outcomes import failures_in
from ..proof.runner import CheckRunner
from ..proof.scratch import ScratchError
from .patch import Patch, diff_of, paths_in, size_of
from .survey import Lead, Survey, first_run, with_findings
from .trial import Trial, TrialResult


def scratch_tools(boundary: Boundary) -> dict[str, Tool]:
    """With `confined`, the model's code runs in the sandbox and offline. Otherwise running it is like writing it."""

    def intents(start: Survey, confined: bool, candidates: Sequence[Patch]) -> list[Intent]:
        assert start.check
        paths = (
            () if confined else dict.fromkeys(path for each in (start.patch, *candidates) for path in paths_in(each))
        )
        return [*check_intents([start.check]), *map(Write, paths)]

    def preview(start: Survey, confined: bool, candidates: Sequence[Patch]) -> Preview:
        assert start.check
        commands = "\n".join(commands_of([start.check]))
        diffs = "" if confined else "".join(diff_of(each, boundary) for each in candidates or [start.patch])
        return Preview(kind="diff", text=f"$ {commands}\n{diffs}") if diffs else Preview(kind="command", text=commands)

    @tool(
        namespace="core",
        intents=lambda start, confined: intents(start, confined, ()),
        preview=lambda start, confined: preview(start, confined, ()),
    )
    async def survey(context: ToolContext, command: str, start: Survey, lead: Lead, confined: bool) -> ToolResult:
        """Run the tests in a copy of the project, and find the functions that their failures point to."""
        runner = await _runner(context, confined=confined, online=False)
        try:
            found, report = await first_run(runner, boundary, start, lead)
            if context.online and any(lacks_network(test.message) for test in report.tests.values()):
                runner = await _runner(context, confined=confined, online=True)
                found, report = await first_run(runner, boundary, start.model_copy(update={"online": True}), lead)
            context.progress("Tracing the tests that fail")
            found = await with_findings(runner, boundary, found, lead, report)
        except ScratchError as error:
            raise ToolError(str(error)) from None
        failed = len(failures_in(report, found.check)) if found.check else 0
        detail = counted(failed, "failure") if found.check else "cannot start"
        detail = "did not end in time" if report.exit_code is None else detail
        evidence = [Evidence(kind="trial", target=(found.check.line if found.check else command), detail=detail)]
        noted = ev.Noted(topic="survey", facts=found.model_dump(mode="json", exclude_defaults=True))
        output = "\n".join(filter(None, [detail, found.failure if found.check else report.output]))
        return CoreResult(output, ok=report.exit_code == 0, evidence=evidence, events=[noted])

    @tool(namespace="core", intents=intents, preview=preview)
    async def trial(
        context: ToolContext,
        command: str,
        start: Survey,
        candidates: tuple[Patch, ...],
        confined: bool,
        trim: bool = False,
        function: tuple[str, str] | None = None,
    ) -> ToolResult:
        """Run the tests on candidate changes, each in a copy of the project."""
        runner = await _runner(context, confined=confined, online=start.online and context.online)
        try:
            result = await Trial(runner, boundary, start).best_of(candidates, trim=trim, function=function)
        except ScratchError as error:
            raise ToolError(str(error)) from None
        detail, diff = _summary(result), await asyncio.to_thread(diff_of, result.patch, boundary)
        noted = ev.Noted(topic="trial", facts=result.model_dump(mode="json", exclude_defaults=True))
        output = "\n".join(filter(None, [detail, result.failure, *result.faults[1:], diff]))
        evidence = [Evidence(kind="trial", target=command, detail=detail)]
        return CoreResult(output, ok=result.passes and not result.faults, evidence=evidence, events=[noted])

    return {each.name: each for each in (survey, trial)}


async def _runner(context: ToolContext, *, confined: bool, online: bool) -> CheckRunner:
    if confined and not (await context.sandbox.status()).active:
        raise ToolError("The sandbox is no longer on, so nothing was run.")
    timeout = context.settings(ShellSettings).bash_timeout
    return CheckRunner(context.project, context.sandbox, context.environment, timeout=timeout, online=online)


def _summary(result: TrialResult) -> str:
    if result.broken:
        return f"breaks {one_line(result.broken[0])}" + f" and {len(result.broken) - 1} more" * (len(result.broken) > 1)
    if result.unfixed:
        return f"{counted(result.unfixed, 'test')} still failing"
    return (
        one_line(result.faults[0], 200) if result.faults else f"passes, with {counted(size_of(result.patch), 'line')}"
    )
