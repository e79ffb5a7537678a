import json
import threading
from contextlib import aclosing

import pytest

from aries.agents import Agent
from aries.agents import events as ev
from aries.agents.subagents.report import checked
from aries.agents.views.trace import Timeline, request_of
from support.harness import collect
from support.scripted_model import Call, Reply, call, say

HISTORY = "<title>History</title><p>The reserve was founded in 1974 by Edda Lorne.</p><p>It fell to -3.5 degrees.</p>"
QUOTE = "founded in 1974 by Edda Lorne"
DIVE = call("use_tool", name="research_deep_dive", arguments={"question": "Who founded it?"})
PRICED = {"models": {"ollama/scripted": {"input_price": 0, "output_price": 100_000}}}


def report(*claims):
    return call(
        "synthesise", summary="Edda Lorne.", claims=[{"claim": "She did.", "quote": q, "url": u} for q, u in claims]
    )


def inner(events, kind):
    return [each.event for each in events.of("subagent_event") if each.event.type == kind]


@pytest.fixture
def url(site):
    return site.serve("/history", HISTORY)


@pytest.fixture
def work(project, model):
    async def run(prompt="Find out", *, allow=False, **settings):
        async with Agent.open(project.root, **settings) as agent:
            return await collect(agent, prompt, allow=allow)

    return run


async def test_only_a_quotation_from_a_fetched_page_is_supported(work, model, site, url):
    unopened = site.serve("/copy", HISTORY)
    model.play(DIVE, say(f"Edda Lorne; see {site.url}/invented."))
    steps = [call("extract_facts", url=url, about="founder, founded"), call("cross_reference", claim="founded in 1974")]
    model.play_to(
        "Who founded", *steps, report((QUOTE, url), ("founded in 1975 by Edda Lorne", url), (QUOTE, unopened))
    )
    events = await work(yolo=True)
    assert all(QUOTE in each.output for each in inner(events, "tool_result")[:2])
    assert [(each.supported, each.detail) for each in events.end.citations] == [
        (True, "quotation found"),
        (False, "the quotation is not in that page"),
        (False, "that page was not opened"),
        (False, "not opened"),
    ]
    (result,) = events.results
    assert result.output.count("UNSUPPORTED") == 2 and result.source == site.name
    assert "extract_facts" not in model.requests[-1].text and len(events.of("run_finished")) == 1


@pytest.mark.parametrize(
    ("quote", "supported"),
    [
        ("“It FELL to **-3.5**\n degrees”", True),
        ("fell to 3.5 degrees", False),
        ("fell to -35 degrees", False),
        ("ell to -3.5 degrees", False),
        ("It fell", False),
        ("", False),
        ("四十羽の鷺", True),
        ("toxic to cats and dogs", False),
        ("102 of them cost ₹5", False),
        ("10^2 of them cost ₹5", True),
        ("of them cost ₩5", False),
        ("Alice is guilty", False),
    ],
)
def test_a_quotation_may_differ_only_in_form(quote, supported):
    text = "It fell to \u20133.5 degrees. 湖には四十羽の鷺がいる。Non-toxic to cats and dogs. 10² of them cost ₹5."
    pages = {"https://a.example/p": f"{text}\n- Alice is\n- guilty pleasures"}
    (citation,) = checked([ev.Claim(claim="", quote=quote, url="http://www.a.example/p/#top")], pages)
    assert citation.supported is supported


async def test_a_researcher_has_no_way_to_the_project(work, model, project):
    project.write("AGENTS.md", "Project rule")
    project.write("plans.py", "def private_plan(): ...")
    tries = [call("read_file", path="plans.py"), call("use_tool", name="bash", arguments={}), DIVE, call("notes_list")]
    model.play(call("research_deep_dive", question="Who wrote @plans.py"), say("Unknown."))
    model.play_to("Who wrote", *tries, call("blocked", reason="No page."))
    events = await work(yolo=True)
    own = [each for each in model.requests if model.side_of(each)]
    assert own[0].tool_names == ["web_search", "web_fetch", "extract_facts", "cross_reference", "synthesise", "blocked"]
    assert [each.outcome for each in inner(events, "tool_result")[:4]] == ["invalid"] * 4
    assert "private_plan" not in own[-1].text and "Project rule" not in own[-1].text
    assert not events.results[0].ok and "No page." in events.results[0].output


