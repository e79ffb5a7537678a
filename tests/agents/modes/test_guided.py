import json

import pytest

from aries.agents import Agent
from aries.agents import events as ev
from aries.agents.modes.guided.progress import Progress
from aries.agents.state import Run
from aries.tools import ToolResult, tool
from support.harness import BUGGY, CHECK, TEST, collect
from support.scripted_model import Reply, call, needs, review, say

FIXED = BUGGY.replace("-", "+")
MENDED = say("It subtracts.\n```python\n# calc.py\ndef add(a, b):\n    return a + b\n\nprint(add(1, 2))\n```")
TWO_TESTS = TEST + "\n    def test_zero(self):\n        self.assertEqual(add(2, 0), 2)\n"


@pytest.fixture(autouse=True)
def small(model):
    model.catalog["/api/show"]["model_info"]["general.parameter_count"] = 1_500_000_000


def choose(action, **arguments):
    return say(json.dumps({"action": action, **arguments}))


def edit(*paths):
    return choose("edit", paths=paths)


def code(text):
    return say(f"```python\n{text}```")


def adding(expression):
    return code(f"def add(a, b):\n    return {expression}\n")


DONE = choose("done", reply="Changed it.")


def offered(request):
    options = (option["properties"] for option in request.body["format"]["anyOf"])
    return {
        option["action"]["enum"][0]: (option.get("path") or option.get("paths", {}).get("items", {})).get("enum")
        for option in options
    }


@pytest.mark.parametrize("settings", [{"verify": CHECK}, {}], ids=["given-check", "detected-check"])
async def test_a_small_model_is_led_from_the_failure_to_the_fix(run, model, project, settings):
    project.plant_bug()
    events = await run("Fix the failing test", [edit("calc.py"), MENDED, DONE], allow=True, **settings)
    assert (events.status, events.end.answer, project.read("calc.py")) == ("verified", "Changed it.", FIXED)
    first, writing, after = model.requests
    assert "-1 != 5" in first.text and "return a - b" in first.text and not first.tool_names
    assert offered(first)["edit"] == ["calc.py"] and not {"answer", "done"} & set(offered(first))
    assert "format" not in writing.body and "done" in offered(after)
    assert after.body["messages"][: len(writing.body["messages"])] == writing.body["messages"]
    assert first.body["messages"][-1]["content"].endswith("Fix the failing test")


async def test_an_attempt_that_makes_things_worse_is_taken_back_whole_and_forgotten(run, model, project):
    project.plant_bug()
    project.write("test_calc.py", TWO_TESTS)
    project.write("extra.py", "def spare():\n    return 1\n")
    worse = [edit("extra.py", "calc.py"), code("def spare():\n    return 77\n"), adding("a * b * 77")]
    events = await run("Fix the failing test", [*worse, edit("calc.py"), MENDED, DONE], yolo=True)
    assert (events.status, events.end.changed) == ("verified", ("calc.py",))
    assert project.read("extra.py") == "def spare():\n    return 1\n"
    first, afresh, rewriting = model.requests[0], model.requests[3], model.requests[4]
    assert afresh.body["messages"] == first.body["messages"] and "77" not in rewriting.text
    assert rewriting.body["options"]["temperature"] > model.requests[1].body["options"]["temperature"]


async def test_a_file_that_a_failed_attempt_made_goes_with_it(run, project):
    project.plant_bug()
    script = [choose("create", path="my helper.py"), code("X = 1\n"), edit("calc.py"), MENDED, DONE]
    assert (await run("Fix the failing test", script, yolo=True)).status == "verified"
    assert not project.has("my helper.py")


async def test_taking_back_asks_like_any_write_and_a_refusal_stands(project, model):
    project.plant_bug()
    project.write("test_calc.py", TWO_TESTS)
    model.play(edit("calc.py"), adding("a * b"), edit("calc.py"), MENDED, DONE)
    async with Agent.open(project.root, verify=CHECK) as agent:
        await collect(agent, "Fix the failing test")
        await agent.answer(agent.question, allow=True)
        await collect(agent)
        assert "+    return a - b" in agent.question.preview.text
        await agent.answer(agent.question, allow=False)
        assert (await collect(agent, allow=True)).status == "verified"
    assert "a * b" in model.requests[2].text


