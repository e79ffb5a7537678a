"""Scratch trees, by each mechanism. Every server here is the test's own."""

import asyncio
import json
import os
import py_compile
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from aries.agents.proof import copying, scratch
from aries.agents.proof.model import File
from aries.agents.proof.scratch import ScratchError, ScratchSpace
from aries.tools.sandbox import Policy, Sandbox
from support.harness import Project, eventually

SECRET = "TOKEN=not-a-real-secret-0123456789\n"
OLD = File(b"VALUE = 'old'\n")
NEW = "VALUE = 'new'\n"

overlay = pytest.mark.parametrize("mechanism", ["overlay"], indirect=True)
sandboxed = pytest.mark.parametrize("mechanism", ["overlay", "sandboxed copy"], indirect=True)
copied = pytest.mark.parametrize("mechanism", ["copy"], indirect=True)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def succeeds(*argv):
    return shutil.which(argv[0]) and subprocess.run(argv, capture_output=True).returncode == 0


@pytest.fixture(params=["overlay", "sandboxed copy", "copy"])
def mechanism(request, tmp_path, monkeypatch):
    confine = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc"]
    if request.param == "overlay":
        confine += ["--overlay-src", str(tmp_path), "--tmp-overlay", str(tmp_path)]
    if request.param != "copy" and not succeeds(*confine, "true"):
        pytest.skip(f"needs a bubblewrap that suits: {request.param}")
    if request.param == "sandboxed copy":
        # As an older one does, it takes no overlays.
        older = tmp_path / "older/bin/bwrap"
        older.parent.mkdir(parents=True)
        refuse = (
            'case "$*" in *--overlay*) exit 1;; esac; [ "$1" = --args ] && grep -qa -e --overlay /dev/fd/$2 && exit 1'
        )
        older.write_text(f'#!/bin/bash\n{refuse}\nexec {shutil.which("bwrap")} "$@"\n')
        older.chmod(0o755)
        monkeypatch.setenv("PATH", str(older.parent), prepend=":")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    return request.param


@pytest.fixture
async def spaces(mechanism, project):
    """Makes a space, and its sandbox, for the environment as it is by then."""
    sandboxes = []

    def make(root=project.root, **grants):
        policy = Policy(root, Path.home(), dict(os.environ), mechanism != "copy", **{"writable": (root,), **grants})
        sandboxes.append(Sandbox(policy))
        return ScratchSpace(root, sandboxes[-1], os.environ), sandboxes[-1]

    yield make
    for sandbox in sandboxes:
        await sandbox.close()


@pytest.fixture
def space(spaces):
    return spaces()[0]


async def attempt(tree, command, folder="", **variables):
    return await tree.run(command, folder, variables, timeout=120, online=False)


async def output(tree, command, folder="", **variables):
    exit_code, text = await attempt(tree, command, folder, **variables)
    assert exit_code == 0, text
    return text


async def python_output(tree, command, folder=""):
    probes = await tree.new_folder()
    for name in ("sitecustomize.py", "aries_redirect.py"):
        shutil.copy(Path(scratch.__file__).parent / "reports/probes" / name, probes)
    return await output(tree, command, folder, PYTHONPATH=str(probes))


def contents(root):
    def content(path):
        return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    return {path: (path.lstat().st_mode, content(path)) for path in root.rglob("*")}


def leftovers(tmp_path):
    return list((tmp_path / "tmp").glob("**/aries-*-[0-9]"))


def make_environment(project):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", project / ".venv"], check=True)
    return next((project / ".venv").glob("lib/*/site-packages"))


async def test_a_tree_is_the_project_but_for_its_paths(project, space, mechanism):
    for name in ("kept", "changed", "added", "new/deep/file", "new/__pycache__/a.pyc", "was_file/inner", "was_folder"):
        project.write(name, "new")
    project.write("mixed/added", "new")
    project.write("mixed/ignored", "new")
    os.utime(project / "kept", (1000, 1000))
    before = contents(project.root)
    tree = dict.fromkeys(("added", "new/deep/file", "was_file/inner", "was_folder", "mixed/added", "never/there"))
    tree |= dict.fromkeys(("changed", "was_file", "was_folder/inner", "gone/file"), File(b"old"))
    tree |= {"run": File(b"#!/bin/sh\necho ran", "executable"), "link": File(b"changed", "link")}
    async with space.open(tree) as opened:
        assert (opened.root == project.root) is (mechanism == "overlay") and opened.root.name == "project"
        listed = (await output(opened, "find . -mindepth 1 | cut -c3- | LC_ALL=C sort | xargs")).split()
        assert listed == [
            *("changed", "gone", "gone/file", "kept", "link", "mixed", "mixed/ignored", "run"),
            *("was_file", "was_folder", "was_folder/inner"),
        ]
        assert await output(opened, "cat kept link was_file was_folder/inner; ./run") == "newoldoldoldran"
        assert await output(opened, "date -r kept +%s") == "1000"
        assert int(await output(opened, "date -r changed +%s")) > time.time() - 60
    assert contents(project.root) == before


