"""A server in the sandbox is the model's own, and the same port on the host is not. Every server is the test's."""

import asyncio
import re
import shutil
import socket

import pytest

from aries.agents.config import load_config
from aries.agents.gate.verdict import Decision
from aries.agents.loop.runtime import Runtime
from aries.agents.session.log import Unstored
from aries.tools.research.proxy import BrowserProxy
from support.harness import eventually
from support.scripted_model import call as calls
from support.scripted_model import say
from support.site import redirect

needs_chromium = pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")


class Gated:
    """Calls that pass the gate. One that it would ask about or deny gives the decision instead of a result."""

    def __init__(self, runtime):
        self.gate, self.box = runtime.gate, runtime.toolbox

    async def __call__(self, name, meanwhile=None, **arguments):
        bound = await self.box.bind(name, arguments)
        if (decision := self.gate.judge(bound.intents).decision) is not Decision.ALLOW:
            return decision
        if meanwhile:
            await meanwhile()
        return await self.box.run(bound, admit=self.gate.admitting(bound.intents))

    async def bash(self, command, **options):
        return await self.box.run(await self.box.bind("bash", {"command": command, **options}))

    async def serve(self, port, address="127.0.0.1", before="", **options):
        command = f"{before}python3 -m http.server {port} --bind {address}"
        self.pid = (await self.bash(command, background=True, **options)).data["pid"]
        if not before:
            await eventually(lambda: port in self.box.sandbox.servers.backend.own_ports())

    async def stop(self):
        await self.bash(f"kill -- -{self.pid}")
        await eventually(lambda: not self.box.sandbox.servers.has_jobs)


@pytest.fixture
async def gated(project, monkeypatch):
    for name in ("POLL_SECONDS", "START_SECONDS"):
        monkeypatch.setattr(f"aries.tools.shell.bash.{name}", 0.05)
    project.write("index.html", "<p>First draft</p>")
    opened = []

    async def make(**settings):
        opened.append(runtime := Runtime(load_config(project.root, **settings)))
        await runtime.work_for(Unstored())
        if not runtime.toolbox.sandbox.servers.backend:
            pytest.skip("needs bubblewrap")
        return Gated(runtime)

    yield make
    for runtime in opened:
        await runtime.aclose()


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def port_of(site):
    return int(site.name.rpartition(":")[2])


@pytest.mark.parametrize("address", ["127.0.0.1", "::1", "0.0.0.0"])
async def test_it_is_fetched_unasked_and_never_from_a_cache(gated, project, port, address):
    if ":" in address and not socket.has_dualstack_ipv6():
        pytest.skip("needs IPv6")
    call = await gated()
    await call.serve(port, address, before="sleep 0.3; ")
    for host in ("localhost", "127.0.0.1", "[::1]", "0.0.0.0"):
        assert "First draft" in (await call("web_fetch", url=f"http://{host}:{port}/")).output
    project.write("index.html", "<p>Second draft</p>")
    assert "Second draft" in (await call("web_find", url=f"localhost:{port}", text="draft")).output
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


async def test_the_hosts_port_stays_behind_the_gate(gated, site):
    call = await gated()
    url = site.serve("/", "<p>The host</p>")
    assert await call("web_fetch", url=url) is Decision.ASK
    await call.serve(port_of(site))
    assert "First draft" in (await call("web_fetch", url=url)).output
    assert "the user will be asked" in (await call("web_fetch", meanwhile=call.stop, url=url)).output
    call.gate.exposure.opened.add(url)
    assert await call("web_find", url=url, text="host") is Decision.ASK and not site.visits


