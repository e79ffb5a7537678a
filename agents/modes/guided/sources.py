"""The project's files, and those that a request names. Everything here blocks."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import PurePosixPath
from threading import Event

from ....tools import ToolError
from ....tools.code.roles import is_prose, is_test, language_of
from ....tools.code.textfile import TextFile
from ....tools.code.walk import walk
from ....tools.common.secret_files import is_secret
from ...gate.boundary import Boundary
from ...repair.patch import Patch, patched

MAX_FILES_KNOWN = 20_000
MAX_SEARCHED_CHARACTERS = 200_000
MAX_REQUEST_CHARACTERS = 20_000
MAX_IDENTIFIERS = 50

# ASCII, because Chinese and Japanese put no space around a name.
_PATH = re.compile(r"(?<![\w./@+-])[\w./@+-]{1,300}\.\w{1,8}|\b[A-Z][a-z]+file\b", re.ASCII)
_ADDRESS = re.compile(r"https?://\S+")
_DATA_FILE = re.compile(r"\.(csv|tsv|json|jsonl|toml|ya?ml|ini|cfg|txt|xml|html|css|sql|log|xlsx?|pdf|db|pem|key)$")
_IDENTIFIER = re.compile(
    r"`([A-Za-z_]\w*)`|\b([A-Za-z_]\w*)\(|\b(\w*[A-Za-z0-9]_\w+|[A-Za-z][a-z]+[A-Z]\w*)\b|\b[A-Z]\w+\.(\w+)", re.ASCII
)
_PYTHON_IMPORT = re.compile(r"^\s*(?:from\s+([\w.]+)\s+import\s+\(?\s*([\w, ]+)|import\s+([\w.]+))", re.MULTILINE)
_RELATIVE_IMPORT = re.compile(r"""["'](\.{1,2}/[\w./-]+)["']""")


@dataclass(frozen=True)
class Sources:
    boundary: Boundary
    names: Sequence[str] = ()
    # The files are read as if this had been applied.
    patch: Patch = ()
    _texts: dict[str, str | None] = field(default_factory=dict)

    @classmethod
    def of(cls, boundary: Boundary, stop: Event) -> "Sources":
        names = islice(walk(boundary.project, stop), MAX_FILES_KNOWN)
        return cls(boundary, [name for name in names if name.isprintable() and not is_secret(name)])

    def with_patch(self, patch: Patch) -> "Sources":
        return replace(self, patch=patch)

    def read(self, name: str) -> str | None:
        """Raises ToolError if the file has changed under the patch."""
        return patched(self.patch, name, self.saved(name))

    def saved(self, name: str) -> str | None:
        if name not in self._texts:
            try:
                self._texts[name] = TextFile.read(self.boundary.resolve(name)).text
            except (OSError, ToolError):
                self._texts[name] = None
        return self._texts[name]

    def named_in(self, text: str) -> list[str]:
        accented = [name for name in self.names if not name.isascii() and name.rpartition("/")[2] in text]
        found = (self._locate(path) for path in self._paths_in(text))
        return unique([*accented, *(name for names in found if len(names) == 1 for name in names)])

    def absent_in(self, text: str) -> list[str]:
        """The files that `text` names and the project does not have."""
        paths = (path for path in self._paths_in(text) if not path.startswith(("/", "..")) and "@" not in path)
        files = (path for path in paths if language_of(path) or is_prose(path) or _DATA_FILE.search(path))
        absent = (path for path in files if not self._locate(path) and not (self.boundary.project / path).exists())
        # An accent cuts a name in two, and a library may be called Node.js.
        whole = (path for path in absent if not re.search(rf"[\u00c0-\u052f]{re.escape(path)}", text))
        return [self._from_top(path) for path in whole if not re.fullmatch(r"[A-Z]\w+\.js|[Nn]ode\.js", path)]

    def imports_of(self, name: str) -> list[str]:
        """The project's own source that it imports, or that it is the test of."""
        text, path = self.read(name) or "", PurePosixPath(name)
        stems = [re.sub(r"^test_|[._](test|spec)$", "", path.stem)] if is_test(name) else []
        for package, members, module in _PYTHON_IMPORT.findall(text):
            base = (package or module).strip(".").replace(".", "/")
            stems += [base, *(f"{base}/{each.strip()}".lstrip("/") for each in members.split(",")), f"{base}/__init__"]
        stems += [re.sub(r"\.\w+$", "", imported) for imported in _RELATIVE_IMPORT.findall(text)]
        found = (other for stem in stems for other in self._locate(stem + path.suffix)[:1])
        return unique(other for other in found if not is_test(other) and (self.read(other) or "").strip())

    def mentioning(self, identifiers: Iterable[str], among: Sequence[str]) -> list[str]:
        if not (pattern := "|".join(map(re.escape, identifiers))):
            return []
        mention = re.compile(rf"\b(?:{pattern})\b")
        return [name for name in among if mention.search(self.read(name) or "", 0, MAX_SEARCHED_CHARACTERS)]

    @property
    def code(self) -> list[str]:
        """Without the tests."""
        return [name for name in self.names if language_of(name) and not is_test(name)]

    def _paths_in(self, text: str) -> list[str]:
        text = _ADDRESS.sub(" ", text[:MAX_REQUEST_CHARACTERS]).replace(f"{self.boundary.project}/", "")
        return unique(path.removeprefix("@") for path in _PATH.findall(text))

    def _from_top(self, path: str) -> str:
        """The user's paths start where they started Aries."""
        return posixpath.normpath(posixpath.join(self.boundary.subfolder, path))

    def _locate(self, path: str) -> list[str]:
        if (near := self._from_top(path)) in self.names:
            return [near]
        path = re.sub(r"^(\.{1,2}/)+", "", path)
        ending = f"/{path}".lower()
        return [path] if path in self.names else [name for name in self.names if f"/{name}".lower().endswith(ending)]


def identifiers_in(request: str) -> list[str]:
    """Words that are written as code."""
    found = _IDENTIFIER.findall(_without_files(request))
    return unique(filter(None, (name for groups in found for name in groups)))[:MAX_IDENTIFIERS]


def words_in(request: str) -> list[str]:
    """All that could be a name in the code."""
    return unique(re.findall(r"[A-Za-z_]\w*", _without_files(request), re.ASCII))


def unique(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))


def _without_files(request: str) -> str:
    def kept(path: re.Match[str]) -> str:
        return " " if language_of(path[0]) or is_prose(path[0]) or _DATA_FILE.search(path[0]) else path[0]

    return _PATH.sub(kept, _ADDRESS.sub(" ", request[:MAX_REQUEST_CHARACTERS]))
