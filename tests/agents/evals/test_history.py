import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from aries.agents.config import load_config
from aries.agents.errors import UsageError
from aries.agents.evals.history import commits, making
from aries.agents.evals.history.commits import changed_functions
from aries.agents.evals.history.making import Tally, make_tasks
from aries.agents.evals.judging import TaskAttempt
from aries.agents.evals.scratch import copy_over, digests
from aries.agents.evals.task import EvalTask, find_tasks
from aries.agents.evals.trial import try_task
from aries.agents.proof.change import FileChange
from aries.agents.proof.model import File
from support.harness import BUGGY, TEST, Project
from support.scripted_model import call, say

DOUBLE = "\n\ndef double(a):\n    return a * 2\n"
FIXED = BUGGY.replace("a - b", "a + b")
TEST_DOUBLE = TEST.replace("import add", "import double").replace("add(2, 3), 5", "double(2), 4")


def commit(project, message, files):
    for path, content in files.items():
        project.write(path, content)
    project.commit_all()
    project.git("commit", "-q", "--amend", "--allow-empty", "-m", message)
    return project.git("rev-parse", "HEAD").strip()


def fix_add(project, folder=""):
    commit(
        project, "Start", {f"{folder}calc.py": BUGGY + DOUBLE, "test_double.py": TEST_DOUBLE, ".gitignore": "env/\n"}
    )
    message = "Suma bien\n\nAntes restaba.\n\nSigned-off-by: Test <test@example.com>"
    return commit(project, message, {f"{folder}calc.py": FIXED + DOUBLE, "test_add.py": TEST, "CHANGES.md": "a + b"})


async def made(project, folder, limit=20):
    tally = Tally()
    await make_tasks(load_config(project.root), folder, limit, tally, lambda _: None)
    return tally


async def tried(task, project, work=lambda _: None):
    async def solver(request, config):
        work(Project(config.project))
        return TaskAttempt(), ""

    return await try_task(task, solver, load_config(project.root), 60)


def solve(task):
    return lambda scratch: copy_over(task.folder / "solution", scratch.root)


def test_the_command_makes_two_tasks_that_eval_runs_and_leaves_the_repository_alone(cli, model, project, tmp_path):
    fix, folder = fix_add(project), tmp_path / "tasks"
    commit(project, "Words", {"README.md": "Adds."})
    project.write("calc.py", "uncommitted")
    before = digests(project.root), digests(project / ".git")
    done = cli("eval", "--from-history", str(folder))
    assert done.code == 0 and "1            changes no source file" in done.stdout and f"{fix[:10]} add" in done.stderr
    assert (digests(project.root), digests(project / ".git")) == before

    described, with_test = find_tasks([str(folder)])
    assert len(list(folder.iterdir())) == 2 and described.terms.commit == fix
    assert described.terms.request == "Suma bien\n\nAntes restaba."
    assert with_test.terms.request == "Tests in test_add.py fail. Fix the bug."
    assert [each.model_dump() for each in described.terms.functions] == [
        {"path": "calc.py", "name": "add", "start": 1, "end": 2}
    ]
    assert digests(described.folder / "repo").keys() == {"calc.py", "test_double.py", ".gitignore"}
    assert (with_test.folder / "repo/test_add.py").read_text() == TEST
    assert (with_test.folder / "repo/calc.py").samefile(described.folder / "repo/calc.py")

    look, edit = call("bash", command="git log --all --format=%s"), {"search": "a - b", "replace": "a + b"}
    model.play(say("Hello."), look, call("edit_file", path="calc.py", **edit), say("It adds now."))
    assert cli("eval", str(described.folder), "--json").json["totals"]["solved"] == 1
    assert '"Start\\n[exit 0]' in model.requests[2].text
    again = cli("eval", "--from-history", str(folder), "--json").json
    assert (again["made"], again["kept"], again["complete"]) == ([], [fix], True)