async def test_its_question_waits_in_the_log_and_another_process_answers(project, model, site, other_site, url):
    model.play(DIVE, say("Edda Lorne."))
    fetches = (call("web_fetch", url=each) for each in (url, f"{url}?2", other_site.url))
    model.play_to("Who founded", *fetches, report((QUOTE, url)))
    async with Agent.open(project.root) as agent:
        question = (await collect(agent, "Find out"))[-1]
    assert (question.name, question.preview.text) == ("web_fetch", url) and not site.visits
    for allow in (True, False):
        async with Agent.open(project.root, resume="last") as agent:
            await agent.answer(agent.question, allow=allow)
            events = await collect(agent)
    assert events.end.citations[0].supported and len(site.paths) == 2 and not other_site.visits


async def test_subagents_run_side_by_side_and_nest_with_their_own_cost(work, model, project):
    project.write("calc.py", "def add(): ...\n")
    both = threading.Barrier(2, timeout=20)
    model.play(Reply(calls=[Call("delegate", {"task": f"Task {n}"}) for n in "AB"]), say("Found."))
    model.play_to("Task A", Reply(calls=[Call("grep", {"pattern": "add"})], before=both.wait), say("In calc.py."))
    model.play_to("Task B", say("Nowhere.", before=both.wait))
    events = await work(**PRICED)
    assert [each.output for each in events.results] == ["In calc.py.", "Nowhere."]
    spans = Timeline(events).spans
    asked = "└ ollama/scripted"
    assert [span.label for span in spans[2:-2]] == [
        "delegate Task A",
        asked,
        "└ grep add",
        asked,
        "delegate Task B",
        asked,
    ]
    assert "$2.00" in spans[2].note and "$1.00" in spans[6].note
    sent = str(request_of(spans[5].events[0], events))
    assert "Task A" in sent and "Task B" not in sent
    async with Agent.open(project.root, resume="last") as agent:
        assert agent.session.cost == 6 and len(model.reviews) == 1  # Only the parent's answer is reviewed.


async def test_two_questions_are_put_one_at_a_time_and_results_keep_their_order(work, model, site, url):
    model.play(Reply(calls=[Call("research_deep_dive", {"question": f"Task {n}"}) for n in "ABC"]), say("Found."))
    for name in "AB":
        model.play_to(f"Task {name}", call("web_fetch", url=f"{url}?{name}"), report((QUOTE, f"{url}?{name}")))
    model.play_to("Task C", report())
    events = await work(allow=True)
    assert [each.preview.text for each in events.of("approval_requested")] == [f"{url}?A", f"{url}?B"]
    assert [each.call_id for each in events.results] == [each.call_id for each in events.of("tool_call")]
    assert [each.supported for each in events.end.citations] == [True, True]


async def test_an_explorer_can_only_read_and_only_what_its_parent_may(work, model, project):
    project.write(".env", "KEY=1")
    tries = [call("write_file", path="x", content=""), call("bash", command="touch x"), call("read_file", path=".env")]
    model.play(call("delegate", task="Fix the tests"), say("Nothing."))
    model.play_to("Fix the", *tries, say("I could not."))
    events = await work(yolo=True)
    assert [each.outcome for each in inner(events, "tool_result")] == ["invalid", "invalid", "denied"]
    assert not project.has("x") and events.results[0].output == "I could not."


@pytest.mark.parametrize(
    ("limits", "status"), [({"subagent_calls": 2}, "answered"), ({"max_cost": 4, **PRICED}, "budget")]
)
async def test_a_subagent_keeps_to_its_budget_and_its_parents(work, model, limits, status):
    model.play(call("delegate", task="Search on"), say("It ran out."))
    model.play_to("Search on", *(call("grep", pattern=f"x{n}") for n in range(30)))
    events = await work(**limits)
    assert len(inner(events, "tool_result")) == 3 and "used up its budget" in events.results[0].output
    assert events.status == status