async def test_the_user_can_allow_the_hosts_port_once_the_sandboxs_is_gone(gated, run, site):
    await gated()
    url, port = site.serve("/", "<p>The host</p>"), port_of(site)
    script = [
        calls("bash", command=f"timeout 20 python3 -m http.server {port} & echo $! > pid", background=True),
        calls("bash", command=f"timeout 10 sh -c 'until curl -s localhost:{port}; do sleep .05; done'"),
        calls("web_fetch", url=url),
        calls("bash", command=f"kill $(cat pid); while curl -s localhost:{port}; do sleep .05; done"),
        calls("web_fetch", url=url),
    ]
    events = await run("Look", [*script, say("Seen.")], allow=True)
    assert "First draft" in events.results[2].output and "The host" in events.results[4].output
    assert [each.name for each in events.of("approval_requested")].count("web_fetch") == 1


async def test_a_granted_port_is_the_hosts(gated, site, configure):
    configure(f"sandbox.ports = [{port_of(site)}]")
    assert await (await gated())("web_fetch", url=site.url) is Decision.ASK


async def test_no_redirect_leads_in_and_a_denial_holds(gated, site, port, configure):
    call = await gated(allow_commands=[f"web:{site.name}"])
    await call.serve(port)
    result = await call("web_fetch", url=site.serve("/", redirect(f"http://localhost:{port}/")))
    assert not result.ok and "no other site may lead" in result.output
    configure('deny_commands = ["web:localhost"]')
    call = await gated()
    await call.serve(port)
    assert await call("web_fetch", url=f"localhost:{port}") is Decision.DENY


async def test_a_wrong_port_is_explained(gated, port, monkeypatch):
    monkeypatch.setattr("aries.tools.sandbox.servers.START_SECONDS", 0.1)
    call = await gated()
    await call.serve(8765)
    assert "Ports in use there: 8765." in (await call("web_fetch", url=f"localhost:{port}")).output


async def test_with_the_network_it_is_on_the_host_and_is_waited_for(gated, port):
    call = await gated(mode="yolo")
    await call.serve(port, before="sleep 0.3; ", network=True)
    assert "First draft" in (await call("web_fetch", url=f"localhost:{port}")).output


@pytest.mark.services
@needs_chromium
async def test_its_page_is_used_unasked_and_is_no_way_out(gated, project, port, site, monkeypatch):
    names = []
    monkeypatch.setattr("aries.tools.common.addresses.look_up", lambda host: names.append(host) or ())
    project.write("app.js", "h.textContent = 'First'; console.error('No basket'); missing()")
    project.write(
        "index.html",
        f"""<h1 id="h"></h1><script src="app.js"></script><button onclick="h.textContent = 'Clicked'">Go</button>
        <a href="{site.url}/away">Away</a><img src="{site.url}/image"><img src="https://cdn.example/a.png">
        <script>new WebSocket("ws://{site.name}/socket")</script>""",
    )
    call = await gated()
    await call.serve(port)
    page = await call("browser_open", url=f"localhost:{port}/#/shop")
    for words in ("#/shop", "No basket", "missing is not defined", f"kept from {site.name}, cdn.example"):
        assert words in page.output
    go, away = (re.search(rf'"{label}".*?\[ref=(\w+)\]', page.output)[1] for label in ("Go", "Away"))
    assert "Clicked" in (await call("browser_click", ref=go)).output
    assert f"leads to {site.url}/away" in (await call("browser_click", ref=away)).output
    assert (await call("browser_screenshot")).images[0].media_type == "image/png"
    call.gate.mode = "plan"
    assert await call("browser_click", ref=go) is Decision.DENY
    project.write("app.js", "h.textContent = 'Second'")
    page = await call("browser_open", url=f"localhost:{port}/#/shop")
    assert "Second" in page.output and "No basket" not in page.output
    assert not site.visits and not names


async def test_the_browsers_proxy_serves_nobody_else(port):
    proxy = BrowserProxy(enclosed=True)
    reader, writer = await asyncio.open_connection("127.0.0.1", (await proxy.open())["server"].rpartition(":")[2])
    writer.write(f"GET http://localhost:{port}/ HTTP/1.1\r\n\r\n".encode())
    assert (await reader.read()).startswith(b"HTTP/1.1 407")
    writer.close()
    await proxy.close()
