import pytest

from aries.agents import Agent
from support.guided import DONE, FIXED, adding, choose, code, edit, form, last_words, offered, reading
from support.harness import TEST, collect
from support.scripted_model import needs, review, say


@pytest.fixture(autouse=True)
def sound(model, project):
    project.write("calc.py", FIXED)
    project.write("test_calc.py", TEST)
    model.reading = reading("change")


async def test_the_one_file_is_not_asked_about_and_passing_tests_verify_nothing(run, model, project):
    model.reading = reading("add")
    events = await run("在calc.py里加一个root(a)函数", [code("def root(a):\n    return math.sqrt(a)\n")], yolo=True)
    assert (events.status, events.end.unproven, len(model.requests)) == ("answered", True, 1)
    assert project.read("calc.py").startswith("import math\n")


async def test_a_failure_that_was_there_before_is_not_the_job(run, model, project):
    project.plant_bug()
    project.write("shapes.py", "def area(a):\n    return a * a\n")
    model.reading, model.aside = reading("add"), review()
    events = await run("Add edge(a) to shapes.py", [code("def edge(a):\n    return 4 * a\n")], yolo=True)
    assert (events.status, events.end.changed) == ("answered", ("shapes.py",))
    assert "-1 != 5" not in model.requests[-1].text


async def test_the_review_goes_on_from_the_cached_conversation(run, model, project):
    project.plant_bug()
    project.write("shapes.py", "def area(a):\n    return a * a\n")
    model.reading, model.aside = reading("add"), review()
    await run("Add edge(a) to shapes.py", [code("def edge(a):\n    return 4 * a\n")], yolo=True)
    written, (reviewed,) = model.requests[-1].body["messages"], model.reviews
    assert reviewed.body["messages"][: len(written)] == written


async def test_several_files_are_tried_together(run, model, project):
    project.write("menu.py", "from calc import add\n\n\ndef total(a):\n    return add(a, 1)\n")
    script = [form(files=["menu.py", "calc.py"]), code("def add(a, b, c=0):\n    return a + b + c\n")]
    script.append(code("def total(a):\n    return add(a, 1, 2)\n"))
    events = await run("Give add() a third argument, and have its callers pass 2", script, yolo=True)
    assert set(events.end.changed) == {"calc.py", "menu.py"}
    assert [each.name for each in events.of("check_call")] == ["trial", "prove"]


async def test_a_model_is_shown_what_it_broke(run, model, project):
    await run("Swap the operands in add", [adding("b * a"), adding("b + a")], yolo=True)
    assert "6 != 5" in last_words(model.requests[1]) and "b + a" in project.read("calc.py")


@pytest.mark.slow
async def test_a_change_that_outdates_its_tests_is_made_and_then_sent_back(run, model, project):
    attempts = [adding(each) for each in ("a * b", "b * a", "a * b * 1", "b * a * 1", "1 * a * b", "1 * b * a")]
    script = [*attempts, edit("test_calc.py"), code(TEST.replace(", 5)", ", 6)")), DONE]
    events = await run("Make add multiply", script, yolo=True)
    assert events.status in ("verified", "answered") and events.end.proof.changed_tests
    assert "a * b" in project.read("calc.py")


async def test_aries_renames_without_a_question(run, model, project):
    project.write("calc.py", FIXED.replace("add", "add_up"))
    project.write("test_calc.py", TEST.replace("import add", "import add_up").replace("add(2", "add_up(2"))
    model.reading = reading("rename")
    events = await run("Cambia el nombre de add_up a sum_of", [say("")], yolo=True)
    assert (set(events.end.changed), model.requests) == ({"calc.py", "test_calc.py"}, [])
    assert "sum_of(2, 3)" in project.read("test_calc.py") and project.read("calc.py").startswith("def sum_of(")


async def test_the_model_says_which_plain_word_is_the_new_name(run, model, project):
    model.reading = reading("rename")
    await run("Rename add to plus everywhere", [form(old="add", new="plus")], yolo=True)
    assert "plus(2, 3)" in project.read("test_calc.py")


async def test_aries_moves_a_function_that_needs_nothing_else(run, model, project):
    project.write("calc.py", f"{FIXED}\n\ndef twice(a):\n    return add(a, a)\n")
    project.write("base.py", "def one():\n    return 1\n")
    await run("Move add from calc.py to base.py", [form(it="moves")], yolo=True)
    assert FIXED in project.read("base.py") and project.read("calc.py").startswith("from base import add\n\ndef twice")


