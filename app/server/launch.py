"""Starting the server, and ending it with every run logged and every lease given back."""

import asyncio
import logging
import os
import secrets
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import uvicorn

from ...agents.config import Config
from ...agents.errors import AriesError, UsageError
from ...agents.gate.boundary import Boundary
from ...agents.gate.gate import Gate
from ..output import tell
from ..signals import on_stop
from .app import create_app
from .failures import fault_of
from .guard import peer_token
from .services import Services

if TYPE_CHECKING:
    from ...agents.goals.worker import Worker

HOST = "127.0.0.1"
MAX_TOKEN_CHARACTERS = 1000
GRACE_SECONDS = 3
RESTART_SECONDS = 10


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Uvicorn would raise the signal again, before the runs are wound up."""
        yield


async def serve(config: Config, port: int, *, federate: bool) -> int:
    given = _given_token(config)
    token = given or secrets.token_urlsafe(24)
    # There, it is masked in every log like any other key.
    config = replace(config, environment={**config.environment, "ARIES_TOKEN": token})
    Gate(config, Boundary(config))  # A rule that cannot be read is better refused now than at every request.
    stop = asyncio.Event()
    on_stop(stop.set)
    for warning in config.warnings:
        tell(f"warning: {warning}")
    async with listening(Services(config, federate=federate), port, token) as url:
        tell(f"Serving {config.project} at {url}")
        if not given:
            tell(f"Token: {token}")
        if federate:
            tell(f"Token for peers, which opens only A2A: {peer_token(token)}")
        tell("One token is one user: whoever has it can run commands as you. Ctrl+C stops.")
        await (_keep_working(config, stop) if federate else stop.wait())
    return 0


@asynccontextmanager
async def listening(services: Services, port: int, token: str) -> AsyncIterator[str]:
    """Gives the server's address."""
    # They would print a traceback for a caller's bad request, which has had its answer.
    for name in ("uvicorn", "a2a"):
        logging.getLogger(name).handlers, logging.getLogger(name).propagate = [logging.NullHandler()], False
    with _listener(port) as listener:
        url = f"http://{HOST}:{listener.getsockname()[1]}"
        app = await asyncio.to_thread(create_app, services, token, url)
        try:
            await services.archive.records()
        except UsageError:
            raise
        except AriesError as error:
            tell(f"warning: {error}")
        options = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        server = _Server(options)
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield url
        finally:
            await services.stop()
            server.should_exit = True
            await serving
            await services.close()


def _given_token(config: Config) -> str:
    token = config.environment.get("ARIES_TOKEN", "").strip()
    if len(token) > MAX_TOKEN_CHARACTERS or not all("!" <= each <= "~" for each in token):
        raise UsageError(f"ARIES_TOKEN may have at most {MAX_TOKEN_CHARACTERS:,} ASCII characters, and no spaces.")
    return token


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise UsageError(f"Cannot listen on port {port}: {cause}. Choose another with --port.") from None


async def _keep_working(config: Config, stop: asyncio.Event) -> None:
    """Run a worker until `stop`, and a new one whenever it fails. Each goal carries its own walls."""

    def load() -> "type[Worker]":
        from ...agents.goals.worker import Worker

        return Worker

    new_worker = await asyncio.to_thread(load)
    stopped = asyncio.create_task(stop.wait())
    while not stop.is_set():
        worker = new_worker(config, tell=tell)
        working = asyncio.create_task(worker.run(until_idle=False))
        await asyncio.wait([working, stopped], return_when=asyncio.FIRST_COMPLETED)
        worker.stop()
        try:
            await working
        except Exception as error:
            tell(f"warning: The worker has stopped, and starts again in {RESTART_SECONDS} s. {fault_of(error).message}")
        await asyncio.wait([stopped], timeout=RESTART_SECONDS)
