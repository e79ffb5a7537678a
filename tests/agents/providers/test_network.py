"""Proxies and certificates, through both HTTP libraries."""

import ssl
import subprocess

import pytest

from aries.agents.providers.failures import ProviderError
from aries.tools.common.addresses import Target
from aries.tools.common.transport import proxy_for
from support import wire as w
from support.proxies import Proxy

HI = {"gemini/m": w.chat(w.delta(content="Hi")), "openai/m": w.responses(w.message_item("Hi"))}
both = pytest.mark.parametrize("model", HI)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    file = tmp_path_factory.mktemp("tls") / "both.pem"
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=models.test -addext"
    subprocess.run([*making.split(), "subjectAltName=DNS:models.test", "-keyout", file, "-out", file], check=True)
    return file


@pytest.fixture
def far_away(wire, home, certificate):
    """The providers are at a name that only a proxy can find."""
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    wire.finish_request = lambda plain, at: wire.RequestHandlerClass(tls.wrap_socket(plain, server_side=True), at, wire)
    file = home / "config.toml"
    file.write_text(file.read_text().replace(wire.url, "https://models.test"))


@both
@pytest.mark.parametrize(("variable", "scheme"), [("HTTPS_PROXY", "http://"), ("all_proxy", "socks://")])
async def test_a_proxy_and_a_companys_certificate(
    ask, wire, far_away, certificate, monkeypatch, model, variable, scheme
):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    with Proxy(wire.server_port) as proxy:
        monkeypatch.setenv(variable, scheme + proxy.address)
        assert (await ask(model, HI[model])).text == "Hi"
    assert proxy.asked[0].startswith("models.test")


@both
async def test_an_untrusted_certificate_is_named_at_once(ask, wire, far_away, monkeypatch, heard, model):
    with Proxy(wire.server_port) as proxy, pytest.raises(ProviderError, match=r"certificate of models\.test.*SSL_CERT"):
        monkeypatch.setenv("https_proxy", proxy.address)
        await ask(model)
    assert not heard.retries and not wire.requests


@both
@pytest.mark.parametrize(
    ("scheme", "refusal", "words", "retries"),
    [
        ("http", b"HTTP/1.1 407 Who\r\ncontent-length: 0\r\n\r\n", "wants a name and a password", 0),
        ("http", b"HTTP/1.1 502 No\r\ncontent-length: 0\r\n\r\n", "the proxy 127.0.0.1:.* made no connection", 4),
        ("socks5", b"HTTP/1.1 400 What\r\n\r\n", "the proxy 127.0.0.1:.* made no connection", 4),
        ("socks4", b"", "must be an address with one of", 0),
    ],
)
async def test_a_failing_proxy_is_named_without_its_password(
    ask, far_away, monkeypatch, heard, model, scheme, refusal, words, retries
):
    with Proxy(1, refusal) as proxy, pytest.raises(ProviderError, match=words) as caught:
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:hunter2@{proxy.address}")
        await ask(model)
    assert "hunter2" not in str(caught.value) and len(heard.retries) == retries


@both
async def test_a_proxy_that_is_not_needed_does_no_harm(ask, monkeypatch, model):
    monkeypatch.setenv("ALL_PROXY", "socks4://127.0.0.1:1")
    assert (await ask(model, HI[model])).text == "Hi"


@pytest.mark.parametrize(
    ("exempt", "proxied"),
    [
        ("", True),
        ("*", False),
        ("x, .EXAMPLE.com", False),
        ("*.example.com", False),
        ("api.example.com:443", False),
        ("ample.com", True),
        ("10.0.0.0/8, https://api.example.com", False),
    ],
)
def test_no_proxy_as_people_write_it(exempt, proxied):
    environment = {"https_proxy": "proxy:3128", "all_proxy": "socks5://other:1", "NO_PROXY": exempt}
    assert proxy_for(Target.of("https://api.example.com"), environment) == ("http://proxy:3128" if proxied else None)


def test_no_proxy_may_name_a_network():
    environment = {"https_proxy": "proxy:3128", "no_proxy": "localhost,8.8.0.0/16"}
    assert [bool(proxy_for(Target.of(f"https://{host}"), environment)) for host in ("8.8.8.8", "8.9.8.8")] == [
        False,
        True,
    ]