async def test_an_attempt_must_pass_the_commits_tests_and_break_no_other(project, tmp_path):
    fix_add(project)
    await made(project, tmp_path / "tasks")
    _, task = find_tasks([str(tmp_path / "tasks")])

    def bend(scratch):
        scratch.write("test_add.py", TEST.replace("5)", "-1)"))

    def break_and_hide(scratch):
        scratch.write("calc.py", FIXED + DOUBLE.replace("* 2", "* 3"))
        (scratch / "test_double.py").unlink()

    assert (await tried(task, project, bend)).failure == "the commit's tests fail"
    assert (await tried(task, project, break_and_hide)).failure == "it broke other tests"
    shutil.rmtree(task.folder / "repo")
    shutil.copytree(task.folder / "solution", task.folder / "repo")
    assert (await tried(task, project)).skipped == "its tests do not fail here as they did"


async def test_commits_are_passed_over_by_cause(project, tmp_path):
    fix_add(project)
    steps = [
        {"calc.py": FIXED.replace("a + b", "b + a") + DOUBLE},
        {"calc.py": FIXED + DOUBLE, "test_add.py": f"{TEST}\n"},
        {"calc.py": f"{FIXED}{DOUBLE}# Two functions.\n", "test_add.py": TEST},
        {"calc.py": f"{FIXED}{DOUBLE}LIMIT = 1\n", "test_add.py": f"{TEST}\n"},
        {"calc.py": f"{BUGGY}{DOUBLE}LIMIT = 1\n", "test_add.py": TEST.replace("5)", "6)")},
    ]
    for files in steps:
        commit(project, "Fix the bug", files)
    tally = await made(project, tmp_path / "tasks")
    assert len(tally.made) == 1 and tally.passed_over == {
        "brings no test": 1,
        "has no test that fails on the old code": 1,
        "changes no function": 1,
        "changes code outside existing functions": 1,
        "has tests that fail on the new code too": 1,
    }


async def test_the_limits_hold(project, tmp_path, monkeypatch):
    fix_add(project)
    commit(project, "Swap", {"calc.py": FIXED.replace("a + b", "b + a") + DOUBLE, "test_add.py": f"{TEST}\n"})
    monkeypatch.setattr(making, "MAX_FAILURES_IN_A_ROW", 1)
    assert "in a row" in (await made(project, tmp_path / "tasks")).ending
    monkeypatch.setattr(commits, "MAX_FILES", 2)
    assert (await made(project, tmp_path / "tasks")).passed_over == {"has more than 2 files or 200 MB": 2}


async def test_an_editable_install_loads_the_tasks_code_and_is_not_changed(project, tmp_path):
    fix_add(project, "lib/")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / "env"], check=True)
    site = next(project.root.glob("env/lib/*/site-packages"))
    (site / "calc.pth").write_text(f"{project / 'lib'}\n")
    await made(project, tmp_path / "tasks")
    task, _ = find_tasks([str(tmp_path / "tasks")])

    def work(scratch):
        code = "import calc; print(calc.add(2, 3))"
        assert subprocess.check_output([scratch / "env/bin/python", "-Bc", code], text=True) == "-1\n"
        assert not scratch.git("status", "--porcelain")
        scratch.write("env/pyvenv.cfg", scratch.read("env/pyvenv.cfg") + "# changed\n")
        solve(task)(scratch)

    assert (await tried(task, project, work)).solved and "# changed" not in project.read("env/pyvenv.cfg")
    shutil.rmtree(project / "env")
    assert (await tried(task, project)).skipped == f"needs {project / 'env'}"


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
async def test_javascript_with_an_installed_package_and_a_link_to_its_own(project, tmp_path):
    source = "const one = require('one')\nexports.next = function (a) { return a - one }\n"
    test = "require('node:test')('next', () => require('node:assert').equal(require('calc').next(1), 2))\n"
    package = json.dumps({"scripts": {"test": "node --test"}})
    commit(project, "Start", {"package.json": package, "calc/index.js": source})
    commit(project, "Count up", {"calc/index.js": source.replace("a - one", "a + one"), "next.test.js": test})
    project.write("node_modules/one/index.js", "module.exports = 1\n")
    (project / "node_modules/calc").symlink_to(project / "calc")
    await made(project, tmp_path / "tasks")
    task, _ = find_tasks([str(tmp_path / "tasks")])
    assert task.terms.functions[0].name == "exports.next" and (await tried(task, project, solve(task))).solved


