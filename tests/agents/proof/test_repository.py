import os
import shutil

import pytest

from aries.agents.errors import UsageError
from aries.agents.proof import repository
from aries.agents.proof.change import FileChange
from aries.agents.proof.model import File
from aries.agents.proof.repository import Repository
from support.harness import Project


async def since(folder, ref="HEAD", **variables):
    return await (await Repository.around(folder, {**os.environ, **variables})).since(ref)


def commit(project, files):
    for name, content in files.items():
        project.write(name, content)
    project.commit_all()


def edit(old, new):
    return FileChange(*(None if side is None else File(side) for side in (old, new)))


def files_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


async def test_everything_since_the_branch_began_counts(project):
    commit(project, dict.fromkeys(("committed", "staged", "sub/unstaged", "gone", "from", "same"), "old\n"))
    project.git("switch", "-qc", "work")
    commit(project, {"committed": "new\n", ".gitignore": "ignored\n"})
    project.git("switch", "-q", "main")
    commit(project, {"same": "only on main\n"})
    project.git("switch", "-q", "work")
    for name in ("staged", "sub/unstaged", "untracked", "ignored"):
        project.write(name, "new\n")
    project.git("add", "staged")
    project.git("mv", "from", "to")
    (project / "gone").unlink()
    assert (await since(project / "sub", "main")).change == {
        **dict.fromkeys(("committed", "staged", "sub/unstaged"), edit(b"old\n", b"new\n")),
        **dict.fromkeys(("gone", "from"), edit(b"old\n", None)),
        "to": edit(None, b"old\n"),
        "untracked": edit(None, b"new\n"),
        ".gitignore": edit(None, b"ignored\n"),
    }


async def test_nothing_is_written_and_no_hook_runs(project):
    commit(project, {"touched.py": "a\n", "edited.py": "a\n"})
    project.git("config", "core.splitIndex", "true")
    project.git("update-index", "--split-index")
    project.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch hooked\n").chmod(0o755)
    os.utime(project / "touched.py", (1, 1))
    project.write("edited.py", "b\n")
    before = files_in(project.root)
    assert list((await since(project.root)).change) == ["edited.py"]
    assert files_in(project.root) == before


async def test_modes_links_and_files_that_become_folders(project):
    (project / "link").symlink_to("./one/")
    commit(project, {"run": "x", "thing": "x", "folder/inner": "x", "elsewhere/inner": "x"})
    (project / "run").chmod(0o755)
    (project / "link").unlink()
    (project / "link").symlink_to("two")
    (project / "thing").unlink()
    project.write("thing/part", "y")
    shutil.rmtree(project / "folder")
    (project / "folder").symlink_to("elsewhere")
    assert (await since(project.root)).change == {
        "run": FileChange(File(b"x"), File(b"x", "executable")),
        "link": FileChange(File(b"./one/", "link"), File(b"two", "link")),
        "thing": edit(b"x", None),
        "thing/part": edit(None, b"y"),
        "folder": FileChange(None, File(b"elsewhere", "link")),
        "folder/inner": edit(b"x", None),
    }


async def test_a_mode_that_git_overlooks_is_no_change(project):
    commit(project, {"run": "x"})
    project.git("config", "core.fileMode", "false")
    project.write("run", "y").chmod(0o755)
    assert (await since(project.root)).change["run"].old == File(b"x", "executable")


async def test_the_old_side_is_as_a_checkout_would_write_it(project):
    commit(project, {".gitattributes": "*.bat eol=crlf\n*.rot filter=rot\n*.auto text\n"})
    for way in ("clean", "smudge"):
        project.git("config", f"filter.rot.{way}", "tr a-z n-za-m")
    commit(project, {"a.bat": "one\r\n", "same.bat": "one\r\n", "a.rot": "one\n", "same.auto": "one\r\n"})
    project.write("a.bat", "two\r\n")
    project.write("a.rot", "two\n")
    for name in ("same.bat", "same.auto"):
        os.utime(project / name, (1, 1))
    assert (await since(project.root)).change == {
        "a.bat": edit(b"one\r\n", b"two\r\n"),
        "a.rot": edit(b"one\n", b"two\n"),
    }


async def test_any_name_will_do(project):
    names = [" lead", "-dash", 'q"uote', "new\nline", "tab\t", "back\\slash", ":(glob)*", "é", "HEAD", "\udcff"]
    commit(project, dict.fromkeys(names, "old"))
    for name in names:
        project.write(name, "newer")
    assert (await since(project.root)).change == dict.fromkeys(names, edit(b"old", b"newer"))


