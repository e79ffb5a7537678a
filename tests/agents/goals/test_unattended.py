"""A goal's status, its approvals, and following it from outside."""

import subprocess

import pytest

from aries.agents import Agent
from aries.agents.errors import ConflictError, UsageError
from aries.agents.gate.rules import Rules
from support.crew import split
from support.harness import BUGGY, CHECK, TEST
from support.scripted_model import Reply, call, needs, review, say

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)

LOOK = {"text": "Look", "kind": "review"}
OVER = say("Over.")
FIX = call("edit_file", path="calc.py", search="a - b", replace="a + b")


@pytest.mark.parametrize(
    ("lead", "status"), [([call("write_file", path="a.txt", content="x")], "verified"), ([], "unverified")]
)
async def test_a_failed_part_lowers_the_goal_only_until_it_is_made_good(crew, model, lead, status):
    model.play(split({"text": "Write a", "check": "test -s a.txt"}, LOOK), *lead, OVER)
    model.play_to("Write a", call("write_file", path="a.txt", content="half\n"), call("blocked", reason="No pen."))
    model.play_to("Look", OVER)
    tree = await crew.do("Go", verify="true", yolo=True)
    assert [each.status for each in tree] == [status, "blocked", "answered"] and "+half" in model.requests[-1].text


@pytest.mark.parametrize(("mended", "status"), [("ab", "verified"), ("a", "unverified")])
async def test_the_lead_is_held_to_the_check_of_each_part_that_failed(crew, model, mended, status):
    parts = ({"text": f"Write {name}", "check": f"test -s {name}.txt"} for name in "ab")
    model.play(split(*parts), *(call("write_file", path=f"{name}.txt", content="x") for name in mended), OVER)
    for name in "ab":
        model.play_to(f"Write {name}", call("blocked", reason="No pen."))
    assert (await crew.do("Go", verify="true", yolo=True)).status == status


@pytest.mark.slow
@pytest.mark.parametrize(("teammate", "status"), [([FIX], "verified"), ([], "unverified")])
async def test_a_teammate_can_make_a_part_good_but_tests_that_always_passed_cannot(
    crew, model, project, teammate, status
):
    project.write("calc.py", BUGGY if teammate else BUGGY.replace("a - b", "a + b"))
    project.write("test_calc.py", TEST)
    model.play(split(*({"text": text, "check": CHECK} for text in ("First try", "Second try"))), OVER)
    model.play_to("First try", call("blocked", reason="No pen."))
    model.play_to("Second try", *teammate, OVER)
    assert (await crew.do("Go", verify=CHECK, mode="auto-edit")).status == status


@pytest.mark.slow
@pytest.mark.parametrize("verify", ["", "sh check.sh"])
@pytest.mark.parametrize("breaks", [False, True])
async def test_a_shared_check_that_only_counts_lets_parts_in_unless_more_fail(
    crew, model, project, configure, verify, breaks
):
    configure("goals.replans = 0")
    project.write("check.sh", 'n=$(grep -l 1 *.py | wc -l); echo "  $((3 - n)) passing"; echo "  $n failing"; exit $n')
    for name, value in zip("abc", "112", strict=True):
        project.write(f"{name}.py", f"X = {value}\n")
    model.aside = needs("tests")
    model.play(split(*({"text": f"Mend {name}", "check": "sh check.sh"} for name in "ab")), OVER)
    model.play_to("Mend a", call("write_file", path="c.py" if breaks else "a.py", content=f"X = {2 - breaks}\n"), OVER)
    model.play_to("Mend b", call("write_file", path="b.py", content="X = 2\n"), OVER)
    tree = await crew.do("Go", yolo=True, verify=verify or None)
    assert tree.status == ("unverified" if breaks else "verified") and project.read("c.py") == "X = 2\n", tree.detail
    assert breaks or len(model.requests) == 6


async def test_a_reviewer_is_not_sent_back_for_changing_nothing(crew, model):
    model.play(split(LOOK, {"text": "Read", "kind": "review"}), OVER)
    model.aside = review()
    assert [(each.status, each.goal.runs) for each in (await crew.do("Go")).children] == [("answered", 1)] * 2


async def test_the_lead_is_not_sent_back_to_repeat_a_teammates_errand(crew, model):
    model.play(split({"text": "Note the milk", "kind": "errand"}, LOOK), OVER)
    model.play_to("Note the milk", call("tasks_create", title="Buy milk"), OVER)
    model.play_to("Look", call("blocked", reason="Nothing to see."))
    model.aside = needs("record", "Buy milk")
    assert (await crew.do("Add a task to buy milk", yolo=True)).status == "verified"


@pytest.mark.slow
async def test_parts_that_share_the_users_check_need_not_pass_each_others_tests(crew, model, project):
    for name in ("calc", "sums"):
        project.write(f"{name}.py", BUGGY)
        project.write(f"test_{name}.py", TEST.replace("calc", name))
    check = "python3 -m unittest -q"
    model.play(split(*({"text": f"Mend {name}", "check": check} for name in ("calc", "sums"))), OVER)
    for name in ("calc", "sums"):
        edit = call("edit_file", path=f"{name}.py", search="a - b", replace="a + b")
        model.play_to(f"Mend {name}", edit, call("bash", command=check), OVER)
    tree = await crew.do("Go", verify=check, mode="auto-edit")
    assert [each.status for each in tree] == ["verified"] * 3 and len(model.requests) == 8


