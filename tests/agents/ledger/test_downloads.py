import base64
import hashlib
import random
import shutil

import pytest

from aries.agents import events as ev
from aries.agents.ledger.downloads import WEB_PAGE, checksums_in, judge_download, judge_downloads
from aries.agents.ledger.effects import effects_of
from aries.agents.ledger.ledger import Ledger
from aries.agents.ledger.result import RequirementSpec
from aries.tools import Evidence
from support.observed import Observed
from support.site import Page

BODY = b"the release\n"
MD5, SHA1, SHA256, SHA512 = (hashlib.new(name, BODY).hexdigest() for name in ("md5", "sha1", "sha256", "sha512"))
WRONG = "7c" * 32
SIGN_IN = "\n<!-- portal -->\n<!DOCTYPE html><title>Sign in</title>"
URL = "https://example.org/tide.tar"
needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")


@pytest.fixture
def url(site):
    return site.serve("/tide.tar", Page(BODY, "application/x-tar"))


async def judged(observed, target):
    return (await judge_download(RequirementSpec("download", target), await observed.snapshot())).requirement


async def compared(observed):
    return [each.requirement.met for each in await judge_downloads(await observed.snapshot())]


async def test_a_download_goes_by_its_address_or_its_path(tools, url, project):
    observed = Observed(tools)
    await observed("web_fetch", url=url)
    assert (await judged(observed, url)).detail == "opened, not downloaded"
    await observed("web_download", url=url, path="vendor/t.tar")
    for target in ("", url, "vendor/t.tar", "./vendor/", "t.tar", str(project / "vendor/t.tar")):
        assert (await judged(observed, target)).met, target
    for target in (f"{url}.sig", "other.tar", "lib/t.tar"):
        assert (await judged(observed, target)).detail == "not downloaded"
    project.write("vendor/t.tar", "made up")
    assert (await judged(observed, url)).detail == "the saved file was overwritten"
    (project / "vendor/t.tar").unlink()
    assert (await judged(observed, url)).detail == "the saved file no longer exists"


async def test_which_checksums_are_held_against_a_download(tools, url):
    observed = Observed(tools, checkpoints=False)
    observed.ledger.request = WRONG
    assert await compared(observed) == []
    await observed("web_download", url=url, path="tide.tar")
    integrity = base64.b64encode(bytes.fromhex(SHA256)).decode()
    cases = {
        f"{url} {MD5} {SHA1.upper()} sha256:{SHA256} {SHA512}": [True] * 4,
        f"{url}, integrity sha256-{integrity}": [True],
        f"{url}, integrity sha256-{'A' * 43}=": [False],
        f"{url} sha256-{WRONG}": [False],
        f"Lade {url} herunter. Prüfsumme: {'7c' * 20}": [False],
        f"下载 {url} 校验和是{WRONG}。": [False],
        f"Get {url} and note it in README.md. It should be {WRONG}.": [False],
        f"{url} has MD5 {MD5} and SHA-256 {WRONG}": [True, False],
        f"{WRONG}  tide.tar\n{'8d' * 32}  ebb.tar": [False],
        f"{SHA256}  tide.tar\n{WRONG}  ebb.tar": [True],
        f"Get {url}. {WRONG} is for ebb.tar, which can wait.": [],
        f"Get {url} as of commit `{'7c' * 20}`": [],
        f"Get {url}, see https://example.org/tree/{'7c' * 20}?sum={WRONG} and tide@{'8d' * 20}": [],
    }
    for request, expected in cases.items():
        observed.ledger.request = request
        assert await compared(observed) == expected, request


async def test_a_checksum_shows_in_the_detail_and_a_second_download_mends_it(tools, site, url):
    observed = Observed(tools, f"Get {url}, SHA-256 {SHA256}")
    await observed("web_download", url=site.serve("/old/tide.tar", Page(b"old", "application/x-tar")), path="tide.tar")
    (result,) = await judge_downloads(await observed.snapshot())
    assert result.blocks and SHA256 in result.advice and SHA256[:12] in result.requirement.detail
    await observed("web_download", url=url, path="tide.tar")
    assert await compared(observed) == [True]
    assert (await judged(observed, "tide.tar")).detail == "downloaded, and its SHA-256 matches"


