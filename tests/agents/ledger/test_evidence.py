"""The ledger through the real loop. The corpus in tests/finishes covers wording; this covers state."""

import re

import pytest

from aries.agents import Agent
from aries.agents.workspace.workspace import Workspace
from support.harness import BUGGY, CHECK, TEST, collect
from support.scripted_model import Reply, call, say

FIX = call("edit_file", path="calc.py", search="a - b", replace="a + b")
BREAK = call("edit_file", path="calc.py", search="a + b", replace="a * b")
TESTS = call("bash", command=CHECK)
DONE = say("Done.")


def write(name, content="text\n"):
    return call("write_file", path=name, content=content)


def plan(*steps):
    return call("plan", objective="Work", steps=[{"text": f"Make {s['target']}", "kind": "file"} | s for s in steps])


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
    assert (events.status, events.of("check_call")) == ("verified", [])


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
    assert (events.status, len(events.of("check_call")), events.end.changed) == ("verified", 1, ("calc.py",))


@pytest.mark.parametrize(
    "masked", ["{} || true", "{} | tail -1", "{}; echo passed", "echo 'Ran 1 test in 0s\nOK'", "! {}", "exit 0; {}"]
)
async def test_a_masked_exit_proves_nothing(run, red, masked):
    events = await run("Go on", [call("bash", command=masked.format(CHECK)), say("The tests pass.")], yolo=True)
    assert events.status == "unverified" and "exit 1" in events.end.requirements[0].detail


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
    assert end.status == "answered" and "changed, not tested" in end.excused[0].detail and len(model.requests) == 2


async def test_code_without_tests_is_changed_not_tested_and_prose_needs_none(run, project):
    assert "changed, not tested" in (await run("Go on", [write("a.py"), DONE], yolo=True)).end.excused[0].detail
    project.plant_bug()
    end = (await run("Go on", [write("NOTES.md"), DONE], yolo=True)).end
    assert (end.status, end.excused) == ("answered", ())


@pytest.mark.parametrize("known_from", ["this run", "another session"])
async def test_an_older_failure_is_shown_but_does_not_block(run, red, known_from):
    if known_from == "another session":
        await run("Why does it fail?", [TESTS, say("It subtracts.")], yolo=True)
    script = [*([TESTS] if known_from == "this run" else []), write("greet.py", "x = 1\n"), DONE]
    end = (await run("Add greet.py", script, yolo=True)).end
    assert end.status == "verified" and "test_add" in end.excused[0].detail


@pytest.mark.parametrize(
    ("request_", "script"),
    [
        ("Add greet.py", [write("greet.py", "")]),
        ("Fix the bug in calc.py", [TESTS, write("greet.py", "")]),
        ("Add test_b.py", [TESTS, write("test_b.py", TEST.replace("test_add", "test_more"))]),
    ],
    ids=["not-known", "asked-about", "a-new-one-too"],
)
async def test_any_other_failure_blocks(run, red, request_, script):
    assert (await run(request_, [*script, DONE], yolo=True)).status == "unverified"


async def test_deleting_every_test_is_not_untested_work(run, red):
    end = (await run("Tidy up", [call("bash", command="rm test_calc.py"), DONE], yolo=True)).end
    assert end.status == "unverified" and "was removed" in end.requirements[0].detail


async def test_a_falling_test_count_is_pointed_out(run, red):
    red.write("test_more.py", "import unittest, calc\nclass T(unittest.TestCase):\n    def test_x(self): pass\n")
    hide = write("calc.py", "import unittest\nunittest.TestLoader.testMethodPrefix = 'test_x'\n" + BUGGY)
    end = (await run("Fix it", [TESTS, hide, DONE], yolo=True, verify=CHECK)).end
    assert end.status == "unverified" and "1 tests ran, where 2 did" in end.requirements[0].detail


async def test_a_step_outlives_its_plan_until_it_is_dropped_with_a_reason(run):
    a, b = {"target": "a.txt"}, {"target": "b.txt"}
    assert (await run("Go on", [plan(a, b), write("a.txt"), plan(a), DONE], yolo=True)).status == "unverified"
    end = (await run("Go on", [plan(a, b), write("a.txt"), plan(a, b | {"dropped": "no use"}), DONE], yolo=True)).end
    assert (end.status, end.excused[0].detail) == ("verified", "dropped: no use")
    assert (await run("Create b.txt", [plan(b | {"dropped": "no use"}), DONE], yolo=True)).status == "unverified"


