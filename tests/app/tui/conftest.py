import pytest

from support.scripted_model import call, say


@pytest.fixture
def endless():
    """A reply that streams for longer than any test lasts."""
    return say("Opening words.\n\n" + "more " * 20_000, pause=0.02)


@pytest.fixture
def fix(project, model):
    """A failing test, and a model that mends it."""
    project.plant_bug()
    model.play(call("edit_file", path="calc.py", search="a - b", replace="a + b"), say("It subtracted."))
