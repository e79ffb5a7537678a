"""The Plan and Trace panes."""

from support.harness import BUGGY, CHECK
from support.screen import SMALL, open_screen
from support.scripted_model import call, say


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
        await screen.sees("Ran 1 test")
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
        await screen.sees("^S skip", "Approvals")
        await screen.answer("ctrl+s")
        await screen.idle()
        await screen.sees("waived by you", "Conversation")


async def test_the_trace_shows_each_step_and_what_the_model_was_sent(project, model):
    project.write("note.txt", "a secret recipe\n")
    model.play(call("read_file", path="note.txt"), say("Over."))
    async with open_screen(project, prompt="Look") as screen:
        for words in ("answered", "read_file note.txt", "in, 10 out", "█", "▄"):
            await screen.sees(words, "Trace")
        await screen.press("f5", "enter")
        await screen.sees("Sent: system")
        await screen.press("end")
        await screen.sees("Sent: assistant")
        await screen.sees("a secret recipe")
