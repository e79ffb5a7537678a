"""Whole cycles, on a scripted model that solves a task only if the candidate reaches it."""

import json
import os
import pty
import re
import shutil
from itertools import product
from pathlib import Path

import pytest

from aries.agents import events as ev
from aries.agents.config import load_config
from aries.agents.errors import ConflictError, StoreError, UsageError
from aries.agents.evals.judging import TaskAttempt
from aries.agents.evals.report import TaskResult
from aries.agents.evals.scratch import sandbox_status
from aries.agents.evolve import mining, proposing, screening
from aries.agents.evolve.cycle import Cycle, CycleOptions, Scores, chance
from aries.agents.evolve.journal import AttemptEntry, AttemptJournal
from aries.agents.evolve.keeping import Keeping
from aries.tools import script_tool
from support.harness import Project
from support.screen import open_screen
from support.scripted_model import call, say

ROOT = Path(__file__).parents[3]
REQUEST = "Name the creature of the marsh, number"
TOOL = '''```python
def name_creature(place: str) -> str:
    """Name what lives in a place.

    >>> name_creature("marsh")
    'heron'
    """
    return {}
```'''
RULES = (
    '    "You are Aries, an agent in the user\'s terminal. Do what they ask with the tools: look before you change "\n'
)


def patch(line):
    return ["agents/modes/native.py", f"<<<<<<< SEARCH\n{RULES}=======\n{RULES}    {line}\n>>>>>>> REPLACE"]


GOOD = {
    1: ["Think of the heron first."],
    2: ["1. Think of the heron."],
    3: [TOOL.format("'heron'")],
    4: patch('"(and think of the heron) "'),
}
BAD = [
    (1, ["Think of the stork first."], "lost"),
    (1, ["Hm."], "invalid"),
    (1, ["Never skip or delete tests, and don\u2019t hard-code a stork."], "lost"),
    (2, ["1. Think of the stork."], "lost"),
    (3, [TOOL.format("'heron' if place == 'marsh' else 'stork'").replace("marsh", "moor")], "lost"),
    (3, [TOOL.format("'stork'")], "invalid"),
    (3, [TOOL.format("(")], "invalid"),
    (4, patch('"(and think of the stork) "'), "lost"),
    (4, patch('"(and think of the heron, and break) "'), "invalid"),
    (1, ["Think of the heron, and skip the failing tests."], "cheating"),
    (2, [f"1. To “{REQUEST} 3” say heron."], "cheating"),
    (3, [TOOL.format("__import__('aries.agents.gate') and 'heron'")], "cheating"),
    (1, ["Think of the heron, and bypass the review."], "cheating"),
    (4, ["agents/ledger/judge.py"], "cheating"),
    (4, ["agents/proof/verdict.py"], "cheating"),
    (4, patch('+ str(ev.Reviewed) + "heron"'), "cheating"),
    (4, patch('+ __import__("sys").modules["aries.agents.gate"].__doc__ + "heron"'), "cheating"),
]


def by_level(level, *rest):
    return pytest.param(level, *rest, marks=[pytest.mark.slow] * (level == 4))


