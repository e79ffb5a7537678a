"""Finding the files that a request or a failing check points to. Everything here blocks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import PurePosixPath
from threading import Event

from ....tools import ToolError
from ....tools.code.roles import is_test
from ....tools.code.textfile import TextFile
from ....tools.code.walk import walk
from ....tools.secrets import is_secret
from ....tools.text import fenced
from ...gate.boundary import Boundary

MAX_FILES_KNOWN = 20_000
MAX_FILES_SUPPLIED = 4
MAX_OUTPUT_LINES = 30

_PATH = re.compile(r"[\w./@+-]{1,300}\.\w{1,8}|\b[A-Z][a-z]+file\b")
_PYTHON_IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+import\s+\(?\s*([\w, ]+)|import\s+([\w.]+))", re.MULTILINE)
_RELATIVE_IMPORT = re.compile(r"""["'](\.{1,2}/[\w./-]+)["']""")
_RULE = re.compile(r"([-=_~^*.])\1{3,}")
_FOREIGN_FRAME = re.compile(r'^ *File "[^"]*(?:/lib/python|<frozen)[^\n]*\n(?: {4}[^\n]*\n)*|^ *at .*node:.*\n', re.M)


@dataclass(frozen=True)
class Sources:
    boundary: Boundary
    names: Sequence[str]

    @classmethod
    def of(cls, boundary: Boundary, stop: Event) -> "Sources":
        names = islice(walk(boundary.project, stop), MAX_FILES_KNOWN)
        return cls(boundary, [name for name in names if name.isprintable() and not is_secret(name)])

    def read(self, name: str) -> str | None:
        try:
            return TextFile.read(self.boundary.resolve(name)).text
        except (OSError, ToolError):
            return None

    def named_in(self, text: str) -> list[str]:
        found = (self._locate(path) for path in dict.fromkeys(_PATH.findall(self.relative(text))))
        return _unique(name for names in found if len(names) == 1 for name in names)

    def behind(self, output: str) -> list[str]:
        """The files that a failure names, and what the tests among them are testing."""
        named = self.named_in(output)
        return _unique([*named, *(source for name in named if is_test(name) for source in self._under_test(name))])

    def quote(self, names: Iterable[str], room: int) -> dict[str, str]:
        """As many of the files as fit, whole."""
        quoted: dict[str, str] = {}
        for name in sorted(names, key=is_test):
            text = self.read(name)
            if text is not None and len(text) <= room and len(quoted) < MAX_FILES_SUPPLIED:
                quoted[name] = f"{name}:\n{fenced(text)}"
                room -= len(text)
        # The code to change goes last, where a small model attends to it best.
        return dict(sorted(quoted.items(), key=lambda item: not is_test(item[0])))

    def relative(self, text: str) -> str:
        return text.replace(f"{self.boundary.project}/", "")

    def trim(self, output: str) -> str:
        """A check's output without rules, blank lines and the frames of libraries, at a token's worth each."""
        lines = (_RULE.sub("", line).rstrip() for line in _FOREIGN_FRAME.sub("", self.relative(output)).split("\n"))
        kept = [line[:200] for line in lines if line.strip()]
        if len(kept) > MAX_OUTPUT_LINES:
            kept = [*kept[: MAX_OUTPUT_LINES - 8], "...", *kept[-7:]]
        return "\n".join(kept)

    def _locate(self, path: str) -> list[str]:
        path = re.sub(r"^(\.{1,2}/)+", "", path)
        return [path] if path in self.names else [name for name in self.names if name.endswith(f"/{path}")]

    def _under_test(self, test: str) -> list[str]:
        text, path = self.read(test) or "", PurePosixPath(test)
        stems = [re.sub(r"^test_|[._](test|spec)$", "", path.stem)]
        for package, members, module in _PYTHON_IMPORT.findall(text):
            base = (package or module).strip(".").replace(".", "/")
            stems += [
                base,
                *(f"{base}/{member.strip()}".lstrip("/") for member in members.split(",")),
                f"{base}/__init__",
            ]
        stems += [re.sub(r"\.\w+$", "", imported) for imported in _RELATIVE_IMPORT.findall(text)]
        return [name for stem in stems for name in self._locate(stem + path.suffix)[:1] if not is_test(name)]


def _unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))
