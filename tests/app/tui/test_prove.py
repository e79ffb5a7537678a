import pytest

from support.harness import CHECK
from support.screen import open_screen


@pytest.mark.slow
async def test_prove_shows_the_receipt_and_the_hunks_that_no_test_notices(project, model):
    project.plant_bug()
    project.commit_all()
    project.write("calc.py", "LIMIT = 1\n" + project.read("calc.py").replace("-", "+"))
    async with open_screen(project, verify=CHECK) as screen:
        await screen.ask("/prove")
        await screen.sees("VERIFIED 1 test failed before and passes now", "Conversation")
        await screen.sees("No test notices calc.py:1 + LIMIT = 1", "Conversation")
    assert not model.requests


@pytest.mark.slow
async def test_escape_stops_it(project, model):
    project.commit_all()
    project.write("calc.py", "x = 1\n")
    async with open_screen(project, verify="sleep 60") as screen:
        await screen.send("/prove")
        await screen.sees("Running `sleep 60`", "StatusLine")
        await screen.press("escape")
        await screen.sees("Stopped.", "Conversation")


async def test_it_says_why_it_does_not_run(project, model, endless):
    project.commit_all()
    model.play(endless)
    async with open_screen(project) as screen:
        await screen.ask("/prove")
        await screen.sees("nothing has changed")
        await screen.ask("/prove nope")
        await screen.sees("There is no commit `nope`")
        await screen.press("ctrl+u")
        await screen.send("Talk")
        await screen.send("/prove")
        await screen.sees("A run is under way")
