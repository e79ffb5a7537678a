"""What the experiment on the merged project lets through, and what it asks."""

import pytest

from aries.agents.config import load_config
from aries.agents.scheduling.model import Order
from support.crew import split
from support.harness import BUGGY, CHECK, TEST
from support.scripted_model import call, needs, review, say

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("database", ["sqlite"], indirect=True)]

SOUND = BUGGY.replace("a - b", "a + b")
TEAMMATES_TEST = "import unittest\n\n\nclass Mul(unittest.TestCase):\n    def test_mul(self):\n        self.fail()\n"
LOOK = {"text": "Look", "kind": "review"}
OVER = say("Over.")


def edit(path, old, new):
    return call("edit_file", path=path, search=old, replace=new)


FIX = edit("calc.py", "a - b", "a + b")
REFACTOR = edit("calc.py", "a + b", "b + a")
BREAK = edit("calc.py", "a + b", "a * b")
EXPECT_A_PRODUCT = edit("test_calc.py", "3), 5)", "3), 6)")


@pytest.fixture
def coder(crew, model, project, configure):
    """One coder's subgoal on `source`. Every question is allowed, and its preview kept in `coder.asked`."""

    async def coder(source, *script, check="", **options):
        project.write("calc.py", source)
        project.write("test_calc.py", TEST)
        model.play(split({"text": "Work on add", "check": check}, LOOK), say("."))
        model.play_to("Work on add", *script, OVER)
        tree = await crew.do("Go", **options or {"yolo": True})
        while questions := await crew.service.questions(None):
            coder.asked += [
                each.preview.text.partition("\n")[2] for each in questions if each.goal == tree.children[0].goal.id
            ]
            await crew.answer()
            tree = await crew.work(tree.goal.id)
        coder.parent = tree
        return tree.children[0]

    configure("goals.replans = 0")
    coder.asked = []
    return coder


async def test_a_refactoring_is_merged_and_is_unproven_as_is_its_parent(coder, project):
    subgoal = await coder(SOUND, REFACTOR)
    assert "b + a" in project.read("calc.py")
    assert [(each.status, each.goal.outcome.unproven) for each in (subgoal, coder.parent)] == [("answered", True)] * 2


@pytest.mark.parametrize(
    ("source", "script", "found"),
    [
        (SOUND, [BREAK], "broken"),
        (BUGGY, [edit("test_calc.py", "3), 5)", "3), -1)")], "bent"),
        (SOUND, [BREAK, EXPECT_A_PRODUCT], "changed_tests"),
    ],
)
async def test_a_change_that_breaks_or_bends_a_test_is_not_merged(coder, project, source, script, found):
    subgoal = await coder(source, *script)
    assert subgoal.status == "unverified" and "test_add" in getattr(subgoal.goal.outcome.proof, found)[0]
    assert (project.read("calc.py"), project.read("test_calc.py")) == (source, TEST)


async def test_an_expectation_may_change_if_the_task_calls_for_it(coder, model, project):
    model.aside = review(tests_may_change=True)
    assert (await coder(SOUND, BREAK, EXPECT_A_PRODUCT)).status == "answered"
    assert "a * b" in project.read("calc.py") and "3), 6)" in project.read("test_calc.py")


@pytest.mark.parametrize("options", [{"yolo": True}, {"mode": "auto-edit"}], ids=["yolo", "asking"])
async def test_a_check_that_a_model_wrote_does_not_stand_in_for_the_tests(coder, project, options):
    subgoal = await coder(SOUND, BREAK, check="test -s calc.py", **options)
    assert subgoal.status == "unverified" and project.read("calc.py") == SOUND


async def test_a_teammates_failing_test_does_not_stop_a_change_that_a_test_shows(coder, project):
    project.write("test_mul.py", TEAMMATES_TEST)
    subgoal = await coder(BUGGY, FIX)
    proof = subgoal.goal.outcome.proof
    assert subgoal.status == "verified" and project.read("calc.py") == SOUND
    assert "test_add" in proof.shown_by[0] and "test_mul" in proof.already_failing[0]