@pytest.mark.parametrize("moment", ["tool_call", "approval_requested"])
async def test_a_subagent_stops_with_its_parent(project, model, site, url, moment):
    model.play(DIVE, say("Hello."))
    model.play_to("Who founded", call("web_fetch", url=url), report())
    async with Agent.open(project.root) as agent:
        async with aclosing(agent.run("Find out")) as events:
            async for event in events:
                if moment in (
                    event.type == "approval_requested" and event.type,
                    event.type == "subagent_event" and event.event.type,
                ):
                    agent.interrupt()
        assert event.status == "interrupted" and not agent.question and not site.visits
        spans = Timeline(await agent.store.events(agent.session.id)).spans
        assert all(span.seconds is not None for span in spans)
        assert (await collect(agent, "Hello")).status == "answered"


async def test_no_subagent_starts_once_the_money_is_spent(work, model):
    model.play(Reply(calls=[Call("delegate", {"task": "Look"})] * 3))
    assert (await work(max_cost=0.5, **PRICED)).status == "budget" and len(model.requests) == 1


async def test_a_rule_answers_siblings_and_a_finished_one_outlasts_an_interruption(project, model, url, other_site):
    model.play(Reply(calls=[Call("research_deep_dive", {"question": f"Task {n}"}) for n in "ABC"]))
    model.play_to("Task A", call("web_fetch", url=url), call("web_fetch", url=other_site.url))
    model.play_to("Task B", call("web_fetch", url=url), report((QUOTE, url)))
    model.play_to("Task C", report())
    async with Agent.open(project.root) as agent:
        await agent.answer((await collect(agent, "Find out"))[-1], allow=True, always="session")
        assert (await collect(agent))[-1].preview.text == f"{other_site.url}/"
        agent.interrupt()
        assert [each.ok for each in (await collect(agent)).results] == [False, True, True]


async def test_prose_is_no_report(work, model):
    model.play(DIVE, say("Unknown."))
    model.play_to("Who founded", say("It was surely Edda Lorne."))
    (result,) = (await work()).results
    assert not result.ok and "Nothing here is backed by a source" in result.output


async def test_a_small_model_is_led_through_a_site_to_a_checked_answer(work, model, site, url):
    home = site.serve("/", '<p>Welcome to the marsh.</p><a href="/shop">Shop</a><a href="/history">Who founded it</a>')
    sentence = "The reserve was founded in 1974 by Edda Lorne."
    choice = {"action": "research_deep_dive", "arguments": {"question": "Who founded the reserve?"}}
    model.play(say(json.dumps(choice)), say('{"action":"answer"}'), say("Edda Lorne."))
    model.play_to("Who founded the reserve?\n", say(json.dumps({"quote": sentence, "answer": "Edda Lorne."})))
    events = await work(f"Who is the founder, going by {home} ?", yolo=True, tool_mode="guided")
    assert site.paths == ["/", "/history"] and '"answer"]' not in json.dumps(model.requests[0].body["format"])
    assert sentence in model.requests[1].body["format"]["properties"]["quote"]["enum"]
    assert [(each.quote, each.url, each.supported) for each in events.end.citations] == [(sentence, url, True)]


async def test_a_small_model_at_work_on_code_is_shown_no_web_tools(work, model, project):
    project.write("web.py", "def download(url): ...\n")
    model.play(say('{"action":"answer"}'), say("Nothing."))
    await work("What does download(url) in web.py do?", tool_mode="guided")
    assert "web_" not in model.requests[0].text and "find_tools" not in model.requests[0].text


def test_the_user_can_call_a_subagent_themselves(cli, model, url):
    model.play(call("web_fetch", url=url), report((QUOTE, url)))
    data = cli("tools", "call", "research_deep_dive", '{"question": "Who?"}', "--json").json["data"]
    assert (data["summary"], data["sources"], data["claims"][0]["supported"]) == ("Edda Lorne.", [url], True)
