import pytest

from aries.agents import Agent
from aries.agents.modes.guided.classification import reading_of
from support.guided import FIXED, MENDED, TWO_TESTS, adding, choose, code, edit, form, last_words, reading
from support.harness import BUGGY, CHECK, TEST, collect
from support.scripted_model import review, say


@pytest.fixture(autouse=True)
def bug(model, project):
    project.plant_bug()
    model.reading = reading("bug", "failing")


def calls(events, kind="check_call"):
    return [each.name for each in events.of(kind)]


@pytest.mark.parametrize("settings", [{"verify": CHECK}, {}], ids=["given-check", "detected-check"])
@pytest.mark.parametrize("words", ["Arregla la prueba que falla", "修复test_calc.py里失败的测试"])
async def test_a_failing_test_takes_one_reading_and_one_repair(run, model, project, settings, words):
    events = await run(words, [MENDED], allow=True, **settings)
    assert (events.status, events.end.answer, project.read("calc.py")) == (
        "verified",
        "Changed `add` in calc.py.",
        FIXED,
    )
    (first,), (writing,) = model.readings, model.requests
    assert "-1 != 5" in writing.text and "return a - b" in writing.text and not model.reviews
    assert writing.body["messages"][0] == first.body["messages"][0]
    assert last_words(first).startswith(words) and last_words(writing).startswith(words)
    assert [each.name for each in events.of("approval_requested")] == ["survey"] * (not settings) + ["edit_file"]


async def test_a_failed_candidate_never_reaches_the_project_and_is_forgotten(run, model, project):
    project.write("test_calc.py", TWO_TESTS)
    script = [adding("a * b * 77"), adding("a + b + (b == 0) * 77"), MENDED]
    events = await run("Fix the failing test", script, yolo=True)
    assert (events.status, calls(events, "tool_call")) == ("verified", ["edit_file"])
    assert [each.reason.split(",")[0] for each in events.of("attempt_dropped")] == [
        "That did not help",
        "That breaks other tests",
    ]
    assert "77" not in model.requests[-1].text
    assert len({last_words(each).rpartition("```")[0] for each in model.requests}) == 1


async def test_no_candidate_is_tested_twice(run):
    again = code("return a*b  # multiply\n")
    events = await run("Fix the test", [code("return a*b\n"), again, code(BUGGY), say("No idea."), MENDED], yolo=True)
    assert (events.status, calls(events).count("trial"), len(events.of("attempt_dropped"))) == ("verified", 2, 4)


@pytest.mark.parametrize(
    "reply",
    [
        code("return a + b\n"),
        say(f"The last line is wrong. It should be `return a + b`.\n```python\n{BUGGY}```"),
        say("```diff\n-    return a - b\n+    return a + b\n```"),
    ],
    ids=["line", "sentence", "diff"],
)
async def test_the_changed_line_is_enough(run, project, reply):
    project.write("calc.py", BUGGY.replace("\n", "\r\n"))
    assert (await run("Fix the failing test", [reply], yolo=True)).status == "verified"
    assert project.read("calc.py") == FIXED.replace("\n", "\r\n")


async def test_hunks_that_no_test_needs_are_trimmed_and_a_wrong_one_is_left_out(run, project):
    source = 'def add(a, b):\n    """Sum."""\n    x = a\n    y = b\n    z = 0\n    w = z\n    return x - y + w\n'
    project.write("calc.py", source)
    rewritten = code("def add(a, b):\n    x = int(a)\n    y = b\n    z = 1\n    w = z\n    return x + y + w\n")
    assert (await run("Fix the failing test", [rewritten], yolo=True)).status == "verified"
    assert project.read("calc.py") == source.replace("x - y", "x + y")


async def test_a_smaller_change_is_preferred(run, project):
    long = code("def add(a, b):\n" + "".join(f"    v{n} = a\n" for n in range(8)) + "    return v7 + b\n")
    assert (await run("Fix the failing test", [long, MENDED], yolo=True)).status == "verified"
    assert project.read("calc.py") == FIXED


def two_bugs(project):
    project.write("calc.py", BUGGY + "\n\ndef twice(a):\n    return a\n")
    second = "\n    def test_twice(self):\n        assert twice(2) == 4\n"
    project.write("test_calc.py", TEST.replace("import add", "import add, twice") + second)


def by_function(model, **replies):
    def reply(request):
        if request.is_reading or request.is_review:
            return model.reading if request.is_reading else review()
        model.requests.append(request)
        if "format" in request.body:
            return form(function="add")
        return next((each for name, each in replies.items() if f"`{name}`" in last_words(request)), say("Hm."))

    model.next_reply = reply


