"""What a tool says before it runs, what it reports afterwards, and what it may ask of its host."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from .common.errors import Refusal

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from .common.addresses import Route
    from .sandbox import Sandbox

SettingsT = TypeVar("SettingsT", bound=BaseModel)
T = TypeVar("T")


class Record(BaseModel):
    """An immutable value that can go into the log. Validators are built on first use, which spares start-up."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Image(Record):
    """A picture for a model that can see."""

    media_type: str
    # In Base64.
    data: str

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


@dataclass(frozen=True)
class Read:
    """Reading a file or a folder."""

    path: str


@dataclass(frozen=True)
class Write:
    """Creating or changing a file."""

    path: str


@dataclass(frozen=True)
class Run:
    """Running a shell command."""

    command: str
    # Where it starts, relative to the project. The host fills it in.
    folder: str = ""


@dataclass(frozen=True)
class Unknown:
    """Effects that the tool cannot name in advance."""

    # The tool, so that a rule can name it.
    name: str = field(default="", compare=False)


@dataclass(frozen=True)
class Network:
    """A command's access to the network."""

    # The command plainly needs it, as `git fetch` does, so a rule that allows the command allows this too.
    implied: bool = False
    destinations: tuple[str, ...] = ()


@dataclass(frozen=True)
class Unconfined:
    """A command's running outside the sandbox."""


@dataclass(frozen=True)
class Fetch:
    """Opening a web address."""

    url: str
    # It only looks again at a page that it has, if it has it.
    again: bool = False


@dataclass(frozen=True)
class Service:
    """A use of something that is not the project: a search engine, a server, the user's notes."""

    # What a rule calls it, and what it does, as the end of a sentence.
    name: str
    does: str
    # Who is sent the arguments; empty if they stay on this machine.
    destination: str = ""
    changes: bool = True


@dataclass(frozen=True)
class Send:
    """Mail or an invitation to people, which cannot be taken back."""

    recipients: tuple[str, ...]
    # Why they may have had it already.
    doubt: str = ""


@dataclass(frozen=True)
class Delegate:
    """Starting a subagent, whose own calls are judged one by one."""


@dataclass(frozen=True)
class Question:
    """Asking the user. Their answer is the call's result."""

    text: str
    options: tuple[str, ...] = ()


Intent = Read | Write | Run | Network | Unconfined | Unknown | Fetch | Service | Send | Delegate | Question


class Preview(Record):
    """What a person is shown before they allow a call."""

    kind: Literal["diff", "command", "text"]
    text: str


class Evidence(Record):
    """Something that a call observed.

    The ledger knows `file` (written), `read`, `search`, `command`, `url` (opened), `download`, `sent` and `record`.
    """

    kind: str
    target: str
    ok: bool = True
    digest: str = ""
    detail: str = ""
    facts: dict[str, Any] = Field(default_factory=dict)


@dataclass(frozen=True)
class ToolResult:
    """What a call gives back: `output` for the model, `data` for programs, and `evidence` for the ledger."""

    output: str
    ok: bool = True
    data: Any = None
    evidence: Sequence[Evidence] = ()
    diff: str = ""
    # Whose text `output` is, if it comes from outside. It is then marked as data, and `note` follows in Aries's voice.
    source: str = ""
    note: str = ""
    # For a model that can see. Another is told that they were left out.
    images: Sequence[Image] = ()
    # That of the ToolError, if the call was an edit that was refused.
    refusal: Refusal | None = None


@dataclass(frozen=True)
class Proposal:
    """A change that has been worked out and not yet made, so that what is shown is exactly what is then done."""

    intents: Sequence[Intent]
    preview: Preview
    commit: Callable[[], Awaitable[ToolResult]]


class ToolContext(Protocol):
    """The host's services to one call."""

    @property
    def project(self) -> Path: ...

    @property
    def folder(self) -> Path:
        """Where relative paths and commands start: the project, or a folder in it."""

    @property
    def call_id(self) -> str: ...

    @property
    def called_at(self) -> float:
        """When the call was made, which may be long before it is approved."""

    @property
    def data_folder(self) -> Path: ...

    @property
    def environment(self) -> Mapping[str, str]:
        """The variables for child processes, without the host's credentials."""

    @property
    def output_limit(self) -> int:
        """How many characters of output the model has room for."""

    @property
    def sandbox(self) -> "Sandbox":
        """Where commands run."""

    @property
    def online(self) -> bool:
        """Whether every command has the network without asking for it."""

    @property
    def drafts(self) -> dict[Path, Any]:
        """Files as the edits that are previewed before this one would leave them. An edit's preview adds its own."""

    def resolve(self, path: str, *, write: bool = False) -> Path:
        """The real location of `path`. Raises ToolError if it is out of bounds."""

    def shown(self, path: Path) -> str:
        """What the model is to call `path`, so that `resolve` finds it again. Evidence names it from the project."""

    def locate(self, name: str) -> Path:
        """Where a path in the user's settings lies."""

    async def transact(self, work: Callable[["Connection"], T]) -> T:
        """Run `work` in the store, off the event loop and all or nothing. No other tool's transaction overlaps it."""

    async def admit(self, url: str) -> "Route":
        """Where to connect for `url`. Raises ToolError if the call has not been cleared to go there."""

    def last_seen(self, path: Path) -> str | None:
        """The digest of the file as the model last knew it; None if it has neither read nor written it."""

    async def save_output(self, text: str, path: Path | None = None) -> Path:
        """Keep `text`, with keys masked, where the model can read it: in a new file, or again in `path`."""

    def settings(self, model: type[SettingsT]) -> SettingsT:
        """The current values of the settings that `model` declares."""

    def credential(self, variable: str) -> str:
        """A variable that `environment` may leave out; empty if it is not set."""

    def shared(self, kind: type[T]) -> T:
        """The one instance of `kind` that all of the host's calls see."""

    def progress(self, text: str) -> None:
        """Show a few lines about work under way, in place of those before."""

    def keep_running(self, work: Coroutine[Any, Any, None]) -> None:
        """Let `work` outlive the call. It is cancelled when the host closes."""