async def test_writes_last_as_long_as_their_tree_and_reach_nothing_else(project, space, tmp_path):
    project.write("src/a.txt", "a")
    (project / "absolute").symlink_to(project / "src")
    project.commit_all()
    before = contents(project.root)
    async with space.open({}) as first, space.open({}) as second:
        await output(first, f"echo b >> absolute/a.txt; echo c >> {project.root}/src/a.txt; touch $TMPDIR/mine")
        await output(first, "git commit -qam More && git config user.name Other && git tag v1 && git gc -q")
        assert await output(first, "cat a.txt; git rev-list --count HEAD; ls $TMPDIR", "src") == "ab\nc\n2\nmine"
        assert await output(second, "cat src/a.txt; git status --short src; git tag; ls $TMPDIR") == "a"
        await output(first, "rm -rf src .git; mkdir closed; touch closed/file; chmod 0 closed")
    assert contents(project.root) == before and not leftovers(tmp_path)


async def test_a_run_has_its_variables_a_folder_for_reports_and_a_time_limit(project, space):
    project.write("sub/file", "")
    async with space.open({"sub/file": None}) as tree:
        reports = await tree.new_folder()
        await output(tree, f"echo $NAME $NO_COLOR $PAGER > {reports}/report", NAME="a b", NO_COLOR="0")
        assert (reports / "report").read_text() == "a b 0 cat\n"
        assert await attempt(tree, "echo ./.env:1:KEY=x >&2; exit 3") == (3, "./.env: [a secret, hidden]")
        assert await tree.run("echo begun; sleep 60", "", {}, timeout=0.3, online=False) == (None, "begun")
        exit_code, text = await attempt(tree, "echo ran", "sub")
        assert exit_code == 1 and "No such file" in text and "sandbox" not in text


