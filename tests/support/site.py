"""A web site on loopback."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Page:
    body: bytes | str = b""
    kind: str = "text/html"
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Visit:
    path: str
    query: str
    headers: dict
    body: bytes


def redirect(location):
    return Page(status=302, headers={"location": location})


def as_json(value, **options):
    return Page(json.dumps(value), "application/json", **options)


class Site(ThreadingHTTPServer):
    """`pages[path]` is a Page, HTML, a list of Pages of which the last repeats, or a function of the Visit."""

    daemon_threads = True

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True) if tls else self.socket
        self.pages, self.visits = {}, []
        self.name = f"127.0.0.1:{self.server_port}"
        self.url = f"http{'s' * bool(tls)}://{self.name}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    @property
    def paths(self):
        return [visit.path for visit in self.visits]

    def serve(self, path, page):
        self.pages[path] = page
        return self.url + path


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        visit = Visit(path, query, headers, self.rfile.read(int(headers.get("content-length", 0))))
        self.server.visits.append(visit)
        page = self.server.pages.get(path, Page("Not here", status=404))
        if isinstance(page, list):
            page = page.pop(0) if page[1:] else page[0]
        page = page(visit) if callable(page) else page
        page = Page(page) if isinstance(page, str) else page
        body = page.body.encode() if isinstance(page.body, str) else page.body
        self.send_response(page.status)
        for name, value in ({"content-type": page.kind, "content-length": len(body)} | page.headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
