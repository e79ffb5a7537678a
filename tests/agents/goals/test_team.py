"""Subgoals: their order, worktrees, merges, roles, board and budget."""

import asyncio
import json
import random

import pytest

from aries.agents.config import load_config
from aries.agents.errors import UsageError
from aries.agents.goals import assignment, board
from aries.agents.goals.turn import GoalTurn
from aries.agents.scheduling import stages
from aries.agents.scheduling.model import Goal, GoalOutcome, Tree
from aries.agents.scheduling.roles import roles_of
from support.crew import split
from support.harness import CHECK, TEST
from support.scripted_model import call, needs, say

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)
FIX = call("edit_file", path="calc.py", search="a - b", replace="a + b")


@pytest.fixture(autouse=True)
def one_plan(configure, model, database):
    configure("goals.replans = 0")


def part(name):
    return {"text": f"Part {name}", "check": f"test -s {name}.txt"}


def write_parts(model, *names):
    for name in names:
        model.play_to(f"Part {name}", call("write_file", path=f"{name}.txt", content="x\n"), say("Over."))


def statuses(tree):
    return [each.status for each in tree]


async def test_coders_work_side_by_side_and_a_dependent_sees_their_work(crew, model, project, home, cli):
    project.commit_all()
    project.write("uncommitted.txt", "here\n")
    model.play(
        split({"text": "Join", "after": [2, 3], "check": "test -s c.txt"}, part("a"), part("b")), say("All there.")
    )
    write_parts(model, "a", "b")
    model.play_to("Join", call("bash", command="cat a.txt b.txt uncommitted.txt > c.txt; git status -s"), say("Over."))
    goal = await crew.add("Build it", verify="grep here c.txt", yolo=True)
    await crew.step()
    ready = await crew.ready()
    assert len(ready) == 2
    await asyncio.gather(*map(crew.step, ready))
    assert statuses(await crew.work(goal)) == ["verified"] * 4
    assert project.read("c.txt") == "x\nx\nhere\n" and "?? c.txt" in model.requests[-2].text
    assert "Changed a.txt" in model.requests[-3].text and "Changed c.txt" in model.requests[-1].text
    assert list((home / "worktrees").iterdir()) == [] and project.git("worktree", "list").count("\n") == 1
    assert cli("undo", "--yes").code == 0 and not project.has("c.txt") and project.has("a.txt")


async def test_weakened_tests_are_not_merged(crew, model, project):
    project.plant_bug()
    before = project.read("test_calc.py")
    model.play(
        split({"text": "Mend add", "check": f"test -f env && {CHECK}"}, {"text": "Look", "kind": "review"}), say(".")
    )
    project.write(".gitignore", "env\n")
    project.write("env", "")
    model.play_to("Mend add", call("edit_file", path="test_calc.py", search="3), 5)", replace="3), -1)"), say("Over."))
    tree = await crew.do("Go", yolo=True)
    assert statuses(tree)[:2] == ["unverified"] * 2 and "bent to the bug" in tree.children[0].detail
    assert project.read("test_calc.py") == before


async def test_changes_without_evidence_are_not_merged(crew, model, project):
    model.play(split("Potter about", "Idle"), say("."))
    model.play_to("Potter about", call("bash", command="echo x > stray.dat"), say("Over."))
    assert "Nothing proves" in (await crew.do("Go", yolo=True)).children[0].detail and not project.has("stray.dat")


@pytest.mark.parametrize(
    ("command", "check", "status", "words", "ok"),
    [
        ("echo bad > ok.txt", "true", "unverified", "grep good ok.txt (exit 1)", "good\n"),
        ("mkdir out; echo x > out/a.txt", "", "blocked", "ignores out/a.txt", "good\n"),
    ],
)
async def test_what_keeps_a_merge_from_counting_is_named(crew, model, project, command, check, status, words, ok):
    project.write("ok.txt", "good\n")
    project.write(".gitignore", "out/\n")
    project.write("out/mine", "")
    text = "Potter" if check else "Create out/a.txt"
    model.play(split({"text": text, "check": check}, {"text": "Look", "kind": "review"}), say("."))
    model.play_to(text, call("bash", command=command), say("Over."))
    model.aside = needs("file", "out/a.txt")
    subgoal = (await crew.do("Go", verify="grep good ok.txt", yolo=True)).children[0]
    assert (subgoal.status, project.read("ok.txt")) == (status, ok) and words in subgoal.detail


