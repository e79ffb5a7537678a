"""What no fingerprint holds comes back too: ignored, secret and large files, and git's own folder."""

import os
import shutil

import pytest

from aries.agents import Agent
from aries.agents.workspace import copies
from support.harness import collect
from support.scripted_model import call, say
from support.undoing import state, undone

WRECK = """python3 -c 'import shutil; shutil.rmtree(".git", ignore_errors=True)'"""
AUTHOR = "-c user.name=T -c user.email=t@example.com"


@pytest.fixture
def precious(project, monkeypatch):
    monkeypatch.setattr("aries.agents.workspace.workspace.MAX_KEPT_BYTES", 1000)
    monkeypatch.setattr("aries.agents.workspace.workspace.MAX_HASHED_BYTES", 3000)
    project.write(".gitignore", "data/\n*.log\n")
    project.write("tracked.bin", "t" * 2000)
    project.commit_all()
    project.write("tracked.bin", "u" * 2000)
    project.write("data/deep/rows.csv", "1,2\n").chmod(0o600)
    (project / "data/empty").mkdir()
    (project / "data/link").symlink_to("deep/rows.csv")
    project.write("a.log", "precious\n")
    project.write("large.bin", "x" * 2000)
    project.write("huge.bin", "y" * 4000)


@pytest.mark.parametrize(
    "command",
    [
        "rm -r data",
        "rm *.bin a.log",
        "git clean -fdx",
        "git clean -fd",
        "git reset --hard",
        "find . -name '*.log' -delete",
        "echo x > a.log; echo x >> huge.bin; : > large.bin",
        "sed -i s/1/2/ data/deep/rows.csv",
        "cp a.txt a.log && mv large.bin huge.bin",
        "cp a.txt rows.csv && cp rows.csv data/deep",
        "mv a.log b.txt",
        "cp huge.bin a.txt",
        "git mv tracked.bin moved.bin",
        "for f in *.log; do rm $f; done",
        "ls *.log | xargs rm",
        "chmod 644 data/deep/rows.csv",
        """python3 -c 'import os; os.rename("large.bin", "moved.bin"); os.rename("a.log", "b.txt")'""",
        "echo new > b.log",
    ],
)
async def test_what_a_command_plainly_destroys_comes_back_and_goes_again(project, precious, agent, shell, command):
    before = state(project)
    await shell(command)
    after = state(project)
    assert after != before
    assert not (await undone(agent)).left and state(project) == before
    assert not (await agent.undo.apply(await agent.undo.redo())).left and state(project) == after


async def test_a_file_that_grows_and_shrinks_within_a_run_comes_back(project, precious, agent, model):
    before = state(project)
    writes = [("a.txt", 5000), ("a.txt", 2000), ("a.txt", 5), ("huge.bin", 5), ("huge.bin", 2000), ("a.log", 1)] * 2
    model.play(*(call("write_file", path=path, content="z" * size) for path, size in writes), say("Over."))
    await collect(agent, "Go")
    assert not (await undone(agent)).left and state(project) == before


async def test_an_ignored_file_that_was_saved_since_is_left(project, precious, agent, shell):
    await shell("echo theirs > a.log")
    project.write("a.log", "mine")
    assert list((await undone(agent)).left) == ["a.log"] and project.read("a.log") == "mine"


async def test_what_a_script_destroys_among_ignored_files_is_named(project, precious, agent, shell):
    await shell("touch earlier.txt")
    await shell(
        """python3 -c 'import os; os.remove("a.log"); open("data/deep/rows.csv", "w"); os.remove("huge.bin")'"""
    )
    assert sorted((await undone(agent)).left) == ["a.log", "data/deep/rows.csv", "huge.bin"]
    assert project.has("earlier.txt")


async def test_among_too_many_ignored_files_no_only_copy_is_deleted(project, precious, agent, shell, monkeypatch):
    monkeypatch.setattr(copies, "MAX_WATCHED_IN_FOLDER", 1)
    project.write("node_modules/a/index.js", "")
    project.write("lib/a.py", "")
    project.git("init", "-q", "lib")
    os.utime(project / "data/deep/rows.csv", (1e9, 1e9))
    script = 'os.rename("data/deep/rows.csv", "rows.csv"); shutil.rmtree("node_modules"); shutil.rmtree("lib/.git")'
    await shell(f"python3 -c 'import os, shutil; {script}'")
    assert sorted((await undone(agent)).left) == ["lib/.git", "node_modules", "rows.csv"] and project.has("rows.csv")


async def test_nothing_stays_kept_of_what_a_call_left_alone(project, precious, shell, home):
    await shell("git clean -ndx; touch new.txt")
    assert not list(home.glob("projects/*/copies/*/*")) and (project / "a.log").stat().st_nlink == 1


async def test_what_cannot_be_kept_asks_first_and_is_named(project, precious, agent, model, monkeypatch):
    monkeypatch.setattr(copies, "MAX_COPIED_BYTES", 3000)
    agent.set_mode("auto-edit")
    model.play(*(call("write_file", path=name, content="x") for name in ("large.bin", "huge.bin")), say("Over."))
    (question,) = (await collect(agent, "Go", allow=True)).of("approval_requested")
    assert question.warning == "Undo cannot restore huge.bin."
    done = await undone(agent)
    assert (list(done.left), list(done.verbs)) == (["huge.bin"], ["large.bin"])


