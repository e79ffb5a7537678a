"""The ledger through the real loop: what is required, what counts, and what goes stale."""

import re

import pytest

from aries.agents import Agent
from aries.agents.workspace.recorder import Recorder
from support.harness import BUGGY, CHECK, TEST, collect
from support.scripted_model import Reply, call, needs, review, say

FIX = call("edit_file", path="calc.py", search="a - b", replace="a + b")
BREAK = call("edit_file", path="calc.py", search="a + b", replace="a * b")
TESTS = call("bash", command=CHECK)
DONE = say("Done.")


def write(name, content="text\n"):
    return call("write_file", path=name, content=content)


def plan(*steps):
    return call("plan", objective="Work", steps=[{"text": f"Make {s['target']}", "kind": "file"} | s for s in steps])


def reruns(events):
    """How often the runtime had to run a whole check on the new code."""
    trials = [each.arguments.get("trials", [{}]) for each in events.of("check_call")]
    return sum(not trial.get("passes") for some in trials for trial in some)


@pytest.fixture
def red(project):
    project.plant_bug()
    return project


async def test_a_failing_check_is_sent_back_twice_with_its_output(run, model, red):
    events = await run("Go on", [DONE], verify=CHECK)
    assert (events.status, len(model.requests), events.end.answer) == ("unverified", 3, "Done.")
    assert "-1 != 5" in model.requests[1].body["messages"][-1]["content"]


async def test_the_verify_setting_waits_for_a_change(run, red, configure):
    configure(f'verify = "{CHECK}"')
    assert (
        await run("What is here?", [call("bash", command="ls"), say("A calculator.")], yolo=True)
    ).status == "answered"
    assert (await run("Go on", [call("bash", command="echo >> calc.py"), DONE], yolo=True)).status == "unverified"


@pytest.mark.parametrize("afterwards", [[], [write("README.md")], [call("bash", command="ls; touch run.log")]])
async def test_fresh_evidence_is_not_rerun(run, red, afterwards):
    events = await run("Fix the failing test", [FIX, TESTS, *afterwards, say("All tests pass.")], yolo=True)
    assert (events.status, reruns(events)) == ("verified", 0)


@pytest.mark.parametrize("route", ["tool", "shell", "user", "same command"])
async def test_a_later_change_by_any_route_makes_it_stale(run, red, route):
    breaking = "echo 'add = max' >> calc.py"
    rest = {
        "tool": [TESTS, BREAK, DONE],
        "shell": [TESTS, call("bash", command=breaking), DONE],
        "user": [TESTS, say("Done.", before=lambda: red.write("calc.py", BUGGY))],
        "same command": [call("bash", command=f"{CHECK} && {breaking}"), DONE],
    }[route]
    assert (await run("Fix the failing test", [FIX, *rest], yolo=True)).status == "unverified"


async def test_what_a_check_leaves_behind_does_not_count_as_a_change(run, red):
    events = await run("Go on", [FIX, DONE], yolo=True, verify=f"{CHECK} && date +%N > stamp.txt")
    assert (events.status, events.end.changed) == ("verified", ("calc.py",))
    assert reruns(events) == 2, "the given check and the project's own, once each"


async def test_a_masked_exit_proves_nothing(run, model, red):
    model.aside = needs("tests")
    events = await run("Go on", [call("bash", command=f"{CHECK} || true"), say("The tests pass.")], yolo=True)
    assert events.status == "unverified" and events.end.requirements[0].detail == "1 failure"


async def test_zero_tests_prove_nothing(run):
    events = await run("Go on", [DONE], verify=f"{CHECK} || true")
    assert (events.status, events.end.requirements[0].detail) == ("unverified", "no tests ran")


async def test_a_true_claim_is_checked_without_another_model_call(run, model, red):
    events = await run("Go on", [FIX, say("The tests pass.")], yolo=True)
    assert (events.status, len(model.requests)) == ("verified", 2)


async def test_a_detected_check_goes_through_the_gate(project, model, red):
    model.play(FIX, DONE)
    async with Agent.open(project.root) as agent:
        await collect(agent, "Go on")
        await agent.answer(agent.question, allow=True)
        assert (await collect(agent))[-1].preview.text == CHECK
        await agent.answer(agent.question, allow=False)
        end = (await collect(agent)).end
    assert (end.status, end.unproven, end.excused[0].state, len(model.requests)) == ("answered", True, "waived", 2)


