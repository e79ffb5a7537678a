"""The Plan and Trace panes."""

import threading
from dataclasses import replace

import pytest

from support.harness import BUGGY, CHECK
from support.scenes import script_a_refactoring
from support.screen import SMALL, open_screen
from support.scripted_model import call, needs, review, say


async def test_the_plan_shows_its_steps_constraints_and_what_is_missing(project, model):
    steps = [{"text": "Write it", "kind": "file", "target": "note.txt"}, {"text": "Print it", "dropped": "no printer"}]
    model.play(
        call("plan", objective="Leave a note", steps=steps, constraints=["Be brief"]),
        call("write_file", path="note.txt", content="Hi\n"),
        say("Over."),
    )
    async with open_screen(project, prompt="Go") as screen:
        await screen.sees("Leave a note 1. Write it 2. Print it (dropped: no printer) Constraint: Be brief", "Plan")
        await screen.sees("✗ note.txt", "Plan")
        await screen.press("f3", "enter")
        await screen.sees("No call has proved")
        await screen.answer("ctrl+y")
        await screen.sees("✓ note.txt", "Plan")


async def test_enter_leads_from_a_requirement_to_its_proof(project, fix):
    async with open_screen(project, SMALL, prompt="Fix the failing test", verify=CHECK, yolo=True) as screen:
        await screen.sees("VERIFIED 1 of 1 proven")
        await screen.press("f3")
        await screen.sees(f"✓ {CHECK}", "Plan")
        await screen.press("enter")
        assert screen.focus == "Trace"
        await screen.press("enter")
        await screen.sees("1 test failed before and passes now")
        await screen.sees("Found")
        await screen.press("f7", "escape")
        await screen.until(lambda: screen.focus == "Trace")


async def test_proof_goes_stale_when_a_file_is_edited_from_outside(project, fix):
    async with open_screen(project, prompt="Fix the failing test", verify=CHECK, yolo=True) as screen:
        await screen.idle()
        await screen.sees(f"✓ {CHECK}", "Plan")
        project.write("calc.py", BUGGY + "# edited\n")
        await screen.sees(f"! {CHECK} (stale", "Plan")
        await screen.press("f3", "w")
        await screen.sees("waived by you", "Plan")


async def test_a_requirement_can_be_added_and_then_holds_the_next_run(project, model):
    async with open_screen(project) as screen:
        for text in ("file: [/x].txt", "true"):
            await screen.press("f3", "a")
            await screen.sees("Add a requirement")
            await screen.type(text)
            await screen.press("enter", "f3")
        await screen.sees("✗ [/x].txt (for the next run) ✗ true", "Plan")
        await screen.press("f3", "end", "w", "f3")
        await screen.loses("true", "Plan")
        await screen.send("Hello")
        await screen.sees("UNVERIFIED 0 of 1 proven ✗ [/x].txt", "Conversation")


async def test_one_key_skips_a_running_check(project, model):
    async with open_screen(project, prompt="Hello", verify="sleep 100") as screen:
        await screen.sees("running · Ctrl+S skips")
        await screen.press("ctrl+s")
        await screen.idle()
        await screen.sees("- sleep 100 (waived by you)", "Conversation")


async def test_one_key_skips_a_check_that_waits_for_approval(project, fix):
    async with open_screen(project, prompt="Fix the failing test") as screen:
        await screen.answer("ctrl+y")
        await screen.sees("Ctrl+S skip", "Approvals")
        assert screen.shows("Aries's own check runs a command, on the old code and on the new", "Approvals")
        await screen.answer("ctrl+s")
        await screen.idle()
        await screen.sees("waived by you", "Conversation")
        assert screen.shows("UNPROVEN the change was not tested", "Conversation")


