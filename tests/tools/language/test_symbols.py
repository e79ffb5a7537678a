import asyncio

import pytest

from aries.agents import Agent
from aries.tools import ToolError, Write
from aries.tools.language import rename
from aries.tools.language.pool import Pool
from support.harness import collect
from support.scripted_model import call
from support.undoing import state, undone

RENAME = {"path": "app.py", "symbol": "add", "new_name": "plus"}


@pytest.fixture(autouse=True)
def code(project, server):
    project.write("lib.py", "# add two numbers\ndef add\n")
    project.write("app.py", "# add\nuse add\n")


async def proposed(tools, **arguments):
    return await tools.box.prepare(await tools.box.bind("symbol_rename", RENAME | arguments))


@pytest.mark.parametrize(
    ("query", "name"),
    [("go to definition", "symbol_definition"), ("references", "symbol_references"), ("rename", "symbol_rename")],
)
async def test_find_tools_finds_them(tools, query, name):
    assert (await tools("find_tools", query=query)).data[0] == name


async def test_a_symbol_is_found_by_its_name_and_not_in_a_comment(server, tools):
    server()
    assert (await tools("symbol_definition", path="app.py", symbol="lib.add")).output == "lib.py:2: def add"
    found = await tools("symbol_references", path="lib.py", symbol="add")
    assert found.output == "app.py:2: use add\nlib.py:2: def add" and found.data[0] == {"path": "app.py", "line": 2}


async def test_two_of_one_name_need_a_line(server, tools, project):
    server()
    project.write("two.py", "def x\nuse x\ndef x\nuse x\n")
    assert "lines 1, 3. Give `line`" in (await tools("symbol_definition", path="two.py", symbol="x")).output
    assert (await tools("symbol_definition", path="two.py", symbol="x", line=4)).output == "two.py:3: def x"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"symbol": "nothing"}, "'nothing' is not in app.py"),
        ({"line": 9}, "not on line 9 of app.py, but on 1, 2"),
        ({"line": 1}, "knows no definition"),
        ({"path": "notes.txt"}, "No language server is known"),
        ({"path": "a.ts"}, "No language server for TypeScript is installed"),
        ({"path": "gone.py"}, "No such file"),
        ({"path": "../a.py"}, "outside the project"),
    ],
)
async def test_a_miss_says_what_is_wrong(server, tools, arguments, words):
    server()
    result = await tools("symbol_definition", **{"path": "app.py", "symbol": "add"} | arguments)
    assert not result.ok and words in result.output


async def test_the_setting_switches_them_off(server, tools, configure):
    server()
    configure("language_servers = false")
    assert "switched off" in (await tools("symbol_rename", **RENAME)).output


async def test_a_server_starts_again_after_an_install_or_a_kill(server, tools, project):
    server()
    clients = []
    for disturb in (lambda: None, lambda: project.write(".venv/lib/python3/site-packages/new.txt", "")):
        disturb()
        assert (await tools("symbol_definition", path="app.py", symbol="add")).ok
        clients += [each.client for each in tools.box.host.shared(Pool)._slots.values()]
    assert clients[0] is not clients[1]
    clients[1].show({project / "app.py": "CRASH"})
    with pytest.raises(ToolError, match="exited"):
        await clients[1].errors(project / "app.py")
    assert (await tools("symbol_definition", path="app.py", symbol="add")).ok


async def test_closing_leaves_no_task_behind(server, tools):
    server()
    before = asyncio.all_tasks()
    await tools("symbol_definition", path="app.py", symbol="add")
    await tools.close()
    assert asyncio.all_tasks() == before


async def test_a_rename_is_asked_about_as_one_diff_and_can_be_undone(server, project, model):
    server()
    before = state(project)
    model.play(call("use_tool", name="symbol_rename", arguments=RENAME), call("blocked", reason="That is all."))
    async with Agent.open(project.root, mode="ask") as agent:
        events = await collect(agent, "Go", allow=True)
        [question], result = events.of("approval_requested"), events.results[0]
        assert question.preview.kind == "diff" and question.preview.text == result.diff
        assert "+use plus\n--- lib.py\n" in result.diff and "The word add is still in: app.py, lib.py" in result.output
        assert [(each.kind, each.target) for each in result.evidence] == [("file", "app.py"), ("file", "lib.py")]
        assert project.read("lib.py") == "# add two numbers\ndef plus\n"
        await undone(agent)
    assert state(project) == before


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("'😀😀' add add\r\nadd", "utf-8"),
        ("add\r\nadd\nadd\r", "utf-8-sig"),
        ("# coding: latin-1\n'café' add\n", "latin-1"),
    ],
)
@pytest.mark.parametrize("ignored", ["", "odd*"], ids=["opened-at-once", "found-by-the-server"])
async def test_a_rename_changes_no_other_byte(server, tools, project, text, encoding, ignored):
    server()
    project.write(".gitignore", ignored)
    path = project.write("odd name.py", text.encode(encoding))
    call = await proposed(tools)
    assert Write(str(path)) in call.intents and (await tools.box.run(call)).ok
    assert path.read_bytes() == text.replace("add", "plus").encode(encoding)


async def test_a_file_that_changed_since_stops_the_whole_rename(server, tools, project):
    server()
    call = await proposed(tools)
    project.write("lib.py", "def add  # mine\n")
    assert (await tools.box.run(call)).refusal == "stale" and "plus" not in project.read("app.py")


async def test_a_failed_write_takes_the_others_back(server, tools, project, monkeypatch):
    server()
    before, write = state(project), rename.write_atomically

    def failing(path, *args, **options):
        if path.name == "lib.py":
            raise OSError(28, "No space left on device")
        write(path, *args, **options)

    monkeypatch.setattr(rename, "write_atomically", failing)
    assert not (await tools("symbol_rename", **RENAME)).ok and state(project) == before


@pytest.mark.parametrize(("quirk", "words"), [("strays", "outside the project"), ("moves", "move or delete")])
async def test_a_rename_that_goes_too_far_is_refused(server, tools, quirk, words):
    server(quirk)
    with pytest.raises(ToolError, match=words):
        await proposed(tools)


async def test_a_new_name_must_be_a_name(tools):
    with pytest.raises(ToolError, match="new_name"):
        await proposed(tools, new_name="a\nimport os")
