"""A worktree of Aries with an environment of its own, in which `aries` is that code. All of it runs in the sandbox."""

import asyncio
import os
import shlex
import site
import sys
import sysconfig
import time
import venv
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

from ...tools.common.errors import missing_extra
from ...tools.common.text import one_line
from ...tools.sandbox import Policy, Sandbox
from .. import events as ev
from ..config import Config
from ..errors import UsageError
from ..evals.judging import TaskAttempt
from ..evals.solver import events_in, summed_up
from ..evals.task import SHIPPED, EvalTask
from ..providers.model import Model
from . import learnt
from .candidate import Candidate, RejectedError
from .checkout import Checkout

TEST_SECONDS = 3600
# Beyond a task's own limit, for Python to start and the run to wind up.
GRACE_SECONDS = 30

_PACKAGES = ("app", "widgets", "agents", "tools", "themes")


def port_of(model: Model) -> int:
    """Code that nobody has read gets no key and no network, so the model must be behind one port of this machine."""
    address = urlsplit(model.endpoint.base_url)
    if address.hostname not in ("127.0.0.1", "localhost") or not (model.local and address.port) or model.endpoint.key:
        raise UsageError(
            "Level 4 needs a model that this machine serves on a loopback port with no key, as Ollama does."
        )
    if not find_spec("pytest"):
        raise UsageError(missing_extra("Level 4, which runs the tests,", "test"))
    return address.port


class Build:
    def __init__(self, source: Path, user: Config, model: Model, tasks: Sequence[EvalTask]) -> None:
        self._source, self._root, self._user, self._model = source, source.parent, user, model
        self._answers = (SHIPPED, source / "agents/evals/tasks", *(each.folder for each in tasks))

    @classmethod
    @asynccontextmanager
    async def of(
        cls,
        checkout: Checkout,
        commit: str,
        candidate: Candidate | None,
        user: Config,
        model: Model,
        tasks: Sequence[EvalTask],
    ) -> AsyncIterator["Build"]:
        async with checkout.worktree(commit, candidate) as source:
            build = cls(source, user, model, tasks)
            await asyncio.to_thread(build._install)
            yield build

    async def test(self, candidate: Candidate) -> None:
        """Raises RejectedError."""
        module = f"aries.{candidate.path.removesuffix('.py').removesuffix('/__init__').replace('/', '.')}"
        probe = f"import os, {module} as m; assert os.path.samefile(m.__file__, {candidate.path!r}), m.__file__"
        suite = "python -m pytest -q -x -m 'not services and not benchmark'" + " -n auto" * bool(find_spec("xdist"))
        for command, fault in ((shlex.join(["python", "-c", probe]), "cannot be imported"), (suite, "fails the tests")):
            passed, output = await self._run(f"cd source && {command}", self._policy(self._root), TEST_SECONDS)
            if not passed:
                raise RejectedError("invalid", f"The patched code {fault}: {one_line(output[-600:], 600)}")

    async def __call__(self, request: str, config: Config) -> tuple[TaskAttempt, str]:
        """Work on a task. The judging is left to the code that is running now."""
        home, limit = config.home.data_folder.with_name("its-home"), config.settings.max_time or TEST_SECONDS
        await asyncio.to_thread(self._furnish, home, request)
        run = shlex.join(
            ["aries", "run", "-", "--json", "--yolo", f"--model={self._model.name}", f"--max-time={limit}"]
        )
        policy, began = self._policy(config.project, home), time.monotonic()
        await self._run(f'{run} <"$ARIES_HOME/request" >"$ARIES_HOME/events"', policy, limit + GRACE_SECONDS)
        seconds, log = time.monotonic() - began, await asyncio.to_thread(_read, home / "events")
        with suppress(ValueError, LookupError, TypeError):
            if (events := events_in(log)) and isinstance(events[-1], ev.RunFinished):
                return summed_up(events, seconds, limit), log
        return TaskAttempt("error", timed_out=seconds >= limit, seconds=round(seconds, 2)), ""

    def _install(self) -> None:
        """The installed packages are on its path, but not their .pth files, which lead to the original code."""
        environment, namespace = self._root / "env", self._root / "path" / "aries"
        venv.EnvBuilder(symlinks=True).create(environment)
        namespace.mkdir(parents=True)
        for name in _PACKAGES:
            (namespace / name).symlink_to(self._source / name)
        packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(environment)}))
        (packages / "aries.pth").write_text("\n".join([str(namespace.parent), *site.getsitepackages(), ""]))
        script = environment / "bin" / "aries"
        script.write_text(f"#!{environment}/bin/python\nfrom aries.app.cli import main\nmain()\n")
        script.chmod(0o755)

    def _furnish(self, home: Path, request: str) -> None:
        endpoint, tuning = self._model.endpoint, self._user.for_model(self._model.name).model_dump(exclude_none=True)
        provider = learnt.tables("providers", {endpoint.name: {"base_url": endpoint.base_url}})
        home.mkdir()
        (home / "request").write_text(request)
        # It is in a sandbox already.
        (home / "config.toml").write_text(
            f"sandbox.enabled = false\n{provider}{learnt.tables('models', {self._model.name: tuning})}"
        )

    def _policy(self, project: Path, home: Path | None = None) -> Policy:
        user = self._user
        path = f"{self._root}/env/bin{os.pathsep}{user.environment.get('PATH', os.defpath)}"
        variables = {"PATH": path, "HOME": str(user.user_folder), "LANG": "C.UTF-8"}
        return Policy(
            project=project,
            user_folder=user.user_folder,
            environment=variables | ({"ARIES_HOME": str(home)} if home else {}),
            enabled=user.settings.sandbox.enabled,
            writable=(project, home) if home else (project,),
            readable=(self._root, Path(sys.prefix), Path(sys.base_prefix)),
            # Its tests must not change what is then benchmarked.
            guarded=(*(self._source / name for name in _PACKAGES), self._root / "env", self._root / "path"),
            hidden=(user.home.config_folder, user.home.data_folder, *(self._answers if home else ())),
            ports=(port_of(self._model),) if home else (),
        )

    async def _run(self, command: str, policy: Policy, seconds: float) -> tuple[bool, str]:
        sandbox = Sandbox(policy)
        try:
            if not (await sandbox.status()).active:
                raise UsageError("A patch runs only in the sandbox, and there is none. See `aries doctor`.")
            async with (await sandbox.prepare(command, online=False)).start() as process:
                finished = await process.wait(seconds)
            return finished and not process.exit_code, await process.output()
        finally:
            await sandbox.close()


def _read(file: Path) -> str:
    return file.read_text(errors="replace") if file.is_file() and not file.is_symlink() else ""
