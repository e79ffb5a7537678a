"""A loopback server that sends exactly the bytes it is given, for the quirks that the scripted model lacks."""

import json
import sys
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from aries.agents.messages import Message, ToolSpec
from aries.agents.providers.base import Request

from . import scripted_model

READ = ToolSpec(name="read_file", description="Read", parameters={"type": "object", "properties": {}})
HELLO = Request("Be brief.", [Message(role="user", text="Hello")], [READ])


@dataclass
class Answer:
    body: bytes
    media_type: str
    status: int = 200
    headers: dict = field(default_factory=dict)
    # Promise more than is sent, then either hang up or say nothing more.
    drop: bool = False
    stall: bool = False
    # Sent after the body, over and over, for as long as anybody reads.
    forever: bytes = b""


@dataclass
class Seen:
    path: str
    headers: Any
    body: Any


def whole(body, status=200, headers=None):
    return Answer(json.dumps(body).encode(), "application/json", status, headers or {})


def sse(*events, **options):
    def frame(event):
        name = f"event: {event['type']}\n" if isinstance(event, dict) and "type" in event else ""
        return f"{name}data: {event if isinstance(event, str) else json.dumps(event)}\n\n"

    return Answer("".join(map(frame, events)).encode(), "text/event-stream", **options)


def ndjson(*lines, **options):
    body = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)
    return Answer(body.encode(), "application/x-ndjson", **options)


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def fragment(arguments, name=None, **fields):
    """A chat-completions chunk with a piece of one call."""
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


def chat(*chunks, finish="stop"):
    return sse(*chunks, delta(finish), "[DONE]")


def claude_events(*blocks, stop="end_turn", usage=None):
    """Each block is its start, then its deltas."""
    events = [{"type": "message_start", "message": {"content": [], "usage": usage or {"input_tokens": 10}}}]
    for index, (start, *deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": each} for each in deltas]
        events.append({"type": "content_block_stop", "index": index})
    ending = {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}
    return [*events, ending, {"type": "message_stop"}]


def claude(*blocks, **options):
    return sse(*claude_events(*blocks, **options))


def text_block(text):
    return [{"type": "text", "text": ""}, {"type": "text_delta", "text": text}]


def thinking_block(text, signature):
    deltas = [{"type": "thinking_delta", "thinking": text}, {"type": "signature_delta", "signature": signature}]
    return [{"type": "thinking", "thinking": "", "signature": ""}, *deltas]


def tool_block(call_id, name, arguments):
    start = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
    return [start, {"type": "input_json_delta", "partial_json": arguments}]


def responses(*items, status="completed", usage=None):
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    return sse(*done, {"type": f"response.{status}", "response": {"status": status, "usage": usage}})


def message_item(text, **fields):
    content = [{"type": "output_text", "text": text}]
    return {"type": "message", "id": "msg_1", "role": "assistant", "content": content, **fields}


def call_item(call_id, name, arguments):
    return {"type": "function_call", "id": "fc_1", "call_id": call_id, "name": name, "arguments": arguments}


def ollama(text="", **ending):
    return ndjson({"message": {"content": text}, "done": False}, {"done": True, "done_reason": "stop"} | ending)


def shown(parameters=14e9, capabilities=("completion", "tools"), longest=32768, **fields):
    """Ollama's answer to /api/show."""
    facts = {"general.architecture": "x", "general.parameter_count": parameters, "x.context_length": longest}
    return whole({"capabilities": capabilities, "model_info": facts, **fields})


class Heard:
    """A listener that keeps what it is told."""

    def __init__(self):
        self.said, self.thought, self.warnings, self.retries = "", "", [], []

    async def text(self, piece):
        self.said += piece

    async def thinking(self, piece):
        self.thought += piece

    async def warn(self, text):
        self.warnings.append(text)

    async def retry(self, reason, wait):
        self.retries.append(reason)


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        answer = self.server.answer(Seen(self.path, self.headers, body))
        self.send_response(answer.status)
        length = len(answer.body) + (answer.drop or answer.stall) + 10**15 * bool(answer.forever)
        for name, value in (answer.headers | {"content-type": answer.media_type, "content-length": length}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer.body)
        while answer.forever:
            self.wfile.write(answer.forever)
        if answer.stall:
            self.rfile.read(1)

    def do_GET(self):
        self.do_POST()


class Wire(ThreadingHTTPServer):
    """`routes` answer by path. Other requests take the played answers in order, and the last one repeats.

    A request for a review gets the last answer, and is kept apart in `reviews`.
    """

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.routes = {
            "/api/show": lambda body: shown(),
            "/api/ps": lambda body: whole({"models": []}),
            # Ollama loads a model on a chat request without messages.
            "load": lambda body: whole({"done": True, "done_reason": "load"}),
        }
        self.loads = []
        self.play(whole({"error": "nothing was played"}, 400))
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def play(self, *answers):
        self._answers = answers
        self.requests = []
        self.reviews = []

    @property
    def last(self):
        return self.requests[-1].body

    def answer(self, seen):
        if seen.path.endswith("/props"):  # Only llama.cpp has this page.
            return whole({}, 404)
        if seen.path == "/api/chat" and not seen.body["messages"]:
            self.loads.append(seen.body)
            return self.routes["load"](seen.body)
        if seen.path in self.routes:
            return self.routes[seen.path](seen.body)
        if seen.body and scripted_model.Request(seen.path, seen.body, 0).is_review:
            self.reviews.append(seen)
            return self._answers[-1]
        self.requests.append(seen)
        return self._answers[min(len(self.requests), len(self._answers)) - 1]

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)