@pytest.mark.parametrize("by_rule", [False, True])
async def test_a_goal_whose_action_was_denied_says_so_and_gets_no_tick(crew, model, cli, by_rule):
    model.play(call("write_file", path="b", content="x"), call("bash", command="touch a"), say("I could not."))
    goal = (await crew.do("Go", mode="auto-edit", verify="test -s b", deny_commands=["touch"] * by_rule)).goal.id
    if not by_rule:
        await crew.answer(allow=False)
    assert (await crew.work(goal)).status == "blocked"
    assert "denied: bash touch a" in (shown := cli("goal", "show", goal).stdout) and "✓ Go" not in shown


@pytest.mark.parametrize(("command", "status"), [(CHECK, "verified"), (f"{CHECK}; touch a", "waiting")])
async def test_the_users_own_check_never_asks_but_nothing_rides_on_it(crew, model, project, command, status):
    project.plant_bug()
    model.play(FIX, call("bash", command=command), OVER)
    assert (await crew.do("Go", verify=CHECK, mode="auto-edit")).status == status


@pytest.mark.parametrize("keep", ["goal", "project"])
async def test_a_rule_can_be_kept_and_a_preview_names_the_real_folder(crew, model, project, cli, keep):
    model.play(split("Part a", "Part b"), call("bash", command="make all"), OVER)
    for name in "ab":
        model.play_to(f"Part {name}", call("bash", command="make all"), OVER)
    tree = await crew.do("Go")
    first, second = cli("approvals", "--json").json
    assert first["folder"].endswith(f"{tree.goal.id}/{first['goal']}") and first["folder"] in first["preview"]
    assert cli("approve", first["id"], "nothing").code == 2 and len(await crew.service.questions(None)) == 2
    assert second["id"] in cli("approve", first["id"], "--always", keep).stdout
    assert (await crew.work(tree.goal.id)).goal.is_over
    assert [rule.text for rule in Rules(crew.config).of_project()] == ["make all"] * (keep == "project")


async def test_several_approvals_are_allowed_at_once_and_no_rule_is_made_up(crew, model, cli):
    for name in "ab":
        model.play_to(f"Job {name}", call("bash", command=f"X=1 touch {name}"), OVER)
        await crew.do(f"Job {name}")
    names = [each.id for each in await crew.service.questions(None)]
    with pytest.raises(UsageError, match="No rule can cover"):
        await crew.service.approve(names, crew.config, "goal")
    assert [each["decision"] for each in cli("approve", *names, "--json").json] == ["allowed"] * 2


async def test_a_message_reaches_the_lead_and_its_team_once(crew, model, cli):
    model.play(split(LOOK, {"text": "Read", "kind": "review"}), call("glob", pattern="*"), OVER)
    model.play_to("Look", OVER)
    model.play_to("Read", OVER)
    goal = await crew.add("Go")
    await crew.step()
    assert cli("goal", "tell", goal, "Mind the kettle").code == 0
    assert (await crew.work(goal)).detail == ""
    assert [each.text.count("Mind the kettle") for each in model.requests] == [0, 1, 1, 1, 1]
    with pytest.raises(ConflictError, match="already ended"):
        await crew.service.tell(goal, "Too late", crew.config)


async def test_a_message_that_comes_with_the_answer_is_still_heard(crew, model, cli):
    goal = await crew.add("Go")
    model.play(
        Reply(text="Over.", before=lambda: cli.finish(cli.start("goal", "tell", goal, "And tea"))), say("Tea too.")
    )
    assert (await crew.work(goal)).goal.outcome.answer == "Tea too."


async def test_follow_prints_as_run_does_and_the_diff_applies(crew, model, project, cli):
    project.write("n.txt", "1\r\n2\r\n")
    project.commit_all()
    model.play(
        split({"text": "Mend 1", "check": "grep one n.txt"}, LOOK),
        call("bash", command="echo 3 >> n.txt"),
        say("Both."),
    )
    model.play_to("Mend 1", call("edit_file", path="n.txt", search="1", replace="one"), OVER)
    model.play_to("Look", OVER)
    goal = (await crew.do("Go", verify="grep 3 n.txt", yolo=True)).goal.id
    followed, events = cli("goal", "follow", goal), cli("goal", "follow", goal, "--json").lines
    assert (followed.code, followed.stdout) == (0, "Both.\n")
    assert all(words in followed.stderr for words in ("▸ Mend 1", "edit_file n.txt", "VERIFIED", "Changed: n.txt"))
    assert [each["type"] for each in events].index("run_finished") == len(events) - 1
    result = project.read("n.txt")
    project.write("n.txt", "later\n")
    diff = cli("goal", "diff", goal).stdout
    project.git("checkout", ".")
    subprocess.run(["git", "apply"], input=diff.encode(), cwd=project.root, check=True)
    assert project.read("n.txt") == result and diff.count("+++") == 1


async def test_follow_exits_with_the_goals_status(crew, model, cli):
    model.play(call("blocked", reason="No pen."))
    followed = cli("goal", "follow", (await crew.do("Go")).goal.id)
    assert followed.code == 3 and "No pen." in followed.stderr
    assert cli("goal", "follow", await crew.add("Daily", cron="0 7 * * *")).code == 2


async def test_resume_with_no_id_passes_over_a_goals_session(crew, run, project):
    own = (await run("Hello", [OVER])).end.session
    await crew.do("Go")
    async with Agent.open(project.root, resume="last") as agent:
        assert agent.session.id == own