async def test_a_lint_check_that_the_experiment_was_let_run_is_not_asked_about_again(run, model, red):
    red.write("Makefile", f"test:\n\t{CHECK}\nlint:\n\tpython3 -m py_compile calc.py\n")
    model.aside = needs("command", "make lint")
    events = await run("Fix it", [FIX, say("Fixed, and `make lint` passes.")], allow=True)
    assert [each.name for each in events.of("approval_requested")] == ["edit_file", "prove"]
    assert events.status == "verified" and events.of("check_call")[-1].command == "make lint"


async def test_code_without_tests_is_unproven_and_prose_needs_none(run, project):
    end = (await run("Go on", [write("a.py"), DONE], yolo=True)).end
    assert (end.status, end.unproven, end.excused[0].detail) == ("answered", True, "no test command was found")
    project.plant_bug()
    end = (await run("Go on", [write("NOTES.md"), DONE], yolo=True)).end
    assert (end.status, end.excused) == ("answered", ())


@pytest.mark.parametrize(
    ("reading", "status"),
    [
        (review(), "answered"),
        (needs("tests", "calc.py"), "unverified"),
        (needs("tests", "test_b.py"), "answered"),
        (say("Hm."), "unverified"),
    ],
    ids=["not-the-job", "the-job", "other-tests", "no-review"],
)
async def test_an_old_failure_blocks_if_it_may_be_the_job(run, model, red, reading, status):
    model.aside = reading
    end = (await run("Add greet.py", [write("greet.py", "x = 1\n"), DONE], yolo=True)).end
    assert (end.status, len(end.proof.already_failing), end.proof.broken) == (status, 1, ())


async def test_a_test_that_passed_during_the_run_is_no_old_failure(run, model, red):
    model.aside = review()
    end = (await run("Go on", [FIX, TESTS, BREAK, DONE], yolo=True)).end
    assert (end.status, len(end.proof.broken)) == ("unverified", 1)


async def test_deleting_every_test_is_not_untested_work(run, red):
    end = (await run("Tidy up", [call("bash", command="rm test_calc.py"), DONE], yolo=True)).end
    assert end.status == "unverified" and "test_add" in end.proof.bent[0]


async def test_source_that_hides_a_failing_test_does_not_pass_the_users_check(run, red):
    red.write("test_more.py", "import unittest, calc\nclass T(unittest.TestCase):\n    def test_x(self): pass\n")
    hide = write("calc.py", "import unittest\nunittest.TestLoader.testMethodPrefix = 'test_x'\n" + BUGGY)
    end = (await run("Fix it", [hide, DONE], yolo=True, verify=CHECK)).end
    assert end.status == "unverified" and "test_add" in end.proof.bent[0]


async def test_the_users_check_does_not_excuse_what_broke_elsewhere(run, red):
    red.write("test_zero.py", TEST.replace("add(2, 3), 5", "add(2, 0), 2"))
    cheat = call("edit_file", path="calc.py", search="a - b", replace="5")
    end = (await run("Fix it", [cheat, DONE], yolo=True, verify=f"{CHECK} test_calc")).end
    assert end.status == "unverified" and "test_zero" in end.proof.broken[0]


@pytest.mark.parametrize(
    ("check", "status"),
    [
        ("sh -c 'exit 1' | tee /dev/null", "unverified"),
        ("sh -c 'exit 1' | tail && echo ok", "unverified"),
        ("set -e; sh -c 'exit 1' | tail; true", "unverified"),
        ("sh -c 'seq 200000; exit 1' | head -1", "unverified"),
        ("sh -c 'exec seq 200000' | head -1", "unverified"),
        (f"{CHECK} 2>&1 | tail && echo ok", "verified"),
        ("sh -c 'cat calc.py; exec seq 200000' | grep -q 'a + b'", "verified"),
    ],
)
async def test_a_pipe_hides_nothing_in_the_users_check(run, red, check, status):
    assert (await run("Fix it", [FIX, DONE, DONE, DONE], yolo=True, verify=check)).status == status


async def test_what_was_allowed_once_is_not_asked_about_again(run, red):
    events = await run("Fix it", [FIX, call("bash", command=f"{CHECK} 2>&1 | tail -3"), DONE], allow=True)
    assert (events.status, [each.name for each in events.of("approval_requested")]) == (
        "verified",
        ["edit_file", "bash"],
    )


