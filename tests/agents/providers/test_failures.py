from email.utils import formatdate
from types import SimpleNamespace

import pytest

from aries.agents.providers.failures import Failure, ProviderError
from aries.tools.common import retry
from support import wire as w

HI = {
    "ollama/m": w.ollama("Hi"),
    "own/m": w.chat(w.delta(content="Hi")),
    "openai/m": w.responses(w.message_item("Hi")),
    "anthropic/m": w.claude(w.text_block("Hi")),
}
HALF_CLAUDE = w.claude_events(w.text_block("Half"))[:3]
HALF_OPENAI = {"type": "response.output_text.delta", "delta": "Half"}
HALF_CHAT = w.delta(content="Half")
HALF_OLLAMA = {"message": {"content": "Half"}}


def refused(status, message="no", headers=None, **fields):
    return w.whole({"error": {"message": message, **fields}}, status, headers)


@pytest.mark.parametrize(
    ("model", "failure"),
    [
        # No terminal marker.
        ("ollama/m", w.ndjson(HALF_OLLAMA)),
        ("own/m", w.sse(HALF_CHAT)),
        ("openai/m", w.sse(HALF_OPENAI)),
        ("anthropic/m", w.sse(*HALF_CLAUDE)),
        # A dropped connection.
        ("ollama/m", w.ndjson(HALF_OLLAMA, drop=True)),
        ("own/m", w.sse(HALF_CHAT, drop=True)),
        ("openai/m", w.sse(HALF_OPENAI, drop=True)),
        ("anthropic/m", w.sse(*HALF_CLAUDE, drop=True)),
        # An error after status 200.
        ("ollama/m", w.ndjson(HALF_OLLAMA, {"error": "unexpected EOF"})),
        ("own/m", w.sse(HALF_CHAT, {"error": {"code": 502, "message": "down"}}, "[DONE]")),
        ("own/m", w.sse(HALF_CHAT, {"choices": [{"finish_reason": "error", "error": {"message": "down"}}]}, "[DONE]")),
        ("openai/m", w.sse(HALF_OPENAI, {"type": "response.failed", "response": {"error": {"code": "server_error"}}})),
        ("anthropic/m", w.sse(*HALF_CLAUDE, {"type": "error", "error": {"type": "overloaded_error"}})),
        # Nonsense.
        ("ollama/m", w.ndjson([1])),
        ("own/m", w.sse("{half")),
        ("openai/m", w.sse("{half")),
        ("own/m", w.Answer(b"<h1>Bad gateway</h1>", "text/html", 502)),
    ],
)
async def test_a_passing_failure_is_tried_again_from_the_start(ask, wire, heard, model, failure):
    assert (await ask(model, failure, HI[model])).text == "Hi"
    assert len(heard.retries) == 1 and [seen.body for seen in wire.requests] == [wire.last] * 2


@pytest.mark.parametrize("model", HI)
async def test_retry_after_is_obeyed(ask, waits, model):
    await ask(model, refused(429, headers={"retry-after": "7"}), HI[model])
    assert waits == [7]


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"retry-after-ms": "2500", "retry-after": "9"}, 2.5, 2.5),
        ({"retry-after": formatdate(1_000_000_030, usegmt=True)}, 30, 30),
        *(({"retry-after": value}, 0.5, 0.625) for value in ("soon", "nan", "-4")),
    ],
)
async def test_forms_of_retry_after(ask, waits, monkeypatch, headers, least, most):
    monkeypatch.setattr(retry, "time", SimpleNamespace(time=lambda: 1_000_000_000))
    await ask("own/m", refused(503, headers=headers), HI["own/m"])
    assert least <= waits[0] <= most


@pytest.mark.parametrize("model", HI)
async def test_waits_double_until_the_fifth_try(ask, wire, waits, model):
    with pytest.raises(ProviderError, match="Gave up after 5 tries"):
        await ask(model, refused(500))
    assert len(wire.requests) == 5
    assert all(least <= wait <= least * 1.25 for least, wait in zip([0.5, 1, 2, 4], waits, strict=True))


def google(delay, message):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
    return w.whole([{"error": {"code": 429, "message": message, "details": details}}], 429)


@pytest.mark.parametrize(
    ("model", "answer", "seconds"),
    [
        ("own/m", google("38s", "Quota exceeded."), 38),
        ("own/m", google("38s", "limit: 15, model: m\nPlease retry in 38.92s."), 38.92),
        ("own/m", refused(429, "Limit 6000, Used 5034. Please try again in 1m4.5s. Need 20 more tokens?"), 64.5),
        ("own/m", refused(429, "Please retry after 9 seconds. See 2 pages"), 9),
        ("own/m", refused(429, metadata={"retry_after_seconds": 12, "limit": 20}), 12),
        ("own/m", refused(503, "Please try again in 900ms."), 0.9),
        ("own/m", refused(429, retry_after_ms=2500), 2.5),
        ("own/m", refused(429, "Retry after 2027-01-01T07:00:00Z", retryAfter=30), 30),
        ("own/m", refused(429, "Try again in 5 seconds or move to tier 2"), 5),
        (
            "openai/m",
            w.sse({"type": "error", "code": "rate_limit_exceeded", "message": "Try again in 11.054s"}),
            11.054,
        ),
    ],
)
async def test_a_wait_in_the_body_is_obeyed(ask, waits, heard, model, answer, seconds):
    await ask(model, answer, HI[model])
    assert waits == [pytest.approx(seconds)] and "(500" not in heard.retries[0]


