import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

pytest.importorskip("a2a")

from aries.agents.config.settings import PeerSettings
from aries.agents.errors import AriesError, UsageError
from aries.agents.goals.peers import MAX_REPLY_BYTES, Peer, PeerReport, PeerUnreachableError

pytestmark = pytest.mark.services


def saying(text):
    return {"message": {"messageId": "r1", "role": "ROLE_AGENT", "parts": [{"text": text}]}}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        self.reply(200, self.server.card)

    def do_POST(self):
        self.server.requests.append((self.path, self.headers["Authorization"]))
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status:
            self.reply(self.server.status, {"jsonrpc": "2.0", "id": asked["id"], "result": self.server.result})

    def reply(self, status, value):
        self.send_response(status)
        self.send_header("Location", self.server.elsewhere)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


class Stranger(ThreadingHTTPServer):
    """An A2A agent that is no Aries. With a status of 0 it hangs up."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = self.elsewhere = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.status, self.result = [], 200, saying("Four.")
        self.point_to(self.url)
        self.peer = Peer("owl", PeerSettings(url=self.url, token_env="OWL"), {"OWL": "owl-token"})
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def point_to(self, url):
        interface = {"url": f"{url}/rpc", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}
        self.card, self.elsewhere = {"name": "Owl", "supportedInterfaces": [interface]}, url

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture
def owl():
    with Stranger() as server:
        yield server


async def test_a_plain_message_is_a_finished_answer(owl):
    assert await owl.peer.send("Two and two?", "m1") == PeerReport("", "done", "Four.", "")


async def test_an_agent_of_the_older_protocol_is_understood(owl):
    owl.card = {"name": "Owl", "url": f"{owl.url}/rpc", "protocolVersion": "0.3.0"}
    artifact = {"artifactId": "a", "parts": [{"kind": "text", "text": "Four."}]}
    owl.result = {
        "kind": "task",
        "id": "t",
        "contextId": "c",
        "status": {"state": "completed"},
        "artifacts": [artifact],
    }
    assert await owl.peer.send("Two and two?", "m1") == PeerReport("t", "done", "Four.", "")


async def test_nothing_goes_to_another_origin(owl, monkeypatch):
    with Stranger() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        owl.point_to(other.url)
        await owl.peer.send("Hi", "m1")
        assert owl.requests[-1] == ("/rpc", "Bearer owl-token")
        owl.status = 307
        with pytest.raises(AriesError, match="redirects"):
            await owl.peer.send("Hi", "m2")
        assert not other.requests


@pytest.mark.parametrize(
    ("result", "words"),
    [(saying("x" * MAX_REPLY_BYTES), "over the limit"), ({}, "does not speak"), ({"task": {}}, "no usable id")],
)
async def test_an_unusable_reply_is_a_sentence(owl, result, words):
    owl.result = result
    with pytest.raises(AriesError, match=words):
        await owl.peer.send("Hi", "m1")


async def test_only_what_is_safe_to_repeat_is_unreachable():
    with Stranger() as owl:
        owl.status = 0
        with pytest.raises(AriesError, match="may or may not") as caught:
            await owl.peer.send("Hi", "m1")
        assert not isinstance(caught.value, PeerUnreachableError)
        with pytest.raises(PeerUnreachableError):
            await owl.peer.look("t")
    with pytest.raises(PeerUnreachableError):
        await owl.peer.send("Hi", "m1")


async def test_unsafe_or_incomplete_settings_send_nothing(owl, monkeypatch):
    with pytest.raises(UsageError, match="export OWL"):
        await Peer("owl", PeerSettings(url=owl.url, token_env="OWL"), {}).send("Hi", "m1")
    monkeypatch.setattr("aries.agents.goals.peers.is_nearby", lambda _: False)
    with pytest.raises(UsageError, match="https://"):
        await owl.peer.send("Hi", "m1")
    assert not owl.requests
