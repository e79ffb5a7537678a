import pytest

from aries.agents.config import load_config
from aries.agents.errors import UsageError
from aries.agents.providers.discovery import survey
from support.wire import ollama, shown, whole

MODELS = {
    "qwen2.5-coder:1.5b": shown(1.5e9),
    "qwen2.5-coder:7b": shown(7.6e9),
    "qwen3:14b": shown(14.8e9),
    "llama3.1:8b": shown(8e9),
    "llama3.2:3b": shown(3.2e9),
    "gemma:27b": shown(27e9, ["completion"]),
    "embedder:latest": shown(1e8, ["embedding"]),
    "qwen3:480b-cloud": shown(480e9),
    "alias:latest": shown(480e9, remote_host="https://example.com"),
    "broken:latest": whole({"error": "unreadable"}, 500),
}


def install(wire, *names):
    wire.routes["/api/tags"] = lambda _: whole({"models": [{"name": name} for name in names]})
    wire.routes["/api/show"] = lambda body: MODELS[body["model"]]


async def test_ranking(wire, project):
    install(wire, *MODELS)
    found = await survey(load_config(project.root))
    local = [offer.model.removeprefix("ollama/") for offer in found.offers if offer.local]
    assert local == ["qwen3:14b", "qwen2.5-coder:7b", "llama3.1:8b", "qwen2.5-coder:1.5b", "llama3.2:3b", "gemma:27b"]
    assert found.default() == "ollama/qwen3:14b"


async def test_a_first_run_uses_ollama_although_keys_are_set(talk, wire):
    install(wire, "qwen3:14b", "qwen3:480b-cloud")
    assert (await talk(None, ollama("Hi"))).status == "answered"
    assert [(seen.path, seen.body["model"]) for seen in wire.requests] == [("/api/chat", "qwen3:14b")]


@pytest.mark.parametrize("names", [(), ("gemma:27b", "embedder:latest"), ("qwen3:480b-cloud",), ("alias:latest",)])
async def test_a_cloud_is_offered_and_never_chosen(talk, wire, names):
    install(wire, *names)
    with pytest.raises(UsageError, match=r"`ollama pull qwen2\.5-coder:7b`.*will see your prompts.*--model openai/"):
        await talk(None)
    assert not wire.requests


async def test_without_ollama_or_keys(project):
    found = await survey(load_config(project.root))
    advice = r"`ollama serve`.*`ollama pull qwen2\.5-coder:7b`.*ANTHROPIC_API_KEY"
    with pytest.raises(UsageError, match=advice) as raised:
        found.default()
    text, in_app = str(raised.value), raised.value.in_app
    assert "and pass --model." in text and text.endswith("` in the app.")
    assert "and use /model." in in_app and in_app.endswith("`.")
