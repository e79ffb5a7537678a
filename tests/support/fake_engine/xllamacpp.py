"""Stands in for llama.cpp in the child. It answers with its process id and folder, and dies when told to."""

import json
import os
import signal
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace


class CommonParams:
    def __init__(self):
        self.model = SimpleNamespace()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        served = {"default_generation_settings": {"n_ctx": self.server.options.n_ctx}}
        self._send(served | {"chat_template_caps": {"supports_tools": True}, "data": [{"meta": {"n_params": 1.5e9}}]})

    def do_POST(self):
        if b"Crash" in self.rfile.read(int(self.headers["content-length"])):
            os.kill(os.getpid(), signal.SIGKILL)
        self._send({"choices": [{"message": {"content": f"{os.getpid()} {Path.cwd()}"}, "finish_reason": "stop"}]})

    def _send(self, body):
        self.send_response(200 if self.headers["authorization"] == f"Bearer {self.server.options.api_keys[0]}" else 401)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


class Server(HTTPServer):
    def __init__(self, options):
        print("noise on stdout", flush=True)
        if complaint := Path(options.model.path).read_bytes().partition(b"FAIL ")[2]:
            sys.exit(f"0.00.1 E {complaint.decode()}\n0.00.2 E failed to load model")
        super().__init__((options.hostnames[0], options.port), _Handler)
        self.options, self.listening_address = options, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