@pytest.mark.parametrize("place", ["subfolder", "worktree", "submodule"])
async def test_a_repository_outside_the_project_is_read_and_never_changed(
    project, spaces, tmp_path, monkeypatch, place
):
    project.write("sub/a.txt", "a")
    project.commit_all()
    root = {"subfolder": project / "sub", "worktree": tmp_path / "linked", "submodule": project / "module"}[place]
    if place == "worktree":
        project.git("worktree", "add", "-q", str(root))
    elif place == "submodule":
        project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(project.root), "module")
    monkeypatch.setenv("GIT_DIR", str(project / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(project / ".git/index"))
    before = contents(project.root), contents(root)
    async with spaces(root)[0].open({"b.txt": File(b"b")}) as tree:
        assert (
            await output(tree, "echo $GIT_DIR$GIT_INDEX_FILE; git log --format=%s; git status -s")
            == "\nStart\n?? b.txt"
        )
        await attempt(tree, "git add -A; git -c user.name=A -c user.email=a@b commit -m B; git tag v; git rm -rf :/")
    assert (contents(project.root), contents(root)) == before


async def test_a_tree_is_never_written_through_a_link(project, space, tmp_path):
    outside = Project(tmp_path / "outside")
    outside.write("file", "theirs")
    (project / "folder").symlink_to(outside.root)
    (project / "file").symlink_to(outside / "file")
    for name in ("patched.js", "added.js", "kept.js"):
        project.write(f"node_modules/lib/{name}", "new")
    before = contents(project.root), contents(outside.root)
    tree = dict.fromkeys(("folder/file", "file", "node_modules/lib/patched.js"), File(b"old"))
    async with space.open(tree | {"node_modules/lib/added.js": None}) as opened:
        assert await output(opened, "cat folder/file file node_modules/lib/*") == "oldoldnewold"
    assert (contents(project.root), contents(outside.root)) == before


@copied
@pytest.mark.parametrize("names", [["../out"], ["/out"], [""], [".git/config"], ["a\0"], ["a", "a/b"]])
async def test_a_path_that_is_not_the_projects_is_refused(space, tmp_path, names):
    with pytest.raises(ScratchError, match=r"not a path in the project|both a file and a folder"):
        async with space.open(dict.fromkeys(names, OLD)):
            pass
    assert not leftovers(tmp_path)


@sandboxed
async def test_secrets_stay_hidden_and_other_folders_read_only(project, spaces, tmp_path):
    for name in ("tracked.env", "deep/er/.env", "added/.env", "changed.env", "own/config.toml"):
        project.write(name, SECRET)
    project.commit_all()
    project.write(".env", SECRET)
    (tmp_path / "allowed").mkdir()
    before = contents(project.root)
    space, _ = spaces(writable=(project.root, tmp_path / "allowed"), hidden=(project / "own",))
    secret = File(SECRET.encode())
    async with space.open({"added/.env": None, "changed.env": secret, "deleted/.env": secret}) as tree:
        assert await output(tree, "grep -Rsl TOKEN . ; ls -d added 2>/dev/null; echo x > deep/er/file") == ""
        exit_code, text = await attempt(tree, f"touch {tmp_path}/allowed/file")
        assert exit_code == 1 and "[The sandbox lets commands write only" in text
    assert contents(project.root) == before


@pytest.mark.parametrize(
    "install", ["path", *(pytest.param(each, marks=pytest.mark.slow) for each in ("finder", "late"))]
)
async def test_an_editable_install_leads_into_the_tree(project, space, install):
    packages = make_environment(project)
    for name in ("src/shop/__init__.py", "src/shop/added.py", "src/extra.py"):
        project.write(name, NEW)
    py_compile.compile(
        project / "src/shop/__init__.py", invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH
    )
    (packages / "library.py").write_text(NEW)
    finder = f"""import importlib.util, os, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        for file in (f"{project.root}/src/{{name}}/__init__.py", f"{project.root}/src/{{name}}.py"):
            if os.path.exists(file):
                return importlib.util.spec_from_file_location(name, file)
sys.meta_path.append(Finder)
"""
    (packages / "finder.py").write_text(finder)
    (packages / "late.py").write_text(f"import sys; sys.path.append('{project.root}/src')" * (install == "late"))
    (packages / "shop.pth").write_text({"path": f"{project.root}/src", "finder": "import finder", "late": ""}[install])
    project.write(
        "show.py",
        "import late, library, shop, importlib.util as u\n"
        "print(library.VALUE, shop.VALUE, [bool(u.find_spec(n)) for n in ('shop.gone', 'shop.added', 'extra')])",
    )
    before = contents(project.root)
    tree = {"src/shop/__init__.py": OLD, "src/shop/gone.py": OLD, "src/shop/added.py": None, "src/extra.py": None}
    async with space.open(tree) as opened:
        assert await python_output(opened, ".venv/bin/python show.py") == "new old [True, False, False]"
    assert contents(project.root) == before


def write_workspace(project, version):
    project.write("package.json", json.dumps({"name": "top", "private": True, "workspaces": ["packages/*"]}))
    project.write(
        "packages/core/package.json", json.dumps({"name": "@shop/core", "version": "1.0.0", "bin": {"core": "cli.js"}})
    )
    project.write("packages/core/index.js", "module.exports = 'new'")
    project.write("packages/core/cli.js", "#!/usr/bin/env node\nconsole.log(require('./index.js'))").chmod(0o755)
    scripts = {"test": "node -p \"require('@shop/core')\" && core"}
    project.write(
        "packages/app/package.json",
        json.dumps({"name": "app", "dependencies": {"@shop/core": version}, "scripts": scripts}),
    )
    return {"packages/core/index.js": File(b"module.exports = 'old'")}


@pytest.mark.slow
@pytest.mark.parametrize("manager", [pytest.param(name, marks=needs(name)) for name in ("npm", "pnpm")])
async def test_a_workspace_link_leads_into_the_tree(project, space, manager):
    tree = write_workspace(project, "workspace:*" if manager == "pnpm" else "*")
    project.write("pnpm-workspace.yaml", "packages: ['packages/*']")
    subprocess.run([manager, "install", "--offline"], cwd=project.root, check=True, capture_output=True)
    project.write("node_modules/.cache/tool/entry", "")
    before = contents(project.root)
    async with space.open(tree) as opened:
        assert await output(opened, f"{manager} --silent test", "packages/app") == "old\nold"
        await output(opened, "mkdir -p node_modules/.cache/tool && echo more > node_modules/.cache/tool/entry")
    assert contents(project.root) == before


@needs("node")
@pytest.mark.parametrize("manager", ["npm", "pnpm"])
async def test_an_installed_package_finds_a_workspace_package_in_the_tree(project, space, manager):
    def link(name, target):
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).symlink_to(os.path.relpath(target, (project / name).parent))

    inner = project.write("packages/core/index.js", "module.exports = 'new'").parent
    for name, needed in (("@other/plugin", "core"), ("preset", "@other/plugin")):
        store = f"node_modules/.pnpm/{name.replace('/', '+')}@1/node_modules" if manager == "pnpm" else "node_modules"
        if not project.has(f"{store}/{needed}"):
            link(f"{store}/{needed}", inner)
        project.write(f"{store}/{name}/package.json", json.dumps({"peerDependencies": {needed: "*"}}))
        inner = project.write(f"{store}/{name}/index.js", f"module.exports = require('{needed}')").parent
    if manager == "pnpm":
        link("node_modules/preset", inner)
    async with space.open({"packages/core/index.js": File(b"module.exports = 'old'")}) as tree:
        assert await output(tree, "node -p \"require('preset')\"") == "old"


