import random
import shutil

import pytest

from aries.agents.ledger.citations import citations_of, mentions_in
from support.observed import Observed
from support.site import Page


@pytest.fixture
def researched(tools, site):
    """A run that has opened /alder, failed to open /birch, and never tried /cedar."""

    async def start(**options):
        observed = Observed(tools, **options)
        await observed("web_fetch", url=site.serve("/alder", "<p>It moves 40 litres.</p>"))
        await observed("web_fetch", url=f"{site.url}/birch")
        return observed

    return start


@pytest.fixture
def cited(site):
    async def of(observed, answer="", dead=()):
        dead = [f"{site.url}/{name}" for name in dead]
        found = await citations_of(await observed.snapshot(), answer.replace("@", f"{site.url}/"), dead)
        return [(each.url.rpartition("/")[2], each.supported, each.detail) for each in found]

    return of


async def test_a_run_that_was_not_on_the_web_cites_nothing(tools, cited):
    assert await cited(Observed(tools), "See @cedar") == []


async def test_saying_that_a_link_is_dead_is_no_citation(researched, cited):
    observed = await researched(checkpoints=False)
    failed = [("birch", False, "failed: HTTP 404")]
    cases = {
        "@birch ist nicht erreichbar.": [],
        "[Birch](@birch) répond 404.": [],
        "It moves 70 litres ([source](@birch)).": failed,
        "It moves 500 litres ([@birch](@birch)).": failed,
        '<a href="@birch">Birch</a>': failed,
        "It moves 70 litres.[^1]\n\n[^1]: Birch, @birch": failed,
        "[1] @birch": failed,
        "@cedar gave 404": [("cedar", False, "not opened")],
        "@alder gave 404": [("alder", True, "opened")],
    }
    for answer, expected in cases.items():
        assert await cited(observed, answer) == expected, answer


async def test_the_review_cannot_call_an_opened_page_dead(researched, cited):
    answer = "[a](@alder), [b](@birch) and @cedar are down."
    assert await cited(await researched(), answer, ["alder", "birch", "cedar"]) == [("alder", True, "opened")]


@pytest.mark.parametrize("checkpoints", [True, False])
async def test_a_report_is_checked_for_what_the_run_added(researched, cited, project, site, checkpoints):
    project.write("pumps.md", f"Old: {site.url}/elm\nEnd\n")
    observed = await researched(checkpoints=checkpoints)
    added = "".join(f"- [{name}]({site.url}/{name})\n" for name in ("alder", "birch", "cedar"))
    added += f"![chart]({site.url}/chart.png)\n```\ncurl {site.url}/api\n```\n"
    await observed("read_file", path="pumps.md")
    await observed("edit_file", path="pumps.md", search="End\n", replace=added)
    assert await cited(observed, "@birch is dead.", ["birch"]) == [
        ("birch", False, "failed: HTTP 404, in pumps.md"),
        ("alder", True, "opened, in pumps.md"),
        ("cedar", False, "not opened, in pumps.md"),
    ]


async def test_only_the_runs_own_prose_is_a_report(researched, cited, site):
    observed = await researched()
    cedar = f"{site.url}/cedar"
    page = f'<html xmlns="{site.url}/ns"><script src="{site.url}/js"></script><a\nhref="{cedar}">Cedar</a>'
    for path, content in {"a.html": page, "a.py": f"URL = {cedar!r}\n", "requirements.txt": cedar}.items():
        await observed("write_file", path=path, content=content)
    await observed("web_download", url=site.serve("/b.md", Page(cedar, "text/plain")), path="b.md")
    await observed.bash("cp b.md c.md")
    await observed.bash(f"echo {cedar} > d.txt")
    assert [detail for *_, detail in await cited(observed)] == ["not opened, in a.html", "not opened, in d.txt"]


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
async def test_curl_opens_a_page_unless_it_shows_a_refusal(researched, cited, site):
    observed = await researched(checkpoints=False)
    await observed.bash(f"curl -s {site.serve('/cedar', 'Cedar')}")
    await observed.bash(f"curl -si {site.url}/elm")
    assert await cited(observed, "[c](@cedar) [e](@elm)") == [
        ("cedar", True, "opened"),
        ("elm", False, "failed: HTTP 404"),
    ]


def test_any_text_gives_only_addresses_that_it_holds():
    rng = random.Random(4)
    pieces = [
        "https://a.example/x",
        "http://",
        "](",
        ")",
        "[^1]: ",
        "<a href=",
        "<",
        ">",
        "```",
        "\n",
        " ",
        "404",
        "<!--",
    ]
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=15))
        for file in ("", "a.md", "a.html"):
            assert all(each.file == file and "://" in text for each in mentions_in(text, file))
            assert mentions_in(f"https://b.example/y\n{text}", file)[0].url == "https://b.example/y"
