"""`aries doctor`. It sends nothing to a cloud."""

import shutil
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from ....agents.config import Config, load_config
from ....agents.errors import AriesError
from ....agents.gate.boundary import Boundary
from ....agents.gate.gate import Gate
from ....agents.modes import choose_mode
from ....agents.modes.record import needs_guiding
from ....agents.providers.discovery import survey
from ....agents.providers.model import Model
from ....agents.store.sessions import Store
from ....agents.toolbox.toolbox import Toolbox
from ...output import print_json, print_table

_MARKS = {"ok": "✓", "warning": "!", "failed": "✗"}


@dataclass(frozen=True)
class Diagnosis:
    name: str
    status: Literal["ok", "warning", "failed"]
    detail: str


async def examine(project: Path, model: str | None, *, as_json: bool) -> int:
    findings = [finding async for finding in _findings(project, model)]
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        print_table([(_MARKS[each.status], each.name, each.detail) for each in findings])
    return int(any(each.status == "failed" for each in findings))


async def _findings(project: Path, model: str | None) -> AsyncIterator[Diagnosis]:
    try:
        config = load_config(project, model=model)
        Gate(config, Boundary(config))
    except AriesError as error:
        yield Diagnosis(
            "config", "failed", f"{error} The model, the store and the sandbox are checked once that is mended."
        )
    else:
        yield Diagnosis("config", "warning" if config.warnings else "ok", " ".join(config.warnings) or _files(config))
        for name, check in (("model", _model), ("store", _store)):
            try:
                yield Diagnosis(name, "ok", await check(config))
            except AriesError as error:
                yield Diagnosis(name, "failed", str(error))
        yield await _sandbox(config)
    for program in ("bash", "git"):
        path = shutil.which(program)
        yield Diagnosis(
            program,
            "ok" if path else "failed",
            path or f"Install it: `apt install {program}` or `brew install {program}`.",
        )


async def _sandbox(config: Config) -> Diagnosis:
    toolbox = Toolbox(config)
    try:
        status = await toolbox.sandbox.status()
    finally:
        await toolbox.close()
    if status.active:
        return Diagnosis("sandbox", "ok", status.detail)
    return Diagnosis("sandbox", "warning", f"None, so a command that you allow has all your rights. {status.detail}")


def _files(config: Config) -> str:
    path = config.home.config_file
    return str(path) if path.exists() else f"Defaults; settings would go in {path}"


async def _model(config: Config) -> str:
    model = Model(config.settings.model or (await survey(config)).default(), config)
    try:
        info = await model.connect()
        await model.probe()
    finally:
        await model.close()
    window = f", window {model.window:,}" if model.window else ""
    place = "local" if info.local else "cloud, not contacted"
    mode = choose_mode(info, model.settings.tool_mode, needs_guiding=needs_guiding(config, model.name))
    why = "" if mode == choose_mode(info, model.settings.tool_mode) else " (it has failed at native calls)"
    return f"{model.name}: {place}, {mode} mode{why}{window}"


async def _store(config: Config) -> str:
    async with await Store.open(config) as store:
        await store.check_integrity()
        return store.database.name
