"""`aries web`: the same app in a browser, on loopback and behind a token."""

import hmac
import os
import secrets
import shlex
import socket
import sys
from collections.abc import Awaitable, Callable, Sequence
from html import escape
from pathlib import Path

from aiohttp import web
from textual_serve.server import Server

from ..agents.errors import UsageError
from .output import tell

HOST = "127.0.0.1"

# The library's own page fetches a font from Google.
_PAGE = """<!doctype html>
<meta charset="utf-8"><title>Aries</title>
<link rel="icon" href="data:,"><link rel="stylesheet" href="/static/css/xterm.css">
<style>
@font-face {{ font-family: "Roboto Mono"; src: url("/static/fonts/RobotoMono-VariableFont_wght.ttf"); }}
body {{ margin: 0; overflow: hidden; background: #15171c; color: #d9dce1; font-family: "Roboto Mono", monospace; }}
.textual-terminal {{ width: 100vw; height: 100vh; }}
#start, #ended {{ display: none; }}
body.-closed #ended {{ display: block; padding: 2em; }}
body.-closed .textual-terminal {{ display: none; }}
</style>
<script src="/static/js/textual.js"></script>
<body><button id="start"></button><p id="ended">Aries has ended. Reload this page to start it again.</p>
<div id="terminal" class="textual-terminal" data-session-websocket-url="{socket}" data-font-size="15"></div>
<script>
// The rows are counted before the font has loaded, and with its taller cells the last ones would be out of sight.
const refit = new ResizeObserver(() => dispatchEvent(new Event("resize")));
let started = false;
new MutationObserver(() => {{
  const input = document.querySelector("textarea");
  if (!started && document.body.classList.contains("-first-byte")) {{
    started = true;
    refit.observe(document.querySelector(".xterm-screen"));
    input.blur();  // The app was not yet there to hear of the first focus.
  }}
  input?.focus();
}}).observe(document.body, {{attributes: true}});
</script>
"""
_HEADERS = {"Referrer-Policy": "no-referrer", "Cache-Control": "no-store", "X-Frame-Options": "DENY"}

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


def serve(port: int, flags: Sequence[str]) -> int:
    token = os.environ.get("ARIES_TOKEN", "").strip() or secrets.token_urlsafe(24)
    if not token.replace("-", "").replace("_", "").isalnum() or not token.isascii():
        raise UsageError("ARIES_TOKEN may have only letters, digits, - and _.")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise UsageError(
            f"Cannot listen on port {port}: {os.strerror(error.errno or 0)}. Choose another with --port."
        ) from None
    port = listener.getsockname()[1]
    # -P keeps the project's own files off the import path.
    server = Server(
        f"exec {shlex.join([sys.executable, '-P', '-c', 'from aries.app.cli import main; main()', *flags])}"
    )
    print(f"http://{HOST}:{port}/?token={token}", flush=True)
    tell("Whoever has that address can run commands as you. Ctrl+C stops.")
    web.run_app(_site(server, token, port), sock=listener, print=None, access_log=None, shutdown_timeout=1)
    return 0


def _site(server: Server, token: str, port: int) -> web.Application:
    hosts = {f"{name}:{port}" for name in (HOST, "localhost")}

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site can reach loopback from the user's browser, under a name of its own or with its own origin.
        if (
            request.host not in hosts
            or request.headers.get("Origin", f"http://{request.host}") != f"http://{request.host}"
        ):
            raise web.HTTPForbidden(text="Aries answers only its own page.")
        given = request.match_info.get("token") or request.query.get("token", "")
        if not request.path.startswith("/static/") and not hmac.compare_digest(
            given.encode(errors="replace"), token.encode()
        ):
            raise web.HTTPUnauthorized(text="Open the address that `aries web` printed, with its token.")
        return await handler(request)

    async def page(request: web.Request) -> web.Response:
        text = _PAGE.format(socket=escape(f"ws://{request.host}/ws/{token}"))
        return web.Response(text=text, content_type="text/html", headers=_HEADERS)

    site = web.Application(middlewares=[guard])
    routes = [
        web.get("/", page),
        web.get("/ws/{token}", server.handle_websocket),
        web.static("/static", Path(server.statics_path)),
    ]
    site.add_routes(routes)
    return site