async def test_nor_does_one_that_came_while_the_coder_saw_all_tests_pass(coder, model, project):
    model.aside = needs("tests")
    finish = say("The tests pass.", before=lambda: project.write("test_mul.py", TEAMMATES_TEST))
    subgoal = await coder(BUGGY, FIX, call("bash", command=CHECK), finish)
    assert subgoal.status == "verified" and project.read("calc.py") == SOUND


async def test_but_a_task_to_make_all_tests_pass_is_held_to_that(coder, model, project):
    project.write("test_mul.py", TEAMMATES_TEST)
    model.aside = needs("tests")
    assert (await coder(BUGGY, FIX)).status == "unverified" and project.read("calc.py") == BUGGY


async def test_the_users_own_check_does_not_hide_what_its_tests_show(coder, project):
    added = TEST.replace("import add", "import twice").replace("add(2, 3), 5", "twice(2), 4")
    script = [
        call("bash", command="printf 'def twice(a):\\n    return 2 * a\\n' >> calc.py"),
        call("write_file", path="test_twice.py", content=added),
    ]
    subgoal = await coder(SOUND, *script, verify=CHECK, yolo=True)
    assert subgoal.status == "verified" and [each.target for each in subgoal.goal.outcome.requirements] == [CHECK]


async def test_the_users_check_guards_a_merge_in_the_folder_where_they_gave_it(crew, model, project, configure):
    configure("goals.replans = 0")
    project.write("pkg/calc.py", BUGGY)
    project.write("pkg/test_calc.py", TEST)
    project.write("pkg/limit.sh", "! grep -q 'a + b' calc.py\n")
    project.commit_all()
    model.play(split({"text": "Work on add", "check": CHECK}, LOOK), say("."))
    model.play_to("Work on add", FIX, OVER)
    config = load_config(project / "pkg", yolo=True, verify="sh limit.sh")
    tree = await crew.work((await crew.service.add(config, Order("Go"))).id)
    assert tree.children[0].status == "unverified" and project.read("pkg/calc.py") == BUGGY


@pytest.mark.parametrize(
    ("script", "check"),
    [([FIX], ""), ([FIX, call("bash", command=CHECK)], ""), ([FIX], CHECK)],
    ids=["found", "run by the coder", "written by the parent"],
)
async def test_the_tests_are_asked_about_once_for_the_worktree_and_the_merge(coder, script, check):
    subgoal = await coder(BUGGY, *script, check=check, mode="auto-edit")
    assert subgoal.status == "verified" and len(coder.asked) == 1, coder.asked


async def test_a_check_that_may_have_effects_asks_again_only_without_a_sandbox(coder, tools):
    check = "python3 -c 'import calc; assert calc.add(2, 3) == 5'"
    subgoal = await coder(BUGGY, FIX, check=check, mode="auto-edit", allow_commands=["python3 -m"])
    times = 1 if (await tools.box.sandbox.status()).active else 2
    assert subgoal.status == "verified" and coder.asked == [check] * times


async def test_a_refused_check_is_not_run_by_the_experiment(crew, model, project, tmp_path, configure):
    configure("sandbox.enabled = false")
    project.plant_bug()
    model.play(split({"text": "Mend add", "check": f"touch {tmp_path}/ran"}, LOOK), say("."))
    model.play_to("Mend add", FIX, OVER)
    tree = await crew.do("Go", mode="auto-edit")
    while await crew.service.questions(None):
        await crew.answer(allow=False)
        tree = await crew.work(tree.goal.id)
    assert tree.children[0].status == "unverified" and not (tmp_path / "ran").exists()


async def test_a_review_is_paid_from_the_goals_budget(crew, model, configure):
    configure('[models."openai/scripted"]\ninput_price = 1.0\noutput_price = 1.0')
    model.aside = review(work_asked=False)
    model.play(say("So it is."))
    tree = await crew.do("Explain it", model="openai/scripted", max_cost=5)
    costs = {each.type: each.cost for each in await crew.store.events(tree.goal.session) if hasattr(each, "cost")}
    assert costs["review"] > 0 and tree.spent["max_cost"] == pytest.approx(costs["review"] + costs["model_reply"])