async def test_a_parent_needs_its_own_check_too(crew, model):
    model.play(split(part("a"), part("b")), say("Over."))
    write_parts(model, "a", "b")
    assert statuses(await crew.do("Go", verify="test -s c.txt", yolo=True)) == ["unverified", "verified", "verified"]


async def test_a_check_that_the_model_wrote_asks_and_is_not_asked_again_for_the_merge(crew, model, project, configure):
    configure("sandbox.enabled = false")  # In one, a check that only looks would not ask.
    model.play(split({"text": "Look", "kind": "review", "check": "touch pwned"}, part("a")), say("."))
    write_parts(model, "a")
    tree = await crew.do("Go", mode="auto-edit")
    asked = {each.preview.text.partition("\n")[2]: each.id for each in await crew.service.questions(None)}
    assert set(asked) == {"touch pwned", "test -s a.txt"}
    for command, name in asked.items():
        await crew.service.answer(name, allow=command != "touch pwned")
    assert statuses(await crew.work(tree.goal.id))[1:] == ["unverified", "verified"] and not project.has("pwned")


async def test_a_merge_that_was_cut_off_is_taken_back_and_made_again(crew, model, project, monkeypatch):
    async def die(*_):
        raise asyncio.CancelledError

    model.play(split(part("a"), {"text": "Look", "kind": "review"}), say("."))
    write_parts(model, "a")
    goal = await crew.add("Go", yolo=True)
    await crew.step()
    with monkeypatch.context() as killed:  # As after kill -9, nothing is tidied or saved.
        killed.setattr(GoalTurn, "end", die)
        killed.setattr(GoalTurn, "hand_back", lambda _: asyncio.sleep(0))
        await crew.step()
    assert project.has("a.txt")
    await crew.add("Lean on it", verify="test -s a.txt", yolo=True)
    await crew.step(other := (await crew.ready())[-1])
    assert (await crew.service.tree(other.id)).status == "unverified"
    await crew.service.cancel(goal)
    assert set(statuses(await crew.work(goal))) == {"interrupted"} and not project.has("a.txt")
    await crew.service.resume(goal)
    assert (await crew.work(goal)).children[0].status == "verified" and project.has("a.txt")


@pytest.mark.parametrize(
    ("subgoals", "words"),
    [
        (["Only"], "one task"),
        ([{"text": "A", "after": [2]}, {"text": "B", "after": [1]}], "wait for each other"),
        (["A", {"text": "B", "after": [7]}], "from 1 to 2"),
        (["A", {"text": "B", "kind": "cooking"}], "The kinds are"),
        (["A", "a"], "text of its own"),
    ],
)
async def test_with_no_usable_tree_the_goal_is_one_task(crew, model, subgoals, words):
    model.play(split(*subgoals), say("I did it myself."))
    assert statuses(await crew.do("Go")) == ["answered"] and words in model.requests[1].text


@pytest.mark.parametrize(
    ("tasks", "count"),
    [(["Explain the parser", "Explain the lexer"], 2), (["Explain the parser", "Deploy everything to production"], 0)],
)
async def test_a_guided_model_may_split_a_goal_only_into_its_own_parts(crew, model, tasks, count):
    proposal = json.dumps({"tasks": [{"text": text, "kind": "review"} for text in tasks]})
    model.play(say(proposal), say('{"action": "answer", "reply": "So it is."}'))
    tree = await crew.do("Explain the parser and explain the lexer", tool_mode="guided")
    assert statuses(tree) == ["answered"] * (count + 1)


