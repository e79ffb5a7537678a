"""Plays a file from `aries doctor --live --save` back to today's adapter, from a loopback server."""

import json
from dataclasses import replace

from aries.agents.config import load_config
from aries.agents.config.settings import ModelSettings
from aries.agents.diagnostics.report import LiveReport
from aries.agents.providers.endpoint import Endpoint
from aries.agents.providers.failures import ProviderError
from aries.agents.providers.model import Model

from .wire import Answer, Heard, Wire, whole

_NOT_RECORDED = "the file holds no answer to this request"


class _Replayer(Wire):
    """A request that was refused is refused again only if it is the same. Other responses are played in order."""

    def __init__(self, report):
        super().__init__()
        for exchange in (exchange for step in report.steps for exchange in step.exchanges):
            if exchange.path in ("/api/show", "/api/ps"):
                self.routes[exchange.path] = lambda _, exchange=exchange: _answer(exchange)
        self.begin(report.steps[0])

    def begin(self, step):
        asked = [each for each in step.exchanges if _has_conversation(each.request_body)]
        last_was_refused = step.outcome.cause == "request"
        self.refused = [each for each in asked[:-1] if each.status >= 400] + asked[-1:] * last_was_refused
        self.answers = [each for each in asked if each not in self.refused]
        self.sent, self.played = None, None

    def answer(self, seen):
        if not _has_conversation(seen.body):
            return super().answer(seen)
        self.sent = _without_model(seen.body)
        same = (each for each in self.refused if _without_model(each.request_body) == self.sent)
        self.played = next(same, None) or (self.answers.pop(0) if self.answers else None)
        return _answer(self.played) if self.played else whole({"error": _NOT_RECORDED}, 418)


async def replay(file, project):
    """Raises AssertionError for a step that once worked and no longer does, or whose mismatch is still there."""
    report = LiveReport.model_validate_json(file.read_bytes())
    with _Replayer(report) as server:
        model, replies = _model(report, server.url, project), {}
        try:
            for step in report.steps:
                server.begin(step)
                if step.request and (server.answers or server.refused):
                    await _replay_step(step, model, server, replies)
        finally:
            await model.close()
            server.shutdown()
    assert replies, "the file holds no request that was answered"


async def _replay_step(step, model, server, replies):
    outcome, heard = step.outcome, Heard()
    where = f"{step.name} ({outcome.detail})"
    try:
        reply, error = await model.ask(_renewed(step.request, replies), heard, retries=False), None
    except ProviderError as raised:
        reply, error = None, raised
    replies[step.name] = (step.reply, reply)
    if outcome.cause in ("request", "reply") and outcome.status == "skipped":  # Aries works without it.
        return
    if outcome.cause == "request":
        assert server.played not in server.refused, f"{where}: Aries still sends the request that was refused"
    elif outcome.cause == "reply":
        assert reply and (heard.said or reply.calls), f"{where}: Aries still cannot read the reply. {error or ''}"
    elif step.reply:
        assert reply, f"{where}: {error}"
        assert _meaning(reply) == _meaning(step.reply), f"{where}: the reply is now read as {reply}"
        lost = list(_missing(_without_model(server.played.request_body), server.sent))
        assert not lost, f"{where}: the request that was accepted had {lost}"
    elif outcome.cause == "service":
        assert error, f"{where}: the failure now passes for a reply"


def _model(report, url, project):
    model = Model(f"ollama/{report.model.partition('/')[2].replace(' ', '-')}", load_config(project))
    protocol = "chat" if report.protocol == "embedded" else report.protocol
    # The table of quirks knows a host by its name and its address.
    name = f"{report.model.partition('/')[0]} {report.address}"
    model.endpoint = Endpoint(name, protocol, url, local=report.local, key="dummy-replay-key")
    window = {"num_ctx": report.window} if protocol == "ollama" and report.window else {}
    model.settings = ModelSettings(**report.settings | window)
    return model


def _renewed(request, replies):
    """With what today's adapter keeps of the earlier replies, since a mismatch may lie in what it dropped."""

    def renew(message):
        for saved, today in reversed(replies.values()):
            if saved and today and message.role == "assistant" and _is_turn_of(message, saved):
                return message.model_copy(update={"replay": today.replay, "phase": today.phase})
        return message

    return replace(request, messages=list(map(renew, request.messages)))


def _is_turn_of(message, reply):
    same_calls = [call.arguments for call in message.calls] == [call.arguments for call in reply.calls]
    return same_calls and message.text in reply.text


def _meaning(reply):
    return reply.text, reply.thinking, reply.calls, reply.usage, reply.cut_off


def _missing(saved, sent, path=""):
    """The places where `sent` lacks what `saved` has. It may have more fields."""
    if isinstance(saved, dict) and isinstance(sent, dict):
        for key, value in saved.items():
            yield from _missing(value, sent.get(key), f"{path}/{key}")
    elif isinstance(saved, list) and isinstance(sent, list) and len(saved) == len(sent):
        for index, pair in enumerate(zip(saved, sent, strict=True)):
            yield from _missing(*pair, f"{path}/{index}")
    elif saved != sent:
        yield f"{path} = {json.dumps(saved)[:200]}"


def _has_conversation(body):
    return bool(body and (body.get("messages") or body.get("input")))


def _without_model(body):
    """The embedded model goes by the path of its file."""
    return {key: value for key, value in body.items() if key != "model"}


def _answer(exchange):
    return Answer(exchange.response_text.encode(), exchange.response_headers.get("content-type", ""), exchange.status)