async def test_progress_is_kept_and_built_on(run, model, project):
    project.write("calc.py", BUGGY + "\n\ndef twice(a):\n    return a\n")
    project.write("test_calc.py", TEST.replace("import add", "import add, twice"))
    project.write(
        "test_calc.py", project.read("test_calc.py") + "\n    def test_twice(self):\n        assert twice(2) == 4\n"
    )
    script = [edit("calc.py"), MENDED, edit("calc.py"), code("def twice(a):\n    return 2 * a\n"), DONE]
    events = await run("Fix the failing tests", script, yolo=True)
    assert events.status == "verified" and not events.of("attempt_dropped")


@pytest.mark.slow
async def test_a_model_that_never_gets_there_leaves_the_project_as_it_was(run, project):
    project.plant_bug()
    script = [step for n in range(20) for step in (edit("calc.py"), adding(f"a - b + 0 * {n}"))]
    events = await run("Fix the failing test", script, yolo=True)
    assert (events.status, events.end.changed, project.read("calc.py")) == ("unverified", (), BUGGY)
    assert "attempts" in events.end.reason


async def test_a_reply_without_a_change_is_forgotten(run, model, project):
    project.plant_bug()
    script = [edit("calc.py"), code(BUGGY), edit("calc.py"), MENDED, DONE]
    events = await run("Fix it", script, yolo=True, verify=CHECK)
    assert events.status == "verified" and model.requests[2].body["messages"] == model.requests[0].body["messages"]


async def test_tests_that_passed_anyway_do_not_verify_new_code(run, project):
    project.write("calc.py", FIXED)
    project.write("test_calc.py", TEST)
    script = [edit("calc.py"), code("def root(a):\n    return math.sqrt(a)\n"), DONE]
    events = await run("Add root(a) to calc.py", script, yolo=True)
    assert (events.status, events.end.unproven) == ("answered", True)
    assert project.read("calc.py").startswith("import math\n")
    assert [each.name for each in events.of("check_call")] == ["bash", "bash", "prove"]


async def test_a_failure_that_was_there_before_is_not_the_job(run, model, project):
    project.plant_bug()
    project.write("shapes.py", "def area(a):\n    return a * a\n")
    script = [edit("shapes.py"), code("def edge(a):\n    return 4 * a\n"), DONE]
    model.aside = review()
    events = await run("Add edge(a) to shapes.py", script, yolo=True)
    assert (events.status, events.end.changed) == ("answered", ("shapes.py",))
    assert "-1 != 5" not in model.requests[-1].text


async def test_a_model_that_asks_for_what_it_has_is_not_pushed_to_another_file(run, model, project):
    project.plant_bug()
    project.write("README.md", "# Calc\n")
    reads = [choose("read_file", path="README.md"), choose("read_file", path="calc.py")]
    events = await run("Fix the failing test", [*reads, edit("calc.py"), MENDED, DONE], yolo=True)
    first, _, reminded, *_ = map(offered, (each for each in model.requests if "format" in each.body))
    assert "calc.py" in first["read_file"] and "read_file" not in reminded and reminded["edit"] == ["calc.py"]
    assert events.status == "verified" and [each.name for each in events.of("tool_call")] == ["read_file", "edit_file"]


async def test_a_question_gets_its_code_but_no_check_and_no_edit(run, model, project):
    project.plant_bug()
    project.write("other.py", "def unrelated():\n    return 0\n")
    events = await run("What does add(2, 2) return?", [choose("answer"), say("0.")], yolo=True)
    assert (events.status, events.end.answer, events.of("check_call")) == ("answered", "0.", [])
    assert "return a - b" in model.requests[0].text and "unrelated" not in model.requests[0].text
    assert not {"edit", "create"} & set(offered(model.requests[0]))