async def test_a_repository_needs_no_commit(project):
    project.git("init", "-q")
    project.write("staged", "a")
    project.git("add", "staged")
    project.write("untracked", "a")
    found = await since(project.root)
    assert (found.base, found.change) == ("", dict.fromkeys(("staged", "untracked"), edit(None, b"a")))


async def test_a_linked_worktree_is_read_with_a_hooks_variables(project, tmp_path):
    commit(project, {"sub/a": "old"})
    linked = Project(tmp_path / "linked")
    project.git("worktree", "add", "-q", str(linked.root))
    linked.write("sub/a", "newer")
    found = await since(linked / "sub", GIT_DIR=str(project / ".git/worktrees/linked"), GIT_INDEX_FILE=".git/index")
    assert found.change == {"sub/a": edit(b"old", b"newer")}


async def test_the_work_tree_decides_whatever_the_index_holds(project):
    commit(project, {"dropped": "a", "restored": "a"})
    project.git("rm", "-q", "--cached", "dropped")
    project.write("restored", "staged")
    project.git("add", "restored")
    project.write("restored", "a")
    assert (await since(project.root)).change == {}


async def test_litter_is_no_change_but_source_and_test_data_are(project):
    kept = ("src/coverage.py", "tests/data/server.log")
    commit(project, dict.fromkeys((*kept, "debug.log", "__pycache__/a.pyc"), "old"))
    litter = ("node_modules/x/index.js", "env/pyvenv.cfg", "env/lib/a.py", "htmlcov/a.js", "a/__pycache__/b.pyc")
    for name in (*kept, *litter, "debug.log", "__pycache__/a.pyc", ".coverage"):
        project.write(name, "newer")
    found = await since(project.root)
    assert (tuple(found.change), found.left_out) == (kept, {})


async def test_what_cannot_be_taken_back_is_named(project, monkeypatch):
    monkeypatch.setattr(repository, "MAX_FILE_BYTES", 10)
    (project / "module").mkdir()
    commit(Project(project / "module"), {"a": "old"})
    commit(project, {"shrunk": "x" * 11, "pipe": "x"})
    commit(Project(project / "module"), {"a": "newer"})
    (project / "nested").mkdir()
    commit(Project(project / "nested"), {"a": "old"})
    for name, content in {"shrunk": "x", "large": "x" * 11, ".env": "KEY=1"}.items():
        project.write(name, content)
    (project / "pipe").unlink()
    os.mkfifo(project / "pipe")
    found = await since(project.root)
    assert not found.change
    assert set(found.left_out) == {"module", "nested/", "shrunk", "large", ".env", "pipe"}


async def test_a_file_outside_a_sparse_checkout_is_not_taken_for_deleted(project):
    commit(project, {"in/a": "old", "out/a": "old"})
    commit(project, {"out/a": "newer"})
    project.git("sparse-checkout", "set", "in")
    found = await since(project.root, "HEAD~")
    assert (found.change, found.left_out) == ({}, {"out/a": "is not checked out"})


async def test_a_huge_change_is_refused(project, monkeypatch):
    monkeypatch.setattr(repository, "MAX_CHANGE_BYTES", 10)
    project.commit_all()
    project.write("a", "x" * 11)
    with pytest.raises(UsageError, match="larger than the limit"):
        await since(project.root)


@pytest.mark.parametrize(
    ("ref", "words"),
    [("nope", "no commit `nope`"), ("--output=x", "cannot name"), ("", "cannot name"), ("other", "no history")],
)
async def test_a_wrong_base_is_explained(project, ref, words):
    project.commit_all()
    project.git("branch", "other", project.git("commit-tree", "-m", "Apart", "HEAD^{tree}").strip())
    with pytest.raises(UsageError, match=words):
        await since(project.root, ref)


@pytest.mark.parametrize(("flag", "words"), [("--depth=1", "fetch-depth: 0"), ("--filter=blob:none", "partial clone")])
async def test_a_clone_without_the_base_is_explained(project, tmp_path, flag, words):
    commit(project, {"a": "old"})
    commit(project, {"a": "newer"})
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", flag, project.root.as_uri(), str(tmp_path / "clone"))
    with pytest.raises(UsageError, match=words):
        await since(tmp_path / "clone", "HEAD~")


async def test_no_repository_and_no_git_are_explained(project):
    with pytest.raises(UsageError, match="no git work tree"):
        await since(project.root)
    with pytest.raises(UsageError, match="not installed"):
        await since(project.root, PATH=str(project.root))
