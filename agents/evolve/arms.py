"""Aries as it is, or with a candidate of levels 1 to 3: on a scratch copy of the settings folder."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...tools import ToolError
from ...tools.common.text import one_line
from ...tools.shell.scripted import run_python, script_tool
from ..config import Config, load_config
from ..config.home import LEARNT_FILE
from ..errors import UsageError
from ..evals.scratch import scratch_folder, scratch_project
from ..evals.solver import AriesSolver
from ..evals.trial import Solver
from ..toolbox import skills
from ..toolbox.toolbox import Toolbox
from .candidate import Candidate, RejectedError, as_bytes

_copy_folder = partial(shutil.copytree, ignore_dangling_symlinks=True)
_DOCTEST = (
    "import doctest, sys\nfailed, tried = doctest.testmod()\nsys.exit('It has no example.' if not tried else failed)"
)


@asynccontextmanager
async def arm(
    user: Config, candidate: Candidate | None, warn: Callable[[str], None]
) -> AsyncIterator[tuple[Solver, Config]]:
    async with _settings_with(user, candidate) as config, AriesSolver.open(config, warn) as solver:
        yield solver, config


async def verify(candidate: Candidate, level: int, user: Config) -> None:
    """Its syntax, and for a tool its own examples. Raises RejectedError."""
    try:
        if level == 1:
            async with _settings_with(user, candidate) as changed, _settings_with(user, None) as same:
                model = str(user.settings.model)
                if changed.for_model(model) == same.for_model(model):
                    raise ToolError("It would change nothing: your own settings say the same, or win over it.")
        elif level == 2:
            if not skills.parse(candidate.after, Path(candidate.path).parent).body:
                raise ToolError("The skill is empty.")
        else:
            await _verify_tool(candidate, user)
    except (ToolError, UsageError) as error:
        raise RejectedError("invalid", str(error)) from None


async def _verify_tool(candidate: Candidate, user: Config) -> None:
    tool = script_tool(candidate.written)
    async with scratch_project(user) as config:
        toolbox = Toolbox(config)
        try:
            if candidate.before is None and await asyncio.to_thread(toolbox.registry.names.__contains__, tool.name):
                raise ToolError(f"There is a tool called {tool.name} already.")
            result = await run_python(toolbox.sandbox, f"{candidate.written}\n{_DOCTEST}")
        finally:
            await toolbox.close()
    if not result.ok:
        raise ToolError(f"The tool fails its own examples: {one_line(result.output, 400)}")


@asynccontextmanager
async def _settings_with(user: Config, candidate: Candidate | None) -> AsyncIterator[Config]:
    def fill(folder: Path) -> Config:
        for name in ("config.toml", LEARNT_FILE, "skills", "plugins"):
            if (source := user.home.config_folder / name).exists():
                (_copy_folder if source.is_dir() else shutil.copyfile)(source, folder / name)
        if candidate:
            (folder / candidate.path).parent.mkdir(parents=True, exist_ok=True)
            (folder / candidate.path).write_bytes(as_bytes(candidate.after))
        environment = {**user.environment, "ARIES_HOME": str(folder)}
        config = load_config(folder, environment=environment, model=user.settings.model)
        settings = config.settings.model_copy(update={"tool_mode": user.settings.tool_mode})
        return replace(config, settings=settings, home=replace(config.home, models_folder=user.home.models_folder))

    async with scratch_folder() as folder:
        yield await asyncio.to_thread(fill, folder)
