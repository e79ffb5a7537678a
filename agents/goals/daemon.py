"""A worker that needs no terminal: one that is started now, or a unit for the user's own systemd or launchd."""

import asyncio
import os
import plistlib
import shlex
import subprocess
import sys
import time
from pathlib import Path

from ...tools.common.files import make_private, write_atomically
from ..config import Config
from ..errors import UsageError
from ..providers.catalog import CLOUDS, secrets_of
from ..scheduling.rows import living_workers
from ..store.sessions import Store

_PASSED_ON = (
    *("PATH", "LANG", "ARIES_HOME", "ARIES_MODEL", "OLLAMA_HOST", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *(cloud.url_variable for cloud in CLOUDS if cloud.url_variable),
)
_LABEL = "aries-worker"
STARTING_SECONDS = 30


async def start(config: Config, store: Store) -> str:
    """A worker that outlives this process, unless there is one. Returns what to tell the user."""
    if await store.read(living_workers):
        return "A worker is running already."
    log = config.home.data_folder / "worker.log"
    process, deadline = await asyncio.to_thread(_spawn, config, log), time.monotonic() + STARTING_SECONDS
    while not await store.read(living_workers):
        if process.poll() is not None or time.monotonic() > deadline:
            raise UsageError(f"The worker did not start. {log} may say why.")
        await asyncio.sleep(0.1)
    return f"A worker runs until the machine restarts, or until `kill {process.pid}`. It writes to {log}."


def _spawn(config: Config, log: Path) -> "subprocess.Popen[bytes]":
    # With -P, nothing in the project can stand in for a module.
    command = [sys.executable, "-P", "-c", "from aries.app.cli import main; main()", "worker"]
    make_private(log.parent)
    log.touch(0o600)
    with log.open("ab") as output:
        return subprocess.Popen(
            command,
            cwd=config.folder,
            env=config.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )


def install(config: Config) -> tuple[Path, list[str]]:
    """Write the unit, without starting it. Returns its file, and what to tell the user. It blocks."""
    secrets = {name: value for name, value in secrets_of(config).items() if name in config.environment}
    remarks = []
    variables = {name: config.environment[name] for name in _PASSED_ON if name in config.environment} | secrets
    variables |= {"ARIES_HOME": str(config.home.data_folder)} if "ARIES_HOME" in variables else {}
    command = [os.path.abspath(sys.argv[0]), "worker"]  # noqa: PTH100 - A link may be what stays valid after an upgrade.
    if odd := [name for name, value in variables.items() if not value.isprintable()]:
        raise UsageError(f"{odd[0]} has a line break or a control character, which a unit cannot hold.")
    if sys.platform == "darwin":
        file = config.user_folder / "Library/LaunchAgents" / f"{_LABEL}.plist"
        content = _launchd(command, variables, config.home.data_folder / "worker.log")
        start = f"launchctl bootstrap gui/{os.getuid()} {shlex.quote(str(file))}"
    else:
        folder = Path(config.environment.get("XDG_CONFIG_HOME") or config.user_folder / ".config")
        file, content = folder / "systemd/user" / f"{_LABEL}.service", _systemd(command, variables)
        start = f"systemctl --user daemon-reload && systemctl --user enable --now {_LABEL}"
        start += "\nTo keep it running after you log out: loginctl enable-linger"
    make_private(file.parent)
    if file.exists():
        file.chmod(0o600)
        if (old := file.read_bytes()) != content:
            write_atomically(backup := file.with_name(f"{file.name}.bak"), old, new_mode=0o600)
            remarks.append(f"The unit that was there is now {backup}.")
    write_atomically(file, content, new_mode=0o600)
    if secrets:
        remarks.append(f"It holds {', '.join(secrets)}, and only you can read it.")
    return file, [*remarks, f"To start it: {start}"]


def _systemd(command: list[str], variables: dict[str, str]) -> bytes:
    def quoted(text: str) -> str:
        return '"{}"'.format(text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%"))

    lines = [
        "[Unit]",
        "Description=Aries worker",
        "",
        "[Service]",
        f"ExecStart={' '.join(map(quoted, command))}",
        *(f"Environment={quoted(f'{name}={value}')}" for name, value in variables.items()),
        "KillMode=mixed",
        "Restart=always",
        "RestartSec=10",
        "",
        "[Install]",
        "WantedBy=default.target",
    ]
    return "".join(f"{line}\n" for line in lines).encode()


def _launchd(command: list[str], variables: dict[str, str], log: Path) -> bytes:
    unit = {"Label": _LABEL, "ProgramArguments": command, "EnvironmentVariables": variables, "KeepAlive": True}
    return plistlib.dumps(unit | {"StandardErrorPath": str(log)})
