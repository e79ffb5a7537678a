"""The scratch project that a task is tried in."""

import asyncio
import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from ...tools.code.walk import NOT_THE_PROJECTS
from ...tools.sandbox import Status
from ..cancellation import uninterrupted
from ..config import Config
from ..config.settings import SandboxSettings, Settings, Tuning
from ..errors import AriesError
from ..toolbox.toolbox import Toolbox
from ..workspace.git import bare_variables

# All that is taken from the user's settings, so that a score is the model's and not that of their rules and checks.
_KEPT_SETTINGS = (*Tuning.model_fields, "model", "models", "providers", "local_only", "max_cost", "mind")
_GIT_STEPS = (
    ("init", "-q", "--template="),
    ("config", "user.name", "Aries"),
    ("config", "user.email", "aries@example.com"),
    ("add", "-A"),
    ("commit", "-q", "--allow-empty", "-m", "Start"),
)


@asynccontextmanager
async def scratch_folder() -> AsyncIterator[Path]:
    scratch = tempfile.TemporaryDirectory(prefix="aries-eval-", ignore_cleanup_errors=True)
    try:
        yield await asyncio.to_thread(Path(scratch.name).resolve)
    finally:
        await uninterrupted(asyncio.to_thread(scratch.cleanup))


@asynccontextmanager
async def scratch_project(user: Config, max_time: float | None = None) -> AsyncIterator[Config]:
    """The settings for an empty project with a data folder of its own. Both are removed afterwards."""
    async with scratch_folder() as root:
        await asyncio.to_thread((root / "project").mkdir)
        kept = {key: getattr(user.settings, key) for key in _KEPT_SETTINGS}
        sandbox = SandboxSettings(enabled=user.settings.sandbox.enabled)
        yield Config(
            project=root / "project",
            home=replace(user.home, data_folder=root / "data"),
            settings=Settings(**kept, sandbox=sandbox, mode="yolo", max_time=max_time),
            environment={name: value for name, value in user.environment.items() if name != "ARIES_DATABASE_URL"},
            flags={key: value for key, value in user.flags.items() if key in _KEPT_SETTINGS},
        )


async def sandbox_status(user: Config) -> Status:
    """For a task's commands."""
    async with scratch_project(user) as config:
        toolbox = Toolbox(config)
        try:
            return await toolbox.sandbox.status()
        finally:
            await toolbox.close()


def start_project(repo: Path, config: Config, *, untracked: Collection[str] = ()) -> dict[str, str]:
    """Fill the project and commit it, whatever the user's git settings are. Returns its digests. Blocking."""
    environment = bare_variables(config.environment)
    try:
        if repo.exists():
            copy_over(repo, config.project)
        if untracked:
            (config.project / ".git/info").mkdir(parents=True)
            (config.project / ".git/info/exclude").write_bytes(
                b"".join(os.fsencode(f"/{name}\n") for name in untracked)
            )
        for step in _GIT_STEPS:
            subprocess.run(["git", *step], cwd=config.project, env=environment, capture_output=True, check=True)
    except OSError as error:
        raise AriesError(f"Cannot make a git repository from {repo}: {error}.") from None
    except subprocess.CalledProcessError as error:
        raise AriesError(f"Cannot make a git repository from {repo}: {error.stderr.decode(errors='replace')}") from None
    return digests(config.project, leaving_out=untracked)


def copy_over(source: Path, target: Path, *, leaving_out: tuple[str, ...] = (".git", "__pycache__")) -> None:
    """Whatever is in the way is removed, never written through. Links are copied as links. Blocking."""
    for entry in source.iterdir():
        if entry.name in leaving_out:
            continue
        place = target / entry.name
        if not _is_folder(place):
            place.unlink(missing_ok=True)
        elif not _is_folder(entry):
            shutil.rmtree(place)
        if entry.is_symlink():
            place.symlink_to(entry.readlink())
        elif entry.is_dir():
            place.mkdir(exist_ok=True)
            copy_over(entry, place, leaving_out=leaving_out)
        elif entry.is_file():
            shutil.copyfile(entry, place)
            place.chmod(0o755 if entry.stat().st_mode & 0o100 else 0o644)


def digests(project: Path, *, leaving_out: Collection[str] = ()) -> dict[str, str]:
    """Every file, ignored or not, apart from git's own and caches. Blocking."""
    files = _files(project, {project / name for name in leaving_out})
    return {str(path.relative_to(project)): _digest(path) for path in files}


def _files(folder: Path, left_out: Collection[Path]) -> Iterator[Path]:
    for entry in folder.iterdir():
        if entry.name not in NOT_THE_PROJECTS and entry not in left_out:
            yield from _files(entry, left_out) if _is_folder(entry) else [entry]


def _digest(path: Path) -> str:
    if path.is_symlink():
        return f"link to {path.readlink()}"
    if not path.is_file():
        return "special"
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