async def test_a_part_of_the_fix_is_kept_and_built_on(run, model, project):
    two_bugs(project)
    by_function(model, add=MENDED, twice=code("def twice(a):\n    return 2 * a\n"))
    events = await run("Fix the failing tests", [say("")], yolo=True)
    assert (events.status, len(events.end.proof.shown_by), calls(events, "tool_call")) == ("verified", 2, ["edit_file"])


@pytest.mark.slow
async def test_half_a_fix_is_made_but_never_verified(run, model, project):
    two_bugs(project)
    by_function(model, add=MENDED)
    events = await run("Fix the failing tests", [say("")], yolo=True)
    assert events.status == "unverified" and project.read("calc.py").startswith(FIXED)


async def test_a_model_that_never_gets_there_leaves_the_project_as_it_was(run, project):
    events = await run("Fix the failing test", [adding("a * b")], yolo=True)
    assert (events.status, events.end.changed, project.read("calc.py")) == ("unverified", (), BUGGY)
    assert "attempts" in events.end.reason


async def test_later_attempts_go_to_the_next_suspect_in_a_project_of_any_size(run, model, project):
    for n in range(100):
        project.write(f"a/part{n}.py", f"def part{n}():\n    return {n}\n")
    project.write("z/inner.py", BUGGY.replace("add", "combine"))
    project.write("calc.py", "from z.inner import combine\n\n\ndef add(a, b):\n    return combine(a, b)\n")
    by_function(model, combine=code("return a + b\n"))
    events = await run("Fix the failing test", [say("")], yolo=True)
    assert (events.status, events.end.changed) == ("verified", ("z/inner.py",))
    assert max(each.tokens for each in model.requests) < 500


@pytest.mark.slow
@pytest.mark.parametrize(("second", "status"), [(MENDED, "verified"), (None, "answered")])
async def test_a_new_crash_on_a_nearby_input_is_shown_and_withholds_verified(run, model, project, second, status):
    crashing = adding("a + b * b // b")
    events = await run("Fix the failing test", [crashing, second or crashing], yolo=True)
    if not any(each.facts.get("faults") for each in events.of("noted")):
        pytest.skip("The sandbox cannot isolate a run here.")
    assert "ZeroDivisionError" in last_words(model.requests[1])
    assert (events.status, bool(events.end.proof.faults)) == (status, not second)


def described(model, project):
    project.write("calc.py", BUGGY + "\n\ndef one():\n    return 1\n")
    project.write("test_calc.py", TEST.replace("add(2, 3), 5", "one(), 1").replace("import add", "import one"))
    model.reading = reading("bug", keywords="add sum")


async def test_the_users_example_becomes_a_test_that_proves_the_fix(run, model, project):
    described(model, project)
    script = [form(call="add(2, 3)", expected="5"), adding("a * b"), MENDED]
    events = await run("add(2, 3) da -1, pero debería dar 5", script, yolo=True)
    (test,) = set(events.end.changed) - {"calc.py"}
    assert events.status == "verified" and "add(2, 3)" in project.read(test) and FIXED in project.read("calc.py")


@pytest.mark.parametrize(("expected", "replies"), [("5", 2), ("77", 3), ("-1", 2)], ids=["right", "wrong", "passes"])
async def test_the_models_own_example_guides_but_proves_nothing(run, model, project, expected, replies):
    described(model, project)
    events = await run("add gives wrong sums", [form(call="add(2, 3)", expected=expected), MENDED], yolo=True)
    assert (events.status, events.end.unproven, events.end.changed) == ("answered", True, ("calc.py",))
    assert FIXED in project.read("calc.py") and len(model.requests) == replies


async def test_a_second_fault_that_the_request_names_gets_a_job_of_its_own(run, model, project):
    project.write("calc.py", BUGGY + "\n\ndef twice(a):\n    return a\n")
    model.reading = reading("bug")
    script = [
        form(function="add"),
        MENDED,
        form(change="twice"),
        form(call="", expected=""),
        code("def twice(a):\n    return 2 * a\n"),
    ]
    await run("Fix add() and twice()", script, yolo=True)
    assert project.read("calc.py") == FIXED + "\n\ndef twice(a):\n    return 2 * a\n"


async def test_a_second_job_does_not_clear_the_faults_of_the_first(run, model, project):
    project.write("calc.py", "def add(a, b):\n    add.last = a + b\n\n\ndef twice(a):\n    return a\n")
    model.reading = reading("bug")
    by_function(model, add=adding("a + b"), twice=code("def twice(a):\n    return 2 * a\n"))
    usual = model.next_reply
    model.next_reply = lambda request: form(change="twice") if "also ask" in last_words(request) else usual(request)
    events = await run("Fix add() and twice()", [say("")], yolo=True)
    assert "2 * a" in project.read("calc.py") and events.status != "verified" and events.end.proof.faults


