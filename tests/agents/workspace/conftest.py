import pytest

from aries.agents import Agent
from support.harness import collect
from support.scripted_model import call, say
from support.undoing import LINES


@pytest.fixture
async def agent(project, model):
    project.write("a.txt", LINES)
    async with Agent.open(project.root, yolo=True) as opened:
        yield opened


@pytest.fixture
def shell(agent, model):
    async def run(command, prompt="Go"):
        model.play(call("bash", command=command), say("Over."))
        events = await collect(agent, prompt)
        assert events.results[0].ok, events.results[0].output
        return events

    return run
