"""Real language servers. `ARIES_TEST_LANGUAGE_SERVERS` names their folders, which no other test has on PATH."""

import os
import shutil
import venv
from dataclasses import replace
from pathlib import Path

import pytest

from aries.tools.language import servers
from support.scripted_model import Call, Reply, call

pytestmark = pytest.mark.services

PYTHON = {
    "lib.py": "def add(a: int, b: int) -> int:\n    return a + b\n\n\nOLD = missing_before\n",
    "app.py": "from lib import add\r\n\r\nprint('😀', add(1, 2))\r\n",
}
TYPESCRIPT = {
    "lib.ts": "export function add(a: number, b: number) {\n  return a + b;\n}\nexport const old = missing_before;\n",
    "app.ts": "import { add } from './lib';\r\n\r\nconsole.log('😀', add(1, 2));\r\n",
    "tsconfig.json": "{}",
}
GO = {
    "lib.go": "package main\n\nfunc add(a int, b int) int {\n\treturn a + b\n}\n\nvar old = missing_before\n",
    "app.go": 'package main\r\n\r\nfunc main() { println("😀", add(1, 2)) }\r\n',
    "go.mod": "module example.com/lib\n\ngo 1.21\n",
}
# For each: the code, and one more parameter.
SERVERS = {
    "pyright-langserver": (PYTHON, "c: int, "),
    "basedpyright-langserver": (PYTHON, "c: int, "),
    "ty": (PYTHON, "c: int, "),
    "pylsp": (PYTHON, ""),
    "typescript-language-server": (TYPESCRIPT, "c: number, "),
    "tsc": (TYPESCRIPT, "c: number, "),
    "gopls": (GO, "c int, "),
}


@pytest.fixture
def only(monkeypatch):
    """`only(name)` makes that server the one that Aries finds."""

    def choose(name):
        folders = os.environ.get("ARIES_TEST_LANGUAGE_SERVERS", "")
        file = shutil.which(name, path=folders) or pytest.skip(f"{name} is not in ARIES_TEST_LANGUAGE_SERVERS")
        monkeypatch.setenv("PATH", str(Path(file).parent), prepend=":")
        kept = [replace(each, servers=tuple(s for s in each.servers if s.name == name)) for each in servers.LANGUAGES]
        monkeypatch.setattr(servers, "LANGUAGES", kept)

    monkeypatch.setattr("aries.agents.agent.edit_errors.WAIT_SECONDS", 60)
    monkeypatch.setattr("aries.agents.agent.edit_errors.BEHIND_SECONDS", 60)
    return choose


def use(name, **arguments):
    return call("use_tool", name=name, arguments=arguments)


def told(events):
    return [each.text.split("\n")[1:] for each in events.of("runtime_message") if each.purpose == "errors"]


@pytest.mark.parametrize(
    ("name", "sandbox"),
    [*((name, True) for name in SERVERS), ("pyright-langserver", False), ("typescript-language-server", False)],
)
async def test_errors_definition_references_and_rename(only, project, run, configure, name, sandbox):
    only(name)
    configure(f"sandbox.enabled = {str(sandbox).lower()}")
    files, parameter = SERVERS[name]
    for path, text in files.items():
        project.write(path, text)
    lib, app, *_ = files
    script = [
        call("read_file", path=app),
        use("symbol_definition", path=app, symbol="add"),
        use("symbol_references", path=lib, symbol="add"),
        use("symbol_rename", path=app, symbol="add", new_name="plus"),
        call("edit_file", path=lib, search="a + b", replace="a + b + missing_now"),
        call("edit_file", path=lib, search="plus(", replace=f"plus({parameter}"),
        call("blocked", reason="That is all."),
    ]
    events = await run("Go", script, yolo=True)
    _, definition, references, *_ = (each.output for each in events.results)
    assert definition.startswith(f"{lib}:") and f"{app}:3:" in references
    assert project.read(app) == files[app].replace("add", "plus")
    [own], *elsewhere = told(events)
    assert own.startswith(f"{lib}:") and "missing_now" in own
    assert [lines[0].split(" ")[0] for lines in elsewhere] == ([f"{app}:3:"] if parameter else [])
    assert not events.of("notice") and {path.name for path in project.root.iterdir()} == set(files)


@pytest.mark.parametrize(
    ("name", "new", "text", "line"),
    [
        ("pyright-langserver", "new.py", "one = 1\n", "from new import one\n"),
        ("typescript-language-server", "new.ts", "export const one = 1;\n", "import { one } from './new';\n"),
    ],
)
async def test_a_new_file_can_be_imported_at_once(only, project, run, name, new, text, line):
    only(name)
    files, _ = SERVERS[name]
    for path, content in files.items():
        project.write(path, content)
    lib, *_ = files
    writes = [(lib, f"\n{files[lib]}")], [(new, text), (lib, line + files[lib])], [(lib, line.replace("one", "two"))]
    script = [Reply(calls=[Call("write_file", {"path": p, "content": c}) for p, c in each]) for each in writes]
    [lines] = told(await run("Go", [*script, call("blocked", reason="That is all.")], yolo=True))
    assert "two" in lines[0]


@pytest.mark.parametrize("sandbox", [True, False])
async def test_pyright_sees_the_projects_libraries(only, project, run, configure, sandbox):
    only("pyright-langserver")
    configure(f"sandbox.enabled = {str(sandbox).lower()}")
    venv.create(project / ".venv", symlinks=True)
    next((project / ".venv").glob("lib/*/site-packages")).joinpath("theirs.py").write_text("one = 1\n")
    script = [call("write_file", path="a.py", content="import theirs\nimport nobodys\n"), call("blocked", reason="No.")]
    [[error]] = told(await run("Go", script, yolo=True))
    assert "nobodys" in error


async def test_javascript_needs_no_settings(only, project, run):
    only("typescript-language-server")
    project.write("lib.js", "export function add(a, b) {\n  return a + b;\n}\n")
    project.write("app.jsx", "import { add } from './lib.js';\nexport const sum = <b>{add(1, 2)}</b>;\n")
    script = [
        use("symbol_rename", path="lib.js", symbol="add", new_name="plus"),
        call("edit_file", path="lib.js", search="a + b", replace="a +"),
        call("blocked", reason="That is all."),
    ]
    assert told(await run("Go", script, yolo=True)) == [["lib.js:2: Expression expected."]]
    assert "add" not in project.read("app.jsx")