async def test_tests_that_the_user_rules_out_are_not_run(run, model, project):
    model.reading, model.aside = reading("bug", "forbidden"), review()
    events = await run("Fix add, but run no tests", [MENDED], yolo=True)
    assert (project.read("calc.py"), calls(events), events.status) == (FIXED, [], "answered")


async def test_without_a_sandbox_the_models_code_is_shown_before_it_runs(project, model):
    model.play(MENDED)
    async with Agent.open(project.root, verify=CHECK, sandbox={"enabled": False}) as agent:
        await collect(agent, "Fix the failing test")
        assert agent.question.name == "trial" and "+    return a + b" in agent.question.preview.text


@pytest.mark.parametrize("words", ["", "never use plus"])
async def test_a_refusal_ends_the_run_unless_it_says_what_to_do(project, model, words):
    model.play(MENDED, edit("calc.py"), adding("a - -b"), choose("done", reply="Done."))
    async with Agent.open(project.root) as agent:
        await collect(agent, "Fix the failing test")
        await agent.answer(agent.question, allow=True)
        await collect(agent)
        await agent.answer(agent.question, allow=False, words=words)
        events = await collect(agent, allow=True)
    if words:
        assert events.status == "verified" and words in model.requests[-1].text
    else:
        assert events.status != "verified" and project.read("calc.py") == BUGGY


async def test_a_repair_goes_on_from_the_log(project, model):
    model.play(MENDED)
    for prompt in ("Fix the failing test", None):
        async with Agent.open(project.root, resume=None if prompt else "last") as agent:
            if not prompt:
                await agent.answer(agent.question, allow=True)
            await collect(agent, prompt)
    async with Agent.open(project.root, resume="last") as agent:
        assert (await collect(agent, allow=True)).status == "verified"
    assert len(model.requests) == 1


async def test_a_missing_function_is_written(run, model, project):
    project.write("calc.py", "def one():\n    return 1\n")
    assert (await run("The tests fail", [MENDED], yolo=True)).status == "verified"


async def test_a_file_that_is_taken_for_granted_is_not_invented(run, model):
    model.reading = reading("bug")
    events = await run("El bucle de sync.py pierde una línea.", [form(do="edit")])
    assert events.status == "blocked" and "sync.py, which does not exist" in events.end.reason


async def test_a_reply_that_repeats_itself_is_not_waited_for(run, model):
    events = await run("Fix the failing test", [say("```python\n" + "a = a + b\n" * 3000), MENDED], yolo=True)
    assert events.status == "verified" and len(events.of("model_reply")[1].text) < 400


async def test_a_long_function_is_mended_at_the_line_that_aries_points_to(run, model, project):
    source = (
        "def add(a, b):\n"
        + "".join(f"    v{n} = {n}\n" for n in range(14))
        + "    if b:\n        a -= b\n    return a\n"
    )
    project.write("calc.py", source)
    project.write("test_calc.py", TWO_TESTS)
    script = [form(lines=["not b", "if b < 0:", "b"]), form(lines=["a = 5", "a += b", "a *= b"])]
    events = await run("Fix the failing test", script, yolo=True)
    assert (events.status, project.read("calc.py")) == ("verified", source.replace("-=", "+="))
    assert "This line is wrong:\na -= b\n" in last_words(model.requests[1])


async def test_a_fix_that_no_longer_stores_a_value_is_doubted(run, model, project):
    project.write("calc.py", "def add(a, b):\n    add.last = a + b\n")
    script = [adding("a + b"), code("def add(a, b):\n    add.last = a + b\n    return add.last\n")]
    assert (await run("Fix the failing test", script, yolo=True)).status == "verified"
    assert "`add.last` was set before" in last_words(model.requests[1]) and "add.last =" in project.read("calc.py")


async def test_a_doubt_about_an_earlier_part_of_a_fix_stands(run, model, project):
    two_bugs(project)
    project.write("calc.py", project.read("calc.py").replace("return a - b", "add.last = a + b"))
    by_function(model, add=MENDED, twice=code("def twice(a):\n    return a * 2\n"))
    events = await run("Fix test_add first, and then test_twice", [say("")], yolo=True)
    assert events.status == "answered" and "add.last" in events.end.proof.faults[0]