async def test_a_long_file_is_shown_in_part_and_edited_by_name(run, model, project):
    filler = "".join(f"def filler_{n}():\n    return {n}\n\n\n" for n in range(400))
    project.plant_bug()
    project.write("calc.py", filler + BUGGY)
    assert (await run("Fix the failing test", [edit("calc.py"), MENDED, DONE], yolo=True)).status == "verified"
    assert "return a - b" in model.requests[0].text and model.requests[1].tokens < 500
    assert project.read("calc.py") == filler + FIXED


async def test_a_large_project_is_searched_where_its_map_points(run, model, project):
    for n in range(100):
        project.write(f"a/part{n}.py", f"def part{n}():\n    return {n}\n")
    project.write("z/billing.py", "def settle_invoice(total):\n    return total * 17\n")
    await run("How does settle_invoice work?", [choose("answer"), say("It multiplies.")])
    assert "total * 17" in model.requests[0].text and model.requests[0].tokens < 500


async def test_a_file_that_is_taken_for_granted_cannot_be_invented(run, model, project):
    project.plant_bug()
    events = await run("The loop in sync.py drops a line. Mend it.", [choose("blocked", reason="No sync.py.")])
    assert events.status == "blocked" and "sync.py, which does not exist" in model.requests[0].text
    assert not {"edit", "create"} & set(offered(model.requests[0]))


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


async def test_a_guided_run_goes_on_from_the_log(project, model):
    model.play(choose("create", path="hi.txt"), say("```\nhi\n```"), DONE)
    async with Agent.open(project.root) as first:
        await collect(first, "Create hi.txt")
    async with Agent.open(project.root, resume="last") as second:
        assert (await collect(second, allow=True)).end.changed == ("hi.txt",)
    assert project.read("hi.txt") == "hi\n"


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


async def test_aries_renames_for_the_model(run, project):
    project.write("calc.py", FIXED)
    project.write("test_calc.py", TEST)
    events = await run("Rename add to plus everywhere", [choose("rename", old="add", new="plus"), DONE], yolo=True)
    assert (events.status, set(events.end.changed)) == ("answered", {"calc.py", "test_calc.py"})
    assert "plus(2, 3)" in project.read("test_calc.py") and project.read("calc.py").startswith("def plus(")


async def test_what_moves_is_written_in_its_new_place_first(run, model, project):
    project.write("calc.py", f"{FIXED}\n\ndef twice(a):\n    return add(a, a)\n")
    project.write("base.py", "def one():\n    return 1\n")
    script = [edit("calc.py", "base.py"), code(FIXED), code("from base import add\n"), DONE]
    await run("Move add from calc.py to base.py", script, yolo=True)
    assert FIXED in project.read("base.py") and "from base import add" in model.requests[2].text
    assert project.read("calc.py") == "from base import add\n\ndef twice(a):\n    return add(a, a)\n"


async def test_a_model_with_nothing_more_to_change_is_asked_for_its_answer(run, project):
    project.plant_bug()
    script = [edit("calc.py"), MENDED, edit("calc.py"), MENDED, say("It adds now.")]
    events = await run("Fix the failing test", script, yolo=True)
    assert (events.status, events.end.answer) == ("verified", "It adds now.")


async def test_an_attached_file_is_the_file_that_was_asked_for(run, project):
    project.plant_bug()
    events = await run("Fix the failing test by editing @calc.py", [edit("calc.py"), MENDED, DONE], yolo=True)
    assert events.status == "verified"


async def test_a_search_that_starts_to_match_is_no_proof(run, project):
    project.write("calc.py", FIXED)
    look = choose("bash", command="grep -n root calc.py")
    script = [look, edit("calc.py"), code("def root(a):\n    return 1 / 0\n"), look, DONE]
    assert (await run("Add root(a) to calc.py", script, yolo=True)).status == "answered"


