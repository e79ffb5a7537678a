"""The embedded engine on real weights. ARIES_TEST_GGUF is the path of a small chat model."""

import asyncio
import json
import os
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path

import pytest

from aries.agents.config import load_config
from aries.agents.errors import UsageError
from aries.agents.messages import Message
from aries.agents.modes import choose_mode
from aries.agents.providers.base import Request
from aries.agents.providers.model import Model
from support.harness import eventually
from support.wire import Heard

pytestmark = [
    pytest.mark.services,
    pytest.mark.skipif("ARIES_TEST_GGUF" not in os.environ, reason="ARIES_TEST_GGUF is not set"),
]


def asking(text, **options):
    return Request("You are a brief assistant.", [Message(role="user", text=text)], temperature=0, **options)


async def test_schema_stop_cache_and_interruption(project):
    model = Model(f"embedded/{os.environ['ARIES_TEST_GGUF']}", load_config(project.root))
    async with AsyncExitStack() as cleanup:
        cleanup.push_async_callback(model.close)
        assert choose_mode(await model.connect(), "auto") == "guided" and model.window

        schema = {"type": "object", "properties": {"colour": {"enum": ["red", "blue"]}}, "required": ["colour"]}
        reply = await model.ask(asking("The sky's colour?", schema=schema, max_tokens=30), Heard())
        assert json.loads(reply.text)["colour"] in ("red", "blue")

        counting, heard = asking("Count from 1 to 5000, with commas. Begin: 1, 2"), Heard()
        running = asyncio.create_task(model.ask(counting, heard))
        await eventually(lambda: heard.said, 120)
        running.cancel()
        await asyncio.wait([running])

        # The only slot must be free again, and still hold the prompt.
        reply = await model.ask(replace(counting, stop=",", max_tokens=50), Heard())
        assert "," not in reply.text and not reply.cut_off
        assert reply.usage.cache_read > reply.usage.input / 2


@pytest.mark.parametrize("size", [100_000, 20_000_000])
async def test_a_truncated_file(project, tmp_path, size):
    with Path(os.environ["ARIES_TEST_GGUF"]).open("rb") as file:
        (tmp_path / "cut.gguf").write_bytes(file.read(size))
    with pytest.raises(UsageError, match="incomplete or damaged"):
        await Model(f"embedded/{tmp_path}/cut.gguf", load_config(project.root)).connect()
