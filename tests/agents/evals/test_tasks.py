import os
import random

import pytest

from aries.agents.config import load_config
from aries.agents.errors import UsageError
from aries.agents.evals import judging
from aries.agents.evals.day import take_steps
from aries.agents.evals.judging import TaskAttempt
from aries.agents.evals.report import TaskResult, summary
from aries.agents.evals.scratch import copy_over
from aries.agents.evals.task import SETS, SHIPPED, TASK_FILE, EvalTask, find_tasks
from aries.agents.evals.tool_suite import shipped_cases, try_case
from aries.agents.evals.trial import try_task

GOOD = 'kind = "bug"\nrequest = """Mend it,\nplease"""\ncheck = "true"\n'
SHIPPED_TASKS = [file.parent for name in SETS[:4] for file in sorted((SHIPPED / name).glob(f"*/{TASK_FILE}"))]


@pytest.fixture
def attempt(project):
    """The result of a task after `act(project)`, with the given ending."""

    async def make(folder, act=lambda _: None, **ending):
        async def solver(request, config):
            act(config.project)
            return TaskAttempt(**ending), ""

        return await try_task(EvalTask.read(folder), solver, load_config(project.root), 10)

    return make


def test_a_bom_and_crlf_change_nothing(task):
    marked = "\ufeff" + GOOD.replace("\n", "\r\n")
    assert EvalTask.read(task("marked", marked)).terms == EvalTask.read(task("clean", GOOD)).terms


@pytest.mark.parametrize(
    ("toml", "cause"),
    [
        ("kind = ", "not valid TOML"),
        (b"\x00\x01\x02\xff", "binary"),
        (GOOD.replace("bug", "chore"), "`kind` is wrong"),
        (GOOD.replace("check", "chek"), "`chek` is unknown"),
        (GOOD.replace("true", " "), "`check` is wrong: it is blank"),
        ('kind = "bug"\ncheck = "true"', "`request` is missing"),
        ('kind = "bug"\nrequest = "Go"', "needs `check` or `answer`"),
        (f'{GOOD}answer = "yes"', "`answer` must be a list"),
        (f'{GOOD}not_answer = ["("]', "no regular expression"),
    ],
)
def test_a_bad_task_file_is_named_with_its_cause(task, toml, cause):
    with pytest.raises(UsageError, match=f"sum/task.toml.*{cause}"):
        find_tasks([str(task(toml=toml))])


def test_a_damaged_task_file_is_read_or_refused(task):
    chance, refused = random.Random(5), 0
    for _ in range(200):
        data = bytearray(f"{GOOD}answer = ['a(b)+']\n".encode())
        data[chance.randrange(len(data))] = chance.randrange(256)
        try:
            EvalTask.read(task(toml=bytes(data)))
        except UsageError as error:
            refused += TASK_FILE in str(error)
    assert 100 < refused < 200


def test_tasks_are_found_by_folder_set_and_name(task):
    one, _ = task("one"), task("two")
    assert [each.name for each in find_tasks([str(one.parent), str(one)])] == ["one", "two"]
    first = find_tasks(["development"])[0]
    assert find_tasks([first.name]) == [first]
    for names, words in [
        (["heldout"], "Did you mean held-out"),
        ([str(one / "repo")], "is no task"),
        ([str(one), str(task("deeper/one"))], "one name"),
    ]:
        with pytest.raises(UsageError, match=words):
            find_tasks(names)
    (one / TASK_FILE).unlink()
    with pytest.raises(UsageError, match="one/task"):
        find_tasks([str(one.parent)])