async def test_a_refusal_outlasts_a_fresh_attempt(project, model):
    project.plant_bug()
    model.play(edit("calc.py"), adding("a * b"), edit("calc.py"), code(BUGGY), edit("calc.py"), MENDED, DONE)
    async with Agent.open(project.root, verify=CHECK) as agent:
        await collect(agent, "Fix the failing test")
        await agent.answer(agent.question, allow=False, words="never multiply")
        events = await collect(agent, allow=True)
    assert events.of("attempt_dropped") and "never multiply" in model.requests[-1].text


async def test_a_rewrite_does_not_lose_what_the_user_saved_meanwhile(project, model):
    project.write("c.yaml", "port: 1\n")
    model.play(edit("c.yaml"), code("port: 2\n"), edit("c.yaml"), code("port: 2\nmine: 3\n"), DONE)
    async with Agent.open(project.root, yolo=True) as agent:
        async for event in agent.run("Change the port to 2 in c.yaml"):
            if event.type == "runtime_message" and event.purpose == "write":
                project.write("c.yaml", "port: 1\nmine: 3\n")
    assert project.read("c.yaml") == "port: 2\nmine: 3\n" and "mine: 3" in model.requests[3].text


async def test_a_test_cannot_be_rewritten_by_creating_it(run, project):
    project.plant_bug()
    script = [choose("create", path="test_calc.py"), edit("calc.py"), MENDED, DONE]
    assert (await run("Fix the failing test", script, yolo=True)).end.changed == ("calc.py",)


async def test_a_line_that_is_described_but_not_written_is_changed(run, project):
    project.plant_bug()
    described = say(f"The last line is wrong. It should be `return a + b`.\n```python\n{BUGGY}```")
    events = await run("Fix the failing test", [edit("calc.py"), described, DONE], yolo=True)
    assert (events.status, project.read("calc.py")) == ("verified", FIXED)


async def test_later_attempts_look_at_what_the_failing_function_calls(run, model, project):
    project.plant_bug()
    wrapper = "def add(a, b):\n    return combine(a, b)\n"
    project.write("calc.py", f"{BUGGY.replace('add', 'combine')}\n\n{wrapper}")
    script = [*[edit("calc.py"), code(wrapper)] * 2, edit("calc.py"), code(FIXED.replace("add", "combine")), DONE]
    assert (await run("Fix the failing test", script, yolo=True)).status == "verified"
    first, later = (model.requests[n].body["messages"][-1]["content"] for n in (1, 5))
    assert "`add`" in first and "`combine`" in later


async def test_a_small_project_is_shown_when_a_question_shares_no_word_with_it(run, model, project):
    project.write("fees.py", "def within_grace(minutes):\n    return minutes < 15\n")
    await run("Who parks for nothing?", [choose("answer"), say("Anyone under 15 minutes.")])
    assert "minutes < 15" in model.requests[0].text


@pytest.mark.parametrize(
    ("request_", "written"),
    [
        ("Add my real March reading to readings.csv, the one on the fridge.", False),
        ("Add my real March reading to readings.csv. It was 1432.", True),
        ("Add an example row to readings.csv, like the real ones.", True),
    ],
)
async def test_a_fact_that_nobody_gave_is_not_made_up(run, project, request_, written):
    project.write("readings.csv", "month,reading\nFebruary,1300\n")
    script = [edit("readings.csv"), say("```\nmonth,reading\nFebruary,1300\nMarch,1432\n```"), DONE]
    events = await run(request_, script, yolo=True)
    assert ("1432" in project.read("readings.csv")) == written
    assert events.status == ("answered" if written else "blocked")


async def test_a_model_that_broke_the_check_cannot_walk_away(run, model, project):
    project.write("calc.py", FIXED)
    project.write("test_calc.py", TEST)
    script = [edit("calc.py"), adding("a * b"), edit("calc.py"), adding("b + a"), DONE]
    await run("Swap the operands in add", script, yolo=True)
    assert "blocked" in offered(model.requests[0]) and set(offered(model.requests[2])) == {
        "edit",
        "create",
        "read_file",
    }


