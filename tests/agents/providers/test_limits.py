"""Servers that never stop sending."""

import gzip
import random
from dataclasses import replace

import pytest

from aries.agents.config import load_config
from aries.agents.providers import discovery, limits
from aries.agents.providers.failures import ProviderError
from aries.agents.providers.ollama import pull
from aries.tools.common.streams import LineLength
from support import wire as w

BLOCK = b"x" * 100_000


def saying(text):
    """For each adapter, a stream that says `text` without end."""
    start, block, delta = w.claude_events(w.text_block(text))[:3]
    return {
        "ollama/m": endless(w.ndjson(), w.ndjson({"message": {"content": text}})),
        "own/m": endless(w.sse(), w.sse(w.delta(content=text))),
        "openai/m": endless(w.sse(), w.sse({"type": "response.output_text.delta", "delta": text})),
        "anthropic/m": endless(w.sse(start, block), w.sse(delta)),
    }


def endless(opening, repeated):
    return replace(opening, forever=repeated.body * 20)


@pytest.fixture(params=list(saying("")))
def name(request):
    return request.param


@pytest.fixture
def refusal(ask, wire, name):
    async def of(answer):
        with pytest.raises(ProviderError) as raised:
            await ask(name, answer)
        assert len(wire.requests) == 1
        return str(raised.value)

    return of


async def test_an_endless_line(refusal, name):
    answer = replace(saying("")[name], body=b"data: ", forever=BLOCK)
    assert "a line over the limit of 10,000,000 bytes" in await refusal(answer)


async def test_a_line_is_measured_unpacked(refusal, name):
    answer = replace(saying("")[name], body=gzip.compress(BLOCK * 110, 1), forever=b"")
    assert "a line over the limit" in await refusal(replace(answer, headers={"content-encoding": "gzip"}))


async def test_endless_text(refusal, name, heard):
    assert "over the limit of 2,000,000 characters" in await refusal(saying("word " * 10_000)[name])
    assert len(heard.said) == limits.MAX_REPLY_CHARACTERS


async def test_endless_empty_pieces(refusal, name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PIECES", 2000)
    assert "over the limit of 2,000 pieces" in await refusal(saying("")[name])


async def test_an_endless_event(refusal, name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RESPONSE_BYTES", 1_000_000)
    line = b" " * 1000 if name == "ollama/m" else b"data: " + BLOCK
    assert "a reply over the limit of 1,000,000 bytes" in await refusal(replace(saying("")[name], forever=line + b"\n"))


async def test_an_endless_error(refusal):
    answer = w.Answer(b"", "text/html", 503, forever=b"<p>Down</p>\n" * 1000)
    assert "an error (status 503) over the limit of 1,000,000 bytes" in await refusal(answer)


async def test_an_error_that_trickles(refusal, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ERROR_SECONDS", 0.01)
    assert "over the limit of 0.01 s" in await refusal(w.Answer(b"", "text/html", 503, forever=b"."))


async def test_too_many_calls(ask):
    calls = (w.fragment("{}", "read_file", index=n, id=str(n)) for n in range(1001))
    with pytest.raises(ProviderError, match="over the limit of 1,000 calls"):
        await ask("own/m", w.chat(*calls))


@pytest.mark.parametrize(
    ("answer", "limit"),
    [
        (w.Answer(b"", "application/json", forever=BLOCK), "10,000,000 bytes"),
        (w.whole({"models": [{"name": "m"}] * 1001}), "1,000 models"),
    ],
)
async def test_a_list_of_models(wire, project, answer, limit):
    wire.routes["/api/tags"] = lambda _: answer
    assert f"over the limit of {limit}" in (await discovery.survey(load_config(project.root))).trouble


@pytest.mark.parametrize(
    ("answer", "limit"),
    [
        (replace(w.ndjson(), forever=BLOCK), "10,000,000 bytes"),
        (w.ndjson(*({"digest": str(n)} for n in range(1001))), "1,000 layers"),
    ],
)
async def test_a_pull(wire, project, answer, limit):
    wire.routes["/api/pull"] = lambda _: answer
    with pytest.raises(ProviderError, match=f"over the limit of {limit}"):
        await pull("m", load_config(project.root), lambda *_: None)


def test_lines_are_measured_however_they_are_cut_up():
    chance = random.Random(1)
    for _ in range(200):
        data, length = bytes(chance.choices(b"xxxxx\n", k=60)), LineLength()
        cuts = sorted(chance.choices(range(61), k=5))
        chunks = (data[start:end] for start, end in zip([0, *cuts], [*cuts, 60], strict=True))
        assert max(map(length.longest_after, chunks)) == max(map(len, data.split(b"\n")))
