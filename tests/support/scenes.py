"""States of the app, played on the scripted model."""

import asyncio

from aries.app.tui.presenters.memory import MemoryPresenter

from .harness import BUGGY
from .scripted_model import Reply, call, needs, say

REQUEST = "Fix the failing test in calc.py"


async def empty(screen, project, model):
    await screen.sees("local", "StatusLine")
    await screen.sees("/help", "Conversation")


async def busy(screen, project, model):
    """In mid-run, with an approval waiting."""
    project.plant_bug()
    project.write("AGENTS.md", "Keep functions small.\n")
    steps = [{"text": "Read calc.py"}, {"text": "Mend the operator"}]
    model.aside = needs("file", "calc.py")
    model.play(
        call("plan", objective="Make add() add", steps=steps, constraints=["Leave the tests alone"]),
        call("read_file", path="calc.py"),
        call("edit_file", path="calc.py", search="a - b", replace="a + b"),
        say("`add` **subtracted** its arguments. Now it adds them."),
    )
    await screen.ui.get(MemoryPresenter).use(lambda memories: memories.add("calc.py is checked by test_calc.py"))
    await screen.send(REQUEST)
    await screen.question()
    await settled(screen)


async def verified(screen, project, model):
    await busy(screen, project, model)
    await screen.answer("ctrl+y")
    await screen.idle()
    await settled(screen)


def script_a_refactoring(project, model):
    """The tests pass before it and after it."""
    project.plant_bug()
    project.write("calc.py", BUGGY.replace("a - b", "a + b"))
    model.aside = needs("file", "calc.py")
    model.play(call("edit_file", path="calc.py", search="a + b", replace="sum((a, b))"), say("It uses `sum` now."))


async def unproven(screen, project, model):
    script_a_refactoring(project, model)
    await screen.ask("Tidy calc.py")
    await settled(screen)


async def failed(screen, project, model):
    """A refusal, an edit that breaks a test, an error from the provider, and then a broken memory file."""
    project.plant_bug()
    project.write("test_zero.py", project.read("test_calc.py").replace("add(2, 3), 5", "add(2, 0), 2"))
    folder = screen.ui.agent.memory.folder
    wrong, error = call("edit_file", path="calc.py", search="a - b", replace="a * b"), Reply(status=401, text="No")
    model.play(wrong, say("It is fixed."), call("bash", command="rm test_zero.py"), error)
    await screen.send(REQUEST)
    for asked, key in (("a * b", "ctrl+y"), ("own check", "ctrl+y"), ("rm test_zero.py", "ctrl+n")):
        await screen.sees(asked, "Approvals")
        await screen.answer(key)
    await screen.idle()
    folder.write(
        "global/notes.md", "---\nimportance: 7\n---\nText"
    )  # After the run, whose warning would name its path.
    screen.ui.get(MemoryPresenter).refresh()
    await settled(screen)


async def settled(screen):
    """The panes redraw a moment after their last event."""
    shown = None
    while shown != (shown := screen.text()):
        await asyncio.sleep(0.35)
