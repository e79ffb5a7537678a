from aries.agents.repomap import index
from support.harness import eventually
from support.screen import open_screen
from support.scripted_model import call, needs, say


async def test_map_shows_the_project_as_text(project, model):
    async with open_screen(project) as screen:
        await screen.send("/map")
        await screen.sees("no files to map")
        project.plant_bug()
        project.write("[bold]tax.py", "def vat(net): ...\n")
        await screen.send("/map vat")
        await screen.sees("[bold]tax.py: vat(net) calc.py: add(a, b)", "Conversation")
    assert not model.requests


async def test_a_saved_file_is_parsed_before_anyone_asks(project, model, monkeypatch):
    parsed, read = [], index.read_outline
    monkeypatch.setattr(index, "read_outline", lambda path: parsed.append(path.name) or read(path))
    model.play(say("Hello."))
    async with open_screen(project) as screen:
        await screen.ask("hi")
        # It is saved until it is noticed, since the watch begins in its own time.
        await eventually(lambda: project.write("new.py", "def new(): ...\n").name in parsed)


async def test_init_drafts_the_file_with_approval(project, model):
    project.plant_bug()
    project.write("README.md", "Sums for schools.\n")
    model.aside = needs("file", "AGENTS.md")
    model.play(call("write_file", path="AGENTS.md", content="# Purpose\nSums.\n"), say("I wrote AGENTS.md."))
    async with open_screen(project) as screen:
        await screen.send("/init")
        await screen.question()
        assert not project.has("AGENTS.md")
        await screen.answer("ctrl+y")
        await screen.sees("1 of 1 proven", "Conversation")
    assert all(fact in model.requests[0].text for fact in ("-m unittest", "Sums for schools", "calc.py: add"))
    assert project.has("AGENTS.md")


async def test_init_improves_the_file_that_is_in_use(project, model):
    project.write("CLAUDE.md", "Use tabs.\n")
    model.aside = needs("file", "CLAUDE.md")
    model.play(call("edit_file", path="CLAUDE.md", search="tabs.", replace="tabs. Be brief."), say("Done."))
    async with open_screen(project) as screen:
        await screen.send("/init")
        await screen.answer("ctrl+y")
        await screen.sees("1 of 1 proven", "Conversation")
    assert "Update CLAUDE.md" in model.requests[0].text and "The user attached CLAUDE.md" in model.requests[0].text
