import subprocess
import sys

import pytest

from support.scripted_model import say

FIRST_FRAME = """
import sys
from pathlib import Path
import aries.app.cli
from aries.app.tui.app import AriesApp
from aries.app.tui.launch import LaunchOptions
AriesApp(LaunchOptions(Path.cwd()))
print(*sys.modules)
"""
HEADLESS = """
import sys
from aries.app.cli import main
sys.argv = ["aries", "run", "Say hello"]
try:
    main()
finally:
    print(*(name for name, module in sys.modules.items() if module))
"""


@pytest.mark.parametrize(
    ("script", "unwanted"),
    [
        (
            FIRST_FRAME,
            "pydantic httpx sqlalchemy markdown_it watchfiles aries.agents.events aries.widgets.conversation",
        ),
        (
            HEADLESS,
            "textual rich pygments openai anthropic genai_prices alembic yaml numpy aiohttp dbos fastapi a2a "
            "aries.agents.mind aries.agents.evolve aries.agents.goals aries.agents.subagents "
            "aries.agents.workspace.undo aries.tools.code.splice",
        ),
    ],
    ids=["first-frame", "headless-run"],
)
def test_nothing_is_imported_before_it_is_needed(project, model, script, unwanted):
    done = subprocess.run([sys.executable, "-c", script], cwd=project.root, capture_output=True, text=True, check=True)
    assert "aries.app.cli" in done.stdout.split() and set(done.stdout.split()) & set(unwanted.split()) == set()


async def test_the_shell_completes_commands_and_sessions(cli, run, monkeypatch):
    session = (await run("Hello", [say("Hi.")])).end.session
    assert "_ARIES_COMPLETE" in cli("--completion", "zsh").stdout
    monkeypatch.setenv("_ARIES_COMPLETE", "bash_complete")
    for words, expected in (
        ("aries mem", "memory"),
        ("aries memory rol", "rollback"),
        (f"aries trace {session[:2]}", session),
    ):
        monkeypatch.setenv("COMP_WORDS", words)
        monkeypatch.setenv("COMP_CWORD", str(words.count(" ")))
        assert cli().stdout.split() == [f"plain,{expected}"]
