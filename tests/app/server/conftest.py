from contextlib import AsyncExitStack

import httpx
import pytest

from aries.agents.config import load_config


@pytest.fixture
async def serve(project, model):
    """`await serve(**flags)`: a client, with the token, of a real server in this process."""
    for name in ("fastapi", "uvicorn", "a2a"):
        pytest.importorskip(name)
    from aries.app.server.launch import listening
    from aries.app.server.services import Services

    async with AsyncExitStack() as stack:

        async def start(federate=False, **flags):
            services = Services(load_config(project.root, **flags), federate=federate)
            url = await stack.enter_async_context(listening(services, 0, "otter-token"))
            client = httpx.AsyncClient(base_url=url, headers={"Authorization": "Bearer otter-token"}, timeout=30)
            client.services = services
            return await stack.enter_async_context(client)

        yield start
