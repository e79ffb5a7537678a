"""Reaching the servers that the session's own commands have started."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from ..common.addresses import Route, Target
from ..contract import Service, ToolContext
from ..sandbox.sockets import Streams, join

NOT_FROM_OUTSIDE = "That is the sandbox's server, to which no other site may lead. Open the address yourself."


@dataclass(frozen=True)
class InSandbox(Service):
    """A use of a page that is served from the sandbox, and that reaches nothing else but through the gate."""


async def first_route(context: ToolContext, url: str) -> Route:
    """Where to connect for the address that a call names, once a server that is starting has had time."""
    route = await context.admit(url)
    return await context.admit(url) if await context.sandbox.servers.wait_for(route.target) else route


@asynccontextmanager
async def socket_to(context: ToolContext, target: Target) -> AsyncIterator[str]:
    """A Unix socket that leads to a server in the sandbox, for httpx takes no connection that is already made.

    It serves one client, and lies in a folder that is closed to other users.
    """
    far = await context.sandbox.servers.connect(target)
    clients: asyncio.Queue[Streams] = asyncio.Queue()

    async def relay() -> None:
        await join(await clients.get(), far)

    async with AsyncExitStack() as stack:
        stack.callback(far[1].close)
        # A socket's path may have only about 100 characters, which rules out TMPDIR.
        folder = await asyncio.to_thread(tempfile.mkdtemp, prefix="aries-", dir="/tmp")
        stack.push_async_callback(asyncio.to_thread, shutil.rmtree, folder, ignore_errors=True)
        server = await asyncio.start_unix_server(lambda *near: clients.put_nowait(near), path := f"{folder}/socket")
        stack.callback(server.close)
        stack.push_async_callback(asyncio.wait, [task := asyncio.create_task(relay())])
        stack.callback(task.cancel)
        yield path
