import asyncio
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..contract import Evidence, Preview, Run, ToolContext, ToolError, ToolResult
from ..definition import tool
from .process import Command, running
from .reports import read_report
from .settings import MAX_TIMEOUT_SECONDS, ShellSettings

# Linux takes at most 128 KiB in one argument.
MAX_COMMAND_CHARACTERS = 100_000
POLL_SECONDS = 0.25


@tool(
    namespace="shell",
    intents=lambda command: [Run(command)],
    preview=lambda command: Preview(kind="command", text=command),
)
async def bash(
    context: ToolContext,
    command: Annotated[str, Field(min_length=1, max_length=MAX_COMMAND_CHARACTERS)],
    timeout: Annotated[float | None, Field(gt=0, le=MAX_TIMEOUT_SECONDS, description="Seconds")] = None,
    background: bool = False,
) -> ToolResult:
    """Run a shell command in the project's folder. Set `background` for a server."""
    if "\0" in command:
        raise ToolError("A command cannot contain a NUL character.")
    if background:
        return await _start_in_background(context, command)
    seconds = timeout or context.settings(ShellSettings).bash_timeout
    async with running(command, context.project, context.environment) as process:
        finished = await _follow(context, process, seconds)
        left_children = finished and process.signal(0)
    ending = f"exit {process.exit_code}" if finished else f"stopped after {seconds:g} s"
    output = await process.output()
    report = await asyncio.to_thread(read_report, output)
    parts = [output, f"[{ending}]"]
    if left_children:
        parts.append("[What it left running was stopped. Use `background` to keep a process.]")
    ok = finished and process.exit_code == 0
    return ToolResult(
        "\n".join(filter(None, parts)),
        ok=ok,
        data={"exit_code": process.exit_code if finished else None},
        evidence=[Evidence(kind="command", target=command, ok=ok, detail=ending, facts=asdict(report))],
    )


async def _follow(context: ToolContext, process: Command, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while (left := deadline - time.monotonic()) > 0:
        if await process.wait(min(left, POLL_SECONDS)):
            return True
        context.progress(process.last_line)
    return False


async def _start_in_background(context: ToolContext, command: str) -> ToolResult:
    log = await context.save_output("")
    started: asyncio.Future[Command] = asyncio.get_running_loop().create_future()

    async def job() -> None:
        try:
            async with running(command, context.project, context.environment) as process:
                started.set_result(process)
                await _mirror(context, process, log)
        except OSError as error:
            if not started.done():
                started.set_exception(error)

    context.keep_running(job())
    process = await started
    if await process.wait(POLL_SECONDS * 2):
        output = await process.output()
        return ToolResult(f"{output}\n[exit {process.exit_code}]".lstrip(), ok=process.exit_code == 0)
    return ToolResult(
        f"Started. Its output goes to {log}. Stop it with `kill -- -{process.pid}`; it ends with Aries.",
        data={"pid": process.pid, "log": str(log)},
    )


async def _mirror(context: ToolContext, process: Command, log: Path) -> None:
    """Keep `log` up to date for as long as anything in the command's group lives."""
    written, alive = 0, True
    while alive:
        await asyncio.sleep(POLL_SECONDS)
        alive = process.signal(0)
        if process.size != written or not alive:
            written = process.size
            ending = "" if alive else f"\n[exit {process.exit_code}]"
            await context.save_output(await process.output() + ending, log)
