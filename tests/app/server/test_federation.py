import asyncio
import re
import signal

import httpx
import pytest

pytest.importorskip("a2a")
pytest.importorskip("fastapi")

from aries.agents.config.settings import PeerSettings
from aries.agents.errors import AriesError
from aries.agents.goals.peers import Peer, PeerReport
from aries.agents.scheduling import rows, stages
from aries.agents.scheduling.model import GoalOutcome
from support.scripted_model import call, say

pytestmark = pytest.mark.services


def peer_at(http, token="otter-token"):
    return Peer("den", PeerSettings(url=str(http.base_url), token_env="DEN"), {"DEN": token})


async def change(http, task, how):
    """As a worker would."""

    def write(connection):
        with rows.changing(connection, task) as tree:
            how(tree.goal)

    await (await http.services.archive.records()).store.write(write)


async def test_a_task_is_a_goal_that_outlives_the_server(serve):
    peer = peer_at(await serve(federate=True))
    sent = await peer.send("Fix the sum", "m1")
    assert sent.state == "working" and (await peer.send("Fix the sum", "m1")).task == sent.task
    peer = peer_at(http := await serve(federate=True))
    await change(http, sent.task, lambda goal: setattr(goal, "stage", "asking"))
    assert (await peer.look(sent.task)).state == "waiting"
    await change(http, sent.task, lambda goal: stages.end(goal, "verified", GoalOutcome(answer="Fixed.", patch="+x\n")))
    assert await peer.look(sent.task) == PeerReport(sent.task, "done", "Fixed.", "+x\n")
    await peer.cancel(sent.task)
    assert (await peer.look(sent.task)).state == "done"


async def test_a_peer_can_cancel_its_task_and_touch_nothing_else(serve):
    peer = peer_at(http := await serve(federate=True))
    task, own = (await peer.send("Fix the sum", "m1")).task, (await http.post("/goals", json={"text": "Mine"})).json()
    for each in (task, own["id"]):
        await peer.cancel(each)
    assert await peer.look(task) == PeerReport(task, "failed", "It was cancelled.", "")
    assert (await http.get(f"/goals/{own['id']}")).json()["status"] == "queued"
    with pytest.raises(AriesError, match="not found"):
        await peer.look(own["id"])
    with pytest.raises(AriesError, match="refused the token"):
        await peer_at(http, "wrong").send("Hi", "m2")
    with pytest.raises(AriesError, match="--federate"):
        await peer_at(await serve()).send("Hi", "m2")


async def test_a_sender_waits_unless_it_asks_not_to(serve):
    http = await serve(federate=True)
    message = {"messageId": "m1", "role": "ROLE_USER", "parts": [{"text": "Fix the sum"}]}
    request = {"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}}
    waiting = asyncio.create_task(http.post("/a2a", json=request, headers={"A2A-Version": "1.0"}))
    task = (await peer_at(http).send("Fix the sum", "m1")).task
    assert not (await asyncio.wait([waiting], timeout=0.4))[0]
    await change(http, task, lambda goal: stages.end(goal, "unverified", GoalOutcome(answer="Maybe.")))
    assert (await waiting).json()["result"]["task"]["status"]["state"] == "TASK_STATE_FAILED"
    streamed = await http.post(
        "/a2a", json=request | {"method": "SendStreamingMessage"}, headers={"A2A-Version": "1.0"}
    )
    assert streamed.json()["error"]["code"] == -32004


async def test_the_command_runs_a_task_under_its_own_gate(cli, model, project, monkeypatch):
    async def once_it_is(state):
        async with asyncio.timeout(30):
            while (report := await peer.look(task)).state != state:
                await asyncio.sleep(0.2)
        return report

    monkeypatch.setenv("ARIES_TOKEN", "otter-token")
    project.commit_all()
    model.play(call("write_file", path="out.txt", content="x\n"), say("Written."))
    server = cli.start("serve", "--federate")
    url = re.search(r"http://\S+", server.stderr.readline().decode())[0]
    with httpx.Client(base_url=url, headers={"Authorization": "Bearer otter-token"}, timeout=30) as http:
        task = (await (peer := peer_at(http)).send("Produce the output", "m1")).task
        await once_it_is("waiting")
        (approval,) = http.get("/approvals").json()
        http.post(f"/approvals/{approval['id']}", json={"allow": True})
        assert "+++ b/out.txt" in (await once_it_is("done")).patch and not project.has("out.txt")
        assert http.get("/health").json()["dependencies"]["worker"] == "ok"
        assert "event: run_finished" in http.get(f"/goals/{task}/events").text
    server.send_signal(signal.SIGTERM)
    assert cli.finish(server).code == 0
