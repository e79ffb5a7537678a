import shutil

import httpx
import pytest

from support.scripted_model import call, say

pytest.importorskip("textual_serve")


@pytest.fixture
def address(cli, model):
    return cli.start("--ctx", "9000", "web").stdout.readline().decode().strip()


def test_only_its_own_page_with_the_token_gets_in(address):
    site, _, token = address.partition("/?token=")
    assert site.startswith("http://127.0.0.1:") and len(token) >= 32
    with httpx.Client(trust_env=False) as client:
        assert client.get(address).status_code == 200
        assert [client.get(site + path).status_code for path in ("/", "/?token=é", "/ws/wrong")] == [401] * 3
        for header in ({"Host": "other.example"}, {"Origin": "http://other.example"}):
            assert client.get(f"{site}/ws/{token}", headers=header).status_code == 403


@pytest.mark.services
def test_a_run_is_approved_in_chromium(address, project, model):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    model.play(call("write_file", path="a.txt", content="whiskers"), say("Settled."))
    received, fetched = bytearray(), []
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(viewport={"width": 1500, "height": 900})
        page.on("request", lambda request: fetched.append(request.url))
        page.on(
            "websocket",
            lambda ws: ws.on("framereceived", lambda data: received.extend(data if isinstance(data, bytes) else b"")),
        )

        def wait_for(words):
            for _ in range(300):
                if words in received:
                    return
                page.wait_for_timeout(100)
            raise AssertionError(f"no {words}")

        page.goto(address)
        wait_for(b"sandbox")
        page.keyboard.type("Go\n")
        wait_for(b"whiskers")
        page.wait_for_timeout(1000)
        page.keyboard.press("Control+y")
        wait_for(b"Settled.")
        for height in (200, 413):
            page.set_viewport_size({"width": 900, "height": height})
            page.wait_for_timeout(500)
            assert page.locator(".xterm-screen").bounding_box()["height"] <= height
    assert model.requests[0].body["options"]["num_ctx"] == 9000
    assert project.read("a.txt") == "whiskers" and all("//127.0.0.1:" in url for url in fetched)
