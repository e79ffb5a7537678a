import asyncio
import re
import sys

import httpx
import pytest

from aries.tools import ToolError
from support import mcp_oauth_server
from support.harness import Tools
from support.screen import open_screen
from support.servers import free_port, running

pytestmark = pytest.mark.services

REDIRECT = "http://127.0.0.1:1/"


@pytest.fixture
async def other(project):
    """A second session beside `tools`."""
    session = Tools(project)
    yield session
    await session.close()


@pytest.fixture
def vault(configure):
    port = free_port()
    configure(f'mcp.vault.url = "http://127.0.0.1:{port}/mcp"')
    with running([sys.executable, mcp_oauth_server.__file__, str(port)], port):
        yield


async def agree(url):
    """The address to which the browser is sent back."""
    async with httpx.AsyncClient(trust_env=False) as browser:
        return (await browser.get(url)).headers["location"]


async def sign_in(tools, visit=agree):
    await (await tools.box.servers.connection("vault")).sign_in(REDIRECT, visit)


def sign_in_by_command(cli):
    process = cli.start("auth", "mcp", "vault", "--no-browser")
    url = next(line for line in process.stderr if line.startswith(b"http"))
    assert "Go back to Aries" in httpx.get(url.decode().strip(), follow_redirects=True, trust_env=False).text
    return cli.finish(process)


def test_the_command_signs_in_and_the_account_can_be_removed(vault, cli, home):
    assert "Run `aries auth mcp vault`" in cli("tools", "--namespace", "mcp").stderr
    assert cli("auth", "list", "--json").json == []
    assert "Signed in to vault" in sign_in_by_command(cli).stdout
    inside = cli("tools", "call", "mcp__vault__peek", "{}").stdout
    assert "Inside" in inside and "access-" not in inside
    assert {path.stat().st_mode & 0o777 for path in (home / "mcp/accounts").iterdir()} == {0o600}
    (account,) = cli("auth", "list", "--json").json
    assert cli("auth", "remove", account["name"]).code == 0 and not list(home.rglob("*.secret"))


async def test_two_sessions_renew_a_token_that_works_once(vault, tools, other):
    await sign_in(tools)
    await other.box.discover()
    for _ in range(2):
        await tools("mcp__vault__expire")
        results = await asyncio.gather(tools("mcp__vault__peek"), other("mcp__vault__peek"))
        assert all("Inside" in each.output for each in results), results


async def test_a_sign_in_that_has_run_out_is_asked_for_and_mended_from_elsewhere(vault, tools, cli):
    await sign_in(tools)
    await tools("mcp__vault__expire", for_good=True)
    result = await tools("mcp__vault__peek")
    assert not result.ok and "needs a sign-in" in result.output
    await asyncio.to_thread(sign_in_by_command, cli)
    assert "Inside" in (await tools("mcp__vault__peek")).output


async def test_the_next_sign_in_asks_for_a_scope_that_a_call_lacked(vault, tools, other):
    await sign_in(tools)
    assert "needs a sign-in" in (await tools("mcp__vault__store")).output
    await sign_in(other)
    assert "Stored" in (await tools("mcp__vault__store")).output


async def test_a_refused_sign_in_leaves_the_last_one_standing(vault, tools):
    async def refuse(url):
        return re.sub(r"code=\w+", "error=access_denied", await agree(url))

    await sign_in(tools)
    with pytest.raises(ToolError, match=r"vault: it gave no access \(access_denied\)"):
        await sign_in(tools, refuse)
    assert "Inside" in (await tools("mcp__vault__peek")).output


async def test_a_server_that_registers_nobody_takes_the_users_own_client(configure, tools, cli, other):
    port, back = free_port(), free_port()
    configure(f'mcp.vault.url = "http://127.0.0.1:{port}/mcp"')
    with running([sys.executable, mcp_oauth_server.__file__, str(port), str(back)], port):
        with pytest.raises(ToolError, match="needs the `client_id`"):
            await sign_in(tools)
        configure('mcp.vault.client_id = "known"\nmcp.vault.client_secret = "known-secret"')
        configure(f"mcp.vault.callback_port = {back}")
        assert sign_in_by_command(cli).code == 0
        await other("mcp__vault__expire")
        assert "Inside" in (await other("mcp__vault__peek")).output


async def test_the_app_takes_a_pasted_address_and_signs_out(model, vault, project, home):
    async with open_screen(project) as screen:
        await screen.send("/mcp login vault")
        await screen.sees("Open this address")
        await screen.paste(await agree(screen.app.clipboard))
        await screen.press("enter")
        await screen.sees("Signed in to vault: 3 tools", "Conversation")
        await screen.idle()
        await screen.send("/mcp logout vault")
        await screen.sees("Signed out of vault.", "Conversation")
    assert not list(home.rglob("*.secret"))