@pytest.mark.services
@pytest.mark.parametrize("manager", [pytest.param(name, marks=needs(name)) for name in ("uv", "poetry")])
async def test_a_python_manager_uses_the_projects_environment_and_leaves_it_alone(project, spaces, manager):
    settings = "[project]\nname = 'shop'\nversion = '1'\nrequires-python = '>=3.9'\n"
    settings += "[build-system]\nrequires = ['poetry-core']\nbuild-backend = 'poetry.core.masonry.api'\n"
    project.write("pyproject.toml", settings)
    project.write("src/shop/__init__.py", NEW)
    install = {"uv": ["uv", "sync"], "poetry": ["poetry", "install"]}[manager]
    subprocess.run(install, cwd=project.root, env={**os.environ, "UV_SYSTEM_CERTS": "1"}, check=True)
    before = contents(project.root), contents(Path.home() / ".cache/pypoetry")
    tree = {"src/shop/__init__.py": OLD, "pyproject.toml": File(settings.replace("'1'", "'0'").encode())}
    async with spaces()[0].open(tree) as opened:
        assert await python_output(opened, f"{manager} run python -c 'import shop; print(shop.VALUE)'") == "old"
    assert (contents(project.root), contents(Path.home() / ".cache/pypoetry")) == before


@copied
async def test_variables_that_name_the_project_name_the_copy(project, spaces, monkeypatch):
    make_environment(project)
    monkeypatch.setenv("NODE_PATH", f"{project.root}/lib:{project.root}-other:/else{project.root}:{project.root}")
    monkeypatch.setenv("VIRTUAL_ENV", f"{project.root}/.venv")
    monkeypatch.setenv("CARGO_TARGET_DIR", "/elsewhere")
    async with spaces()[0].open({}) as tree:
        shown = await output(
            tree, "echo $NODE_PATH $VIRTUAL_ENV $CARGO_TARGET_DIR $UV_NO_SYNC $A", A=str(project / "a")
        )
        assert shown.split() == [
            f"{tree.root}/lib:{project.root}-other:/else{project.root}:{tree.root}",
            *(f"{project.root}/.venv", f"{tree.root}/target", "1", f"{tree.root}/a"),
        ]


@copied
async def test_a_copy_has_limits_and_a_path_that_is_used_again(project, space, monkeypatch):
    monkeypatch.setattr(copying, "MAX_BUILD", copying.Size(100, 1000))
    monkeypatch.setattr(copying, "MAX_PROJECT", copying.Size(100, 2_000_000))
    for name, size in {"target/big": 3_000_000, "dist/small": 10, ".mypy_cache/big": 3_000_000, ".env": 10}.items():
        project.write(name, bytes(size))
    async with space.open({}) as first:
        assert (
            sorted(each.name for each in first.root.iterdir()) == [".env", "dist"]
            and not (first.root / ".env").is_symlink()
        )
    async with space.open({}) as second:
        assert second.root == first.root and not await space.is_isolated()
    project.write("data", bytes(3_000_000))
    with pytest.raises(ScratchError, match="more than 100 files or 2 MB"):
        async with space.open({}):
            pass