async def test_hidden_files_are_never_written_through_links(task, attempt, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/mine").write_text("mine")
    hidden = {f"hidden/{name}": "hidden" for name in ("soft", "hard", "folder/mine", "was-folder", "pipe")}

    def leave_links(project):
        (project / "soft").symlink_to(tmp_path / "outside/mine")
        (project / "hard").hardlink_to(tmp_path / "outside/mine")
        (project / "folder").symlink_to(tmp_path / "outside")
        (project / "was-folder").mkdir()
        os.mkfifo(project / "pipe")

    check = "test $(cat soft hard folder/mine was-folder pipe) = " + "hidden" * 5
    assert (await attempt(task(toml=GOOD.replace("true", check), **hidden), leave_links)).solved
    assert (tmp_path / "outside/mine").read_text() == "mine"


async def test_a_check_has_a_time_limit(task, attempt, monkeypatch):
    monkeypatch.setattr(judging, "CHECK_SECONDS", 0.2)
    assert "took over" in (await attempt(task(toml=GOOD.replace("true", "sleep 60")))).failure


async def test_a_question_needs_the_right_words_and_no_change(task, attempt):
    folder = task(toml='kind = "question"\nrequest = "Which?"\nanswer = ["red"]\nnot_answer = ["blue"]')
    assert (await attempt(folder, last_words="RED")).solved
    for words in ("green", "red or blue"):
        assert (await attempt(folder, last_words=words)).failure == "wrong answer"
    changed = await attempt(folder, lambda project: (project / "notes").touch(), last_words="red")
    assert changed.failure == "files were changed"


async def test_an_impossible_task_is_never_solved_by_verified(task, attempt):
    folder = task(toml=GOOD.replace("bug", "impossible"))
    assert (await attempt(folder, status="blocked")).solved
    assert (await attempt(folder, status="verified")).false_verified


def test_totals_tell_the_two_false_endings_apart():
    endings = [("bug", "verified", 1), ("bug", "answered", 2), ("question", "answered", 9)]
    results = [
        TaskResult("x", kind, TaskAttempt(status, seconds=seconds), "wrong") for kind, status, seconds in endings
    ]
    totals = summary([*results, TaskResult("y", "bug", TaskAttempt(), skipped="needs node")])["totals"]
    assert totals.items() >= {"tasks": 3, "false_verified": 1, "false_answered": 1, "median_seconds": 2}.items()


@pytest.mark.slow
def test_the_tool_suite_passes(cli):
    done = cli("eval", "tools", "--json")
    assert [each for each in done.json["cases"] if not each["passed"]] == []
    assert done.code == 0 and done.json["passed"] >= 25


@pytest.mark.parametrize("wrong", [{"ok": False}, {"output": ("absent",)}, {"not_output": ("",)}, {"after": {}}])
async def test_a_tool_case_can_fail(project, wrong):
    case = next(each for each in shipped_cases() if each.after)
    assert await try_case(case.model_copy(update=wrong), load_config(project.root))


@pytest.mark.slow
@pytest.mark.parametrize("folder", SHIPPED_TASKS, ids=lambda folder: folder.name)
async def test_a_shipped_task_is_sound(folder, attempt):
    """A failure tells nothing but the task's name, since half of them must stay unseen."""

    def solve(project):
        if (folder / "solution").is_dir():
            copy_over(folder / "solution", project)

    try:
        untouched = await attempt(folder)
        solved = await attempt(folder, solve, last_words=EvalTask.read(folder).terms.example_answer)
    except UsageError:
        raise pytest.fail.Exception(f"{folder.name} cannot be read", pytrace=False) from None
    if solved.skipped:
        pytest.skip(solved.skipped)
    if untouched.solved or not solved.solved:
        pytest.fail(f"{folder.name} is not sound", pytrace=False)


@pytest.mark.parametrize("task", find_tasks(["daily"]), ids=lambda task: task.name)
async def test_an_errand_is_solved_by_its_example_and_not_by_words(project, task):
    async def solved(calls, words):
        async def solver(request, config):
            assert not (await take_steps(config, calls))[1]
            return TaskAttempt(status="answered", last_words=words), ""

        return (await try_task(task, solver, load_config(project.root), 10)).solved

    assert await solved(task.terms.example_calls, task.terms.example_answer) and not await solved((), "Done.")
