from types import SimpleNamespace

import pytest

from aries.agents import Agent
from aries.agents.config import load_config
from aries.agents.providers.catalog import CLOUDS
from aries.agents.providers.model import Model
from aries.tools.common import retry
from support.harness import collect
from support.wire import HELLO, Heard, Wire


@pytest.fixture
def wire(home, monkeypatch):
    """One server behind every provider, and behind a self-declared one named `own`."""
    with Wire() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        for cloud in CLOUDS:
            monkeypatch.setenv(cloud.key_variable, f"dummy-{cloud.name}-key")
        names = ["own", *(cloud.name for cloud in CLOUDS)]
        (home / "config.toml").write_text("".join(f'[providers.{name}]\nbase_url = "{server.url}"\n' for name in names))
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def waits(home, monkeypatch):
    """The waits between tries, which are noted instead of slept."""
    noted = []

    async def sleep(seconds):
        noted.append(seconds)

    monkeypatch.setattr(retry, "FIRST_WAIT_SECONDS", 0.5)
    monkeypatch.setattr(retry, "asyncio", SimpleNamespace(sleep=sleep))
    return noted


@pytest.fixture
def heard():
    return Heard()


@pytest.fixture
def ask(wire, project, heard):
    """`await ask(model, *answers)`: one request through the adapter and its retries."""

    async def one(name, *answers, request=HELLO, **flags):
        wire.play(*answers)
        model = Model(name, load_config(project.root, **flags))
        try:
            return await model.ask(request, heard)
        finally:
            await model.close()

    return one


@pytest.fixture
def talk(wire, project):
    """`await talk(model, *answers)`: one whole run, by an agent that is opened for it."""

    async def one(name, *answers, **settings):
        wire.play(*answers)
        async with Agent.open(project.root, model=name, **settings) as agent:
            return await collect(agent, "Look at a.txt", allow=True)

    project.write("a.txt", "alpha\n")
    return one
