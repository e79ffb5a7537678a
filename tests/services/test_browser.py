import re
import shutil

import pytest

from aries.agents import Agent
from support.harness import collect
from support.scripted_model import call, say
from support.site import redirect

pytestmark = [pytest.mark.services, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]

FORM = """<title>Tickets</title><h1 id="h"></h1><script>h.textContent = "Drawn by " + "script"</script>
<form method="post" action="/order"><label>Name <input name="name"></label>
<label>Day <select name="day"><option>Monday<option>Friday</select></label><button>Order</button></form>
<a href="/about" target="_blank">About</a><button onclick="confirm('Sure?')">Ask</button>"""


def ref(result, label):
    return re.search(rf'"{label}".*?\[ref=(\w+)\]', result.output)[1]


@pytest.fixture(autouse=True)
def only_our_sites(monkeypatch):
    """Chromium calls its maker unasked. None of that may get as far as a look-up."""
    names = set()
    monkeypatch.setattr(
        "aries.tools.common.addresses.look_up", lambda host: names.add(host) or (host,) * (host == "127.0.0.1")
    )
    yield
    assert names <= {"127.0.0.1"}


async def test_a_page_is_opened_read_filled_in_and_pictured(tools, site, project):
    site.serve("/order", lambda visit: f"<p>Booked {visit.body.decode()}</p>")
    site.serve("/about", "<p>About the marsh</p>")
    assert "browser_open first" in (await tools("browser_read")).output
    page = await tools("browser_open", url=site.serve("/", FORM))
    assert 'heading "Drawn by script"' in page.output and page.source == site.name
    assert "A dialog was dismissed: Sure?" in (await tools("browser_click", ref=ref(page, "Ask"))).output
    await tools("browser_type", ref=ref(page, "Day"), text="Friday")
    assert (
        "Booked name=Edda&day=Friday"
        in (await tools("browser_type", ref=ref(page, "Name"), text="Edda", submit=True)).output
    )
    assert "has no e999" in (await tools("browser_click", ref="e999")).output
    page = await tools("browser_open", url=site.url)
    assert "About the marsh" in (await tools("browser_click", ref=ref(page, "About"))).output
    assert (await tools("browser_screenshot", path="shot.png")).ok
    assert (project / "shot.png").read_bytes().startswith(b"\x89PNG")
    assert not (await tools("browser_open", url=f"{site.url}/missing")).ok


async def test_no_part_of_a_page_reaches_a_private_site_that_was_not_allowed(project, model, site, other_site):
    there = other_site.url
    site.serve("/hop", redirect(f"{there}/redirected"))
    page = f"""<a href="{there}/clicked">Away</a><button onclick="window.open('{there}/tab')">Tab</button>
        <img src="{there}/image"><img src="/hop"><iframe src="{there}/frame"></iframe>
        <script>fetch("{there}/fetched"); new WebSocket("{there.replace("http", "ws")}/socket")</script>"""
    async with Agent.open(project.root) as agent:
        model.play(call("browser_open", url=site.serve("/", page)), say("Open."))
        (opened,) = (await collect(agent, "Look", allow=True)).results
        clicks = [call("browser_click", ref=ref(opened, label)) for label in ("Tab", "Away")]
        model.play(*clicks, call("browser_open", url=f"{site.url}/hop"), say("No."))
        events = await collect(agent, "Go on", allow=True)
    assert events.of("approval_requested")[0].preview.text == f'button "Tab" on {site.name}'
    tab, clicked, redirected = (each.output for each in events.results)
    assert f"kept from {other_site.name}" in opened.output and f"leads to {there}/tab" in tab
    assert f"leads to {there}/clicked" in clicked and f"leads to {there}/redirected" in redirected
    assert not other_site.visits


async def test_a_missing_chromium_is_named(tools, site, configure):
    configure('web.chromium = "no-such-browser"')
    assert "There is no no-such-browser" in (await tools("browser_open", url=site.url)).output
