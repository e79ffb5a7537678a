import json
from types import SimpleNamespace

import primp
import pytest

from aries.tools import ToolError
from aries.tools.common.retry import Bucket, Pacer, TransientError, retry_after
from aries.tools.research.keyless import search as search_without_key
from support.site import Page, as_json

HIT = {
    "title": "<b>Herons</b> &amp; teal",
    "url": "https://birds.example/h",
    "description": "Forty",
    "content": "Forty",
}


@pytest.fixture(autouse=True)
def keyless(monkeypatch):
    """What each site answers ddgs, whose HTTP client is replaced. The others have no results."""
    answers = {}

    def request(method, url, **_):
        nothing = {"wikipedia": '["", [], [], []]', "grokipedia": '{"results": []}'}
        usual = next((text for name, text in nothing.items() if name in url), "<p>Nothing</p>")
        answer = next((answer for name, answer in answers.items() if name in url), usual)
        if isinstance(answer, Exception):
            raise answer
        status, text = (answer, "No") if isinstance(answer, int) else (200, answer)
        return SimpleNamespace(status_code=status, text=text, content=text.encode())

    client = SimpleNamespace(request=request, headers_update=lambda _: None, set_cookies=lambda *_: None)
    monkeypatch.setattr("primp.Client", lambda **_: client)
    return answers


@pytest.fixture
def engines(site, configure, monkeypatch):
    monkeypatch.setenv("BRAVE_SEARCH_API_KEY", "brave-key-123")
    configure(f'search = {{searxng_url = "{site.url}/sx/", brave_url = "{site.url}/brave", per_minute = 6000}}')
    site.serve("/brave", as_json({"web": {"results": [HIT, HIT, {"url": "javascript:x"}, 7]}}))
    return site


async def test_with_no_settings_the_keyless_engine_answers(tools, keyless):
    keyless["duckduckgo"] = '<div class="body"><h2>Herons</h2><a href="https://birds.example/">Forty</a></div>'
    keyless["startpage"] = 429
    result = await tools("web_search", query="herons")
    assert "1. Herons\nhttps://birds.example/\nForty" in result.output and result.source


@pytest.mark.parametrize(
    ("page", "told"),
    [
        (Page(status=403), "search.formats"),
        (Page(status=429, headers={"retry-after": "600"}), "a wait of 600 s"),
        (Page(status=500), "500"),
        (Page("<html>Are you human?</html>"), "captcha"),
        (as_json([1]), "did not answer with search results"),
        (as_json({"results": []}), "searxng found nothing"),
        (as_json({"results": [], "unresponsive_engines": [["google", "timeout"]]}), "did not answer"),
    ],
)
async def test_the_next_engine_takes_over(tools, engines, page, told):
    engines.serve("/sx/search", page)
    result = await tools("web_search", query="herons & co")
    assert [(hit.title, hit.url) for hit in result.data] == [("Herons & teal", HIT["url"])] and told in result.output
    assert engines.paths == ["/sx/search", "/brave"]
    assert [visit.headers.get("x-subscription-token") for visit in engines.visits] == [None, "brave-key-123"]
    assert engines.visits[0].query == "q=herons+%26+co&format=json"


async def test_an_engine_that_asked_for_a_rest_gets_it(tools, engines):
    engines.serve("/sx/search", Page(status=429, headers={"retry-after": "600"}))
    await tools("web_search", query="herons")
    assert "at its rate limit" in (await tools("web_search", query="teal")).output
    assert engines.paths.count("/sx/search") == 1


async def test_the_model_may_name_an_engine_within_the_users_list(tools, engines):
    assert (await tools("web_search", query="herons", engine="brave")).ok and engines.paths == ["/brave"]


async def test_an_engine_that_the_user_left_out_is_not_asked(tools, configure):
    configure('search.engines = ["SearXNG"]')
    assert "allow only searxng" in (await tools("web_search", query="herons", engine="ddgs")).output


@pytest.mark.parametrize(
    ("answers", "told"),
    [
        ({}, ""),
        ({"pedia": OSError("down")}, ""),
        ({"https": 429}, "duckduckgo: HTTP 429"),
        ({"duckduckgo": 202}, "some sites (duckduckgo: HTTP 202)"),
        ({"https": OSError("down")}, "down"),
    ],
)
async def test_finding_nothing_is_an_answer_and_being_refused_is_not(tools, keyless, answers, told):
    keyless |= answers
    result = await tools("web_search", query="herons")
    assert result.ok == (not told) == ("captcha" in result.output) == ("blocked" not in result.output)
    assert told in result.output


def test_ddgs_is_given_the_users_proxy_and_authority(monkeypatch):
    given, client = set(), primp.Client()
    monkeypatch.setattr("primp.Client", lambda proxy, ca_cert_file, **_: given.add((proxy, ca_cert_file)) or client)
    search_without_key("herons", 5, 1, {"all_proxy": "socks://127.0.0.1:1080", "SSL_CERT_FILE": "ours.pem"})
    assert given == {("socks5://127.0.0.1:1080", "ours.pem")}


async def test_an_encyclopaedia_alone_is_a_last_resort(tools, keyless, engines):
    article = ["", ["Heron"], [""], ["https://en.wikipedia.org/wiki/Heron"]]
    keyless |= {"opensearch": json.dumps(article), "https": 403}
    assert [hit.url for hit in (await tools("web_search", query="heron", engine="ddgs")).data] == [HIT["url"]]
    engines.serve("/brave", Page(status=500))
    result = await tools("web_search", query="heron", engine="ddgs")
    assert [hit.title for hit in result.data] == ["Heron"] and "blocked" in result.output


def test_a_bucket_gives_a_burst_and_then_its_rate():
    now = [0.0]
    bucket = Bucket(60, 2, lambda: now[0])
    assert [bucket.reserve() for _ in range(4)] == [0, 0, 1, 2]
    now[0] = 100
    assert [bucket.reserve() for _ in range(3)] == [0, 0, 1]
    bucket.rest(50)
    assert [bucket.reserve(), bucket.reserve()] == [50, 50]


async def test_only_a_transient_failure_is_repeated():
    tries = []

    async def failing(error):
        tries.append(error)
        raise error

    for error, count in ((TransientError("Busy."), 3), (ToolError("No."), 1)):
        with pytest.raises(ToolError):
            await Pacer().call("service", lambda error=error: failing(error), per_minute=60, burst=9)
        assert tries.count(error) == count


@pytest.mark.parametrize(
    ("header", "seconds"), [("7", 7), ("", 0), ("soon", 0), ("9" * 5000, 0), ("Fri, 31 Dec 1999 23:59:59 GMT", 0)]
)
def test_retry_after(header, seconds):
    assert retry_after({"retry-after": header}) == seconds
