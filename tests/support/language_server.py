"""A small language server. `BAD x` is an error, `WARN` a warning, and `use x` an error unless some file has `def x`.

Its arguments are its quirks. It counts columns in UTF-16 units, as the protocol does.
"""

import json
import os
import re
import shlex
import sys
import time
from pathlib import Path
from urllib.parse import unquote


def install(folder, *quirks, name="ty"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\nexec {shlex.join([sys.executable, '-IS', __file__, *quirks])}\n")
    (folder / name).chmod(0o755)


def send(**message):
    body = json.dumps({"jsonrpc": "2.0", **message}).encode()
    sys.stdout.buffer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
    sys.stdout.buffer.flush()


def messages():
    while header := sys.stdin.buffer.readline():
        while sys.stdin.buffer.readline().strip():
            pass
        yield json.loads(sys.stdin.buffer.read(int(header.split(b":")[1])))


def found(pattern, text):
    """Each match outside a comment, with the range of its first group."""
    for number, line in enumerate(text.split("\n")):
        for match in re.finditer(pattern, line.partition("#")[0]):
            start, end = ({"line": number, "character": len(line[:n].encode("utf-16-le")) // 2} for n in match.span(1))
            yield match[1], {"start": start, "end": end}


class Server:
    def __init__(self, quirks):
        self.quirks, self.open = quirks, {}

    def texts(self):
        return {path.as_uri(): path.read_text(errors="replace") for path in self.root.rglob("*.py")} | self.open

    def everywhere(self, pattern):
        return [{"uri": uri, "range": at} for uri, text in self.texts().items() for _, at in found(pattern, text)]

    def diagnostics(self, uri):
        text = self.open[uri]
        while "slow" in self.quirks and not (self.root / "go").exists():
            time.sleep(0.005)
        if "CRASH" in text:
            os._exit(3)
        said = [(at, 1, f"bad {word}") for word, at in found(r"BAD (\S+)", text)]
        said += [(at, 2, "a warning") for _, at in found("(WARN)", text)]
        uses = found(r"use (\w+)", text)
        said += [(at, 1, f"no {word}") for word, at in uses if not self.everywhere(rf"def ({word})\b")]
        return [{"range": at, "severity": severity, "message": message} for at, severity, message in said]

    def word(self, params):
        place, words = params["position"], found(r"(\w+)", self.open[params["textDocument"]["uri"]])
        return next((word for word, at in words if at["start"] == place), "-")

    def definition(self, params):
        """The nearest above in the same file, or else any."""
        every, line = self.everywhere(rf"def ({self.word(params)})\b"), params["position"]["line"]
        here = [each for each in every if each["uri"] == params["textDocument"]["uri"]]
        return [each for each in here if each["range"]["start"]["line"] <= line][-1:] or every

    def references(self, params):
        return self.everywhere(rf"\b({self.word(params)})\b")

    def rename(self, params):
        changes = {}
        for each in self.references(params):
            changes.setdefault(each["uri"], []).append({"range": each["range"], "newText": params["newName"]})
        if "strays" in self.quirks:
            changes[(self.root.parent / "outside.py").as_uri()] = next(iter(changes.values()))
        if "moves" in self.quirks:
            return {"documentChanges": [{"kind": "delete", "uri": next(iter(changes))}]}
        return {"changes": changes}

    def diagnostic(self, params):
        return {"kind": "full", "items": self.diagnostics(params["textDocument"]["uri"])}

    def initialize(self, params):
        self.root = Path(unquote(params["rootUri"].removeprefix("file://")))
        if "litters" in self.quirks:
            os.system(f"touch {self.root}/cache.txt")
        if "babbles" in self.quirks:
            os.write(1, b"Content-Length: 5\r\n\r\nhello")
        if "floods" in self.quirks:
            os.write(1, b"Content-Length: 9999999999\r\n\r\n")
        if "exits" in self.quirks:
            sys.exit("No licence.")
        if "hangs" in self.quirks:
            time.sleep(600)
        return {"capabilities": {}}

    def handle(self, name, params, number):
        document = params.get("textDocument", {})
        if name in ("didOpen", "didChange"):
            self.open[uri := document["uri"]] = params.get("contentChanges", [document])[0]["text"]
            if "pushes" in self.quirks:
                pushed = {"uri": uri, "version": document["version"], "diagnostics": self.diagnostics(uri)}
                send(method="textDocument/publishDiagnostics", params=pushed)
        elif name == "didClose":
            del self.open[document["uri"]]
        elif name == "diagnostic" and "pushes" in self.quirks:
            send(id=number, error={"code": -32601, "message": "Unknown."})
        elif number:
            send(id=number, result=getattr(self, name)(params))


if __name__ == "__main__":
    server = Server(sys.argv[1:])
    for message in messages():
        server.handle(message["method"].rpartition("/")[2], message.get("params", {}), message.get("id"))
