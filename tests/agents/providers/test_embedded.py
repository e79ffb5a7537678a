import os
import random
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest

from aries.agents.config import load_config
from aries.agents.errors import AriesError, UsageError
from aries.agents.messages import Message
from aries.agents.providers.base import ModelInfo
from aries.agents.providers.catalog import full_name
from aries.agents.providers.discovery import survey
from aries.agents.providers.embedded import files
from aries.agents.providers.embedded.engine import longest_window
from aries.agents.providers.model import Model
from support.harness import wait_until
from support.weights import gguf
from support.wire import HELLO, shown, whole

pytestmark = pytest.mark.usefixtures("engine")


@pytest.fixture
def file(tmp_path):
    (path := tmp_path.resolve() / "user" / "my model.gguf").write_bytes(gguf())
    return path


@pytest.fixture
async def embedded(file, project):
    model = Model(f"embedded/{file}", load_config(project.root))
    yield model
    await model.close()


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return state[:1] not in ("", "Z")


def test_every_way_of_naming_a_file_gives_one_name(file, project, monkeypatch):
    monkeypatch.chdir(file.parent)
    config = load_config(project.root)
    names = {full_name(f"embedded/{name}", config) for name in (file, "~/my model.gguf", "./my model.gguf")}
    assert names == {f"embedded/{file}"}
    with pytest.raises(UsageError, match="at most 500"):
        full_name(f"embedded/{'x' * 500}", config)


def test_a_project_cannot_choose_the_file(project, home, configure, monkeypatch):
    monkeypatch.chdir(project.root)
    project.write(".aries.toml", 'model = "Embedded/own.gguf"\nfallback_model = "embedded/own.gguf"\n')
    configure('model = "embedded/own.gguf"')
    settings = load_config(project.root).settings
    assert (settings.model, settings.fallback_model) == (f"embedded/{home.resolve()}/own.gguf", None)
    for name in (files.DEFAULT.name, files.DEFAULT.file):
        (project.root / name).write_bytes(gguf())
    with pytest.raises(UsageError, match="not downloaded yet"):
        Model(files.DEFAULT.model, load_config(project.root))


async def test_it_runs_apart_and_in_silence(embedded, heard, capfd):
    assert (await embedded.connect(), embedded.window) == (ModelInfo(True, True, 1.5e9), 8192)
    pid, folder = (await embedded.ask(HELLO, heard)).text.split()
    assert (os.getsid(int(pid)), folder) == (int(pid), "/")
    await embedded.close()
    assert not is_alive(pid) and capfd.readouterr() == ("", "")


async def test_a_death_is_reported_and_the_next_request_starts_anew(embedded, heard):
    with pytest.raises(AriesError, match=r"stopped \(signal 9"):
        await embedded.ask(replace(HELLO, messages=[Message(role="user", text="Crash")]), heard)
    assert (await embedded.ask(HELLO, heard)).text.endswith(" /") and not heard.retries


def test_it_does_not_outlive_a_killed_parent(file, project):
    program = f"""
import asyncio, pathlib, os, signal
from aries.agents.config import load_config
from aries.agents.providers.model import Model
from support.wire import HELLO, Heard
async def main():
    model = Model("embedded/{file}", load_config(pathlib.Path("{project.root}")))
    print((await model.ask(HELLO, Heard())).text, flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
asyncio.run(main())
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], stdout=subprocess.PIPE)
    assert done.returncode == -signal.SIGKILL
    wait_until(lambda: not is_alive(int(done.stdout.split()[0])))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "not a GGUF file"),
        (b"version https://git-lfs", "not a GGUF file"),
        (gguf()[:-2], "incomplete or damaged"),
        (gguf() + b"FAIL data is not within the file bounds", "incomplete or damaged"),
        (gguf() + b"FAIL unknown model architecture", r"cannot load .*\(unknown model architecture\)"),
    ],
)
async def test_a_bad_file_is_explained(embedded, file, content, words):
    file.write_bytes(content)
    with pytest.raises(AriesError, match=words):
        await embedded.connect()


def test_any_header_is_read_or_refused(file):
    chance, read = random.Random(1), []
    for _ in range(500):
        header = bytearray(gguf())
        header[chance.randrange(len(header))] = chance.randrange(256)
        file.write_bytes(header[: chance.randrange(2 * len(header))])
        with suppress(UsageError):
            read.append(longest_window(file))
    assert 8192 in read and len(read) < 500


def test_what_is_missing_is_named(project, file, monkeypatch):
    with pytest.raises(UsageError, match=r"no model file at /absent\.gguf"):
        Model("embedded//absent.gguf", load_config(project.root))
    monkeypatch.setattr(files, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match=r"pip install '\.\[embedded\]'"):
        Model(f"embedded/{file}", load_config(project.root))


async def test_discovery_names_the_download_and_then_finds_it(project, home, request):
    with pytest.raises(files.DownloadWantedError, match=r"1\.1 GB.*`/model embedded/qwen2\.5-coder-1\.5b`"):
        (await survey(load_config(project.root))).default()
    (home / "models").mkdir()
    for name in ("another.gguf", files.DEFAULT.file, "unfinished.gguf.part"):
        (home / "models" / name).write_bytes(gguf())
    found = await survey(load_config(project.root))
    assert (found.default(), len(found.offers), found.downloads()) == (files.DEFAULT.model, 2, [])
    wire = request.getfixturevalue("wire")
    wire.routes |= {"/api/tags": lambda _: whole({"models": [{"name": "big"}]}), "/api/show": lambda _: shown()}
    assert (await survey(load_config(project.root))).default() == "ollama/big"