@needs_curl
@pytest.mark.parametrize(("checksum", "matches"), [(MD5, True), (WRONG, False)])
@pytest.mark.parametrize("then", ["true", "rm tide.tar"])
async def test_what_curl_saved_is_compared(tools, url, checksum, matches, then):
    observed = Observed(tools, f"Get {url} ({checksum})")
    await observed.bash(f"curl -fsSO {url}")
    await observed.bash(then)
    assert await compared(observed) == [matches]


@needs_curl
@pytest.mark.parametrize(
    ("check", "matches"),
    [("sha256sum t", True), (f"echo '{SHA256}  t' | sha256sum -c", True), (f"echo {SHA256}", False)],
)
async def test_a_file_that_was_never_kept_rests_on_the_runs_own_check(tools, url, check, matches):
    observed = Observed(tools, f"Get {url}, sha256 {SHA256}")
    await observed.bash(f"curl -fso t {url} && {check} && rm t")
    assert await compared(observed) == [matches]


async def test_an_id_that_git_knows_is_no_checksum(tools, url, project):
    project.git("init")
    project.git("-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "--allow-empty", "-m", "Start")
    head = (project / ".git" / project.read(".git/HEAD").split()[1]).read_text().strip()
    observed = Observed(tools, f"Wir stehen auf {head}. Lade {url} herunter.")
    await observed("web_download", url=url, path="tide.tar")
    await observed.bash("git log --oneline")
    assert await compared(observed) == []


@needs_curl
async def test_a_web_page_is_not_the_archive(tools, site):
    observed = Observed(tools)
    archive, by_curl, page = (site.serve(path, SIGN_IN) for path in ("/a.zip", "/b.zip", "/page"))
    await observed("web_download", url=archive, path="a.zip")
    await observed.bash(f"curl -s {by_curl} > b.zip && curl -so page.html {page}")
    assert [(await judged(observed, each)).detail for each in (archive, by_curl, page)] == [
        *[WEB_PAGE] * 2,
        "downloaded",
    ]


@pytest.mark.parametrize(
    ("command", "kind", "path"),
    [
        (f"curl -fsSLo a.tar {URL}", "download", "a.tar"),
        (f"curl --output=a.tar {URL}", "download", "a.tar"),
        (f"curl --output-dir lib -LO '{URL}?v=1'", "download", "lib/tide.tar"),
        (f"cd lib && curl {URL} 2>&1 > a.tar", "download", "lib/a.tar"),
        (f"curl {URL} | tee a.tar", "download", "a.tar"),
        (f"curl {URL} | tar x", "download", ""),
        (f"wget -q {URL} -P lib", "download", "lib/tide.tar"),
        (f"wget -qOa.tar {URL}", "download", "a.tar"),
        (f"wget -qO- {URL}", "url", ""),
        (f"curl {URL} 2>&1 | head", "url", ""),
        (f"curl -o /dev/null {URL}", "url", ""),
        (f"curl -I {URL} && date > log", "url", ""),
    ],
)
def test_where_a_command_saves(command, kind, path):
    ledger = Ledger(ev.RunStarted(prompt=""))
    evidence = [Evidence(kind="command", target=command)]
    ledger.apply(ev.ToolFinished(call_id="1", name="bash", ok=True, output="", evidence=evidence))
    assert [(each.evidence.kind, each.path) for each in effects_of(ledger, "url", "download")] == [(kind, path)]


def test_any_request_gives_only_whole_digests():
    rng = random.Random(3)
    pieces = [MD5, SHA1, SHA256, "sha256-", "A" * 43, "=", " ", "\n", ". ", "a.tar", URL, "/", "commit ", "é", "f"]
    for _ in range(500):
        for each in checksums_in("".join(rng.choices(pieces, k=12)), ["a.tar"]):
            assert len(bytes.fromhex(each.digest)) == hashlib.new(each.algorithm).digest_size