@pytest.mark.skipif(not shutil.which("go"), reason="needs go")
async def test_go(project, tmp_path):
    source = "package calc\n\nfunc Add(a, b int) int { return a - b }\n"
    test = 'package calc\n\nimport "testing"\n\nfunc TestAdd(t *testing.T) { if Add(2, 3) != 5 { t.Fail() } }\n'
    commit(project, "Start", {"go.mod": "module calc\n\ngo 1.18\n", "calc.go": source})
    commit(project, "Add", {"calc.go": source.replace("a - b", "a + b"), "calc_test.go": test})
    await made(project, tmp_path / "tasks")
    task, _ = find_tasks([str(tmp_path / "tasks")])
    assert task.terms.tests.files == ("calc_test.go",) and (await tried(task, project, solve(task))).solved


def test_an_interrupted_search_keeps_whole_tasks_and_goes_on(cli, project, tmp_path):
    older, folder = fix_add(project), tmp_path / "tasks"
    tripled = {"calc.py": FIXED + DOUBLE.replace("* 2", "* 3"), "test_double.py": TEST_DOUBLE.replace("4)", "6)")}
    newer = commit(project, "Triple", tripled)
    process = cli.start("eval", "--from-history", str(folder), "--json")
    assert any(newer[:10].encode() in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    done = cli.finish(process)
    assert (done.code, done.json["complete"], done.json["made"]) == (130, False, [newer])
    assert len([EvalTask.read(each) for each in folder.iterdir()]) == 2
    again = cli("eval", "--from-history", str(folder), "--json", "--limit", "2").json
    assert (again["kept"], again["made"]) == ([newer], [older])


def test_wrong_usage_is_named(cli, project, tmp_path):
    folder = str(tmp_path / "tasks")
    assert "no git work tree" in cli("eval", "--from-history", folder).stderr
    project.git("init", "-q")
    assert "no history" in cli("eval", "--from-history", folder).stderr
    shutil.rmtree(project / ".git")
    project.commit_all()
    for arguments, words in [
        (("--from-history", "tasks"), "inside the repository"),
        (("--from-history", folder, "held-out"), "only makes tasks"),
        (("--limit", "3"), "for --from-history"),
    ]:
        done = cli("eval", *arguments)
        assert done.code == 2 and words in done.stderr
    assert not Path(folder).exists() and not project.has("tasks")


def test_dependencies_must_be_inside_the_project(task):
    tests = '[tests]\ncommand = "x"\nfiles = ["a"]\nfailing = ["a"]\ndependencies = ["../env"]\n'
    with pytest.raises(UsageError, match="not inside the project"):
        EvalTask.read(task(toml=f'kind = "bug"\nrequest = "Fix it"\n{tests}'))


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        ("a.py", "class A:\n    @cache\n    def f(self):\n        def g():\n            return OLD\n", [("A.f", 2, 5)]),
        ("a.py", "def f(): ...\ndef f(): return OLD\n", [("f", 2, 2)]),
        ("a.py", "import OLD\nif x:\n    def f(): return OLD\n", [("f", 3, 3)]),
        ("a.py", "'OLD'\ndef f():\n    'OLD'\n    return 1  # OLD\n", []),
        ("a.py", "def OLD(): ...\n", None),
        ("a.py", "class A:\n    size = OLD\n", None),
        ("a.js", "var x = require('OLD')\nres.send = function () { OLD }\n", [("res.send", 2, 2)]),
        ("a.js", "module.exports = {\n get a() { OLD },\n b: () => OLD }\n", [("a", 2, 2), ("b", 3, 3)]),
        ("a.js", "(function () {\n function f() { OLD }\n})()\n", [("f", 2, 2)]),
        ("a.ts", "export const f = (a: number) => OLD\n", [("f", 1, 1)]),
        ("a.go", "package a\nfunc (s *Set) Add() { OLD() }\n", [("Set.Add", 2, 2)]),
    ],
)
def test_changed_functions(path, source, expected):
    found = changed_functions(path, FileChange(File(source.encode()), File(source.replace("OLD", "NEW").encode())))
    assert (found and [(each.name, each.start, each.end) for each in found]) == expected
