from support.crew import Crew, split
from support.screen import open_screen
from support.scripted_model import call, say
from support.stores import open_store


async def test_a_goal_is_queued_followed_and_answered_in_the_app(project, model, monkeypatch):
    monkeypatch.setattr("aries.app.tui.presenters.goals.LOOK_SECONDS", 0.05)
    monkeypatch.setattr("aries.app.tui.presenters.notices.LOOK_SECONDS", 0.05)
    bells = []
    monkeypatch.setattr("textual.app.App.bell", lambda _: bells.append(1))
    model.play(split("Write [b]it", {"text": "Review it", "kind": "review", "after": [1]}), say("Fine."))
    model.play_to("Write [b]it", call("write_file", path="note.txt", content="a new line\n"), say("Over."))
    async with await open_store(project) as store, open_screen(project) as screen:
        await screen.send("/goal --priority 3 Make a note")
        await screen.sees("No worker is running", "Conversation")
        (tree,) = await (crew := Crew(project, store)).service.trees(None)
        await crew.work(tree.goal.id)
        await screen.sees("[coder] Write [b]it", "Plan")
        await screen.sees("+a new line", "Approvals")
        await screen.until(lambda: bells)
        assert not screen.shows("aries approve")
        await screen.answer("ctrl+y")
        await screen.sees("writes and commands wait here", "Approvals")
        await screen.send(f"/goal cancel {tree.goal.id[:4]}")
        await screen.sees("It was cancel", "Plan")
        assert tree.goal.priority == 3 and await crew.service.questions(None) == []


async def test_goal_takes_the_command_lines_subcommands_and_shows_the_receipt(project, model, monkeypatch):
    monkeypatch.setattr("aries.app.tui.presenters.goals.LOOK_SECONDS", 0.05)
    model.play(call("write_file", path="note.txt", content="a new line\n"), say("The note is there."))
    async with await open_store(project) as store, open_screen(project) as screen:
        await screen.send("/goal Fix it --mode auto")
        await screen.sees("That ends in an option", "Conversation")
        await screen.press("ctrl+u")
        await screen.send("/goal follow zzzz")
        await screen.sees("There is no goal 'zzzz'. /goal list lists them.", "Conversation")
        await screen.press("ctrl+u")
        await screen.send("/goal list")
        await screen.sees("There are no goals yet", "Conversation")
        await screen.send('/goal add "Make a note" --verify "test -s note.txt" --max-calls 9')
        await screen.sees("Queued goal", "Conversation")
        (tree,) = await (crew := Crew(project, store)).service.trees(None)
        assert (tree.goal.text, tree.goal.check, tree.goal.budget["max_calls"]) == (
            "Make a note",
            "test -s note.txt",
            9,
        )
        await screen.send(f"/goal tell {tree.goal.id[:3]} Keep it short")
        await screen.sees("gets that at its next step", "Conversation")
        await crew.work(tree.goal.id)
        await crew.answer()
        await crew.work(tree.goal.id)
        for words in ("The note is there.", "VERIFIED", "Changed: note.txt"):
            await screen.sees(words, "Conversation")
        await screen.send(f"/goal follow {tree.goal.id}")
        await screen.sees("write_file note.txt", "Conversation")
        await screen.send("/goal remove the dead code")
        await screen.sees("mode: remove the dead code", "Conversation")
        await screen.send(f"/goal diff {tree.goal.id}")
        await screen.sees("+a new line")
