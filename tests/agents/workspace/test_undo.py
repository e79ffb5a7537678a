import json
import os
import time

import pytest

from aries.agents import Agent, AriesError
from aries.agents.workspace import journal
from support.undoing import LINES, state, undone


async def test_a_commands_changes_are_undone_and_redone_outside_a_repository(project, agent, shell):
    project.write("gone/odd name\n.bin", b"\0\xff\r\n")
    project.write("run.sh", "true\n")
    before = state(project)
    await shell("rm -r gone; echo more >> a.txt; chmod +x run.sh; mkdir -p new/deep; ln -s ../../a.txt new/deep/link")
    after = state(project)
    assert not (await undone(agent)).left and state(project) == before
    await agent.undo.apply(await agent.undo.redo())
    assert state(project) == after


async def test_runs_are_undone_one_at_a_time(project, agent, shell):
    await shell("touch one")
    await shell("touch two")
    await shell("true")
    assert [sorted((await undone(agent)).files) for _ in range(2)] == [["two"], ["one"]]
    with pytest.raises(AriesError, match="left to undo"):
        await undone(agent)


async def test_the_users_repository_is_not_touched(project, agent, shell):
    project.commit_all()
    project.write("staged.txt", "x")
    project.git("add", "staged.txt")
    own = {path: path.read_bytes() for path in (project / ".git").rglob("*") if path.is_file()}
    await shell("echo more >> a.txt")
    await undone(agent)
    assert own == {path: path.read_bytes() for path in (project / ".git").rglob("*") if path.is_file()}


async def test_later_changes_are_kept_and_a_conflict_is_left_alone(project, agent, shell):
    await shell("echo more >> a.txt; echo theirs > b.txt")
    project.write("a.txt", f"mine\n{LINES}more\n")
    project.write("b.txt", "mine\n")
    project.write("c.txt", "mine\n")
    assert list((await undone(agent)).left) == ["b.txt"]
    assert [project.read(name) for name in ("a.txt", "b.txt", "c.txt")] == [f"mine\n{LINES}", "mine\n", "mine\n"]


async def test_another_branch_or_a_change_since_the_listing_stops_it(project, agent, shell):
    project.commit_all()
    await shell("echo more >> a.txt")
    proposal = await agent.undo.last_run()
    project.write("a.txt", f"mine\n{LINES}more\n")
    with pytest.raises(AriesError, match="changed since they were listed"):
        await agent.undo.apply(proposal)
    project.git("switch", "-c", "other")
    with pytest.raises(AriesError, match="made on main"):
        await undone(agent)


async def test_a_file_that_was_only_unignored_is_not_deleted(project, agent, shell):
    project.write(".gitignore", "data.csv\n")
    project.write("data.csv", "precious")
    time.sleep(0.05)
    await shell("rm .gitignore")
    await undone(agent)
    assert project.has("data.csv") and project.has(".gitignore")


async def test_old_checkpoints_are_pruned(project, agent, shell, home, monkeypatch):
    monkeypatch.setattr(journal, "KEPT_RUNS", 1)
    for word in ("first", "second", "third"):
        await shell(f"echo {word} > a.txt")
    (folder,) = home.rglob("snapshots")
    (folder / "pruned").touch()
    for path in folder.rglob("*"):
        os.utime(path, (1, 1))
    stored = len(list(folder.glob("objects/??/*")))
    await agent.runtime.recorder.close()
    assert len(list(folder.glob("objects/??/*"))) < stored
    async with Agent.open(project.root) as later:
        await undone(later)
        assert project.read("a.txt") == "second\n" and len(later.runtime.recorder.journal.runs()) == 1


async def test_the_command_lists_undoes_and_redoes(project, shell, cli):
    await shell("touch new.txt")
    assert "delete   new.txt" in cli("undo", "--dry-run").stdout and project.has("new.txt")
    assert cli("undo", "--json").json == {"run": "Go", "changed": ["new.txt"], "unsure": [], "left": {}}
    assert (cli("redo").code, project.has("new.txt")) == (0, True)


async def test_an_ignored_file_that_a_script_moved_is_moved_back(project, agent, shell):
    project.write(".gitignore", "*.log\n")
    os.utime(project.write("a.log", "precious"), (1e9, 1e9))
    await shell("""python3 -c 'import os; os.rename("a.log", "b.txt")'; touch new.txt""")
    assert not (await undone(agent)).left
    assert project.read("a.log") == "precious" and not project.has("new.txt") and not project.has("b.txt")


async def test_a_private_file_comes_back_private(project, agent, shell):
    project.write("notes/diary.txt", "dear").chmod(0o600)
    project.write("run.sh", "true").chmod(0o750)
    before = state(project)
    await shell("rm -r notes run.sh")
    assert not (await undone(agent)).left and state(project) == before


async def test_a_switch_of_branch_is_reported_and_not_written_over(project, agent, shell):
    project.commit_all()
    project.git("checkout", "-qb", "other")
    project.write("a.txt", "theirs")
    project.commit_all()
    project.git("checkout", "-q", "main")
    await shell("git checkout -q other")
    assert "switch of branch" in (await undone(agent)).left["a.txt"] and project.read("a.txt") == "theirs"


async def test_a_tracked_file_is_covered_although_ignored(project, agent, shell):
    project.write("build/a", "old")
    project.commit_all()
    project.write(".gitignore", "build/\n")
    index = (project / ".git/index").read_bytes()
    await shell("echo new > build/a")
    assert not (await undone(agent)).left and project.read("build/a") == "old"
    assert (project / ".git/index").read_bytes() == index


async def test_a_token_in_npmrc_is_not_copied(project, agent):
    project.write(".npmrc", "//registry.invalid/:_authToken=made-up\n")
    fingerprint = await agent.runtime.workspace.fingerprint()
    assert await agent.runtime.workspace.content(fingerprint, "a.txt") and not await agent.runtime.workspace.content(
        fingerprint, ".npmrc"
    )


async def test_a_journal_with_only_the_first_releases_fields_is_undone(project, agent, shell, home):
    await shell("echo more >> a.txt")
    (file,) = home.glob("projects/*/runs/*.json")
    run = json.loads(file.read_text())
    changes = [{name: each[name] for name in ("before", "after", "time", "branch")} for each in run["changes"]]
    file.write_text(json.dumps({name: run[name] for name in ("session", "seq", "title")} | {"changes": changes}))
    assert not (await undone(agent)).left and project.read("a.txt") == LINES
