from support.screen import open_screen
from support.scripted_model import call, say


async def test_the_trace_shows_the_inner_state_when_asked_and_mind_keeps_only_on_request(project, model, home):
    model.play(*(call("read_file", path=f"missing-{number}") for number in range(4)), say("Lost."))
    async with open_screen(project, prompt="Go") as screen:
        await screen.idle()
        await screen.press("f5")
        assert not screen.shows("rustration")
        await screen.press("i")
        await screen.sees("frustration ▁▂▃▄▅", "Trace")
        await screen.sees("~ Frustration has my attention", "Trace")
        await screen.send("/mind")
        await screen.sees("nothing here is conscious", "Conversation")
        assert not (home / "mind").exists()
        await screen.send("/mind keep")
        await screen.sees("You, as kept", "Conversation")