async def test_one_key_skips_a_running_experiment(project, fix):
    project.write("test_slow.py", "import time\n\ntime.sleep(100)\n")
    async with open_screen(project, prompt="Fix the failing test", yolo=True) as screen:
        await screen.until(lambda: screen.shows("prove") and screen.shows("Running the tests"))
        await screen.press("ctrl+s")
        await screen.sees("UNPROVEN", "Conversation")
        assert screen.shows("waived by you", "Conversation")


async def test_the_trace_shows_what_a_run_has_cost(project, model, configure):
    configure('[models."openai/scripted"]\ninput_price = 0\noutput_price = 5000')
    model.play(say("Hello."))
    async with open_screen(project, prompt="Hi", model="openai/scripted") as screen:
        await screen.until(lambda: screen.text("Trace").count("$0.10") == 2, "the run's cost and the model's")


async def test_the_trace_shows_each_step_and_what_the_model_was_sent(project, model):
    project.write("note.txt", "a secret recipe\n")
    model.play(call("read_file", path="note.txt"), say("Over."))
    async with open_screen(project, prompt="Look") as screen:
        await screen.idle()
        await screen.sees("model ━", "Trace")
        await screen.press("f5")
        for words in ("answered", "read_file note.txt", "in, 10 out"):
            await screen.sees(words, "Trace")
        await screen.press("up", "enter")
        await screen.sees("Sent: system")
        await screen.press("end")
        await screen.sees("Sent: assistant")
        await screen.sees("a secret recipe")


@pytest.mark.parametrize("by", ["editor", "git", "undo"])
async def test_a_file_whose_change_is_reverted_loses_its_tick(project, model, fix, by):
    project.commit_all()
    model.aside = needs("file", "calc.py")
    async with open_screen(project, prompt="Fix calc.py", yolo=True) as screen:
        await screen.sees("VERIFIED", "Conversation")
        await screen.idle()
        await screen.sees("✓ Shown by test_calc.py::Add::test_add self.assertEqual(add(2, 3), 5)", "Conversation")
        await screen.sees("before → after test_calc.py fail → pass Add::test_add", "Plan")
        assert screen.shows("✓ calc.py", "Plan")
        if by == "editor":
            project.write("calc.py", BUGGY)
        elif by == "git":
            project.git("checkout", "calc.py")
        else:
            await screen.send("/undo")
            await screen.sees("go ahead")
            await screen.press("y")
        await screen.sees("! calc.py (stale: its change was reverted)", "Plan")
        assert "✓" not in screen.text("Plan")


async def test_a_change_that_nothing_shows_is_unproven_wherever_its_status_is(project, model):
    script_a_refactoring(project, model)
    async with open_screen(project, prompt="Tidy calc.py", yolo=True) as screen:
        for pane in ("Conversation", "Plan"):
            await screen.sees("UNPROVEN no test shows the change", pane)
        for key, pane in (("f5", "Trace"), ("f7", "History")):
            await screen.press(key)
            await screen.sees("unproven", pane)
        assert screen.shows("UNPROVEN", "StatusLine") and screen.shows("○ prove", "Conversation")
        await screen.idle()
        await screen.send("/clear")
        await screen.loses("UNPROVEN")


async def test_the_review_shows_while_it_lasts_and_then_in_the_trace_and_the_cost(project, model):
    reviewed = threading.Event()
    model.aside = replace(review(work_asked=False), before=lambda: reviewed.wait(30))
    model.play(call("glob", pattern="*"), say("Nothing is here."))
    async with open_screen(project, prompt="Look") as screen:
        await screen.sees("Nothing is here. … Reviewing the answer", "Conversation")
        await screen.sees("reviewing the answer", "StatusLine")
        reviewed.set()
        await screen.idle()
        await screen.until(lambda: "eviewing" not in screen.text())
        await screen.send("/cost")
        await screen.sees("ollama/scripted in reviews: $0.00 · 1 call")
        await screen.press("f5")
        await screen.sees("review of the answer", "Trace")
        await screen.press("enter")
        await screen.sees('{"work_asked": false')
        await screen.sees("Sent: system")
