"""A coder's worktree has what the project needs to run, and its change is proved before the project gets it."""

import asyncio
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from aries.agents.goals.text_merge import merge_blobs
from aries.agents.workspace.git import ShadowGit
from support.crew import split
from support.harness import Events
from support.scripted_model import call, say

pytestmark = pytest.mark.parametrize("database", ["sqlite"], indirect=True)

LOOK = {"text": "Look", "kind": "review"}
OVER = say("Over.")
TEST = """import unittest
from shop import price


class Price(unittest.TestCase):
    def test_price(self):
        self.assertEqual(price(), 2)
"""


@pytest.fixture
def tmp_path():
    """As on a user's machine. The sandbox replaces /tmp, and so treats what lies there differently."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture
def coder(crew, model, configure):
    async def coder(*script, check="", settings="", **options):
        configure(settings)
        model.play(split({"text": "Work", "check": check}, LOOK), say("."))
        model.play_to("Work", *script, OVER)
        tree = await crew.do("Go", **options or {"yolo": True})
        coder.results = Events(await crew.store.events(tree.children[0].goal.id)).results
        return tree.children[0]

    configure("goals.replans = 0")
    return coder


@pytest.mark.slow
@pytest.mark.parametrize("settings", ["", "sandbox.enabled = false"])
async def test_an_editable_install_leads_to_the_coders_own_code(coder, project, settings):
    project.write("src/shop.py", "def price():\n    return 1\n")
    project.write("tests/test_shop.py", TEST)
    project.write(".gitignore", ".venv/\n__pycache__/\n")
    await asyncio.to_thread(
        subprocess.run, [sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True
    )
    (next(project.root.glob(".venv/lib/*/site-packages")) / "shop.pth").write_text(str(project / "src"))
    check = ".venv/bin/python -m unittest discover -s tests"
    runs = [call("bash", command=f"{prefix}{check}") for prefix in ("", "PYTHONPATH=tests ")]
    fix = call("edit_file", path="src/shop.py", search="1", replace="2")
    subgoal = await coder(fix, *runs, check=check, settings=settings, yolo=True)
    assert coder.results[1].ok and coder.results[2].ok and subgoal.status == "verified", subgoal.detail
    assert "test_price" in subgoal.goal.outcome.proof.shown_by[0] and subgoal.goal.outcome.changed == ("src/shop.py",)


async def test_ignored_files_can_be_read_but_not_changed_and_secrets_stay_hidden(coder, project, tools):
    if not (await tools.box.sandbox.status()).active:
        pytest.skip("needs the sandbox")
    files = {"node_modules/pad/index.js": "padded\n", "dist/app.js": "built\n", ".env": "API_KEY=kettle-otter-91\n"}
    for name, text in (files | {".gitignore": "node_modules/\ndist/\n", "big.bin": "x" * 10_000_001}).items():
        project.write(name, text)
    peek = "print(open('.e' + 'nv').read())"
    subgoal = await coder(
        call("bash", command="cat node_modules/pad/index.js dist/app.js; wc -c big.bin"),
        call("read_file", path="node_modules/pad/index.js"),
        call("write_file", path="node_modules/pad/index.js", content="mine"),
        call("bash", command="""echo mine > dist/app.js; python3 -c 'open("node_modules/pad/index.js", "w")'"""),
        call("bash", command=f'python3 -c "{peek}"'),
        call("write_file", path="a.txt", content="x\n"),
        check="test -s a.txt",
    )
    assert [each.ok for each in coder.results[:5]] == [True, True, False, False, False]
    assert "padded\nbuilt\n10000001" in coder.results[0].output
    assert all(project.read(name) == text for name, text in files.items())
    assert subgoal.goal.outcome.changed == ("a.txt",) and not (project / "big.bin").is_symlink()
    assert "changes to dist/app.js were not merged" in subgoal.detail


async def test_setup_prepares_each_worktree_and_what_it_makes_is_not_merged(coder, project):
    project.write("source.txt", "old\n")
    write = call("write_file", path="source.txt", content="new\n")
    settings = 'setup = "cp source.txt built.txt"'
    look = call("bash", command="cat built.txt")
    subgoal = await coder(look, write, check="grep new built.txt", settings=settings, yolo=True)
    assert "old" in coder.results[0].output and subgoal.status == "verified", subgoal.detail
    assert project.read("source.txt") == "new\n" and not project.has("built.txt")


async def test_a_setup_that_fails_is_named_and_a_projects_needs_trust(coder, project):
    project.write(".aries.toml", 'setup = "exit 1"')
    assert (await coder()).status == "answered"
    subgoal = await coder(settings='setup = "echo no kettle; exit 3"', yolo=True)
    assert subgoal.status == "error" and "`setup`" in subgoal.detail and "no kettle" in subgoal.detail


async def test_a_change_that_fails_its_proof_never_reaches_the_project(coder, project):
    project.write("ok.txt", "good\n")
    before = (project / "ok.txt").stat()
    subgoal = await coder(call("bash", command="echo bad > ok.txt"), check="true", verify="grep good ok.txt", yolo=True)
    assert subgoal.status == "unverified" and (project / "ok.txt").stat().st_ctime_ns == before.st_ctime_ns


async def side_by_side(crew, model, scripts, **options):
    """Every coder has its worktree, and waits for an approval, before any is merged."""
    model.play(split(*({"text": f"Say {name}", "check": f"grep {name} n.txt"} for name in scripts)), say("."))
    for name, script in scripts.items():
        model.play_to(f"Say {name}", *script)
    goal = (await crew.do("Count", allow_commands=["grep"], **options)).goal.id
    asked = [each.id for each in await crew.service.questions(None)]
    await crew.service.approve(asked, crew.config, "goal")
    return await crew.work(goal)


def replacing(old, new):
    return [call("edit_file", path="n.txt", search=old, replace=new), OVER]


async def test_changes_to_neighbouring_lines_are_merged(crew, model, project):
    project.write("n.txt", "1\n2\n3\n")
    scripts = {name: replacing(str(number), name) for number, name in enumerate(("one", "two", "three"), 1)}
    tree = await side_by_side(crew, model, scripts)
    assert project.read("n.txt") == "one\ntwo\nthree\n" and {each.goal.runs for each in tree} == {1}


async def test_a_conflict_goes_back_to_the_coder_with_the_file_as_it_is(crew, model, project):
    project.write("n.txt", "x\n")
    again = [call("write_file", path="n.txt", content="one two\n"), OVER]
    scripts = {"one": replacing("x", "one"), "two": [*replacing("x", "two"), *again]}
    scripts["six"] = [*replacing("x", "six"), *replacing("two", "two six")]
    tree = await side_by_side(crew, model, scripts, verify="grep 'one two six' n.txt")
    assert [each.status for each in tree] == ["verified"] * 4
    assert any("+two" in each.text and "n.txt is now" in each.text for each in model.requests)


async def test_a_second_conflict_ends_it_and_its_work_is_kept(crew, model, project, cli):
    project.write("n.txt", "x\n")
    saved_meanwhile = say("Over.", before=lambda: project.write("n.txt", "one, says the user\n"))
    scripts = {
        "one": replacing("x", "one"),
        "two": [*replacing("x", "two"), replacing("one", "two")[0], saved_meanwhile],
    }
    tree = await side_by_side(crew, model, scripts)
    assert [each.status for each in tree] == ["unverified", "verified", "blocked"]
    assert "conflict" in tree.children[1].detail and project.read("n.txt") == "one, says the user\n"
    assert "-one\n+two" in cli("goal", "diff", tree.children[1].goal.id).stdout


async def test_a_coder_that_gives_up_on_a_conflict_keeps_its_first_try(crew, model, project, cli):
    project.write("n.txt", "x\n")
    scripts = {"one": replacing("x", "one"), "two": [*replacing("x", "two"), call("blocked", reason="Which?")]}
    tree = await side_by_side(crew, model, scripts)
    assert "-x\n+two" in cli("goal", "diff", tree.children[1].goal.id).stdout


@pytest.mark.parametrize("seed", range(6))
async def test_two_sets_of_changed_lines_merge_unless_they_share_one(tmp_path, database, seed):
    chance, git = random.Random(seed), ShadowGit(tmp_path / "git", tmp_path, os.environ)
    git.prepare([])
    for _ in range(4):
        sides = [{n: chance.choice(["", f"{side}{n}\r\n"]) for n in chance.sample(range(9), 2)} for side in "ab"]

        def text(changes):
            return "".join(changes.get(n, f"line {n}\n") for n in range(9)).encode()

        blobs = [
            (await git("hash-object", "-w", "--stdin", stdin=text(each))).decode().strip()
            for each in (sides[0], {}, sides[1])
        ]
        merged = await merge_blobs(git, *blobs)
        shared = sides[0].keys() & sides[1].keys()
        if not shared:
            assert (await git.blobs([merged]))[merged] == text(sides[0] | sides[1])
        elif any(sides[0][n] != sides[1][n] for n in shared):
            assert merged is None
