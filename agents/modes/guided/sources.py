"""Finding the files that a request or a failing check points to. Everything here blocks."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import PurePosixPath
from threading import Event

from ....tools import ToolError
from ....tools.code.roles import is_prose, is_test, language_of
from ....tools.code.textfile import TextFile
from ....tools.code.walk import walk
from ....tools.secrets import is_secret
from ...gate.boundary import Boundary

MAX_FILES_KNOWN = 20_000
# A larger project is searched only where its map points.
MAX_FILES_SEARCHED = 60
MAX_SEARCHED_CHARACTERS = 200_000

_PATH = re.compile(r"(?<![\w./@+-])[\w./@+-]{1,300}\.\w{1,8}|\b[A-Z][a-z]+file\b")
_DATA_FILE = re.compile(r"\.(csv|tsv|json|jsonl|toml|ya?ml|ini|cfg|txt|xml|html|css|sql|log|xlsx?|pdf|db|pem|key)$")
_IDENTIFIER = re.compile(r"`([A-Za-z_]\w*)`|\b([A-Za-z_]\w*)\(|\b(\w*[A-Za-z0-9]_\w+|[A-Za-z][a-z]+[A-Z]\w*)\b")
_PYTHON_IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+import\s+\(?\s*([\w, ]+)|import\s+([\w.]+))", re.MULTILINE)
_RELATIVE_IMPORT = re.compile(r"""["'](\.{1,2}/[\w./-]+)["']""")
_FILLER = re.compile(
    r"that|this|with|from|into|have|what|which|when|does|[sw]h?ould|could|please|make|only|just|also|th[ae]n|there"
    r"|return|function|class|const|self|import|file|code|tests?|none|true|false|the|and|for|how|why|who|add|fix"
)


@dataclass
class Sources:
    boundary: Boundary
    names: Sequence[str] = ()
    _texts: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, boundary: Boundary, stop: Event) -> "Sources":
        names = islice(walk(boundary.project, stop), MAX_FILES_KNOWN)
        return cls(boundary, [name for name in names if name.isprintable() and not is_secret(name)])

    def read(self, name: str) -> str | None:
        if name not in self._texts:
            try:
                self._texts[name] = TextFile.read(self.boundary.resolve(name)).text
            except (OSError, ToolError):
                self._texts[name] = None
        return self._texts[name]

    def relative(self, text: str) -> str:
        return text.replace(f"file://{self.boundary.project}/", "").replace(f"{self.boundary.project}/", "")

    def named_in(self, text: str) -> list[str]:
        found = (self._locate(path) for path in self._paths_in(text))
        return unique(name for names in found if len(names) == 1 for name in names)

    def absent_in(self, text: str) -> list[str]:
        """The files that `text` names and the project does not have."""
        paths = (path for path in self._paths_in(text) if not path.startswith(("/", "..")) and "@" not in path)
        files = (path for path in paths if language_of(path) or is_prose(path) or _DATA_FILE.search(path))
        absent = (path for path in files if not self._locate(path) and not (self.boundary.project / path).exists())
        return [path for path in absent if not re.fullmatch(r"[A-Z]\w+\.js|[Nn]ode\.js", path)]

    def behind(self, output: str) -> list[str]:
        """The files that a failure names, and what the tests among them are testing."""
        named = self.named_in(output)
        return unique([*named, *(source for name in named if is_test(name) for source in self.imports_of(name))])

    def imports_of(self, name: str) -> list[str]:
        text, path = self.read(name) or "", PurePosixPath(name)
        stems = [re.sub(r"^test_|[._](test|spec)$", "", path.stem)] if is_test(name) else []
        for package, members, module in _PYTHON_IMPORT.findall(text):
            base = (package or module).strip(".").replace(".", "/")
            stems += [base, *(f"{base}/{each.strip()}".lstrip("/") for each in members.split(",")), f"{base}/__init__"]
        stems += [re.sub(r"\.\w+$", "", imported) for imported in _RELATIVE_IMPORT.findall(text)]
        found = (other for stem in stems for other in self._locate(stem + path.suffix)[:1])
        return unique(other for other in found if not is_test(other) and (self.read(other) or "").strip())

    def mentioning(self, identifiers: Iterable[str], among: Sequence[str]) -> list[str]:
        pattern = "|".join(map(re.escape, identifiers))
        return [name for name in among if pattern and re.search(rf"\b(?:{pattern})\b", self._searched(name))]

    def about(self, request: str, among: Sequence[str]) -> list[str]:
        """The files that share most of the request's words, rare words counting more."""
        wanted = _stems(request)
        shared = {name: wanted & _stems(f"{name} {self._searched(name)}") for name in among if self._searched(name)}
        spread = Counter(stem for stems in shared.values() for stem in stems)
        scores = {name: sum(1 / math.sqrt(spread[stem]) for stem in stems) for name, stems in shared.items()}
        best = max(scores.values(), default=0)
        return sorted((name for name in scores if scores[name] > best * 0.6), key=lambda name: -scores[name])

    def _searched(self, name: str) -> str:
        return (self.read(name) or "")[:MAX_SEARCHED_CHARACTERS]

    def _paths_in(self, text: str) -> list[str]:
        return unique(path.removeprefix("@") for path in _PATH.findall(self.relative(text[:MAX_SEARCHED_CHARACTERS])))

    def _locate(self, path: str) -> list[str]:
        path = re.sub(r"^(\.{1,2}/)+", "", path)
        ending = f"/{path}".lower()
        return [path] if path in self.names else [name for name in self.names if f"/{name}".lower().endswith(ending)]


def identifiers_in(request: str) -> list[str]:
    """Words that are written as code."""
    found = _IDENTIFIER.findall(_PATH.sub(lambda path: path[0] if not language_of(path[0]) else " ", request[:20_000]))
    return unique(filter(None, (name for groups in found for name in groups)))[:50]


def unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _stems(text: str) -> set[str]:
    words = (word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|[A-Z][a-z]{2}", text))
    return {re.sub(r"(?<=\w{3})(ing|ed|es|s|e|ly)$", "", word) for word in words if not _FILLER.fullmatch(word)}
