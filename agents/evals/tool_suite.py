"""Single calls through the real gate and toolbox, each with what must come of it. No model takes part."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from ...tools import ToolError, ToolResult
from ...tools.common.settings import Table
from ...tools.common.text import one_line
from ..config import Config
from ..config.settings import GateMode
from ..gate.gate import Gate
from ..gate.verdict import Decision
from ..messages import Json
from ..toolbox.toolbox import Toolbox
from .day import DayStep, take_steps, with_mail
from .scratch import digests, scratch_project
from .task import SHIPPED, read_table


class Case(DayStep):
    name: str
    files: dict[str, str] = Field(default_factory=dict)
    mode: GateMode = "yolo"
    mail: tuple[str, ...] = ()
    before: tuple[DayStep, ...] = ()
    then: tuple[DayStep, ...] = ()
    # The files that change, with their new content. Every other file must stay as it was.
    after: dict[str, str] = Field(default_factory=dict)


class _Suite(Table):
    case: tuple[Case, ...]


def shipped_cases() -> tuple[Case, ...]:
    return tuple(
        case for name in ("tools", "daily-tools") for case in read_table(SHIPPED / f"{name}.toml", _Suite).case
    )


async def try_case(case: Case, user: Config) -> str:
    """What went wrong; nothing if the case passes."""
    async with scratch_project(user) as config:
        config = replace(config, settings=config.settings.model_copy(update={"mode": case.mode}))
        await asyncio.to_thread(_write, config.project, case.files)
        config = await with_mail(config, case.mail)
        earlier, unprepared = await take_steps(config, case.before)
        toolbox = Toolbox(config)
        try:
            result = await _call(toolbox, case.tool, case.arguments_after(earlier))
        except ToolError as error:
            result = ToolResult(str(error), ok=False)
        finally:
            await toolbox.close()
        wrong_files = await asyncio.to_thread(_differing, config.project, case.files | case.after)
        _, unexpected = await take_steps(config, case.then)
    faults = [
        *filter(None, (unprepared, *case.faults_in(result), unexpected)),
        *(f"{name} is not as expected" for name in wrong_files),
    ]
    return f"{'; '.join(faults)}. Output: {one_line(result.output, 300)}" if faults else ""


async def _call(toolbox: Toolbox, name: str, arguments: Json) -> ToolResult:
    bound = await toolbox.prepare(await toolbox.bind(name, arguments))
    gate = Gate(toolbox.config, toolbox.boundary)
    gate.confined = (await toolbox.sandbox.status()).active
    verdict = await asyncio.to_thread(gate.judge, bound.intents)
    if verdict.decision is not Decision.ALLOW:
        raise ToolError(f"{'Denied' if verdict.decision is Decision.DENY else 'Asks'}: {verdict.reason}")
    return await toolbox.run(bound)


def _write(project: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(text.encode())


def _differing(project: Path, expected: Mapping[str, str]) -> list[str]:
    paths = {name: project / name for name in sorted({*digests(project), *expected})}
    found = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    return [name for name in paths if name not in expected or found.get(name) != expected[name].encode()]
