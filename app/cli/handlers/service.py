"""`aries worker install`: a unit for the user's own systemd or launchd. It is written, and not started."""

import os
import plistlib
import shlex
import sys
from pathlib import Path

from ....agents.config import Config
from ....agents.errors import UsageError
from ....agents.providers.catalog import CLOUDS, secrets_of
from ....tools.common.files import make_private, write_atomically
from ...output import print_text, tell

_PASSED_ON = (
    *("PATH", "LANG", "ARIES_HOME", "ARIES_MODEL", "OLLAMA_HOST", "XDG_CONFIG_HOME", "XDG_DATA_HOME"),
    *(cloud.url_variable for cloud in CLOUDS if cloud.url_variable),
)
_LABEL = "aries-worker"


def install_service(config: Config) -> int:
    secrets = secrets_of(config)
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
            tell(f"The unit that was there is now {backup}.")
    write_atomically(file, content, new_mode=0o600)
    print_text(str(file))
    if secrets:
        tell(f"It holds {', '.join(secrets)}, and only you can read it.")
    tell(f"To start it: {start}")
    return 0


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