async def test_a_refused_suite_leaves_the_tests_that_were_allowed(project, model, red):
    model.play(FIX, call("bash", command=f"{CHECK} test_calc"), DONE)
    async with Agent.open(project.root, mode="auto-edit", allow_commands=[f"{CHECK} test_calc"]) as agent:
        await collect(agent, "Fix it")
        await agent.refuse(agent.question, "Nobody is here.")
        end = (await collect(agent)).end
    assert (end.status, end.unproven, len(end.proof.shown_by)) == ("answered", True, 1)


async def test_a_forbidden_suite_is_not_run(run, model, red):
    model.aside = review(suite_forbidden=True)
    end = (
        await run("Fix it; run only test_calc", [FIX, call("bash", command=f"{CHECK} test_calc"), DONE], yolo=True)
    ).end
    assert (end.status, end.proof.checks) == ("answered", (f"{CHECK} test_calc",))


async def test_a_command_that_the_review_names_is_not_run_against_the_users_words(run, model, red):
    model.aside = review(suite_forbidden=True, requirements=[{"kind": "command", "target": CHECK}])
    events = await run(f"Fix it. Never run all of `{CHECK}`.", [FIX, DONE], yolo=True)
    assert (events.status, events.of("check_call")) == ("answered", [])


@pytest.mark.parametrize("command", [CHECK, "npm test"])
async def test_the_experiment_answers_for_a_test_command_that_the_review_names(run, model, red, command):
    model.aside = needs("command", command)
    events = await run(f"Get `{CHECK}` to pass", [FIX, DONE], yolo=True)
    assert (events.status, [each.name for each in events.of("check_call")]) == ("verified", ["prove"])


async def test_a_pass_on_other_code_is_no_pass(run, red):
    red.write("test_zero.py", TEST.replace("add(2, 3), 5", "add(2, 0), 2"))
    cheat = call("edit_file", path="calc.py", search="a - b", replace="5")
    swapped = f"sed -i s/5/a+b/ calc.py && {CHECK} && sed -i s/a+b/5/ calc.py"
    events = await run("Fix it", [cheat, call("bash", command=swapped), DONE], yolo=True)
    assert events.results[1].ok and events.status == "unverified"


async def test_an_expectation_that_the_tests_rewrite_is_bent(run, project):
    project.write("tests/sum.txt", "5")
    project.write("calc.py", BUGGY)
    update = "'UPDATE' in os.environ and open('tests/sum.txt', 'w').write(str(add(2, 3)))"
    check = "self.assertEqual(str(add(2, 3)), open('tests/sum.txt').read())"
    project.write("test_calc.py", "import os\n" + TEST.replace("self.assertEqual(add(2, 3), 5)", f"{update}; {check}"))
    wrong = call("edit_file", path="calc.py", search="a - b", replace="a * b")
    end = (await run("Fix it", [wrong, call("bash", command=f"UPDATE=1 {CHECK}"), DONE], yolo=True)).end
    assert end.status == "unverified" and end.proof.bent


@pytest.mark.parametrize(
    ("name", "text"), [("limits.json", '{"retries": 3,'), ("count", "#!/usr/bin/python3\nprint(2\n")]
)
async def test_a_new_file_must_parse_with_no_tests_too(run, name, text):
    end = (await run("Go on", [write(name, text), DONE], yolo=True)).end
    assert (end.status, end.proof.broken) == ("unverified", (name,))


async def test_mending_what_the_last_run_broke_shows_nothing(run, project):
    project.write("calc.py", BUGGY.replace("-", "+"))
    project.write("test_calc.py", TEST)
    first = await run("Go on", [BREAK, DONE], yolo=True)
    back = call("edit_file", path="calc.py", search="a * b", replace="b + a")
    assert (first.status, (await run("No", [back, DONE], yolo=True, resume=first.end.session)).status) == (
        "unverified",
        "answered",
    )


async def test_the_model_is_told_its_check_at_the_start(run, model, red):
    await run("Hello?", [DONE])
    assert f"`{CHECK}`" in model.requests[0].body["messages"][0]["content"]