async def test_an_expired_copy_is_named(project, precious, agent, shell, monkeypatch):
    await shell("rm a.log")
    monkeypatch.setattr(copies, "KEPT_SECONDS", -1)
    agent.runtime.recorder.copies.prune()
    assert "expired" in (await undone(agent)).left["a.log"]


async def test_without_git_a_run_says_so_first_and_its_edits_are_still_undone(project, model, monkeypatch, tmp_path):
    project.write("a.txt", "one\n")
    monkeypatch.setenv("PATH", str(tmp_path))
    model.play(*(call("write_file", path=name, content="two\n") for name in ("a.txt", "b.txt")), say("Over."))
    async with Agent.open(project.root, yolo=True) as agent:
        events = await collect(agent, "Go")
        (notice,) = [each for each in events.of("notice") if "git is not installed" in each.text]
        assert notice.seq < events.of("call_started")[0].seq
        await undone(agent)
    assert project.read("a.txt") == "one\n" and not project.has("b.txt")


def git_state(project):
    asked = (
        ["log", "--all", "--format=%H %D"],
        ["stash", "list"],
        ["status", "--porcelain"],
        ["fsck", "--no-dangling"],
    )
    return [os.popen(f"cd {project.root} && git {' '.join(repr(word) for word in each)} 2>&1").read() for each in asked]


@pytest.fixture
def history(project, agent):
    project.commit_all()
    project.git("branch", "other")
    project.write("a.txt", "stashed")
    project.git(*AUTHOR.split(), "stash")
    project.write("staged.txt", "staged")
    project.git("add", "staged.txt")


@pytest.mark.parametrize(
    "command",
    [
        WRECK,
        """python3 -c 'import shutil; shutil.rmtree(".git/objects")'""",
        """python3 -c 'import shutil; shutil.rmtree(".git/refs/heads")'""",
        f"{WRECK}; git init -q; git add -A; git {AUTHOR} commit -qm anew",
    ],
)
@pytest.mark.parametrize("sandbox", [True, False])
async def test_git_survives_a_script(project, history, model, command, sandbox):
    before = git_state(project)
    model.play(call("bash", command=f"{command}; true"), say("Over."))
    async with Agent.open(
        project.root, yolo=True, sandbox={"enabled": sandbox and bool(shutil.which("bwrap"))}
    ) as agent:
        events = await collect(agent, "Go")
        assert git_state(project) != before and "git's history" in events.of("notice")[0].text
        assert not (await undone(agent)).left and git_state(project) == before


async def test_a_repository_that_the_run_itself_began_anew_is_replaced(project, history, agent, model):
    before, anew = git_state(project), f"git init -q; git add -A; git {AUTHOR} commit -qm anew"
    model.play(call("bash", command=WRECK), call("bash", command=anew), say("Over."))
    await collect(agent, "Go")
    assert not (await undone(agent)).left and git_state(project) == before


@pytest.mark.parametrize("by_user", [True, False])
async def test_a_new_branch_after_a_reset_does_not_stop_undo(project, agent, model, by_user):
    project.commit_all()
    project.write("a.txt", "a day's work")
    commands = ["git reset --hard", "true" if by_user else "git checkout -b fix"]
    model.play(*(call("bash", command=each) for each in commands), say("Over."))
    await collect(agent, "Go")
    project.git("checkout", "-qB", "fix")
    assert not (await undone(agent)).left and project.read("a.txt") == "a day's work"


async def test_packing_and_committing_are_no_loss(project, history, agent, shell):
    events = await shell(f"git {AUTHOR} commit -qm second && git gc -q && touch new.txt")
    assert not events.of("notice") and list((await undone(agent)).verbs) == ["new.txt"]


async def test_a_repository_that_the_user_has_begun_since_is_not_replaced(project, history, agent, shell):
    await shell(WRECK)
    shutil.rmtree(project / ".git", ignore_errors=True)
    project.commit_all()
    before = git_state(project)
    assert "The old one is in" in (await undone(agent)).left[".git"] and git_state(project) == before


@pytest.mark.parametrize(
    "commands", [["git reset --hard && git checkout other"], ["git reset --hard", "git checkout other"]]
)
async def test_uncommitted_work_comes_back_on_another_branch(project, agent, model, commands):
    project.write("b.txt", "main")
    project.commit_all()
    project.git("checkout", "-qb", "other")
    project.write("a.txt", "other")
    project.write("b.txt", "other")
    project.commit_all()
    project.git("checkout", "-q", "main")
    project.write("a.txt", "a day's work")
    model.play(*(call("bash", command=each) for each in commands), say("Over."))
    await collect(agent, "Go")
    assert list((await undone(agent)).left) == ["b.txt"]
    assert (project.read("a.txt"), project.read("b.txt")) == ("a day's work", "other")
