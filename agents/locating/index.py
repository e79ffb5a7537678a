"""Every function of a project, and which of them a request or a failure points to. Everything here blocks."""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from threading import Event

from ...tools import ToolError
from ...tools.code.roles import is_test
from ...tools.code.syntax import has_grammar
from ...tools.code.textfile import TextFile
from ...tools.code.walk import walk
from ..gate.boundary import Boundary
from ..repomap.index import MAX_FILES
from ..repomap.outline import MINIFIED_LINE
from .model import FaultEvidence, Suspect
from .signals import Signals, suspicious_rows
from .units import Unit, units_in

MAX_FILE_BYTES = 1_000_000
# About a million lines. Past it, the remaining files are left out.
MAX_PROJECT_CHARACTERS = 40_000_000

_NO_EVIDENCE = FaultEvidence()


class FunctionIndex:
    """Ranks a project's functions by how likely each is to need a change."""

    def __init__(self, units: Sequence[Unit]) -> None:
        self._units = units
        self._signals = Signals(units)

    @classmethod
    def build(cls, boundary: Boundary, stop: Event, instead: Mapping[str, str] | None = None) -> "FunctionIndex":
        """`instead` holds the text that some files are to be taken to have."""
        sources = ((path, (instead or {}).get(path, text)) for path, text in _sources(boundary, stop))
        return cls([unit for path, text in sources for unit in units_in(path, text)])

    def rank(
        self, text: str, terms: Sequence[str] = (), evidence: FaultEvidence = _NO_EVIDENCE, limit: int = 5
    ) -> list[Suspect]:
        """The likeliest to need a change. `text` is a request and any failure's message; `terms` are for search."""
        scores = self._signals.scores(text, terms, evidence)
        best = heapq.nlargest(limit, range(len(scores)), key=scores.__getitem__)
        return [_suspect(self._units[n], scores[n], suspicious_rows(self._units[n], evidence)) for n in best]

    def named(self, name: str) -> list[Suspect]:
        """Whatever is called `name`, with or without its class."""
        return [_suspect(unit) for unit in self._units if name in (unit.name, unit.full_name)]


def _suspect(unit: Unit, score: float = 0, rows: tuple[int, ...] = ()) -> Suspect:
    return Suspect(unit.path, unit.full_name, unit.start, unit.end, unit.signature, score, rows)


def _sources(boundary: Boundary, stop: Event) -> Iterator[tuple[str, str]]:
    room = MAX_PROJECT_CHARACTERS
    for name in islice(walk(boundary.project, stop), MAX_FILES):
        if room <= 0 or stop.is_set():
            return
        if not has_grammar(name) or not name.isprintable() or is_test(name):
            continue
        try:
            path = boundary.resolve(name)
            # A link's target is indexed under its own name.
            if path != boundary.project / name or path.stat().st_size > MAX_FILE_BYTES:
                continue
            text = TextFile.read(path).text
        except (OSError, ToolError):
            continue
        if len(text) <= MINIFIED_LINE * (text.count("\n") + 3):
            room -= len(text)
            yield name, text
