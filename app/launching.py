"""What the commands share. It is as light as `aries --help` has to be."""

from collections.abc import Coroutine
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..agents.errors import UsageError

if TYPE_CHECKING:
    from ..agents.config import Config

INTERRUPTED = 130

model_option = click.option("--model", metavar="PROVIDER/NAME", help="The model; a bare name is Ollama's.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def config_here(**flags: Any) -> "Config":
    from ..agents.config import load_config

    return load_config(project_here(), **flags)


def project_here() -> Path:
    try:
        return Path.cwd()
    except FileNotFoundError:
        raise UsageError("The current folder no longer exists. Change to the project's folder.") from None


def finish(work: Coroutine[Any, Any, int]) -> int:
    import asyncio

    try:
        return asyncio.run(work)
    except asyncio.CancelledError:  # By a signal.
        return INTERRUPTED
