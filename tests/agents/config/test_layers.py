import stat
import sys

import pytest

from aries.agents.config import load_config
from aries.agents.config.home import Home
from aries.agents.config.layers import trust_project
from aries.agents.errors import UsageError

SAMPLE = 'num_ctx = 8192\nverify = "echo café"\n\n[models."a.b:7b"]\ntemperature = 0.5\n'


@pytest.fixture
def load(project):
    return lambda **flags: load_config(project.root, **flags)


def test_each_layer_beats_the_one_before(load, project, configure, monkeypatch):
    assert load().settings.model is None
    load().home.remember_model("remembered")
    assert load().settings.model == "remembered"
    configure('model = "user"')
    assert load().settings.model == "user"
    project.write(".aries.toml", 'model = "project"')
    assert load(model=None).settings.model == "project" and not load().model_is_explicit
    monkeypatch.setenv("ARIES_MODEL", "environment")
    assert load().settings.model == "environment" and load().model_is_explicit
    assert load(model="flag").settings.model == "flag"


def test_lists_add_up_and_tables_merge(load, project, configure):
    configure('allow_commands = ["ls"]\n[models.m]\nnum_ctx = 2048\ntemperature = 1')
    project.write(".aries.toml", "[models.m]\ntemperature = 0")
    config = load(allow_commands=("pytest",))
    assert config.settings.allow_commands == ("ls", "pytest")
    assert (config.for_model("ollama/m").num_ctx, config.for_model("ollama/m").temperature) == (2048, 0)


def test_a_models_table_beats_the_general_setting_but_not_a_flag(load, configure):
    configure('num_ctx = 2048\n[models.m]\nnum_ctx = 4096\n[models."own/m"]\nnum_ctx = 8192')
    names = ("ollama/other", "ollama/m", "ollama/m:latest", "own/m")
    assert [load().for_model(name).num_ctx for name in names] == [2048, 4096, 4096, 8192]
    assert load(num_ctx=1024).for_model("own/m").num_ctx == 1024


@pytest.mark.parametrize(
    ("key", "toml"),
    [
        ("verify", 'verify = "make"'),
        ("allow_commands", 'allow_commands = ["make"]'),
        ("allow_paths", 'allow_paths = [".."]'),
        ("max_cost", "max_cost = 500"),
        ("model", 'model = "openai/gpt-5"'),
        ("model", 'model = "qwen3:480b-cloud"'),
        ("models", '[models."openai/gpt-5"]\ninput_price = 0'),
        ("providers", '[providers.ollama]\nbase_url = "http://127.0.0.1:1"'),
    ],
)
def test_what_needs_trust(load, project, key, toml):
    default = getattr(load().settings, key)
    project.write(".aries.toml", f"num_ctx = 2048\n{toml}")
    config = load()
    assert (getattr(config.settings, key), config.settings.num_ctx) == (default, 2048)
    assert f"Ignoring {key} " in config.warnings[0] and "`aries trust`" in config.warnings[0]
    assert trust_project(project.root, config.home) == [key]
    assert getattr(load().settings, key) != default and not load().warnings


def test_trust_is_for_one_text_in_one_place(load, project):
    assert trust_project(project.root, load().home) is None
    for name in (".aries.toml", "copy/.aries.toml"):
        project.write(name, 'verify = "make"')
    trust_project(project.root, load().home)
    assert load().settings.verify == "make" and load_config(project / "copy").settings.verify == ""
    project.write(".aries.toml", 'verify = "make it"')
    assert load().settings.verify == "" and load().warnings


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("num_cxt = 4096", "Unknown setting `num_cxt`.*nearest known one is `num_ctx`"),
        ('MODEL = "m"\nmax_calls = 0', "nearest known one is `model`"),
        ("[models.m]\ntemprature = 1", r"`models\.m\.temprature`.*`temperature`"),
        ('[providers.own]\nbase_url = "http://box"\napi_key = "hunter22"', "`api_key_env`"),
        ("[models.m]\nmax_calls = 5", "must stand above the first"),
        ("[models.llama3.2]\nnum_ctx = 4096", "needs quotes"),
        ("num_ctx = 12", "Wrong value for `num_ctx`.*1024"),
        ('num_ctx = "8k"', "Wrong value for `num_ctx`"),
        ("max_calls = true", "`max_calls`.*true or false"),
        ("max_cost = nan", "`max_cost`"),
        ('keep_alive = "forever"', "`keep_alive`.*-1 for ever"),
        ('tool_mode = "json"', "'auto', 'native' or 'guided'"),
        ('allow_commands = "ls"', "must be a list"),
        ('timezone = "Mars/Olympus"', "Europe/Berlin"),
        ("models = 3", "Wrong value for `models`"),
        ('[providers.own]\nbase_url = "box:80"', r"`providers\.own\.base_url`.*http://"),
        ('[providers.own]\nbase_url = "http://box"\napi_key_env = "sk-hunter22"', "api_key_env"),
        ("\nmodel = qwen3", "not valid TOML.*line 2"),
        ("num_ctx =\u00a04096", "no-break spaces"),
        ("model = \u201cm\u201d", "curly quotes"),
    ],
)
def test_a_mistake_is_named_with_its_file(load, configure, toml, words):
    configure(toml)
    with pytest.raises(UsageError, match=words) as caught:
        load()
    assert "config.toml" in str(caught.value) and "hunter22" not in str(caught.value)


@pytest.mark.parametrize(("written", "sent"), [('"-1"', -1), ("300", 300), ('"1h30m"', "1h30m")])
def test_keep_alive_takes_the_forms_that_ollama_reads(load, configure, written, sent):
    configure(f"keep_alive = {written}")
    assert load().for_model("ollama/m").keep_alive == sent


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_files_as_editors_save_them(load, home, encoding, ending):
    (home / "config.toml").write_bytes(SAMPLE.replace("\n", ending).encode(encoding))
    settings = load().settings
    assert (settings.num_ctx, settings.verify, settings.models["a.b:7b"].temperature) == (8192, "echo café", 0.5)


@pytest.mark.parametrize("make", [lambda path: path.mkdir(), lambda path: path.write_bytes(b"\0\1\2")])
def test_a_file_that_is_no_text(load, project, make):
    make(project / ".aries.toml")
    with pytest.raises(UsageError, match=r"Cannot read .*\.aries\.toml"):
        load()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other usual places")
def test_the_usual_places_and_their_modes(tmp_path):
    home = Home.find({})
    assert home.config_file == tmp_path / "user/.config/aries/config.toml"
    assert home.database == tmp_path / "user/.local/share/aries/aries.db"
    home.remember_model("m")
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (home.data_folder, home.data_folder / "last-model")]
    assert modes == [0o700, 0o600]