@sandboxed
async def test_a_tree_finds_what_the_session_left_in_tmp(spaces):
    space, sandbox = spaces()
    async with (await sandbox.prepare("echo left > /tmp/a", online=False)).start() as process:
        await process.wait(30)
    async with space.open({}) as tree:
        assert await output(tree, "cat /tmp/a") == "left"


@sandboxed
async def test_trees_have_their_own_ports_and_temporary_files(space):
    assert await space.is_isolated()
    async with space.open({}) as first, space.open({}) as second:
        folders = [await first.new_folder(), await second.new_folder()]
        serve = "import os, socket, time; s = socket.create_server(('127.0.0.1', 8765)); os.mkdir('/tmp/mine')"
        runs = [
            asyncio.create_task(output(tree, f"python3 -c \"{serve}; open('{folder}/up', 'w'); time.sleep(60)\""))
            for tree, folder in zip((first, second), folders, strict=True)
        ]
        await eventually(lambda: all((folder / "up").exists() for folder in folders))
        for run in runs:
            assert run.cancel()
        await asyncio.wait(runs)


@overlay
@pytest.mark.parametrize(("family", "address"), [("AF_INET", ("127.0.0.1", 8765)), ("AF_UNIX", "/tmp/server")])
async def test_the_sessions_servers_and_temporary_files_are_in_reach(project, spaces, family, address):
    space, sandbox = spaces()
    start = f"import socket; s = socket.socket(socket.{family})"
    serve = f"{start}; s.bind({address!r}); s.listen(); open('up', 'w'); s.accept()[0].send(b'hello')"
    launch = await sandbox.prepare(f'echo a > /tmp/a; echo b > $TMPDIR/b; python3 -c "{serve}"', online=False)
    async with launch.start(), space.open({}) as tree:
        await eventually(lambda: project.has("up"))
        assert not await space.is_isolated()
        fetch = f"{start}; s.connect({address!r}); print(s.recv(9).decode())"
        assert await output(tree, f'cat /tmp/a $TMPDIR/b; python3 -c "{fetch}"') == "a\nb\nhello"
    assert await space.is_isolated()


@overlay
async def test_a_granted_port_is_in_reach(spaces):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        space, _ = spaces(ports=(port,))
        async with space.open({}) as tree:
            assert not await space.is_isolated()
            assert await output(tree, f": < /dev/tcp/127.0.0.1/{port} && echo reached") == "reached"


@pytest.mark.slow
async def test_cancelling_at_any_moment_leaves_nothing(project, space, tmp_path):
    for number in range(200):
        project.write(f"src/{number}", "")

    async def use():
        async with space.open({"src/0": OLD}) as tree:
            await output(tree, "sleep 60")

    await space.is_isolated()
    for seconds in (0, 0.001, 0.003, 0.01, 0.03, 0.1):
        task = asyncio.create_task(use())
        await asyncio.sleep(seconds)
        task.cancel()
        await asyncio.wait([task])
        assert task.cancelled() and not leftovers(tmp_path)


@pytest.mark.slow
async def test_a_killed_process_leaves_nothing(project, mechanism, tmp_path):
    script = f"""import asyncio, os, pathlib
from aries.agents.proof.scratch import ScratchSpace
from aries.tools.sandbox import Policy, Sandbox
async def main(root=pathlib.Path.cwd()):
    sandbox = Sandbox(Policy(root, root.home(), os.environ, {mechanism != "copy"}, (root,)))
    async with ScratchSpace(root, sandbox, os.environ).open({{}}) as tree:
        print(folder := await tree.new_folder(), flush=True)
        await tree.run(f"touch {{folder}}/up; sleep 60", "", {{}}, timeout=60, online=False)
asyncio.run(main())
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=project.root, stdout=subprocess.PIPE, text=True
    ) as process:
        await eventually(Path(process.stdout.readline().strip(), "up").exists)
        process.kill()
    await eventually(lambda: not any((tmp_path / "tmp").iterdir()))
