import threading
from contextlib import nullcontext

from support.dreams import TASK, keeps
from support.screen import SMALL, open_screen
from support.scripted_model import say


def files(home):
    return sorted(home.glob("memory/projects/*/*.md"))


async def test_a_recalled_memory_is_lit_explained_and_follows_its_file(project, model, home):
    async with open_screen(project) as screen:
        await screen.send("/remember Deploys use [b]ship.sh")
        await screen.ask("How do we deploy?")
        for drawn in ("╭─ ● fact · private", "Deploys use [b]ship.sh ╰─┬─", "└─□ ship.sh"):
            await screen.sees(drawn, "Memory")
        await screen.press("f6", "enter")
        await screen.sees("It shares deploy")
        assert screen.shows("Recalled in 1 run")
        await screen.press("escape")
        files(home)[0].write_text(files(home)[0].read_text().replace("Deploys", "Releases"))
        await screen.sees("Releases use", "Memory")


async def test_the_graph_is_walked_searched_and_pruned_by_keyboard(project, model, home):
    async with open_screen(project, SMALL) as screen:
        await screen.send("/remember billing.py counts in cents")
        await screen.send("/remember --pin Invoices are made in billing.py")
        await screen.press("f6")
        await screen.sees("billing.py pinned · private", "Memory")
        await screen.press("home", "right")
        await screen.sees("└─□ billing.py └─○ billing.py counts in cents private", "Memory")
        await screen.press("left", "slash")
        await screen.type("cents")
        await screen.press("enter")
        await screen.sees("━ cents ━", "Memory")
        await screen.press("d")
        await screen.sees("Forget this?")
        await screen.press("y")
        await screen.sees("Nothing is here", "Memory")
        await screen.press("escape")
        await screen.send("/forget invoices")
        await screen.until(lambda: not files(home))


async def test_a_private_memory_is_shared_from_the_pane(project, model):
    async with open_screen(project) as screen:
        await screen.send("/remember Deploys go through kestrel")
        await screen.press("f6")
        await screen.sees("kestrel private", "Memory")
        await screen.press("s")
        await screen.sees("Let cloud models have this?")
        await screen.press("y")
        await screen.loses("private", "Memory")


async def test_a_memory_opens_in_the_editor(project, model, monkeypatch):
    monkeypatch.setenv("EDITOR", "sed -i.bak s/kestrel/merlin/")
    async with open_screen(project) as screen:
        monkeypatch.setattr(screen.app, "suspend", nullcontext)
        await screen.send("/remember Deploys go through kestrel")
        await screen.press("f6")
        await screen.sees("kestrel", "Memory")
        await screen.press("e")
        await screen.sees("merlin", "Memory")


async def test_an_idle_app_dreams_and_its_proposal_is_accepted(project, model, configure):
    configure("memory.idle_minutes = 0.002")
    model.play(say("Noted."), keeps("Always use uv", kind="rule", area="personal"))
    async with open_screen(project) as screen:
        await screen.ask("Always use uv for installs.")
        await screen.sees("? Always use uv for installs. pin proposed", "Memory")
        await screen.press("f6", "a")
        await screen.sees("○ Always use uv for installs. pinned", "Memory")
        await screen.send("/dream undo")
        await screen.sees("Took the last dream back", "Conversation")
        assert not await screen.ui.agent.memory.use(lambda store: store.listing())


async def test_a_dream_gives_way_to_a_message(project, model):
    held = threading.Event()
    model.play(
        say("Done."),
        say("Noted."),
        say("Late.", before=held.wait),
        say("Hi."),
        TASK,
        keeps("use uv", kind="rule"),
        TASK,
    )
    async with open_screen(project) as screen:
        await screen.ask("Install requests")
        await screen.ask("No, use uv instead of pip.")
        await screen.send("/dream")
        await screen.until(lambda: len(model.requests) == 3)
        await screen.ask("Hello again")
        assert screen.shows("Hi.") and not screen.shows("Learnt")
        held.set()
        await screen.send("/dream")
        await screen.sees("Learnt a preference: No, use uv instead of pip.")