async def test_a_rate_limit_with_no_stated_wait_is_tried_for_a_minute(ask, waits):
    with pytest.raises(ProviderError, match="Gave up after 8 tries"):
        await ask("own/m", refused(429))
    assert 60 < sum(waits) < 80


@pytest.mark.parametrize("status", [429, 413])
async def test_a_request_above_the_limit_for_a_minute_is_an_overflow(ask, status):
    with pytest.raises(ProviderError) as caught:
        await ask(
            "own/m", refused(status, "Request too large for m on tokens per min (TPM): Limit 6000, Requested 6294")
        )
    assert (caught.value.kind, caught.value.window) == (Failure.OVERFLOW, 6000)


@pytest.mark.parametrize(
    "words",
    [
        "XML syntax error on line 3: unexpected EOF",
        "expected element type <function> but have <parameter>",
        "failed to parse JSON: invalid character '}'",
        "empty function name",
        "tool 'fly' not found",
    ],
)
async def test_a_call_that_the_server_cannot_parse_is_told_to_the_model(talk, wire, words):
    run = await talk("ollama/m", w.ndjson({"error": words}), w.ollama("Nothing to do."))
    *_, lost, told = wire.last["messages"]
    assert run.end.status == "answered" and len(wire.requests) == 2
    assert lost["role"] == "assistant" and words in told["content"]


async def test_a_silent_server_gets_one_more_try(ask, heard):
    with pytest.raises(ProviderError, match=r"`request_timeout`.*after 2 tries"):
        await ask("own/m", w.sse(HALF_CHAT, stall=True), request_timeout=0.2)
    assert len(heard.retries) == 1


@pytest.mark.parametrize(
    ("model", "answer", "words"),
    [
        ("openai/m", refused(401), "Check OPENAI_API_KEY"),
        ("anthropic/m", refused(401, type="authentication_error"), "Check ANTHROPIC_API_KEY"),
        ("gemini/m", w.whole([{"error": {"message": "API key not valid."}}], 400), "Check GEMINI_API_KEY"),
        ("own/m", refused(401), r"api_key_env in \[providers.own\]"),
        ("openai/m", refused(429, type="insufficient_quota"), "out of credit"),
        ("openai/m", w.sse({"type": "error", "code": "insufficient_quota", "message": "no"}), "out of credit"),
        ("anthropic/m", refused(400, "Your credit balance is too low"), "out of credit"),
        ("cline/m", refused(402), "out of credit"),
        ("openrouter/m", refused(429, "Rate limit exceeded: free-models-per-day"), "quota is used up"),
        ("openrouter/m", refused(429, headers={"retry-after": "3600"}), "wait of 3600 s"),
        ("openrouter/m", refused(404), "has no model m"),
        ("openai/m", w.sse({"type": "error", "code": "invalid_prompt", "message": "flagged"}), "400: flagged"),
        ("own/m", w.sse({"error": {"code": "400", "message": "bad field"}}), "400: bad field"),
        ("anthropic/m", refused(413), "413"),
        ("gemini/m", google("5s", "Quota exceeded for metric: x, limit: 0, model: m"), "no quota for this model"),
        ("own/m", refused(500, "Jinja Exception: roles must alternate"), "chat template of m refused"),
        ("openrouter/m", refused(400, "Error", metadata={"raw": '{"error": {"message": "No"}}'}), "400: Error: No"),
        ("openrouter/m", refused(400, "Error", metadata={"raw": "Nay", "provider_name": "Up"}), "Error: Up: Nay"),
    ],
)
async def test_what_waiting_cannot_mend_is_not_tried_again(ask, wire, model, answer, words):
    with pytest.raises(ProviderError, match=words):
        await ask(model, answer)
    assert len(wire.requests) == 1


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("prompt is too long: 9 tokens > 8 maximum", Failure.OVERFLOW),
        ("Your input exceeds the context window of this model", Failure.OVERFLOW),
        ("the request exceeds the available context size", Failure.OVERFLOW),
        ("error parsing tool call", Failure.BAD_CALL),
        ("m does not support tools", Failure.NO_TOOLS),
    ],
)
async def test_failures_that_the_loop_handles(ask, message, kind):
    with pytest.raises(ProviderError) as caught:
        await ask("own/m", refused(400, message))
    assert caught.value.kind is kind


@pytest.mark.parametrize(
    ("model", "variable", "value"),
    [
        ("ollama/m", "OLLAMA_HOST", "127.0.0.999"),
        ("anthropic/m", "ANTHROPIC_BASE_URL", "http://127.0.0.999"),
    ],
)
async def test_a_client_that_cannot_be_built(ask, monkeypatch, model, variable, value):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ProviderError, match="Cannot set up a connection"):
        await ask(model)


async def test_plain_http_needs_no_certificates(ask, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    assert (await ask("ollama/m", HI["ollama/m"])).text == "Hi"
