import os
import pty
import re
import runpy
import select
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from aries.app.tui.slash import COMMANDS
from support.scripted_model import call, say

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text()
    for path in (ROOT / "README.md", ROOT / "tests/README.md", *sorted(ROOT.glob("docs/**/*.md")))
}


def page(name):
    return PAGES[ROOT / "docs" / name]


def prose(text):
    return re.sub(r"```.*?```", "", text, flags=re.DOTALL)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    broken = []
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(text)):
            linked = path.parent / target if target else path
            if not linked.exists() or (anchor and anchor not in anchors(linked)):
                broken.append(f"{path.relative_to(ROOT)}: {target}#{anchor}")
    assert broken == []


@pytest.mark.parametrize("name", ["reference/cli.md", "reference/settings.md"])
def test_the_generated_reference_is_current(name):
    regenerated = runpy.run_path(ROOT / "docs/generate.py")["regenerated"]
    assert "<!-- generated:" in page(name)
    assert regenerated(page(name)) == page(name), "Run `python docs/generate.py`."


def test_the_manual_names_every_slash_command():
    assert [name for name in COMMANDS if not re.search(rf"`/{name}\b", page("guide/app.md"))] == []


def screen_after(script, folder):
    """What a terminal shows when `script` runs in it, and every approval gets a yes."""
    ours, theirs = pty.openpty()
    shell = subprocess.Popen(["bash", "-ec", script], cwd=folder, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = b""
    with shell, os.fdopen(ours, "r+b", buffering=0) as terminal, suppress(OSError):  # On Linux the end is an error.
        while select.select([terminal], [], [], 60)[0] and (more := terminal.read(4096)):
            shown += more
            if re.search(rb"\[y/N.*\]:? $", shown.rpartition(b"\n")[2]):
                terminal.write(b"y\n")
    assert shell.returncode == 0, shown.decode()
    return shown.decode().replace("\r\n", "\n")


def test_the_quickstart_runs_as_it_is_printed(project, model):
    _install, *blocks = re.findall(r"```(sh|console)\n(.*?)```", page("quickstart.md"), re.DOTALL)
    script = printed = ""
    for language, block in blocks:
        command, output = block.removeprefix("$ ").split("\n", 1) if language == "console" else (block, "")
        script += f"{command}\n"
        printed += output
    model.play(
        call("read_file", path="calc.py"),
        call("edit_file", path="calc.py", search="a - b", replace="a + b"),
        say("add() subtracted its arguments. Now it adds them."),
        say("It expected 5 from add(2, 3), and got -1."),
    )
    shown = screen_after(script, project.root)
    assert shown == printed or shown == re.sub(r"`auto` allows.*\n", "", printed)  # It is offered only in a sandbox.
    assert "a - b" in project.read("demo/calc.py")
    assert "Fix the failing test" in model.requests[-1].text


def examples(name):
    return re.findall(r"```python\n(.*?)```", page(name), re.DOTALL)


def printed_by(example, project):
    done = subprocess.run([sys.executable, "-c", example], cwd=project.root, capture_output=True, text=True)
    assert not done.stderr
    return done.stdout


def test_the_first_library_example_runs(project, model):
    project.write("README.md", "one two three")
    model.play(call("count_words", path="README.md"), call("bash", command="touch x"), say("Three words."))
    assert printed_by(examples("library.md")[0], project) == "answered Three words.\n"
    assert model.requests[1].body["messages"][-1]["content"] == "3" and "Only look." in model.requests[2].text


def test_the_second_library_example_runs(project, model, site):
    model.play(call("server_name", url=site.url), say("Python."))
    _, example = examples("library.md")
    assert printed_by(example, project).startswith(f"server_name opens {site.name}, which is on this machine")
    assert re.search("<untrusted.*BaseHTTP", model.requests[1].text)


async def test_the_plugin_example_runs(home, tools):
    (home / "plugins").mkdir()
    (home / "plugins/dice.py").write_text(*examples("guide/extending.md"))
    assert (await tools("roll_die", sides=1)).output == "1"


async def test_the_manual_names_every_tool(tools):
    assert [tool.name for tool in tools.box.registry if f"`{tool.name}" not in "".join(PAGES.values())] == []
