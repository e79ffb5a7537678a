"""The first run's offer, and Ollama's pulls."""

import pytest

from aries.agents.providers.embedded import files
from support.screen import SMALL, open_screen
from support.wire import Wire, ndjson, shown, whole


async def test_typing_reaches_the_draft_and_never_accepts(project, hub):
    async with open_screen(project, SMALL) as screen:
        await screen.sees("Size 2 MB")
        await screen.type("yes yy")
        await screen.press("backspace")
        await screen.paste("!")
        assert screen.draft == "yes y!"
        await screen.press("enter")
        await screen.until(lambda: screen.draft == "yes y!" and screen.shows("Download a model?"))
        await screen.press("escape")
        await screen.sees("ollama serve", "Conversation")
        assert (screen.draft, hub.paths) == ("yes y!", [])


async def test_download_pause_and_go_on(project, hub, home):
    hub.cuts, hub.stall = [1_000_000], True
    async with open_screen(project, prompt="Hello") as screen:
        await screen.sees("Download a model?")
        screen.strike("ctrl+y")
        await screen.sees("1 MB of 2 MB")
        await screen.press("escape")
        await screen.sees("Paused.", "Conversation")
        assert screen.draft == "Hello"
        await screen.press("enter")
        await screen.sees("1 MB is here already")
        await screen.press("ctrl+y")
        await screen.sees(f"{files.DEFAULT.model} · local", "StatusLine")
        assert (screen.draft, hub.starts) == ("Hello", [0, 1_000_000])
    assert (home / "last-model").read_text().strip() == files.DEFAULT.model


async def test_a_failed_download_is_explained(project, hub):
    hub.status = 404
    async with open_screen(project) as screen:
        await screen.sees("Download a model?")
        await screen.press("ctrl+y")
        await screen.sees("status 404", "Conversation")
        assert screen.focus == "Composer"


async def test_with_a_key_it_is_offered_only_in_the_picker(project, hub, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    async with open_screen(project) as screen:
        await screen.sees("No model is set", "Conversation")
        await screen.send("/model")
        await screen.sees("a download of 2 MB")
        await screen.press("down", "enter")
        await screen.sees("Download a model?")


@pytest.fixture
def ollama(monkeypatch):
    with Wire() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        server.routes["/api/tags"] = lambda _: whole({"models": []})
        server.routes["/api/show"] = lambda _: shown() if server.requests else whole({"error": "not found"}, 404)
        yield server
        server.shutdown()


LAYER = {"status": "pulling 60e0", "digest": "sha256:60e0", "total": 4_000_000_000, "completed": 1_000_000_000}


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ({"status": "success"}, "Now using ollama/qwen2.5-coder:7b"),
        ({"error": "file does not exist"}, "(file does not exist)"),
        (LAYER, "stopped before its end"),
    ],
)
async def test_the_picker_pulls_the_recommended_model(project, ollama, last, words):
    ollama.play(ndjson({"status": "pulling manifest"}, LAYER, last))
    async with open_screen(project) as screen:
        await screen.send("/model")
        await screen.sees("Ollama can pull it")
        await screen.press("enter")
        await screen.sees("Pull this model?")
        assert not ollama.requests
        await screen.press("ctrl+y")
        await screen.sees(words, "Conversation")
        assert [(seen.path, seen.body["model"]) for seen in ollama.requests] == [("/api/pull", "qwen2.5-coder:7b")]


async def test_escape_stops_a_pull(project, ollama):
    ollama.play(ndjson(LAYER, stall=True))
    async with open_screen(project) as screen:
        await screen.send("/model qwen3")
        await screen.sees("Pull this model?")
        screen.strike("ctrl+y")
        await screen.sees("1.0 GB of 4.0 GB")
        await screen.press("escape")
        await screen.sees("`/model ollama/qwen3` goes on", "Conversation")