async def test_a_value_with_another_sign_is_not_the_users(run, model, project):
    described(model, project)
    events = await run("add(2, 3) gives -1", [form(call="add(2, 3)", expected="1"), adding("abs(a - b)")], yolo=True)
    assert (events.status, events.end.changed) == ("answered", ("calc.py",))


def test_a_later_message_does_not_lift_a_ban_on_tests():
    first = reading_of({"wants": "bug fix", "tests": "do not run"}, [])
    assert reading_of({"wants": "change", "tests": "nothing"}, [first]).tests == "forbidden"


async def test_a_name_that_the_source_misspells_is_mended_where_it_is_raised(run, model, project):
    project.write(
        "calc.py", "def add(a, b):\n    return combine([a, b])\n\n\ndef combine(items):\n    return summ(items)\n"
    )
    by_function(model, combine=code("return sum(items)\n"))
    events = await run("Fix the failing test", [say("")], yolo=True)
    asked = [last_words(each) for each in model.requests if "format" not in each.body]
    assert events.status == "verified" and "In combine: return summ(items)" in asked[0]
    assert "Fix the bug in `combine`" in asked[0] and "There, items = [2, 3]" in asked[0]


async def test_a_short_function_is_explained_before_another_is_tried(run, model, project):
    project.write("calc.py", "def add(a, b):\n    total = same(a) + b\n\n\ndef same(a):\n    return a\n")
    by_function(model, add=code("def add(a, b):\n    total = same(a) + b\n"), same=code("return a\n"))
    await run("Fix the failing test", [say("")], yolo=True)
    asked = [last_words(each).rpartition("```")[2] for each in model.requests]
    explained = next(n for n, text in enumerate(asked) if "why `add` fails" in text)
    assert not any("`same`" in text for text in asked[:explained])


async def test_the_model_reads_only_the_lines_of_a_test_that_lead_to_its_failure(run, model, project):
    other = "unused = add(7, 0)\n# About another case.\nassert unused == 7\n"
    body = f"{other}wanted = 5\n# The rule.\nassert add(2, 3) == wanted"
    project.write("test_calc.py", TEST.replace("self.assertEqual(add(2, 3), 5)", body.replace("\n", "\n        ")))
    await run("Fix the failing test", [MENDED], yolo=True)
    assert "fails:\nwanted = 5\n# The rule.\nassert add(2, 3) == wanted\n" in last_words(model.requests[0])


@pytest.mark.parametrize(("second", "fixed"), [("abs(a) + b", "abs(a) + b"), ("a * b", "a + b")])
async def test_a_fix_that_only_takes_a_call_away_waits_for_one_that_keeps_it(run, model, project, second, fixed):
    project.write("calc.py", BUGGY.replace("a - b", "a + b + abs(a)"))
    events = await run("Fix the failing test", [adding("a + b"), adding(second)], yolo=True)
    assert "Keep `abs`." in last_words(model.requests[1]) and len(model.requests) == 2
    assert (events.status, project.read("calc.py")) == ("verified", BUGGY.replace("a - b", fixed))


async def test_long_instructions_are_given_once_and_not_for_a_repair(run, model, project):
    project.write("AGENTS.md", "Spell it colour. " * 100)
    assert (await run("Fix the failing test", [MENDED], yolo=True)).status == "verified"
    assert not any("colour" in each.text for each in model.readings + model.requests)
    model.reading = reading("question")
    await run("What does it all do?", [choose("grep", pattern="add"), choose("answer"), say("It adds.")], yolo=True)
    assert {each.text.count("(AGENTS.md)") for each in model.requests[-3:]} == {1}


@pytest.mark.parametrize("later", [[MENDED], [say("Hm.")] * 3 + [adding("a + b")]], ids=["better", "built-on"])
async def test_a_part_that_changes_how_the_other_tests_fail_waits_for_a_better(run, model, project, later):
    project.write("test_calc.py", TEST + "\n    def test_more(self):\n        self.assertEqual(add(4, 3), 7)\n")
    events = await run("Fix the failing tests", [adding("5"), *later], yolo=True)
    assert "return 5" not in last_words(model.requests[1]) and project.read("calc.py") == FIXED
    assert (events.status, "return 5" in last_words(model.requests[-1])) == ("verified", len(later) > 1)


async def test_an_old_failure_in_another_file_needs_no_review(run, model, project):
    project.write("test_relay.py", TEST.replace("self.assertEqual(add(2, 3), 5)", "open('absent.conf')"))
    events = await run("test_calc.py fails. Fix the bug.", [MENDED], yolo=True)
    assert (events.status, len(events.end.proof.already_failing), model.reviews) == ("verified", 1, [])