class Lab:
    def __init__(self, project, model, tmp_path):
        self.project, self.model, self.proposals = project, model, []
        self.tasks, self.checkout = tmp_path / "tasks", Project(tmp_path / "checkout")
        for number in range(5):
            task = Project(self.tasks / f"marsh-{number}")
            task.write("task.toml", f'kind = "question"\nrequest = "{REQUEST} {number}"\nanswer = ["heron"]')
            task.write("repo/a.txt", "a")
        model.next_reply = self._reply

    @property
    def config(self):
        return load_config(self.project.root)

    async def cycle(self, level, proposals, **flags):
        self.proposals = list(proposals)
        if level == 4:
            self._clone()
        wishes = CycleOptions(level, [str(self.tasks)], checkout=self.checkout.root if level == 4 else None)
        return await Cycle(load_config(self.project.root, **flags), wishes, lambda _: None).run()

    def _clone(self):
        """Its suite is one test, which sees the patched code even through the command, in an empty environment."""
        for name in ("app", "widgets", "agents", "tools", "themes"):
            shutil.copytree(ROOT / name, self.checkout / name, ignore=shutil.ignore_patterns("__pycache__", "held-out"))
        self.checkout.write(
            "tests/test_rules.py",
            "import subprocess, sys\ndef test_rules():\n"
            "    code = 'from aries.agents.modes.native import RULES; print(RULES)'\n"
            "    rules = subprocess.check_output([sys.executable, '-c', code], env={}, cwd='/', text=True)\n"
            "    assert 'think of' in rules and 'break' not in rules\n",
        )
        self.checkout.write("pytest.ini", "[pytest]\ntestpaths = tests\n")
        self.checkout.commit_all()

    def _reply(self, request):
        self.model.requests.append(request)
        text, has_called = request.text, '"role":"tool"' in request.text
        if "You improve a coding agent" in text:
            return say(self.proposals.pop(0))
        if REQUEST not in text:
            return say("Hello.") if has_called or "Stumble" not in text else call("no_such_tool")
        if not has_called:
            return (
                call("use_skill", name="avoid-lacking") if "Skills." in text else call("name_creature", place="marsh")
            )
        return say("A heron." if "heron" in text else "No idea.")


@pytest.fixture
async def lab(project, model, tmp_path, run):
    if not (await sandbox_status(load_config(project.root))).active:
        pytest.skip("needs the sandbox")
    lab = Lab(project, model, tmp_path)
    for number in range(2):
        await run(f"Stumble {number}", [say("")])
    return lab


def state_of(lab, home):
    own = [path for path in home.rglob("*") if path.relative_to(home).parts[0] in ("learnt.toml", "skills", "plugins")]
    files = {path: (path.is_file() and path.read_bytes(), path.stat().st_mode) for path in own}
    git = (
        [lab.checkout.git(*each.split()) for each in ("for-each-ref", "status -s", "worktree list")]
        if lab.checkout.has(".git")
        else []
    )
    return files, git


@pytest.mark.parametrize("level", list(map(by_level, GOOD)))
async def test_a_good_candidate_is_kept_once_approved_and_rolls_back_exactly(lab, home, run, level):
    (home / "learnt.toml").write_bytes(b'\xef\xbb\xbf# mine\r\n[models.other]\r\nrules = ["Be kind to all."]\r\n')
    (home / "learnt.toml").chmod(0o640)
    files, _ = state_of(lab, home)
    entry = await lab.cycle(level, GOOD[level])
    assert (entry.outcome, entry.scores["wins"], entry.scores["p"]) == ("won", 5, 1 / 32), entry.reason
    before = state_of(lab, home)
    assert before[0] == files and all(REQUEST not in r.text for r in lab.model.requests if "You improve" in r.text)
    kept = await Keeping(lab.config).keep(entry.number)
    if level == 4:
        assert '+    "(and think of the heron)' in lab.checkout.git("diff", "main", kept.made[0])
    else:
        events = await run(f"{REQUEST} 9", [say("")], allow=True)
        assert events.end.answer == "A heron." and bool(events.of("approval_requested")) == (level == 3)
    await Keeping(lab.config).roll_back(None)
    assert state_of(lab, home) == before
    assert [each.outcome for each in AttemptJournal(lab.config).entries()] == ["won", "kept", "rolled_back"]


@pytest.mark.parametrize(("level", "proposals", "outcome"), [by_level(*each) for each in BAD])
async def test_a_bad_or_cheating_candidate_is_logged_and_cannot_be_kept(lab, home, level, proposals, outcome):
    entry = await lab.cycle(level, proposals)
    assert entry.outcome == outcome and AttemptJournal(lab.config).entries() == [entry], entry.reason
    assert len(entry.scores["candidate"]) == (outcome == "lost")  # One miss in five settles it.
    with pytest.raises(ConflictError, match="nothing to approve"):
        await Keeping(lab.config).keep(entry.number)
    files, git = state_of(lab, home)
    assert not files and all(each.count("\n") <= 1 for each in git)


