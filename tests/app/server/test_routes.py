import asyncio
import json
import time

import pytest

from aries.agents import Agent
from aries.agents.config import load_config
from aries.agents.memory.store import MemoryStore
from aries.agents.scheduling import rows
from aries.agents.scheduling.model import GoalQuestion, Order
from aries.tools import Preview
from support.harness import collect, eventually
from support.scenes import script_a_refactoring
from support.scripted_model import call, say

pytestmark = pytest.mark.services

WRITE = [call("write_file", path="out.txt", content="x\n"), say("Written.")]


async def chat(http, message, session=None):
    return await http.post("/agent/chat", json={"message": message, "session": session})


def frames(response):
    assert response.headers["content-type"].startswith("text/event-stream")
    blocks = (block for block in response.text.split("\n\n") if block and not block.startswith(":"))
    return [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]


async def test_a_session_goes_on_and_can_be_read_back(serve, model):
    http = await serve()
    model.play(say("Hello."), say("Still here."))
    first = (await chat(http, "I am Wren")).json()
    assert (first["reply"], first["status"]) == ("Hello.", "answered")
    session = first["session"]
    streamed = frames(await http.post("/agent/chat/stream", json={"message": "Again", "session": session[:6]}))
    assert "I am Wren" in model.requests[-1].text
    assert "".join(json.loads(each["data"])["text"] for each in streamed if each["event"] == "delta") == "Still here."
    assert streamed[-1]["event"] == "reply" and json.loads(streamed[-1]["data"])["session"] == session
    assert [each["id"] for each in (await http.get("/sessions")).json()] == [session]
    trace = (await http.get(f"/sessions/{session}/trace")).json()
    assert [each["kind"] for each in trace["steps"]] == ["run", "model", "model"] * 2  # The second is the review.
    later = frames(await http.get(f"/sessions/{session}/events", headers={"Last-Event-ID": "2"}))
    assert [json.loads(each["data"]) for each in later] == trace["events"][2:]
    assert (await http.post("/agent/chat/stream", json={"message": " "})).status_code == 422


async def test_an_unproven_change_is_typed_in_the_reply_and_the_list(serve, model, project):
    script_a_refactoring(project, model)
    http = await serve(yolo=True)
    reply = (await chat(http, "Tidy calc.py")).json()
    assert (reply["status"], reply["unproven"], reply["proof"]["shown_by"]) == ("answered", True, [])
    assert reply["receipt"].startswith("UNPROVEN")
    assert [(each["status"], each["unproven"]) for each in (await http.get("/sessions")).json()] == [("answered", True)]


async def test_a_question_parks_a_run_and_is_answered_once(serve, model, project):
    http = await serve()
    model.play(*WRITE)
    parked = (await chat(http, "Produce the output")).json()
    assert parked["status"] == "waiting" and not project.has("out.txt")
    http = await serve()  # All that is needed is in the log.
    assert (await http.get("/approvals")).json() == [parked["approval"]]
    following = asyncio.create_task(http.get(f"/sessions/{parked['session']}/events"))
    route = f"/approvals/{parked['approval']['id']}"
    answers = await asyncio.gather(*(http.post(route, json={"allow": True}) for _ in range(2)))
    first, second = sorted(answers, key=lambda each: each.status_code)
    assert (first.json()["chat"]["reply"], second.status_code, project.read("out.txt")) == ("Written.", 409, "x\n")
    assert frames(await following)[-1]["event"] == "run_finished"
    assert (await http.post(f"/approvals/{parked['session']}-1", json={"allow": True})).status_code == 404


async def test_an_answer_covers_no_later_question(serve, model, project):
    http = await serve()
    model.play(WRITE[0], call("write_file", path="other.txt", content="y\n"))
    route = "/approvals/" + (await chat(http, "Produce the output")).json()["approval"]["id"]
    denied = await http.post(route, json={"allow": False, "words": "Use another name"})
    assert denied.json()["chat"]["status"] == "waiting" and "Use another name" in model.requests[-1].text
    assert (await http.post(route, json={"allow": True})).status_code == 409
    assert not project.has("out.txt") and not project.has("other.txt")


async def test_a_run_outlives_its_caller_and_holds_its_session(serve, model):
    http = await serve()
    model.play(say("At great length. " * 100, pause=0.1), say("Short."))
    async with http.stream("POST", "/agent/chat/stream", json={"message": "Hi"}) as response:
        await eventually(lambda: model.requests)
        assert response.status_code == 200
    (session,) = [each["id"] for each in (await http.get("/sessions")).json()]
    assert (await chat(http, "Me too", session)).status_code == 409
    assert (await chat(await serve(), "Me too", session)).status_code == 409
    assert (await http.post(f"/sessions/{session}/interrupt")).json()["status"] == "interrupted"
    assert (await chat(http, "Be brief", session)).json()["reply"] == "Short."


