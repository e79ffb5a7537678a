"""A wheel and a git URL each give a working Aries outside the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.scripted_model import say

pytestmark = pytest.mark.services

CHECKOUT = Path(__file__).parents[2]
FOLDERS = ["app", "widgets", "agents", "tools", "themes"]
# Taken before any test clears it: pip needs the user's own index settings.
PIP_ENVIRONMENT = dict(os.environ)


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def pip(python, *arguments):
    output_of(sys.executable, "-m", "pip", "--python", python, "-q", *arguments, env=PIP_ENVIRONMENT)


def wheel(folder, python):
    output_of("git", "clone", "-q", CHECKOUT, folder / "clone", env=PIP_ENVIRONMENT)
    pip(python, "wheel", "--no-deps", "-w", folder, folder / "clone")
    (built,) = folder.glob("*.whl")
    sources = output_of("git", "ls-files", *FOLDERS, cwd=folder / "clone").split()
    assert {f"aries/{name}" for name in sources} <= set(zipfile.ZipFile(built).namelist())
    return built


def git_url(folder, python):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="this is no git checkout")
@pytest.mark.parametrize("source", [wheel, git_url])
def test_it_installs_and_runs(source, tmp_path, project, model):
    programs = tmp_path / "venv" / "bin"
    output_of(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    pip(programs / "python", "install", "--no-compile", source(tmp_path, programs / "python"))
    project.write("app/__init__.py", "raise SystemExit('the project was imported')")
    model.play(say("Hello."))
    assert output_of(programs / "aries", "run", "Hi", cwd=project.root) == "Hello.\n"
    output_of(programs / "python", "-c", "import aries.app.tui.app", cwd=project.root)
