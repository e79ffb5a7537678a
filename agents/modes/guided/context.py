"""All that guided mode's next step is decided from. Everything here blocks."""

from dataclasses import dataclass
from functools import cached_property
from threading import Event

from ....tools.code.merge import defined_names, top_level_names
from ... import events as ev
from ...context.privacy import PRIVATE_HEADING
from ...locating.index import FunctionIndex
from ...locating.model import Suspect
from ...session.state import State
from ...toolbox.toolbox import Toolbox
from .progress import Job, Progress
from .sources import MAX_SEARCHED_CHARACTERS, Sources, identifiers_in, unique, words_in

MAX_REPEATED_CHARACTERS = 400
MAX_REPEATED_MEMORY_CHARACTERS = 800
# Past this many files, a plain word names something by chance.
MAX_FILES_FOR_PLAIN_WORDS = 30


@dataclass(frozen=True)
class Situation:
    toolbox: Toolbox
    state: State
    progress: Progress
    stop: Event
    is_sandboxed: bool = False

    @property
    def request(self) -> str:
        return self.state.ledger.request

    @property
    def reading(self) -> ev.RequestRead:
        assert self.progress.reading
        return self.progress.reading

    @property
    def job(self) -> Job:
        assert self.progress.job
        return self.progress.job

    @cached_property
    def sources(self) -> Sources:
        return Sources.of(self.toolbox.boundary, self.stop)

    @cached_property
    def index(self) -> FunctionIndex:
        return FunctionIndex.build(self.toolbox.boundary, self.stop)

    @cached_property
    def suspects(self) -> list[Suspect]:
        """By the request alone."""
        return self.index.rank(self.request, self.reading.keywords.split())

    @cached_property
    def named_files(self) -> list[str]:
        return self.sources.named_in(self.request)

    @cached_property
    def definitions(self) -> dict[str, list[str]]:
        """What the request names and the project's source defines, each with its files."""
        sources, words = self.sources, words_in(self.request)
        coded = {*identifiers_in(self.request), *filter(str.istitle, words[1:])}
        is_small = len(sources.code) <= MAX_FILES_FOR_PLAIN_WORDS and not self.named_files
        found: dict[str, list[str]] = {}
        for path in unique([*self.named_files, *sources.mentioning(words if is_small else coded, sources.code)]):
            own = self.names_in(path)
            for word in words:
                if word in own and (is_small or word in coded or path in self.named_files):
                    found.setdefault(word, []).append(path)
        # A name that is in a file which the request names means that one.
        return {word: [each for each in paths if each in self.named_files] or paths for word, paths in found.items()}

    @property
    def subjects(self) -> list[str]:
        """The files that the request names, and those that define something that it names."""
        return unique([*self.named_files, *(path for paths in self.definitions.values() for path in paths)])

    def names_in(self, path: str) -> set[str]:
        text = self.sources.read(path) or ""
        return (
            defined_names(path, text) | top_level_names(path, text) if len(text) <= MAX_SEARCHED_CHARACTERS else set()
        )

    def reminders(self, *, of_request: bool) -> list[str]:
        """A small model heeds what it read last. A private memory is repeated only while the conversation holds it."""
        told = (each for each in self.state.run.events if isinstance(each, ev.RuntimeMessage))
        memories = [each.text for each in told if each.purpose == "memory"][-2:]
        held = {each.text for each in self.state.history.messages}
        memories = [each for each in memories if each in held or PRIVATE_HEADING not in each]
        texts = [each for each in memories if len(each) <= MAX_REPEATED_MEMORY_CHARACTERS]
        texts += [self.request] if of_request and len(self.request) <= MAX_REPEATED_CHARACTERS else []
        return list(filter(None, texts))
