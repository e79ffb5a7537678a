import asyncio
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from support.harness import wait_until
from support.scripted_model import say

pytestmark = pytest.mark.services
pytest.importorskip("fastapi")
pytest.importorskip("uvicorn")

WRONG = {"Authorization": "Bearer wrong"}


def fault(response):
    assert response.json()["error"]["message"]
    return response.status_code, response.json()["error"]["type"]


async def test_every_route_but_health_needs_the_token(serve, model):
    http = await serve(federate=True)
    document = (await http.get("/openapi.json")).json()
    routes = [(method, path) for path, methods in document["paths"].items() for method in methods]
    assert {("post", "/agent/chat"), ("post", "/a2a"), ("get", "/approvals")} <= set(routes)
    assert "Failure" in str(document["paths"]["/agent/chat"]["post"]["responses"]["422"])
    del http.headers["Authorization"]
    for method, path in {*routes, ("get", "/openapi.json"), ("get", "/nothing")} - {("get", "/health")}:
        for headers in ({}, WRONG, {"Authorization": "Basic otter-token"}):
            assert fault(await http.request(method, path, headers=headers)) == (401, "unauthorized")
    assert (await http.get("/health")).status_code == 200
    assert not model.requests


async def test_bad_requests_get_typed_errors(serve, model):
    async def chunks():
        for _ in range(40):
            yield b" " * 100_000

    http = await serve()
    for body, expected in [
        (b"{", (400, "bad_json")),
        (b'{"message": "\xff"}', (400, "bad_json")),
        (b"[" * 100_000, (400, "bad_json")),
        (b"", (422, "invalid")),
        (b"[]", (422, "invalid")),
        (b'{"message": " "}', (422, "invalid")),
        (b'{"message": "\\ud800"}', (422, "invalid")),
        (b'{"message": "Hi", "yolo": true}', (422, "invalid")),
        (b'{"message": "Hi", "session": "ffff"}', (404, "not_found")),
        (b" " * 1_000_001, (413, "too_large")),
        (chunks(), (413, "too_large")),
    ]:
        assert fault(await http.post("/agent/chat", content=body)) == expected
    assert fault(await http.get("/agent/chat")) == (405, "wrong_method")
    for path in ("/docs", "/.well-known/agent-card.json", "/sessions/%00", "/goals/ffff"):
        assert fault(await http.get(path)) == (404, "not_found")
    assert fault(await http.get("/health", headers={"Host": "site.example"})) == (403, "wrong_host")
    assert not model.requests


async def test_a_bug_is_a_typed_error_without_its_details(serve, monkeypatch, home, capsys):
    http = await serve()
    monkeypatch.setattr("aries.agents.store.sessions.Store.recent", lambda *_: {}["/a/path"])
    response = await http.get("/sessions")
    assert fault(response) == (500, "internal") and "/a/path" not in response.text
    assert str(log := home / "aries.log") in capsys.readouterr().err and "test_guard.py" in log.read_text()


async def test_wrong_tokens_do_not_use_up_the_users_rate(serve, configure):
    configure("server.requests_per_minute = 3")
    http = await serve()
    assert [(await http.get("/sessions", headers=WRONG)).status_code for _ in range(5)] == [401] * 3 + [429] * 2
    answers = [await http.get("/sessions") for _ in range(4)]
    assert [each.status_code for each in answers] == [200] * 3 + [429]
    assert 0 < int(answers[-1].headers["Retry-After"]) <= 60


async def test_health_follows_its_dependencies(serve, model, home, monkeypatch):
    async def health():
        response = await http.get("/health")
        assert str(home) not in response.text
        return response.status_code, response.json()["status"], *response.json()["dependencies"].values()

    monkeypatch.setattr("aries.app.server.health.FRESH_SECONDS", 0)
    http = await serve()
    assert await health() == (200, "ok", "ok", "ok", "absent")
    await http.post("/goals", json={"text": "Look around"})
    assert await health() == (200, "degraded", "ok", "ok", "down")
    file = http.services.config.home.database
    file.rename(file.with_name("moved"))
    assert await health() == (503, "down", "down", "ok", "unchecked")
    assert not model.requests


async def test_the_server_starts_on_a_broken_database_and_recovers(serve, project, monkeypatch):
    from aries.agents.config import load_config

    monkeypatch.setattr("aries.app.server.health.FRESH_SECONDS", 0)
    file = load_config(project.root).home.database
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(b"not a database" * 100)
    http = await serve()
    assert (await http.get("/health")).json()["dependencies"]["database"] == "down"
    assert fault(await http.post("/agent/chat", json={"message": "Hi"})) == (503, "store_unavailable")
    file.unlink()
    assert (await http.get("/health")).json()["status"] == "ok"


async def test_a_model_that_is_down_degrades_health_and_fails_a_chat(serve, model, monkeypatch):
    http = await serve()
    await asyncio.to_thread(model.shutdown)
    model.server_close()
    health = await http.get("/health")
    assert (health.status_code, health.json()["status"]) == (200, "degraded")
    assert health.json()["dependencies"]["model"] == "down"
    response = await http.post("/agent/chat", json={"message": "Hi"})
    assert fault(response) == (502, "run_failed") and response.json()["status"] == "error"


def test_the_command_makes_a_token_and_winds_its_runs_up(cli, model):
    model.play(say("At great length. " * 100, pause=0.1))
    server = cli.start("serve")
    url = re.search(r"http://\S+", server.stderr.readline().decode())[0]
    token = server.stderr.readline().decode().removeprefix("Token: ").strip()
    with ThreadPoolExecutor() as pool:
        options = {"json": {"message": "Hi"}, "headers": {"Authorization": f"Bearer {token}"}, "timeout": 30}
        asking = pool.submit(httpx.post, f"{url}/agent/chat", **options)
        wait_until(lambda: model.requests)
        server.send_signal(signal.SIGTERM)
        assert asking.result().json()["status"] == "interrupted"
    assert cli.finish(server).code == 0


def test_a_port_in_use_is_wrong_usage(cli, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        outcome = cli("serve", "--port", str(taken.getsockname()[1]))
    assert outcome.code == 2 and "--port" in outcome.stderr