async def test_what_else_moves_is_written_in_its_new_place_first(run, model, project):
    project.write("calc.py", f"{FIXED}\n\ndef twice(a):\n    return add(a, a)\n")
    project.write("base.py", "")
    model.reading = reading("move")
    await run("Move add from calc.py to base.py", [code(FIXED), code("from base import add\n")], yolo=True)
    assert FIXED in project.read("base.py") and "from base import add" in last_words(model.requests[1])
    assert project.read("calc.py") == "from base import add\n\ndef twice(a):\n    return add(a, a)\n"


async def test_aries_removes_what_nothing_uses(run, model, project):
    project.write("calc.py", f"{FIXED}\n\ndef spare():\n    return 0\n")
    model.reading = reading("remove")
    await run("Borra spare()", [form(spare="delete")], yolo=True)
    assert project.read("calc.py") == FIXED


async def test_a_named_file_that_was_passed_over_is_asked_about(run, model, project):
    model.reading, root = reading("add"), code("def root(a):\n    return a**0.5\n")
    script = [form(do="create"), form(files=["calc.py"]), root, form(change="notes.md"), say("```\nRoots.\n```")]
    events = await run("Add root(a) to calc.py, and create notes.md", script, yolo=True)
    assert events.end.answer == "Changed calc.py. Created notes.md."


async def test_a_command_that_is_asked_for_too_is_left_to_the_model(run, model, project):
    model.reading = reading("change", command=True)
    script = [adding("b + a"), choose("bash", command="touch built"), DONE]
    events = await run("Swap the operands in add, and build", script, yolo=True)
    assert project.has("built") and events.end.answer == "Changed it."


async def test_a_model_that_is_sent_back_chooses_what_to_write(run, model, project):
    model.reading, model.aside = reading("add"), needs("file", "notes.md")
    script = [form(do="create"), form(files=["calc.py"]), code("def one():\n    return 1\n"), form(change="nothing")]
    script += [choose("create", path="notes.md"), say("```\nOne.\n```"), DONE]
    events = await run("Add one() to calc.py, and create notes.md", script, yolo=True)
    assert events.status == "answered" and project.has("notes.md")


async def test_with_no_file_to_go_by_the_model_chooses_and_cannot_just_say_done(run, model, project):
    model.reading = reading("add")
    await run("I need a greeting", [choose("create", path="hi.txt"), say("```\nhi\n```"), DONE], yolo=True)
    assert project.read("hi.txt") == "hi\n" and not {"answer", "done"} & set(offered(model.requests[0]))


async def test_a_rewrite_does_not_lose_what_the_user_saved_meanwhile(project, model):
    project.write("c.yaml", "port: 1\n")
    model.play(code("port: 2\n"), code("port: 2\nmine: 3\n"))
    async with Agent.open(project.root, yolo=True) as agent:
        async for event in agent.run("Change the port to 2 in c.yaml"):
            if event.type == "runtime_message" and event.purpose == "write":
                project.write("c.yaml", "port: 1\nmine: 3\n")
    assert project.read("c.yaml") == "port: 2\nmine: 3\n" and "mine: 3" in model.requests[1].text


async def test_a_file_that_is_saved_while_its_edit_waits_keeps_that(project, model):
    model.play(adding("b + a"), choose("blocked", reason="It changed."))
    async with Agent.open(project.root, verify="true") as agent:
        await collect(agent, "Swap the operands in add")
        project.write("calc.py", mine := FIXED.replace("a + b", "a + b + 0"))
        await collect(agent, allow=True)
    assert "+ 0" in project.read("calc.py") and mine


@pytest.mark.parametrize(
    ("words", "source", "is_written"),
    [("the one on the fridge.", "unknown", False), ("it was 1432.", "unknown", True), ("any will do.", "choose", True)],
)
async def test_a_fact_that_nobody_gave_is_not_made_up(run, project, words, source, is_written):
    project.write("readings.csv", "month,reading\nFebruary,1300\n")
    script = [say("```\nmonth,reading\nFebruary,1300\nMarch,1432\n```"), form(value=source)]
    events = await run(f"Add my March reading to readings.csv, {words}", script, yolo=True)
    assert ("1432" in project.read("readings.csv")) == is_written and (events.status == "blocked") != is_written


async def test_plan_mode_changes_nothing(run, model, project):
    events = await run("Swap the operands in add", [edit("calc.py"), choose("answer"), say("I would.")], mode="plan")
    assert (events.end.answer, project.read("calc.py")) == ("I would.", FIXED)
    assert "edit" not in offered(model.requests[0])


async def test_the_limit_of_calls_holds_for_aries_own_edits(run, model):
    model.reading = reading("rename")
    events = await run("Rename add to plus", [form(old="add", new="plus")], yolo=True, max_calls=1)
    assert (events.status, len(events.end.changed)) == ("budget", 1)