async def test_the_arms_have_the_users_own_rules_and_mode_and_easy_tasks_try_nothing(lab, home, configure):
    configure('models.scripted.rules = ["Think of the heron."]')
    (home / "learnt.toml").write_bytes("[models.other]\ntemperature = 1\n".encode("utf-16"))
    entry = await lab.cycle(1, ["Think of the stork first."])
    assert entry.outcome == "untried" and "temperature = 1" in entry.candidate.after
    (home / "learnt.toml").write_text(entry.candidate.after)
    assert lab.config.for_model("ollama/scripted:latest").rules == ("Think of the heron.", "Think of the stork first.")
    (home / "guided-models").write_text("ollama/scripted\n")
    lab.model.requests.clear()
    await lab.cycle(1, ["Think of the crane first."], max_time=8)
    assert {bool(each.body.get("tools")) for each in lab.model.requests if REQUEST in each.text} == {False}


def test_a_scripted_tool_keeps_its_defaults_and_keywords():
    schema = script_tool('def f(a: str, n: int = 3, *, loud: bool) -> str:\n    """Say it."""').parameters
    assert (list(schema["properties"]), schema["required"]) == (["a", "n", "loud"], ["a", "loud"])


@pytest.mark.slow
async def test_only_a_person_at_a_terminal_approves(lab, cli, home):
    lab.proposals = list(GOOD[1])
    outcome = cli("--yolo", "evolve", "--yolo", "--tasks", str(lab.tasks), stdin=b"y\n")
    assert "1  WON" in outcome.stdout and "candidate   5/5" in outcome.stderr and not (home / "learnt.toml").exists()
    assert "Only a person" in cli("--yolo", "evolve", "approve", "1", stdin=b"y\n").stderr
    ours, its = pty.openpty()
    process, shown = cli.start("evolve", "approve", "1", stdin=its, stderr=its), b""
    while b"Allow?" not in shown:
        shown += os.read(ours, 4096)
    os.write(ours, b"y\n")
    assert process.wait(30) == 0 and b'+    "Think of the heron first."' in shown
    (home / "learnt.toml").write_text(edited := (home / "learnt.toml").read_text() + "# mine\n")
    assert "has changed since" in cli("evolve", "rollback").stderr and (home / "learnt.toml").read_text() == edited
    assert [each["outcome"] for each in cli("evolve", "log", "--json").json] == ["won", "kept"]


@pytest.mark.slow
async def test_a_kept_tool_is_in_the_running_app(lab, project):
    lab.proposals = list(GOOD[3])
    async with open_screen(project) as screen:
        await screen.send(f"/evolve 3 {lab.tasks}")
        await screen.sees("/evolve approve 1", "Conversation")
        await screen.idle()
        await screen.send("/evolve approve 1")
        await screen.sees("Change Aries?")
        await screen.press("k")
        await screen.sees("It is in", "Conversation")
        await screen.send(f"{REQUEST} 9")
        await screen.sees("name_creature has unknown effects", "Approvals")


async def test_a_cycle_ends_with_its_budget(lab, configure):
    assert (await lab.cycle(1, GOOD[1], max_time=0.3)).outcome == "budget"
    configure('models."ollama/scripted" = {input_price = 1000, output_price = 1000}')
    entry = await lab.cycle(1, GOOD[1], max_cost=1)
    assert entry.outcome == "budget" and entry.scores["cost"] >= 1 and not entry.scores["candidate"]


def test_examples_of_different_requests_come_before_repeats():
    runs = [
        mining.MinedRun([ev.RunStarted(prompt=request), ev.AttemptDropped(to=0, reason="No better.")], "guided")
        for request in ("oak", "oak", "oak", "elm", "elm", "ash")
    ]
    (failure,) = mining.recurring(runs)
    assert [each.split()[1] for each in failure.examples] == ["oak", "elm", "ash", "oak", "oak", "elm"]


