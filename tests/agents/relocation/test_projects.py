"""The project is the repository: from any of its folders, in a linked worktree, and after a move."""

import shutil
from contextlib import aclosing, closing
from datetime import UTC, datetime

import pytest

from aries.agents import Agent
from aries.agents.config import load_config
from aries.agents.gate.rules import Rule, Rules
from aries.agents.memory.store import MemoryStore
from aries.agents.relocation import open_config
from support.harness import BUGGY, CHECK, TEST, Project, collect
from support.scripted_model import call, needs, say

DONE = say("Over.")


@pytest.fixture(autouse=True)
def repository(project):
    project.write("pkg/app/a.txt", "old\n")
    project.write(".gitignore", "*.local\n")
    project.commit_all()


async def test_paths_and_commands_start_at_the_folder_and_reach_the_whole_repository(project, model):
    project.write("a.txt", "top\n")
    edit = call("edit_file", path="../../a.txt", search="top", replace="roof")
    model.play(call("read_file", path="a.txt"), call("bash", command="cat a.txt > ../b.txt"), edit, DONE)
    async with Agent.open(project / "pkg/app", yolo=True) as agent:
        events = await collect(agent, "Look at @a.txt")
    assert events.results[0].output == "old" and "Changed ../../a.txt" in events.results[2].output
    assert (project.read("pkg/b.txt"), events.end.changed) == ("old\n", ("pkg/b.txt", "a.txt"))
    assert events.of("runtime_message")[-1].files == ("pkg/app/a.txt",)


async def test_the_gate_judges_a_path_from_the_folder(project, model):
    model.play(call("write_file", path="a.txt", content="x"), call("bash", command="echo x > ./a.txt"), DONE)
    async with Agent.open(project / "pkg/app", yolo=True, deny_commands=["edit:pkg/app/*"]) as agent:
        assert [result.outcome for result in (await collect(agent, "Go")).results] == ["denied", "denied"]


async def test_the_users_check_runs_where_they_gave_it(project, model):
    project.write("pkg/calc.py", BUGGY)
    project.write("pkg/test_calc.py", TEST)
    model.play(call("edit_file", path="calc.py", search="a - b", replace="a + b"), DONE)
    async with Agent.open(project / "pkg", yolo=True, verify=CHECK) as agent:
        assert (await collect(agent, "Fix it")).status == "verified"


async def test_a_check_that_the_answer_names_is_the_folders_and_not_the_tops(project, model):
    project.write("Makefile", "check:\n\ttrue\n")
    project.write("pkg/Makefile", "check:\n\tfalse\n")
    model.aside = needs("command", "make check")
    model.play(call("bash", command="make check"), say("`make check` passes."))
    async with Agent.open(project / "pkg", yolo=True) as agent:
        assert (await collect(agent, "See to it")).status == "unverified"


def test_a_packages_files_hide_neither_the_tops_settings_nor_its_denials(project):
    project.write(".aries.toml", 'max_calls = 7\ndeny_commands = ["make"]')
    project.write("pkg/app/.mcp.json", "{}")
    assert load_config(project / "pkg/app").settings.max_calls == 7
    project.write("pkg/.aries.toml", 'deny_commands = ["edit:app/*"]')
    assert load_config(project / "pkg/app").settings.deny_commands == ("make", "edit:pkg/app/*")


def test_the_nearest_settings_hold_and_their_paths_start_beside_them(project):
    project.write(".aries.toml", "max_calls = 7")
    assert load_config(project / "pkg/app").settings.max_calls == 7
    project.write("pkg/.aries.toml", "max_calls = 9")
    config = load_config(project / "pkg/app")
    assert (config.settings.max_calls, config.project, config.locate("x")) == (9, project.root, project / "pkg/x")


def test_a_forged_pointer_does_not_borrow_a_repositorys_rules(project, tmp_path):
    project.git("worktree", "add", "-q", str(tmp_path / "side"))
    Project(tmp_path / "forged").write(".git", (tmp_path / "side/.git").read_text())
    assert load_config(tmp_path / "side").repository == project.root
    assert load_config(tmp_path / "forged").repository == tmp_path / "forged"


