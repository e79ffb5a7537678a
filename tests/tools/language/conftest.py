import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest

from aries.tools.language.servers import LANGUAGES
from support.language_server import install


@pytest.fixture
def server(tmp_path, home, monkeypatch):
    """`server(*quirks)` installs the stand-in, on a PATH that has no other."""
    names = [each.name for language in LANGUAGES for each in language.servers]
    folder, others = tmp_path / "servers/bin", os.environ["PATH"].split(":")
    folder.mkdir(parents=True)
    for program in filter(None, map(shutil.which, ("bash", "bwrap", "git", "nsenter"))):
        (folder / Path(program).name).symlink_to(program)
    clean = [each for each in others if not any(Path(each, name).exists() for name in names)]
    monkeypatch.setenv("PATH", ":".join([str(folder), *clean]))
    # So that the sandbox shows them, wherever the checkout lies.
    monkeypatch.setenv("PYTHONPATH", f"{Path(__file__).parents[2]}:{sys.prefix}")
    monkeypatch.setattr("aries.agents.agent.edit_errors.WAIT_SECONDS", 30)
    monkeypatch.setattr("aries.agents.agent.edit_errors.BEHIND_SECONDS", 30)
    monkeypatch.setattr("aries.tools.language.connection.POLL_SECONDS", 0.01)
    return partial(install, folder)


@pytest.fixture
async def sandboxed(tools):
    if not (await tools.box.sandbox.status()).active:
        pytest.skip("needs bubblewrap")