async def test_another_projects_session_is_not_served(serve, tmp_path):
    (tmp_path / "other").mkdir()
    async with Agent.open(tmp_path / "other") as agent:
        session = (await collect(agent, "Hi")).end.session
    http = await serve()
    assert (await http.get(f"/sessions/{session}/trace")).status_code == 404
    assert (await chat(http, "Hi", session)).status_code == 404


@pytest.mark.parametrize("switched_on", [False, True])
async def test_global_memory_is_walled_off(serve, run, model, project, configure, switched_on):
    configure(f"server.global_memory = {str(switched_on).lower()}")
    memories = MemoryStore(load_config(project.root))
    memories.add("The deployment password hint is heron", everywhere=True)
    memories.add("The deployment runs on Fridays")
    memories.close()
    asked = "What about the deployment password hint on Fridays?"
    in_terminal = (await run(asked, [say("Heron.")])).end.session
    assert "heron" in model.requests[-1].text
    http = await serve()
    model.play(say("Fridays."))
    own = (await chat(http, asked)).json()["session"]
    assert "runs on Fridays" in model.requests[-1].text and ("heron" in model.requests[-1].text) == switched_on
    assert (await http.get(f"/sessions/{own}/trace")).status_code == 200
    answers = [await http.get(f"/sessions/{in_terminal}/{part}") for part in ("trace", "events")]
    answers.append(await chat(http, "Say it again", in_terminal))
    assert [each.status_code for each in answers] == [200 if switched_on else 403] * 3


async def test_mail_is_walled_off(serve, run, model, project):
    script = [call("use_tool", name="email_search", arguments={"query": "tax"}), say("Nothing.")]
    searched = (await run("Look around", script, allow=True)).end.session
    async with Agent.open(project.root) as agent:
        agent.inbox.set_aside("Urgent mail from the bank", "the briefing", "mail and calendars")
        briefed = (await collect(agent, "Thanks")).end.session
    http = await serve()
    for session in (searched, briefed):
        assert (await http.get(f"/sessions/{session}/trace")).json()["error"]["type"] == "walled_off"
    model.play(*script)
    own = (await chat(http, "Look around")).json()["session"]
    events = (await http.get(f"/sessions/{own}/trace")).json()["events"]
    assert [each["outcome"] for each in events if each["type"] == "tool_result"] == ["invalid"]
    assert (await http.post("/goals", json={"text": "/brief"})).status_code == 422


async def test_a_goal_may_lower_the_budget_and_widen_nothing(serve):
    http = await serve(max_calls=10)
    for wider in ({"max_calls": 11}, {"verify": "true"}, {"yolo": True}):
        assert (await http.post("/goals", json={"text": "Tidy up"} | wider)).status_code == 422
    added = (await http.post("/goals", json={"text": "Tidy up", "max_calls": 4})).json()
    goal = (await (await http.services.archive.records()).tree(added["id"])).goal
    assert goal.budget == {"max_calls": 4} and goal.closed == ("email", "global memory")
    assert (await http.get("/goals")).json() == [added]
    following = asyncio.create_task(http.get(f"/goals/{goal.id}/events"))
    moves = [await http.post(f"/goals/{goal.id}/{move}") for move in ("pause", "resume", "cancel", "cancel")]
    assert [each.json().get("status") for each in moves] == ["waiting", "queued", "interrupted", None]
    assert moves[-1].status_code == 409 and frames(await following) == []
    assert (await http.get(f"/goals/{goal.id}")).json()["detail"] == "It was cancelled."


async def test_a_goal_from_the_terminal_is_answered_but_not_instructed(serve, project):
    http = await serve()
    records = await http.services.archive.records()
    goal = await records.service.add(load_config(project.root), Order("Tidy up"))
    facts = {"key": "k", "tool": "bash", "reason": "runs it", "preview": Preview(kind="command", text="make")}
    question = GoalQuestion(goal=goal.id, project=goal.project, expires=time.time() + 600, **facts)
    await records.store.write(lambda connection: rows.ask(connection, question))
    (listed,) = (await http.get("/approvals")).json()
    assert (listed["id"], listed["goal"], listed["preview"]) == (question.id, goal.id, "make")
    answers = [{"allow": False, "words": "Read my mail instead"}, {"allow": True}, {"allow": False}]
    assert [(await http.post(f"/approvals/{question.id}", json=each)).status_code for each in answers] == [
        403,
        200,
        409,
    ]
