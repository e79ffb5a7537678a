import pytest

from aries.agents.config import load_config
from aries.agents.errors import UsageError
from aries.agents.providers.catalog import endpoint_of, full_name, is_nearby, ollama_url
from aries.agents.providers.model import Model


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        ("box:99", "http://box:99"),
        (":99", "http://127.0.0.1:99"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("[::]:99", "http://[::1]:99"),
        ("::1", "http://[::1]:11434"),
        ("http://box", "http://box:80"),
        ("https://box/ollama/", "https://box:443/ollama"),
        *(
            (host, "https://ollama.com:443")
            for host in ("ollama.com", "Ollama.com:443", "ollama.com/", "http://ollama.com")
        ),
        (' "box:99" ', "http://box:99"),
        ("https://me:pw@box", "https://me:pw@box:443"),
    ],
)
def test_forms_of_ollama_host(host, url):
    assert ollama_url(host) == url


@pytest.mark.parametrize("host", ["box:port", "box:70000", "ftp://box", "[::1"])
def test_an_unusable_ollama_host(project, monkeypatch, host):
    monkeypatch.setenv("OLLAMA_HOST", host)
    with pytest.raises(UsageError, match="OLLAMA_HOST is not a usable address"):
        endpoint_of("ollama", load_config(project.root))


def test_what_counts_as_local():
    assert all(is_nearby(f"http://{host}") for host in ("localhost", "[::1]", "192.168.1.4", "box", "box.local"))
    assert not any(is_nearby(f"http://{host}") for host in ("example.com", "localhost.example.com", "8.8.8.8"))


@pytest.mark.parametrize(
    ("name", "full"),
    [("qwen3:8b", "ollama/qwen3:8b"), (" OpenAI/gpt-5 ", "openai/gpt-5"), ("cline/a/B", "cline/a/B")],
)
def test_names(project, name, full):
    assert full_name(name, load_config(project.root)) == full


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("antropic/claude", "Did you mean anthropic/claude"),
        ("hf.co/maker/model", "write ollama/hf.co/maker/model"),
        ("openai/", "Write PROVIDER/NAME"),
        ("gemini/flash", "export GEMINI_API_KEY="),
    ],
)
def test_a_model_that_cannot_be_used(project, name, advice):
    with pytest.raises(UsageError, match=advice):
        Model(name, load_config(project.root))


def test_keys_are_trimmed_checked_and_never_shown(project, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", " dummy-key\r\n")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://me:pw@127.0.0.1:1/v1")
    endpoint = endpoint_of("openai", load_config(project.root))
    assert (endpoint.key, endpoint.address, endpoint.local) == ("dummy-key", "127.0.0.1:1", False)
    assert "dummy-key" not in repr(endpoint)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy…key")
    with pytest.raises(UsageError, match="Copy the key again"):
        endpoint_of("openai", load_config(project.root))


def test_the_general_window_does_not_shrink_a_clouds(wire, project, configure):
    configure('num_ctx = 8192\n[models."gemini/small"]\nnum_ctx = 4096')
    names = ("m", "own/m", "openai/gpt-5", "gemini/small")
    assert [Model(name, load_config(project.root)).settings.num_ctx for name in names] == [8192, 8192, None, 4096]
    assert Model("openai/gpt-5", load_config(project.root, num_ctx=2048)).settings.num_ctx == 2048