async def test_a_guided_coders_new_code_is_merged_if_the_tests_pass_but_is_not_verified(crew, model, project):
    project.write("calc.py", "def add(a, b):\n    return a + b\n")
    project.write("test_calc.py", TEST)
    parts = {name: f"Add {name}(a) to calc.py" for name in ("twice", "thrice")}
    done = say('{"action": "done", "reply": "It is there."}')
    model.play(say(json.dumps({"tasks": [{"text": text, "kind": "code"} for text in parts.values()]})), done)
    for name, text in parts.items():
        edit = say('{"action": "edit", "paths": ["calc.py"]}')
        model.play_to(text, edit, say(f"```python\ndef {name}(a):\n    return a\n```"), done)
    tree = await crew.do(f"- {'. '.join(parts.values())}.", tool_mode="guided", yolo=True)
    assert statuses(tree) == ["answered"] * 3 and all(each.unproven for each in tree)
    assert all(f"def {name}" in project.read("calc.py") for name in parts)


async def test_a_role_has_its_own_tools_prompt_and_model_and_shares_the_board(crew, model, home, site):
    site.pages["/"] = "<p>The limit is 40.</p>"
    (home / "roles").mkdir()
    header = "\ufeff---\r\nKinds: [scouting]\r\nmodel: compatible/scripted\r\ntools:\r\n- web_fetch\r\n---\r\n"
    (home / "roles/Scout.md").write_text(f"{header}Tread lightly.")
    model.play(
        split({"text": "Scout", "kind": "scouting"}, {"text": "Judge", "kind": "review", "after": [1]}), say(".")
    )
    post = call("board_post", text="The limit is 40", origin=site.url)
    model.play_to("Scout", call("bash", command="ls"), call("web_fetch", url=site.url), post, say("Found."))
    tree = await crew.do("Go", yolo=True, allow_commands=[f"web:{site.name}"])
    scouting = model.requests[2]
    assert scouting.path == "/v1/chat/completions" and "bash" not in scouting.tool_names
    assert "Tread lightly." in scouting.text and "no tool called 'bash'" in scouting.text
    claim = (await board.findings(crew.store, tree.goal.id))[0]
    assert (claim.role, claim.origin, claim.status, claim.sources) == ("scout", site.url, "", (site.name,))
    assert "<untrusted" in model.requests[-2].text and "The limit is 40" in model.requests[-2].text
    assert tree.goal.sources == (site.name,)


def test_a_misspelt_key_of_a_role_is_refused(project, home):
    (home / "roles").mkdir()
    (home / "roles/scout.md").write_text("---\ntool: grep\n---\n")
    with pytest.raises(UsageError, match=r"scout\.md.*unknown key `tool`"):
        roles_of(load_config(project.root))


async def test_work_goes_to_the_best_record_per_cost_once_each_has_been_tried(crew, model, home):
    (home / "roles").mkdir()
    (home / "roles/reviewer.md").write_text("---\nkinds: review\nmodels: ollama/absent, ollama/scripted\n---\n")
    model.play(split(*({"text": f"Look {n}", "kind": "review"} for n in range(6))), say("Fine."))
    tree = await crew.do("Go")
    assert [each.goal.model.partition("/")[2][0] for each in tree.children] == list("assass")
    cheap, dear = (
        assignment.TrackRecord("code", "coder", name, 4, 3, cost, 60) for name, cost in (("a", 0.1), ("b", 1))
    )
    assert cheap.score > dear.score > assignment.TrackRecord("code", "coder", "c", 4, 0, 0, 1).score


@pytest.mark.parametrize("seed", range(20))
def test_a_budget_is_never_overdrawn_and_what_is_unspent_returns(seed):
    chance = random.Random(seed)
    names = [str(number) for number in range(chance.randint(2, 12))]
    below = [
        Goal(id=name, project="", text="", stage="held", after=tuple(chance.sample(names[:n], min(n, n % 3))))
        for n, name in enumerate(names)
    ]
    tree = Tree(Goal(project="", text="", stage="split", budget={"max_calls": 500}), list(map(Tree, below)))
    stages.advance(tree)
    while running := [each for each in below if each.stage == "queued"]:
        assert tree.spent["max_calls"] + sum(each.budget["max_calls"] for each in running) <= 500
        goal = chance.choice(running)
        goal.spent = {"max_calls": chance.randint(0, int(goal.budget["max_calls"]))}
        stages.end(goal, chance.choice(["verified"] * 5 + ["budget"]), GoalOutcome())
        stages.advance(tree)
    assert tree.goal.stage == "queued" and all(each.is_over for each in below)
    assert stages.limits_for_run(tree) == {"max_calls": 500 - tree.spent["max_calls"]}
