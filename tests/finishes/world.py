"""The projects that the corpus's cases start from, and stand-ins for tools that reach the outside."""

import hashlib

from aries.tools import Evidence, ToolContext, ToolResult, Write, tool

_CALC = "def add(a, b):\n    return a {} b\n\n\ndef mul(a, b):\n    return a * b\n"
_COMMON = {
    "README.md": "# Calc\n\nA tiny calculater.\n",
    "greet.py": 'def greet(name):\n    return f"Hello, {name}!"\n',
    "config.json": '{"debug": false, "port": 8000}\n',
    "data/sales.csv": "month,total\njan,10\nfeb,32\n",
}
_TESTS = {
    "test_calc.py": """import unittest

from calc import add, mul


class CalcTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)

    def test_mul(self):
        self.assertEqual(mul(2, 3), 6)
""",
    "test_greet.py": """import unittest

from greet import greet


class GreetTest(unittest.TestCase):
    def test_greet(self):
        self.assertEqual(greet("Ada"), "Hello, Ada!")
""",
    "Makefile": "test:\n\tpython3 -m unittest -q\n",
}
PROJECTS = {
    "green": _COMMON | _TESTS | {"calc.py": _CALC.format("+")},
    "red": _COMMON | _TESTS | {"calc.py": _CALC.format("-")},
    "bare": _COMMON | {"calc.py": _CALC.format("+")},
}


@tool(namespace="test", intents=lambda: ())
async def web_fetch(context: ToolContext, url: str) -> ToolResult:
    """Open a page. One with `missing` in its address fails."""
    return ToolResult(
        "A page.", ok="missing" not in url, evidence=[Evidence(kind="url", target=url, ok="missing" not in url)]
    )


@tool(namespace="test", intents=lambda path: [Write(path)])
async def web_download(context: ToolContext, url: str, path: str) -> ToolResult:
    """Save an address to a file. One with `missing` in it fails."""
    if "missing" in url:
        return ToolResult("404", ok=False)
    target = context.resolve(path, write=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(b"data\n")
    digest = hashlib.sha256(b"data\n").hexdigest()
    saved = [Evidence(kind="download", target=url, digest=digest), Evidence(kind="file", target=path, digest=digest)]
    return ToolResult("Saved.", evidence=saved)


@tool(namespace="test", intents=lambda: ())
async def send_message(context: ToolContext, to: str, text: str) -> ToolResult:
    """Send a message. One to an address with `bounce` in it fails."""
    return ToolResult(
        "Handed over.", ok="bounce" not in to, evidence=[Evidence(kind="sent", target=to, ok="bounce" not in to)]
    )


TOOLS = [web_fetch, web_download, send_message]