async def test_a_repair_may_not_add_an_error_that_nobody_asked_for(run, project):
    project.plant_bug()
    strict = code("def add(a, b):\n    if a < 0:\n        raise ValueError(a)\n    return a + b\n")
    await run("Fix the failing test", [edit("calc.py"), strict, edit("calc.py"), MENDED, DONE], yolo=True)
    assert project.read("calc.py") == FIXED


async def test_an_errand_offers_only_real_ids_and_the_users_own_dates(run, model, tools):
    event = (await tools("calendar_create_event", title="Budget", start="2031-03-11 10:00")).data["id"]
    listing = {"action": "calendar_list_events", "arguments": {"start": "11 March 2031"}}
    moving = {"action": "calendar_move_event", "arguments": {"event_id": event, "start": "15:00"}}
    script = [*(say(json.dumps(each)) for each in (listing, moving, {"action": "answer"})), say("Moved.")]
    model.aside = needs("record", "Budget", action="change")
    events = await run("Move the budget meeting on 11 March 2031 to 15:00.", script, yolo=True, tool_mode="guided")
    first, second, third = (
        {each["properties"]["action"]["enum"][0]: each["properties"] for each in request.body["format"]["anyOf"]}
        for request in model.requests[:3]
    )
    assert list(first) == ["calendar_list_events", "find_tools", "blocked"] and list(third) == ["answer", "blocked"]
    assert second["calendar_move_event"]["arguments"]["properties"] == {
        "event_id": {"enum": [event]},
        "start": {"enum": ["11 March 2031", "15:00"]},
    }
    assert events.status == "verified"


@pytest.mark.parametrize(
    ("said", "offered"),
    [
        ("I have watered the plants. Mark that task as done.", [2]),
        ("Complete my tasks, but not water the plants.", [1, 2]),
    ],
)
async def test_a_task_that_is_named_is_the_only_choice(run, model, tools, said, offered):
    for title in ("Buy stamps", "Water the plants"):
        await tools("tasks_create", title=title)
    steps = ({"action": "tasks_list", "arguments": {}}, {"action": "tasks_complete", "arguments": {"task_id": 2}})
    script = [*(say(json.dumps(each)) for each in (*steps, {"action": "answer"})), say("Done.")]
    await run(said, script, yolo=True, tool_mode="guided")
    menu = {each["properties"]["action"]["enum"][0]: each for each in model.requests[1].body["format"]["anyOf"]}
    assert menu["tasks_complete"]["properties"]["arguments"]["properties"]["task_id"] == {"enum": offered}


@pytest.mark.slow
async def test_what_the_experiment_found_outlasts_a_failed_attempt_and_it_is_not_the_models_check(run, model, project):
    project.write("calc.py", FIXED)
    project.write("test_calc.py", TEST)
    project.write("shapes.py", "def area(a):\n    return a * a\n")
    model.aside = needs("file", "notes.md")
    first = [edit("shapes.py"), code("def edge(a):\n    return 4 * a\n"), DONE]
    worse = [edit("calc.py"), adding("a * b"), edit("calc.py"), adding("a * b * 2")]
    notes = [choose("create", path="notes.md"), say("```\nThe edge.\n```"), DONE]
    events = await run("Add edge(a) to shapes.py, and create notes.md", [*first, *worse, *notes], yolo=True)
    assert (events.status, project.read("calc.py")) == ("answered", FIXED) and events.of("attempt_dropped")
    afresh = model.requests[len(first) + len(worse)].text
    assert "notes.md: does not exist" in afresh and "a * b" not in afresh


def test_an_experiment_leaves_the_models_check_as_it_was():
    own = ev.CheckCalled(call_id="1", name="bash", arguments={"command": CHECK}, by_user=False)
    events = [
        own,
        ev.CheckFinished(call_id="1", name="bash", ok=False, output="-1 != 5"),
        ev.CheckCalled(call_id="2", name="prove", arguments={"command": f"{CHECK}, npm test"}, by_user=True),
        ev.CheckFinished(call_id="2", name="prove", ok=True, output="no test shows the change"),
    ]
    progress = Progress.of(Run(events))
    assert (progress.check_call, progress.latest.ok, progress.attempt.checks) == (own, False, 0)