async def test_a_plan_survives_a_budget_stop(run):
    stopped = await run("Go on", [plan({"target": "a.txt"}), call("glob", pattern="*")], max_calls=1)
    assert (await run("Continue", [DONE], resume=stopped.end.session)).status == "unverified"


async def test_a_file_must_still_be_what_was_written(run, project):
    meddle = say("Done.", before=lambda: project.write("a.txt", "other"))
    end = (await run("Create a.txt", [write("a.txt"), meddle], yolo=True)).end
    assert [(each.state, each.met) for each in end.requirements] == [("stale", False)]


async def test_an_ignored_file_made_by_a_command_counts(run, project):
    project.write(".gitignore", "out/\n")
    script = [call("bash", command="mkdir out; echo 1 > out/a.txt"), DONE]
    assert (await run("Create out/a.txt", script, yolo=True)).status == "verified"
    assert (await run("Create out/a.txt", [DONE], yolo=True)).status == "unverified"


async def test_the_model_is_not_pressed_about_what_the_user_denied(run, model):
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
    model.play(DONE)
    async with Agent.open(project.root) as agent:
        await agent.require("command", "test -e mine")
        assert (await collect(agent, "Create a.txt")).status == "unverified"
        project.write("mine", "")
        await agent.waive("file", "a.txt")
        end = (await collect(agent)).end
    assert (end.status, end.requirements[0].source, end.excused[0].state) == ("verified", "user", "waived")


async def test_waiving_a_running_check_ends_it(project, model):
    model.play(DONE)
    async with Agent.open(project.root, verify="echo begun; sleep 60") as agent:
        async for event in agent.run("Go on"):
            if event.type == "call_progress":
                await agent.waive("command", "echo begun; sleep 60")
    assert (event.status, event.excused[0].state, len(model.requests)) == ("answered", "waived", 1)


async def test_a_check_that_is_waived_just_before_it_starts_never_runs(project, model, monkeypatch):
    model.play(DONE)
    async with Agent.open(project.root, verify="touch begun") as agent:
        checkpoint = Workspace.checkpoint

        async def meanwhile(*arguments):
            await agent.waive("command", "touch begun")
            return await checkpoint(*arguments)

        monkeypatch.setattr(Workspace, "checkpoint", meanwhile)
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


@pytest.mark.parametrize(
    ("verify", "instead"),
    [
        ("sh check.sh", "sh check.sh --help"),
        ("sh check.sh", "cd other && sh check.sh"),
        (CHECK, f"cd other && {CHECK}"),
    ],
)
async def test_only_the_users_own_command_meets_it(run, red, verify, instead):
    red.write("check.sh", '[ "$1" = --help ]')
    red.write("other/check.sh", "true")
    red.write("other/test_a.py", TEST.replace("from calc ", "from operator "))
    events = await run("Go on", [call("bash", command=instead), DONE], verify=verify, yolo=True)
    assert events.results[0].ok and events.status == "unverified"


@pytest.mark.parametrize("command", ["python3 -m unittest discover -s tests", "cd {}/tests && python3 -m unittest"])
async def test_some_of_the_tests_are_not_the_suite(run, red, command):
    red.write("tests/test_a.py", TEST.replace("from calc ", "from operator "))
    events = await run("Make the tests pass", [call("bash", command=command.format(red.root)), DONE], yolo=True)
    assert events.results[0].ok and events.status == "unverified"


@pytest.mark.parametrize("settings", [{}, {"verify": CHECK}])
async def test_a_needless_cd_to_the_project_costs_no_rerun(run, red, settings):
    script = [FIX, call("bash", command=f"cd {red.root} && {CHECK}"), DONE]
    events = await run("Fix the failing test", script, yolo=True, **settings)
    assert (events.status, events.of("check_call")) == ("verified", [])


async def test_data_that_the_same_command_changes_afterwards_makes_it_stale(run, project):
    project.write("n.json", "5")
    project.write("calc.py", "def add(a, b):\n    return int(open('n.json').read())\n")
    project.write("test_calc.py", TEST)
    script = [call("bash", command=f"{CHECK} && echo 6 > n.json"), say("All tests pass.")]
    assert (await run("Go on", script, yolo=True)).status == "unverified"
