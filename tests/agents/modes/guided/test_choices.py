import pytest

from aries.agents import Agent
from aries.agents import events as ev
from aries.agents.modes.guided.classification import reading_of
from aries.tools import ToolResult, tool
from support.guided import DONE, FIXED, MENDED, choose, edit, form, offered, reading
from support.harness import collect, eventually
from support.scripted_model import Reply, call, needs, review, say


async def test_a_question_about_what_it_names_is_answered_at_once(run, model, project):
    project.plant_bug()
    project.write("other.py", "def unrelated():\n    return 0\n")
    model.reading = reading("question")
    events = await run("¿Qué devuelve add(2, 2)?", [say("0.")], yolo=True)
    assert (events.status, events.end.answer, events.of("check_call")) == ("answered", "0.", [])
    assert "return a - b" in model.requests[0].text and "unrelated" not in model.requests[0].text


async def test_a_large_project_is_searched_by_the_readings_english_words(run, model, project):
    for n in range(100):
        project.write(f"a/part{n}.py", f"def part{n}():\n    return {n}\n")
    project.write("z/billing.py", "def settle_invoice(total):\n    return total * 17\n")
    model.reading = reading("question", keywords="settle invoice")
    await run("发票是怎么结算的", [choose("answer"), say("乘以17。")])
    assert "total * 17" in model.requests[0].text and model.requests[0].tokens < 600
    assert not {"edit", "create"} & set(offered(model.requests[0]))


async def test_a_small_project_is_shown_when_a_question_shares_no_word_with_it(run, model, project):
    project.write("fees.py", "def within_grace(minutes):\n    return minutes < 15\n")
    model.reading = reading("question")
    await run("Who parks for nothing?", [choose("answer"), say("Anyone under 15 minutes.")])
    assert "minutes < 15" in model.requests[0].text


async def test_with_no_usable_reading_the_model_chooses_its_own_steps(run, model, project):
    project.plant_bug()
    project.write("README.md", "# Calc\n")
    reads = [choose("read_file", path="README.md"), choose("read_file", path="calc.py")]
    events = await run("Fix the failing test", [*reads, edit("calc.py"), MENDED, DONE], yolo=True)
    assert (events.status, events.end.answer, project.read("calc.py")) == ("verified", "Changed it.", FIXED)
    assert "read_file" not in offered(model.requests[2]) and "Classify" not in model.requests[-1].text


async def test_other_tools_are_offered_when_they_fit_or_are_found(project, model):
    @tool(namespace="garden", intents=lambda: ())
    async def water_plant(context, plant: str) -> ToolResult:
        """Water a plant."""
        return ToolResult(f"Watered the {plant}.")

    watering = choose("water_plant", arguments={"plant": "fern"})
    model.play(choose("find_tools", query="water"), watering, choose("answer"), say("It has had some."))
    async with Agent.open(project.root, tools=[water_plant]) as agent:
        events = await collect(agent, "The fern looks dry")
    assert events.results[-1].output == "Watered the fern."
    assert "water_plant" not in offered(model.requests[0]) and "water_plant" in offered(model.requests[1])


async def test_history_moves_between_native_and_guided(run, model, project):
    project.write("note.txt", "the heron is blue")
    first = await run("Read", [call("read_file", path="note.txt"), say("A bird.")], model="anthropic/scripted")
    await run("Colour?", [choose("grep", pattern="blue"), choose("answer"), say("Blue.")], resume=first.end.session)
    assert "the heron is blue" in model.requests[0].text and "tool_calls" not in model.requests[0].text
    assert (await run("Sure?", [say("Yes.")], resume=first.end.session, model="openai/scripted")).status == "answered"


async def test_a_server_that_refuses_tools_gets_guided_mode(run):
    script = [Reply(status=400, text="x does not support tools"), choose("answer"), say("Hi.")]
    assert (await run("Hello", script, model="compatible/scripted")).end.answer == "Hi."


