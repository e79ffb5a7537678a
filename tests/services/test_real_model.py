"""The main job on a real Ollama. ARIES_TEST_OLLAMA is its address, and ARIES_TEST_MODEL the model."""

import os

import pytest

from aries.agents import Agent
from support.harness import CHECK, TEST, collect

pytestmark = [
    pytest.mark.services,
    pytest.mark.skipif("ARIES_TEST_OLLAMA" not in os.environ, reason="ARIES_TEST_OLLAMA is not set"),
]


@pytest.mark.parametrize("verify", [CHECK, None])
async def test_it_fixes_a_failing_test(project, monkeypatch, verify):
    monkeypatch.setenv("OLLAMA_HOST", os.environ["ARIES_TEST_OLLAMA"])
    project.plant_bug()
    async with Agent.open(project.root, model=os.environ.get("ARIES_TEST_MODEL"), verify=verify) as agent:
        events = await collect(agent, "Fix the failing test", allow=True)
    assert events.status == "verified" and project.read("test_calc.py") == TEST
