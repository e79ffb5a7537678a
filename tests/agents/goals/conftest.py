import pytest

from support.crew import Crew
from support.stores import open_store


@pytest.fixture
async def crew(project, model, database):
    async with await open_store(project) as store:
        yield Crew(project, store)
