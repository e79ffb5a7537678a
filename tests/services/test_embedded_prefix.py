"""The embedded engine's saved prefix, on llama.cpp itself and a tiny model."""

import asyncio

import pytest

from aries.agents.config import load_config
from aries.agents.messages import Message
from aries.agents.providers.base import Request
from aries.agents.providers.model import Model
from support.wire import Heard

tiny_model = pytest.importorskip("support.tiny_model")
pytestmark = pytest.mark.services

RULES = "Follow every rule. " * 40


@pytest.fixture
def launch(project, home, tmp_path):
    pytest.importorskip("xllamacpp")
    weights = tiny_model.write_model(tmp_path / "tiny.gguf")

    async def launch(rules=RULES, words="Hello."):
        """Two requests race in a new engine. It returns the saved file, and how many requests the server got."""
        responses = []

        async def note(response):
            responses.append(response.url.path)

        request = Request(f"{rules}\n\n{words}", [Message(role="user", text=words)], max_tokens=2)
        model = Model(f"embedded/{weights}", load_config(project.root), on_response=note)
        try:
            replies = await asyncio.gather(model.ask(request, Heard()), model.ask(request, Heard()))
        finally:
            await model.close()
        assert all(each.usage.cache_read > 100 for each in replies)
        (saved,) = (home / "prefixes").iterdir()
        return saved, responses.count("/chat/completions")

    return launch


async def test_the_rules_are_read_once_and_again_only_if_they_change(launch):
    saved, requests = await launch()
    assert (requests, saved.stat().st_mode & 0o777) == (3, 0o600)
    assert await launch() == (saved, 2)
    other, requests = await launch(RULES + "And this.")
    assert other != saved and requests == 3


async def test_a_damaged_file_is_made_anew_and_holds_nothing_of_the_users(launch):
    saved, _ = await launch()
    size = saved.stat().st_size
    saved.write_bytes(saved.read_bytes()[: size // 2])
    saved, requests = await launch(words="A long and private story. " * 20)
    assert (requests, saved.stat().st_size) == (3, size)