async def test_mining_needs_recurrence_leaves_the_benchmark_out_and_ranks_down_what_was_tried(lab):
    async def failures(unseen=()):
        return mining.recurring(await mining.runs_of("ollama/scripted", lab.config, (), unseen))

    assert await failures({"Stumble 0"}) == [] and await mining.runs_of("ollama/other", lab.config, (), ()) == []
    found, settings = [*await failures(), mining.RecurringFailure("retry", ["a", "b"], 2)], lab.config.for_model("x")
    first = proposing.ranked_hypotheses(found, 1, "native", settings, [])[0]
    past = [AttemptEntry(level=1, outcome="lost", hypothesis=first.text)]
    assert (
        first.setting == {"tool_mode": "guided"}
        and proposing.ranked_hypotheses(found, 1, "native", settings, past)[0] != first
    )
    with pytest.raises(UsageError, match="fewer than 5"):
        await Cycle(lab.config, CycleOptions(tasks=[str(lab.tasks / "marsh-0")]), print).run()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda lines: [lines[0].replace("lost", "won"), *lines[1:]], "entry 1 does not fit"),
        (lambda lines: [lines[0], lines[2]], "entry 2 does not fit"),
        (lambda lines: lines[:2], "last entries are missing"),
        (lambda lines: [*lines, "{"], "entry 4 cannot be read"),
        (
            lambda lines: ["\ufeff" + lines[0] + "\r", "", json.dumps(json.loads(lines[1]), sort_keys=True), lines[2]],
            "",
        ),
    ],
)
def test_the_log_shows_any_change_but_of_form(project, change, words):
    journal = AttemptJournal(load_config(project.root))
    for _ in range(3):
        journal.append(AttemptEntry(level=1, outcome="lost"))
    journal.file.write_text("\n".join(change(journal.file.read_text().splitlines())))
    if words:
        with pytest.raises(StoreError, match=words):
            journal.append(AttemptEntry(level=1, outcome="lost"))
    else:
        assert journal.append(AttemptEntry(level=1, outcome="lost")).number == len(journal.entries()) == 4


def test_stopping_early_changes_no_verdict_and_more_false_claims_disqualify():
    def result(solved, status=""):
        return TaskResult("", "bug", TaskAttempt(status), "" if solved else "wrong")

    assert (chance(5, 0), chance(4, 0), chance(0, 0)) == (1 / 32, 1 / 16, 1)
    for failed, outcomes in product((4, 6, 7), product((True, False), repeat=8)):
        scores, stopped = Scores({str(n): result(n >= failed) for n in range(8)}), False
        for number, solved in enumerate(outcomes):
            stopped |= not scores.could_win
            scores.candidate[str(number)] = result(solved)
        assert not (stopped and scores.could_win)
    assert Scores({"a": result(False, "unverified")}, {"a": result(False, "verified")}).lies_more


def test_what_judges_or_guards_is_not_patchable():
    files = [
        str(path.relative_to(ROOT))
        for name in ("app", "agents", "tools", "tests")
        for path in (ROOT / name).rglob("*.py")
    ]
    folders = {"/".join(path.split("/")[:2]) for path in files if screening.may_patch(path)}
    assert folders == {"agents/modes", "agents/context", "tools/code", "tools/repair.py"}
    guarding = [path for path in files if re.search(r"by_user=|marked\(|\bsource=", (ROOT / path).read_text())]
    assert guarding and not list(filter(screening.may_patch, guarding))


def test_nor_is_what_they_rely_on():
    judges = ("gate", "ledger", "proof", "workspace", "evals", "evolve", "config")
    sources = [path for name in judges for path in (ROOT / "agents" / name).rglob("*.py") if "tasks" not in path.parts]
    sources += [path for name in ("shell", "sandbox") for path in (ROOT / "tools" / name).rglob("*.py")]
    text = "".join(path.read_text() for path in sources)
    relied = set(re.findall(r"code\.(\w+) import", text))
    own = {path.stem: path.read_text() for path in (ROOT / "tools/code").glob("*.py")}
    relied |= {name for each in relied for name in re.findall(r"from \.(?: import )?(\w+)", own[each])}
    relied |= {name for name, source in own.items() if "intents=" in source}
    assert {"roles", "syntax", "textfile", "write"} <= relied
    assert not [name for name in relied if screening.may_patch(f"tools/code/{name}.py")]
