import random
import subprocess
from threading import Event

import pytest

from aries.agents.config import load_config
from aries.agents.workspace.workspace import Workspace
from aries.tools.code.walk import walk

FILES = ["x.txt", "x.log", "keep.log", "b/x.txt", "b/y.txt", "out/x.txt", "c/out/x.txt", "c/x.log"]
PATTERNS = [
    *("*.log", "!keep.log", "/x.txt", "y.txt", "out/", "/a/b/x.txt", "a/b/b/", "a/*/x.log", "**/c/x.log", "b/x.txt"),
    *("/a/**/x.txt", "**/b/b/y.txt", "!/a/b/x.log", "b/out", "/other/x.txt", "*/b/c/out/", "# x.txt"),
]


async def listed(folder):
    workspace = Workspace(load_config(folder, project=None if folder.name == "scratch" else folder))
    checkpointed = set(await workspace.git.entries(await workspace.fingerprint()))
    await workspace.close()
    return set(walk(folder, Event())), checkpointed


@pytest.mark.parametrize("seed", range(4))
async def test_search_and_checkpoints_in_a_package_see_what_git_sees(project, seed):
    chance, package = random.Random(seed), project / "a/b"
    project.git("init", "-q")
    project.write("../user/.gitconfig", "[core]\nexcludesFile = ~/ignored\n" * (seed % 2))
    everywhere = "../user/ignored" if seed % 2 else "../user/.config/git/ignore"
    for rules in (everywhere, ".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"):
        project.write(rules, "\n".join(chance.sample(PATTERNS, 2)))
    for name in FILES:
        project.write(f"a/b/{name}", name)
    asked = subprocess.run(["git", "ls-files", "-o", "--exclude-standard"], cwd=package, capture_output=True, text=True)
    assert await listed(package) == (set(asked.stdout.split()),) * 2


async def test_a_folder_that_is_itself_ignored_is_still_a_project(project):
    project.git("init", "-q")
    project.write(".gitignore", "*\n")
    project.write("scratch/a.txt", "a")
    assert await listed(project / "scratch") == ({"a.txt"},) * 2


@pytest.mark.parametrize("rules", [".git/info/exclude", "package/.gitignore"])
async def test_a_new_rule_stops_the_copying_of_a_file_unless_git_tracks_it(project, rules):
    project.write("package/tracked.txt", "old")
    project.commit_all()
    project.write("package/diary.txt", "old")
    workspace = Workspace(load_config(project / "package", project=project / "package"))
    await workspace.fingerprint()
    project.write(rules, "*.txt\n")
    for name in ("tracked.txt", "diary.txt"):
        project.write(f"package/{name}", f"new {name}")
    now = await workspace.fingerprint()
    assert [await workspace.content(now, name) for name in ("tracked.txt", "diary.txt")] == [b"new tracked.txt", None]
