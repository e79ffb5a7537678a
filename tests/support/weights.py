"""A small GGUF file, and a loopback server that hands it out as Hugging Face does: by a redirect, with ranges."""

import struct
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def _text(text):
    return struct.pack("<Q", len(text)) + text.encode()


def gguf(window=8192):
    name = _text("general.architecture") + struct.pack("<I", 8) + _text("qwen2")
    tags = _text("general.tags") + struct.pack("<IIQ", 9, 8, 2) + _text("code") + _text("chat")
    length = _text("qwen2.context_length") + struct.pack("<II", 4, window)
    return b"GGUF" + struct.pack("<IQQ", 3, 0, 3) + name + tags + length


WEIGHTS = gguf() + bytes(range(250)) * 8000


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        hub = self.server
        if self.path != "/storage":
            hub.paths.append(self.path)
            return self._head(hub.status, {"location": "/storage", "content-length": 0})
        start = int(self.headers.get("range", "bytes=0-")[6:-1])
        hub.starts.append(start)
        body, size = hub.body[start:] if hub.ranges else hub.body, len(hub.body)
        if start and hub.ranges:
            self._head(206, {"content-length": len(body), "content-range": f"bytes {start}-{size - 1}/{size}"})
        else:
            self._head(200, {"content-length": size})
        with suppress(ConnectionError):
            self.wfile.write(body[: hub.cuts.pop(0) if hub.cuts else None])
            if hub.stall:
                self.rfile.read(1)
        return None

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


class Hub(ThreadingHTTPServer):
    """Each of `cuts` ends one answer after that many bytes; with `stall`, the connection then stays open."""

    daemon_threads = True

    def __init__(self, body=WEIGHTS):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.body = f"http://127.0.0.1:{self.server_port}", body
        self.status, self.ranges, self.cuts, self.stall = 302, True, [], False
        self.paths, self.starts = [], []
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
