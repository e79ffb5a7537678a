import re
import subprocess
import sys
from pathlib import Path

import pytest

from aries.agents.config.settings import Settings
from aries.app.cli import aries
from aries.app.tui.slash import COMMANDS
from support.scripted_model import call, say

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text() for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def page(name):
    return PAGES[ROOT / "docs" / name]


def test_every_link_leads_somewhere():
    for path, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            headings = re.findall(r"^#+ (.*)", (path.parent / target if target else path).read_text(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in ("", *anchors), f"{path.name}: {target}#{anchor}"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("settings.md", list(Settings.model_fields)),
        ("app.md", [f"/{command}" for command in COMMANDS]),
        ("cli.md", [f"aries {command}" for command in aries.commands]),
        (
            "cli.md",
            [
                option.opts[0]
                for command in aries.commands.values()
                for option in command.params
                if option.opts[0][0] == "-"
            ],
        ),
    ],
)
def test_the_manual_names_all_that_is_offered(name, words):
    assert [word for word in words if word not in page(name)] == []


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
    (home / "plugins/dice.py").write_text(*examples("extending.md"))
    assert (await tools("roll_die", sides=1)).output == "1"


async def test_the_manual_names_every_tool(tools):
    assert [each.name for each in tools.box.registry if f"`{each.name}" not in "".join(PAGES.values())] == []