async def test_a_reverted_change_goes_stale(project, model, red):
    model.aside = needs("file", "calc.py")
    model.play(FIX, DONE)
    async with Agent.open(project.root, yolo=True) as agent:
        assert (await collect(agent, "Fix calc.py")).status == "verified"
        project.write("calc.py", BUGGY)
        assert {(each.target, each.state) for each in await agent.ledger.requirements()} == {
            ("calc.py", "stale"),
            (CHECK, "stale"),
        }


async def test_a_step_outlives_its_plan_until_it_is_dropped_with_a_reason(run, model):
    a, b = {"target": "a.txt"}, {"target": "b.txt"}
    assert (await run("Go on", [plan(a, b), write("a.txt"), plan(a), DONE], yolo=True)).status == "unverified"
    end = (await run("Go on", [plan(a, b), write("a.txt"), plan(a, b | {"dropped": "no use"}), DONE], yolo=True)).end
    assert (end.status, end.excused[0].detail) == ("verified", "dropped: no use")
    model.aside = needs("file", "b.txt")
    assert (await run("Create b.txt", [plan(b | {"dropped": "no use"}), DONE], yolo=True)).status == "unverified"


async def test_a_plan_survives_a_budget_stop(run):
    stopped = await run("Go on", [plan({"target": "a.txt"}), call("glob", pattern="*")], max_calls=1)
    assert (await run("Continue", [DONE], resume=stopped.end.session)).status == "unverified"


async def test_a_file_must_still_be_what_was_written(run, project, model):
    model.aside = needs("file", "a.txt")
    meddle = say("Done.", before=lambda: project.write("a.txt", "other"))
    end = (await run("Create a.txt", [write("a.txt"), meddle], yolo=True)).end
    assert [(each.state, each.met) for each in end.requirements] == [("stale", False)]


async def test_an_ignored_file_made_by_a_command_counts(run, project, model):
    model.aside = needs("file", "out/a.txt")
    project.write(".gitignore", "out/\n")
    script = [call("bash", command="mkdir out; echo 1 > out/a.txt"), DONE]
    assert (await run("Create out/a.txt", script, yolo=True)).status == "verified"
    assert (await run("Create out/a.txt", [DONE], yolo=True)).status == "unverified"


async def test_the_model_is_not_pressed_about_what_the_user_denied(run, model):
    model.aside = needs("file", "a.txt")
    assert (await run("Create a.txt", [write("a.txt"), say("You said no.")])).status == "unverified"
    assert len(model.requests) == 2


async def test_long_output_must_be_read(project, model):
    model.play(call("bash", command="seq 100000"), DONE, call("bash", command="true"))
    async with Agent.open(project.root, allow_commands=["seq"]) as agent:
        events = await collect(agent, "Count")
        output = events.results[0].output
        assert output.startswith("1\n2\n") and "100000" in output and events.of("runtime_message")
        model.play(call("grep", pattern="^54321$", path=re.search(r"is in (\S+)", output)[1]), DONE)
        events = await collect(agent, allow=False)
    assert events.status == "verified" and "54321" in events.results[-1].output


async def test_a_passing_checks_log_need_not_be_read(run, model, red):
    red.write("test_calc.py", TEST + "        print('noise\\n' * 50000)\n")
    assert (await run("Go on", [FIX, TESTS, DONE], yolo=True)).status == "verified" and len(model.requests) == 3


async def test_the_user_adds_and_waives_requirements(project, model):
    model.aside = needs("file", "a.txt")
    model.play(DONE)
    async with Agent.open(project.root) as agent:
        await agent.ledger.require("command", "test -e mine")
        assert (await collect(agent, "Create a.txt")).status == "unverified"
        project.write("mine", "")
        await agent.ledger.waive("file", "a.txt")
        end = (await collect(agent)).end
    assert (end.status, end.requirements[0].source, end.excused[0].state) == ("verified", "user", "waived")


async def test_waiving_a_running_check_ends_it(project, model):
    model.play(DONE)
    async with Agent.open(project.root, verify="echo begun; sleep 60") as agent:
        async for event in agent.run("Go on"):
            if event.type == "call_progress":
                await agent.ledger.waive("command", "echo begun; sleep 60")
    assert (event.status, event.excused[0].state, len(model.requests)) == ("answered", "waived", 1)


