import time
from contextlib import closing

import pytest

from aries.agents import Agent
from aries.agents.config import load_config
from aries.agents.memory.store import MemoryStore
from support.dreams import BOTH

pytestmark = pytest.mark.benchmark


async def test_a_dream_over_500_new_memories_costs_about_what_indexing_them_does(project, model):
    """All are alike, which is the worst case. A real model's time is left out."""
    with closing(MemoryStore(load_config(project.root))) as memories:
        for n in range(500):
            memories.folder.write(f"{memories.folder.project}/{n}.md", f"The service s{n} listens on port {n}.\n")
        began = time.perf_counter()
        assert len(memories.listing()) == 500
        indexing = time.perf_counter() - began
    model.play(BOTH)
    async with Agent.open(project.root) as agent:
        began = time.perf_counter()
        await agent.memory.dream()
        dreaming = time.perf_counter() - began
    print(f"indexing {indexing:.2f} s, a dream {dreaming:.2f} s with {len(model.requests)} requests")
    assert dreaming < 1.5 * indexing and len(model.requests) <= 16
