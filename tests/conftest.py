import gc
import hashlib
import json
import os
import sqlite3
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from aries.agents.providers.embedded import files
from aries.agents.session.extensions import Hook
from support import mcp_server
from support.harness import Cli, Project, Runner, Tools
from support.scripted_model import ScriptedModel
from support.site import Site
from support.weights import WEIGHTS, Hub


def pytest_collection_finish():
    # A full collection walks every module and test that has been loaded.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def pytest_xdist_auto_num_workers():
    # The tests of the app spend much of their time waiting for its timers.
    return (os.cpu_count() or 1) + 1


@event.listens_for(Engine, "connect")
def unsynced(connection, _):
    """No test cuts the power, so none need wait for the disk."""
    if isinstance(connection, sqlite3.Connection):
        with suppress(sqlite3.DatabaseError):
            connection.execute("PRAGMA synchronous=OFF")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets a bare environment and a scratch ARIES_HOME, so none can reach a real key, server or store."""
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for name in list(os.environ):
        if not name.startswith(("PYTEST_", "ARIES_TEST_", "TEXTUAL_SNAPSHOT")):
            monkeypatch.delenv(name)
    for folder in ("user", "home"):
        (tmp_path / folder).mkdir()
    bare = {"PATH": path, "HOME": tmp_path / "user", "ARIES_HOME": tmp_path / "home", "LANG": "C.UTF-8", "TZ": "UTC"}
    # Compiling the rules for secrets takes seconds, so the tests share the result.
    bare["KF_RULE_CACHE_DIR"] = Path(tempfile.gettempdir(), f"aries-test-rules-{os.getuid()}")
    # Nothing listens on port 1, so a test without a server of its own cannot find a real Ollama or hub.
    for name, value in (bare | {"OLLAMA_HOST": "127.0.0.1:1", "HF_ENDPOINT": "http://127.0.0.1:1"}).items():
        monkeypatch.setenv(name, str(value))
    time.tzset()
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr("aries.tools.common.retry.FIRST_WAIT_SECONDS", 0)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def no_language_servers(request, monkeypatch):
    """One that the developer has installed would check the edits of every test."""
    if "language" not in f"{request.path.parent.name} {request.path.name}":
        monkeypatch.setattr("aries.agents.agent.features.EditErrors", lambda *_: Hook())


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return Project((tmp_path / "project").resolve())


@pytest.fixture
def model(home, monkeypatch):
    """A scripted server behind `ollama/`, `openai/`, `anthropic/` and `compatible/scripted`."""
    with ScriptedModel() as server:
        variables = {
            "ARIES_MODEL": "ollama/scripted",
            "OLLAMA_HOST": server.url,
            "OPENAI_BASE_URL": f"{server.url}/v1",
            "OPENAI_API_KEY": "dummy-openai-key",
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "dummy-anthropic-key",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        (home / "config.toml").write_text(f'[providers.compatible]\nbase_url = "{server.url}/v1"\n')
        yield server
        server.shutdown()
    assert not server.faults, "a real service would have refused a request"


@pytest.fixture(scope="session")
def postgres_address():
    from support.postgres import postgres_server

    with postgres_server() as address:
        yield address


@pytest.fixture
def postgres(postgres_address, home, monkeypatch):
    """A new database, which Aries is told to use."""
    from support.postgres import new_database

    monkeypatch.setenv("ARIES_DATABASE_URL", url := new_database(postgres_address))
    return url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def database(request):
    """The test runs on each."""
    if request.param == "postgres":
        request.getfixturevalue("postgres")


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def other_site():
    with Site() as server:
        yield server


@pytest.fixture
def engine(home, monkeypatch):
    """A stand-in for llama.cpp, whether or not the real one is installed."""
    folder = Path(__file__).parent / "support" / "fake_engine"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder))


@pytest.fixture
def hub(engine, monkeypatch):
    """A server in Hugging Face's place, and a default model of two megabytes."""
    small = replace(files.DEFAULT, size=len(WEIGHTS), sha256=hashlib.sha256(WEIGHTS).hexdigest())
    monkeypatch.setattr(files, "DEFAULT", small)
    with Hub() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        yield server
        server.shutdown()


@pytest.fixture
def configure(home):
    """Put settings at the top of the user's config.toml."""

    def write(toml):
        file = home / "config.toml"
        file.write_text(f"{toml}\n{file.read_text() if file.exists() else ''}")

    return write


@pytest.fixture
def mcp(configure, model):
    """Declare an MCP server, which is called loud unless another name is given."""

    def declare(*arguments, name="loud", command=sys.executable, more=""):
        listed = json.dumps([mcp_server.__file__, *arguments])
        configure(f'mcp.{name} = {{command = "{command}", args = {listed}, cwd = "."{more}}}')

    return declare


@pytest.fixture
def embeddings(home, configure):
    """Search by meaning, on the real model."""
    if not (folder := os.environ.get("ARIES_TEST_EMBEDDINGS")):
        pytest.skip("needs the embedding model")
    (home / "models").mkdir()
    (home / "models/embeddings").symlink_to(folder)
    configure("memory.embeddings = true")


@pytest.fixture
def run(project, model):
    return Runner(project, model)


@pytest.fixture
async def tools(project):
    executor = Tools(project)
    yield executor
    await executor.close()


@pytest.fixture
def cli(project, request):
    is_quick = not any(map(request.node.get_closest_marker, ("benchmark", "services", "slow")))
    command = Cli(project, may_fork=is_quick)
    yield command
    for process in command.started:
        process.kill()
        process.communicate()
