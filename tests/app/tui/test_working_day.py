import pytest

from support.screen import open_screen
from support.scripted_model import Reply, call, say


async def test_a_file_is_left_out_and_auto_mode_is_taken_up(project, model):
    writes = [call("write_file", path=name, content=f"in {name}\n").calls[0] for name in ("a.txt", "b.txt")]
    model.play(Reply(calls=writes), call("bash", command="touch c.txt"), say("Over."))
    async with open_screen(project, prompt="Go") as screen:
        await screen.question()
        if not screen.ui.agent.gate.confined:
            pytest.skip("needs the sandbox")
        await screen.sees("auto mode", "Approvals")
        await screen.press("f4", "f")
        await screen.sees("Nothing is answered yet.")
        await screen.press("enter")
        await screen.sees("a.txt left out b.txt", "Approvals")
        await screen.press("m")
        await screen.sees("Over.")
        assert [project.has(name) for name in ("a.txt", "b.txt", "c.txt")] == [False, True, True]


async def test_the_models_question_is_answered_by_a_choice_or_a_message(project, model):
    asking = call("ask_user", question="Which store?", options=["SQLite", "PostgreSQL"])
    model.play(asking, call("ask_user", question="Its name?"), say("Over."))
    async with open_screen(project, prompt="Go") as screen:
        await screen.answer("ctrl+y")
        await screen.press("down", "enter")
        await screen.sees("Its name?", "Approvals")
        await screen.send("heron")
        await screen.sees("Over.")
    assert "answered: PostgreSQL" in model.requests[-1].text and "answered: heron" in model.requests[-1].text


async def test_a_side_question_is_answered_during_a_run_and_stays_out_of_it(project, model):
    model.play(call("bash", command="make"), say("It builds things."), say("Over."))
    async with open_screen(project, prompt="Build the kettle") as screen:
        await screen.question()
        await screen.send("/btw what is zork?")
        await screen.sees("It builds things.")
        await screen.answer("ctrl+n")
        await screen.sees("Over.")
    assert "kettle" in model.requests[1].text and "zork" not in model.requests[2].text
    assert "builds things" not in model.requests[2].text


async def test_a_review_sees_the_change_and_its_proof_but_not_the_conversation(project, model):
    project.plant_bug()
    project.commit_all()
    model.play(say("Hello."))
    async with open_screen(project) as screen:
        await screen.ask("/review")
        await screen.sees("nothing to review")
        await screen.ask("Remember the heron?")
        project.write("calc.py", project.read("calc.py").replace("-", "+"))
        model.play(say("Strings are not added."))
        await screen.ask("/review")
        await screen.sees("Strings are not added.")
        await screen.sees("VERIFIED", "Conversation")
    asked = model.requests[-1].text
    assert "return a + b" in asked and "test_add" in asked and "heron" not in asked
