from support.screen import open_screen
from support.scripted_model import say

LONG = say("The pond has many birds. " * 150)


async def converse(screen, model):
    model.play(LONG, say("Yes."))
    await screen.ask("What is in the pond?")
    await screen.ask("Sure?")


async def test_context_shows_where_the_tokens_go_and_logs_nothing(project, model):
    project.write("AGENTS.md", "Be kind. " * 100)
    async with open_screen(project) as screen:
        await screen.send("/context")
        for words in ("of 16,384 tokens", "System prompt", "Instructions 23", "Tools", "Tool output 0", "Room left"):
            await screen.sees(words, "Conversation")
        assert not model.requests and not await screen.ui.agent.store.recent(project.root, 1)


async def test_compact_asks_for_a_checkpoint_that_is_no_answer(project, model):
    async with open_screen(project) as screen:
        await screen.send("/compact")
        await screen.sees("nothing to compact")
        await screen.press("ctrl+u")
        await converse(screen, model)
        model.play(say("Done: counted herons."), say("Still."))
        await screen.ask("/compact the herons")
        await screen.sees("Compacted from about", "Conversation")
        await screen.press("f5")
        await screen.sees("checkpoint", "Trace")
        assert "above all: the herons" in model.requests[0].text and not screen.shows("counted herons", "Conversation")
        await screen.ask("And now?")
        assert "counted herons" in model.requests[1].text and "many birds" not in model.requests[1].text


async def test_escape_stops_it_and_gives_back_what_was_typed(project, model):
    async with open_screen(project) as screen:
        await converse(screen, model)
        model.play(say("Slowly. " * 99, pause=0.3), say("Still."))
        await screen.send("/compact")
        await screen.until(lambda: model.requests)
        await screen.sees("compacting", "StatusLine")
        await screen.send("And now?")
        await screen.press("escape")
        await screen.sees("The conversation is as it was.")
        assert screen.draft == "And now?"
        await screen.press("enter")
        await screen.sees("Still.")
        assert "many birds" in model.requests[1].text