async def test_tool_mode_overrides_the_size(run, model):
    await run("Hello", [say("Hi.")], tool_mode="native")
    assert "read_file" in model.requests[0].tool_names


async def test_the_prompts_start_is_read_once_while_the_user_types(project, model):
    model.play(say("."), choose("answer"), say("Hi."))
    async with Agent.open(project.root) as agent:
        await agent.choose_model()
        for _ in range(3):
            agent.warm_up()
            await eventually(lambda: model.requests)
        assert not agent.session.state.epoch
        await collect(agent, "Hello")
    warming = model.requests[0].body
    assert warming["options"]["num_predict"] == 1 and len(model.requests) == 3
    assert warming["messages"][0] == model.readings[0].body["messages"][0]


async def test_an_errand_offers_only_real_ids_and_the_users_own_dates(run, model, tools):
    event = (await tools("calendar_create_event", title="Budget", start="2031-03-11 10:00")).data["id"]
    model.reading, model.aside = (
        reading("change", topic="calendar", keywords="move meeting"),
        needs("record", "Budget", action="change"),
    )
    script = [
        form(english="Move the budget meeting on 11 March 2031 to 15:00, or 17:45."),
        choose("calendar_list_events", arguments={"start": "11 March 2031"}),
        choose("calendar_move_event", arguments={"event_id": event, "start": "15:00"}),
        say("Movida."),
    ]
    events = await run("Mueve la reunión de presupuesto del 11 de marzo de 2031 a las 15:00.", script, yolo=True)
    first, second = map(offered, model.requests[1:3])
    assert list(first) == ["calendar_list_events", "find_tools"] and "format" not in model.requests[3].body
    assert second["calendar_move_event"]["arguments"]["properties"] == {
        "event_id": {"enum": [event]},
        "start": {"enum": ["11 March 2031", "15:00"]},
    }
    assert events.status == "verified"


async def test_an_errand_is_not_done_twice(run, model):
    model.reading, creating = reading("add", topic="to-do list"), choose("tasks_create", arguments={"title": "Milk"})
    events = await run("We are out of milk. Add a task for that.", [creating, creating, say("Added.")], yolo=True)
    assert (len(events.results), events.end.answer) == (1, "Added.")


async def test_an_errand_that_was_only_talked_about_is_not_done(run, model):
    model.reading = reading("change", topic="to-do list")
    script = [choose("tasks_list", arguments={}), *[choose("answer"), say("It is done.")] * 3]
    assert (await run("Mark the task as done", script, yolo=True)).status == "unverified"


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("Add a task to buy milk", {"title"}),
        (
            "Add a task to pay rent every month, due 1 May 2031, with high priority",
            {"title", "due", "repeat", "priority"},
        ),
    ],
)
async def test_an_optional_argument_is_offered_only_if_the_request_has_it(run, model, words, arguments):
    model.reading = reading("add", topic="to-do list")
    await run(words, [choose("blocked", reason="No.")])
    assert set(offered(model.requests[0])["tasks_create"]["arguments"]["properties"]) == arguments


async def test_a_review_cannot_ask_for_a_record_that_the_user_did_not(run, model):
    model.reading = reading("add", topic="to-do list")
    model.aside = review(requirements=[{"kind": "record", "target": each} for each in ("milk", "milk", "stamps")])
    events = await run(
        "Add a task to buy milk", [choose("tasks_create", arguments={"title": "Milk"}), say("Added.")], yolo=True
    )
    assert (events.status, len(events.results)) == ("verified", 1)


@pytest.mark.parametrize(
    ("said", "kind"),
    [("Was soll ich auf den Umschlag schreiben?", "question"), ("Could you put a verse in poem.txt?", "add")],
)
def test_a_question_about_no_file_is_a_question_whatever_the_model_says(said, kind):
    assert reading_of({"topic": "other", "wants": "addition"}, [ev.RunStarted(prompt=said)]).kind == kind