async def store_everything(config, model, name):
    """A session, changes to undo, a memory and a rule."""
    Project(config.folder).write("notes.local", "kept\n")
    model.play(call("write_file", path="a.txt", content="new\n"), call("bash", command="rm notes.local"), DONE)
    async with aclosing(await Agent.start(config)) as agent:
        await collect(agent, f"Work on {name}")
    Rules(config).add(Rule("deny", f"edit:{name}.txt", "project"))
    with closing(MemoryStore(config)) as memories:
        memories.add(f"The {name} is deployed on Fridays.")


async def found_in(folder):
    async with Agent.open(folder) as agent:
        titles = [each.title for each in await agent.store.recent(agent.config.repository, None)]
        with closing(MemoryStore(agent.config)) as memories:
            facts = [each.text.split()[1] for each in memories.listing()]
            assert all(memories.file_of(each).exists() for each in memories.listing())
        return sorted(titles), sorted(facts), [rule.text for rule in agent.gate.rules.of_project()]


async def undo_in(folder):
    async with Agent.open(folder) as agent:
        await agent.undo.apply(await agent.undo.last_run())


async def test_a_moved_repository_keeps_everything_and_a_copy_gets_nothing(project, model, tmp_path, cli):
    project.write("pkg/.aries.toml", 'allow_commands = ["make"]')
    project.write("a.txt", "first\n")
    cli.project = Project(project / "pkg")
    assert cli("trust").code == cli("goal", "add", "Tidy up").code == 0
    await store_everything(open_config(project.root, yolo=True), model, "site")
    shutil.copytree(project.root, tmp_path / "copy")
    assert await found_in(tmp_path / "copy") == ([], [], [])
    moved = cli.project = Project(project.root.rename(tmp_path / "moved"))
    assert await found_in(moved.root) == (["Work on site"], ["site"], ["edit:site.txt"])
    assert load_config(moved / "pkg").settings.allow_commands == ("make",)
    assert [goal["text"] for goal in cli("goal", "list", "--json").json] == ["Tidy up"]
    await undo_in(moved / "pkg")
    assert (moved.read("a.txt"), moved.read("notes.local")) == ("first\n", "kept\n")


async def test_a_linked_worktree_shares_all_but_its_files(project, model, tmp_path):
    project.write(".aries.toml", 'allow_commands = ["make"]')
    project.commit_all()
    project.git("worktree", "add", "-q", str(tmp_path / "side"))
    config = open_config(tmp_path / "side", yolo=True)
    config.home.trust(config.project, project.read(".aries.toml"))
    await store_everything(config, model, "side")
    assert await found_in(project.root) == (["Work on side"], ["side"], ["edit:side.txt"])
    assert load_config(project.root).settings.allow_commands == ("make",)
    await undo_in(tmp_path / "side")
    assert not (tmp_path / "side/a.txt").exists()


async def test_what_was_stored_under_subfolders_is_brought_to_the_top(project, model, tmp_path, home):
    (project / ".git").rename(tmp_path / "git")  # Each folder is then a project of its own.
    await store_everything(load_config(project / "pkg", yolo=True), model, "package")
    await store_everything(load_config(project / "pkg/app", yolo=True), model, "app")
    (tmp_path / "git").rename(project / ".git")
    before = datetime.now(UTC).isoformat()
    assert await found_in(project.root) == (
        ["Work on app", "Work on package"],
        ["app", "package"],
        ["edit:pkg/package.txt", "edit:pkg/app/app.txt"],
    )
    await undo_in(project.root)
    assert (project.read("pkg/app/a.txt"), project.read("pkg/app/notes.local")) == ("old\n", "kept\n")
    await undo_in(project.root)
    assert not project.has("pkg/a.txt")
    with closing(MemoryStore(load_config(project.root))) as memories:
        assert not memories.roll_back(before)[0].paths
    assert {"aries.db", "index.db", "memory", "projects"} == {each.name for each in home.glob("backups/*/*")}
