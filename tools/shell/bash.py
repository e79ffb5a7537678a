import asyncio
import time
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..common.errors import ToolError
from ..common.secret_files import without_secret_matches
from ..common.text import in_folder
from ..contract import Evidence, Intent, Network, Preview, Run, ToolContext, ToolResult, Unconfined
from ..definition import tool
from ..sandbox import Launch
from ..sandbox.process import Command
from .network import destinations_of, needs_network, sites_read
from .python_path import KEPT_FIRST, with_first_unquoted
from .reports import read_report
from .settings import MAX_TIMEOUT_SECONDS, ShellSettings
from .stages import Stages, Watch, record_file

# Linux takes at most 128 KiB in one argument.
MAX_COMMAND_CHARACTERS = 100_000
POLL_SECONDS = 0.25
# How long a background command is watched for failing at once.
START_SECONDS = 0.5
# `git push -u` says this and still exits 0.
_GIT_CARRIED_ON = "could not write config file"


@dataclass(frozen=True)
class _End:
    output: str
    ok: bool
    stages: Stages
    # How the command ended, and advice if the sandbox was the cause.
    words: str
    advice: str = ""

    @property
    def remarks(self) -> str:
        return _lines(f"[{self.words}]", self.advice)


def _intents(command: str, network: bool, sandbox: bool) -> list[Intent]:
    intents: list[Intent] = [Run(command)]
    if network or needs_network(command):
        intents.append(Network(implied=not network, destinations=destinations_of(command)))
    if not sandbox:
        intents.append(Unconfined())
    return intents


@tool(namespace="shell", intents=_intents, preview=lambda command: Preview(kind="command", text=command))
async def bash(
    context: ToolContext,
    command: Annotated[str, Field(min_length=1, max_length=MAX_COMMAND_CHARACTERS)],
    timeout: Annotated[float | None, Field(gt=0, le=MAX_TIMEOUT_SECONDS, description="Seconds")] = None,
    background: bool = False,
    network: bool = False,
    sandbox: bool = True,
) -> ToolResult:
    """Run a shell command in the current folder, sandboxed. Set `background` for a server."""
    if "\0" in command:
        raise ToolError("A command cannot contain a NUL character.")
    online = network or context.online or needs_network(command)
    first = context.environment.get(KEPT_FIRST)
    script = with_first_unquoted(first, command) if first else command
    with ExitStack() as stack:
        watch = await asyncio.to_thread(lambda: Watch(script, stack.enter_context(record_file())))
        launch = await context.sandbox.prepare(
            watch.script, online=online, confined=sandbox, folder=context.folder, pipefail=False
        )
        if background:
            stack.enter_context(context.sandbox.servers.job(offline=sandbox and not online))
            return await _start_in_background(context, launch, watch, stack.pop_all())
        seconds = timeout or context.settings(ShellSettings).bash_timeout
        async with launch.start([watch.descriptor]) as process:
            finished = await _follow(context, process, seconds)
            left_children = finished and await process.is_alive()
        end = await _conclude(launch, watch, process, "" if finished else f"stopped after {seconds:g} s")
    facts = asdict(await asyncio.to_thread(read_report, end.output)) | ({"cut_off": True} if end.stages.cut_off else {})
    leftovers = "[What it left running was stopped. Use `background` to keep a process.]" if left_children else ""
    source, remarks = ", ".join(sites_read(command)), _lines(end.remarks, leftovers)
    target = in_folder("/".join(context.folder.relative_to(context.project).parts), command)
    # `pytest | tail && echo ok` is ok, as in any shell, but it is no evidence if pytest failed.
    doubt = end.stages.doubt if end.ok else ""
    detail = f"{end.words}, but {doubt}" if doubt else end.words
    return ToolResult(
        end.output if source else _lines(end.output, remarks),
        source=source,
        note=remarks if source else "",
        ok=end.ok,
        data={"exit_code": process.exit_code if finished else None},
        evidence=[Evidence(kind="command", target=target, ok=end.ok and not doubt, detail=detail, facts=facts)],
    )


async def _follow(context: ToolContext, process: Command, seconds: float) -> bool:
    deadline, shown = time.monotonic() + seconds, ""
    while (left := deadline - time.monotonic()) > 0:
        if await process.wait(min(left, POLL_SECONDS)):
            return True
        if (lines := process.recent_lines) != shown:
            context.progress(shown := lines)
    return False


async def _conclude(launch: Launch, watch: Watch, process: Command, cut_short: str = "") -> _End:
    output = await asyncio.to_thread(without_secret_matches, await process.output())
    stages = await asyncio.to_thread(watch.stages, process.exit_code or 0, output)
    ok = not (cut_short or stages.failed) and (process.exit_code == 0 or stages.excuses_exit)
    words = cut_short or "; ".join([f"exit {process.exit_code}", *stages.failed])
    words += ", from a closed pipe" * (ok and stages.excuses_exit)
    if (not ok or _GIT_CARRIED_ON in output) and (advice := await launch.explain(output)):
        return _End(output, ok, stages, f"{words}, {'hindered' if ok else 'stopped'} by the sandbox", f"[{advice}]")
    return _End(output, ok, stages, words)


async def _start_in_background(context: ToolContext, launch: Launch, watch: Watch, resources: ExitStack) -> ToolResult:
    with resources:
        log = await context.save_output("")
        resources = resources.pop_all()  # From here on they are the job's.
    started: asyncio.Future[Command] = asyncio.get_running_loop().create_future()
    ended: asyncio.Future[_End] = asyncio.get_running_loop().create_future()

    async def job() -> None:
        try:
            async with launch.start([watch.descriptor]) as process:
                started.set_result(process)
                await _mirror(context, process, log)
            ended.set_result(end := await _conclude(launch, watch, process))
            await context.save_output(_lines(end.output, end.remarks), log)
        except Exception as error:
            if not started.done():
                started.set_exception(error)
        finally:
            ended.cancel()
            resources.close()

    context.keep_running(job())
    process = await started
    if await process.wait(START_SECONDS) and not await process.is_alive():
        await asyncio.wait([ended])
        if not ended.cancelled():
            return ToolResult(_lines((end := ended.result()).output, end.remarks), ok=end.ok)
    leader = process.tree.leader
    where = " and `sandbox: false`" if launch.escapes else ""
    return ToolResult(
        f"Started. Its output goes to {log}. Stop it with `kill -- -{leader}`{where}; it ends with Aries.",
        data={"pid": leader, "log": str(log)},
    )


async def _mirror(context: ToolContext, process: Command, log: Path) -> None:
    """Keep `log` up to date until the shell is killed, or nothing that it started lives."""
    written = 0
    while (process.exit_code or 0) <= 128 and await process.is_alive():
        await asyncio.sleep(POLL_SECONDS)
        if process.size != written:
            written = process.size
            await context.save_output(await process.output(), log)


def _lines(*parts: str) -> str:
    return "\n".join(filter(None, parts))