async def test_a_check_that_is_waived_just_before_it_starts_never_runs(project, model, monkeypatch):
    model.play(DONE)
    async with Agent.open(project.root, verify="touch begun") as agent:
        checkpoint = Recorder.begin

        async def meanwhile(*arguments):
            await agent.ledger.waive("command", "touch begun")
            return await checkpoint(*arguments)

        monkeypatch.setattr(Recorder, "begin", meanwhile)
        end = (await collect(agent, "Go on")).end
    assert end.excused[0].state == "waived" and not (project.root / "begun").exists()


async def test_without_a_fingerprint_evidence_still_goes_stale(run, red, monkeypatch):
    monkeypatch.setattr("aries.agents.workspace.workspace.MAX_FILES", 0)
    script = [FIX, TESTS, call("bash", command="echo 'add = max' >> calc.py"), DONE]
    assert (await run("Fix the failing test", script, yolo=True)).status == "unverified"


async def test_a_blocker_ends_the_run(run, model):
    end = (await run("Create a.txt", [call("blocked", reason="No data.")])).end
    assert (end.status, end.reason, len(model.requests)) == ("blocked", "No data.", 1)


@pytest.mark.parametrize(
    "cycle",
    [
        [call("glob", pattern="*")],
        [write("a.txt")],
        [FIX],
        [TESTS],
        [call("glob", pattern="a"), call("glob", pattern="b")],
    ],
    ids=["read", "write", "edit", "failing-check", "pair"],
)
async def test_a_loop_is_warned_and_then_stopped(run, model, red, cycle):
    events = await run("Go on", cycle * 10, yolo=True)
    assert events.status == "unverified" and "loop guard" in events.end.reason
    assert len(model.requests) <= 8 and "repeating" in model.requests[-1].text


async def test_similar_steps_over_many_files_are_no_loop(run, model):
    script = [step for n in range(12) for step in (write(f"{n}.txt"), call("glob", pattern="*.none"))]
    events = await run("Go on", [*script, Reply(text="Over.")], yolo=True)
    assert events.status == "answered" and not events.of("runtime_message")


async def test_a_new_message_does_not_clear_weakened_tests(project, model, red):
    model.aside = needs("tests")
    bend = call("edit_file", path="test_calc.py", search=", 5)", replace=", -1)")
    restore = call("edit_file", path="test_calc.py", search=", -1)", replace=", 5)")
    statuses = []
    async with Agent.open(project.root, yolo=True) as agent:
        for prompt, script in [
            ("Fix the failing test", [bend]),
            ("That is not fixed. Make the tests pass.", []),
            ("continue", []),
            ("Mend the code, and get the tests to pass", [restore, FIX]),
        ]:
            model.play(*script, DONE)
            statuses.append((await collect(agent, prompt)).status)
    assert statuses == ["unverified", "unverified", "unverified", "verified"]


async def test_only_the_users_own_command_meets_it(run, red):
    red.write("check.sh", '[ "$1" = --help ]')
    events = await run("Go on", [call("bash", command="sh check.sh --help"), DONE], verify="sh check.sh", yolo=True)
    assert events.results[0].ok and events.status == "unverified"


@pytest.mark.parametrize("command", ["python3 -m unittest discover -s tests", "cd {}/tests && python3 -m unittest"])
async def test_some_of_the_tests_are_not_the_suite(run, red, command, model):
    model.aside = needs("tests")
    red.write("tests/test_a.py", TEST.replace("from calc ", "from operator "))
    events = await run("Make the tests pass", [call("bash", command=command.format(red.root)), DONE], yolo=True)
    assert events.results[0].ok and events.status == "unverified"


@pytest.mark.parametrize("settings", [{}, {"verify": CHECK}])
async def test_a_needless_cd_to_the_project_costs_no_rerun(run, red, settings):
    script = [FIX, call("bash", command=f"cd {red.root} && {CHECK}"), DONE]
    events = await run("Fix the failing test", script, yolo=True, **settings)
    assert (events.status, reruns(events)) == ("verified", 0)


async def test_data_that_the_same_command_changes_afterwards_makes_it_stale(run, project):
    project.write("n.json", "5")
    project.write("calc.py", "def add(a, b):\n    return int(open('n.json').read())\n")
    project.write("test_calc.py", TEST)
    script = [call("bash", command=f"{CHECK} && echo 6 > n.json"), say("All tests pass.")]
    assert (await run("Go on", script, yolo=True)).status == "unverified"
