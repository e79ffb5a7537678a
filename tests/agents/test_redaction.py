import pytest

from aries.agents.config import load_config
from aries.agents.providers.catalog import secrets_of
from aries.agents.redaction import MASK, Redactor


def test_known_values_are_masked_at_any_depth_longest_first():
    redactor = Redactor({"A": " secret-one\n", "B": "secret-one-more", "PLACEHOLDER": "ollama"})
    data = {"secret-one": ["xsecret-one-more", ("ollama", 1, None)]}
    assert redactor.data(data) == {MASK: [f"x{MASK}", ["ollama", 1, None]]}


@pytest.mark.parametrize("key", [f"sk-ant-api03-{'a_1' * 30}", f"sk-or-v1-{'0f' * 32}", f"AIza{'b' * 35}"])
def test_unknown_keys_are_masked_by_their_shape(key):
    assert Redactor({}).text(f'KEY="{key}".') == f'KEY="{MASK}".'


@pytest.mark.parametrize("text", ["sk-1", f"task-{'a1' * 20}", "sk-estimator-doc-link-with-a-very-long-class-name"])
def test_ordinary_text_is_left_alone(text):
    assert Redactor({}).text(text) == text


@pytest.mark.parametrize(("text", "clean"), [("a\ud83db", "a\ufffdb"), ("\udcff", "\ufffd"), ("\ud83d\ude42", "🙂")])
def test_surrogates_are_joined_or_replaced(text, clean):
    assert Redactor({}).text(text) == clean


def test_a_declared_providers_key_is_a_secret(project, configure, monkeypatch):
    configure('[providers.own]\nbase_url = "http://127.0.0.1:1"\napi_key_env = "OWN_KEY"')
    secrets = {"OWN_KEY": "a", "CLINE_API_KEY": "b", "ARIES_DATABASE_URL": "c"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    assert secrets_of(load_config(project.root)) == secrets
