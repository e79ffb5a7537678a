"""Finding task folders and reading them. Everything here blocks."""

import difflib
import re
import shutil
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, ValidationError, model_validator

from ...tools import ToolError
from ...tools.code.textfile import TextFile
from ...tools.common.settings import Table
from ..errors import UsageError
from .day import DayStep

SHIPPED = Path(__file__).with_name("tasks")
# Each task of these follows an earlier session.
PAIRED_SETS = ("memory", "learning")
SETS = ("development", "held-out", *PAIRED_SETS, "daily")
TASK_FILE = "task.toml"
MAX_TEXT_CHARACTERS = 100_000

Kind = Literal["bug", "feature", "multi", "question", "impossible", "errand"]
TableT = TypeVar("TableT", bound=Table)


def _filled(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("it is blank, or has a NUL character")
    return text


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{text!r} is no regular expression ({error})") from None
    return text


def _inside(text: str) -> str:
    if Path(text).is_absolute() or ".." in Path(text).parts:
        raise ValueError(f"{text!r} is not inside the project")
    return text


_Text = Annotated[str, Field(max_length=MAX_TEXT_CHARACTERS), AfterValidator(_filled)]
_Patterns = tuple[Annotated[_Text, AfterValidator(_pattern)], ...]
_Path = Annotated[_Text, AfterValidator(_inside)]


class Function(Table):
    """One that the solution changes. Its lines are those in repo/, count from 1, and include `end`."""

    path: _Path
    name: _Text
    start: int = Field(ge=1)
    end: int = Field(ge=1)


class Tests(Table):
    """The tests that judge a task one by one."""

    command: _Text
    folder: Annotated[str, AfterValidator(_inside)] = ""
    # The tests that the solution makes pass, and their files.
    files: tuple[_Path, ...] = Field(min_length=1)
    failing: tuple[_Text, ...] = Field(min_length=1)
    # Folders of installed dependencies, and the checkout that they are copied from.
    checkout: str = ""
    dependencies: tuple[_Path, ...] = ()


class Terms(Table):
    """What task.toml says."""

    kind: Kind
    request: _Text
    check: _Text = ""
    answer: _Patterns = ()
    not_answer: _Patterns = ()
    example_answer: str = ""
    needs: tuple[_Text, ...] = ()
    # The user's messages in an earlier session, for the memory suite.
    earlier: tuple[_Text, ...] = ()
    # For an errand: unread messages, calls that come before and after the run, and calls that would solve it.
    mail: tuple[_Text, ...] = ()
    before: tuple[DayStep, ...] = ()
    then: tuple[DayStep, ...] = ()
    example_calls: tuple[DayStep, ...] = ()
    # For a task from history. The first two are only a record.
    commit: str = ""
    functions: tuple[Function, ...] = ()
    tests: Tests | None = None

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if not (self.check or self.answer or self.then or self.tests):
            raise ValueError("a task needs `check` or `answer`, or `then` or `tests`")
        return self


@dataclass(frozen=True)
class EvalTask:
    folder: Path
    terms: Terms

    @classmethod
    def read(cls, folder: Path) -> "EvalTask":
        terms = read_table(folder / TASK_FILE, Terms)
        for name in ("repo", "hidden", "solution"):
            is_needed = terms.tests or (name == "repo" and terms.kind != "errand")
            if not (folder / name).is_dir() and (is_needed or (folder / name).exists()):
                raise UsageError(f"{folder / name} must be a folder.")
        return cls(folder, terms)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def dependencies(self) -> tuple[str, ...]:
        return self.terms.tests.dependencies if self.terms.tests else ()

    def missing(self, search_path: str | None) -> list[str]:
        """The programs and folders that it needs, and this machine lacks."""
        tests = self.terms.tests
        folders = [Path(tests.checkout, name) for name in tests.dependencies] if tests else []
        programs = [name for name in self.terms.needs if not shutil.which(name, path=search_path)]
        return [*programs, *(str(folder) for folder in folders if not folder.is_dir())]


def find_tasks(names: Iterable[str]) -> list[EvalTask]:
    """Each name is a shipped set, a task folder, a folder of those, or a shipped task."""
    found: dict[str, Path] = {}
    try:
        for folder in (each.resolve() for name in names for each in _folders(name)):
            if found.setdefault(folder.name, folder) != folder:
                raise UsageError(f"Two tasks have one name: {found[folder.name]} and {folder}. Rename one.")
        return [EvalTask.read(folder) for folder in found.values()]
    except OSError as error:
        raise UsageError(f"Cannot read {error.filename}: {error.strerror}.") from None


def read_table(path: Path, shape: type[TableT]) -> TableT:
    try:
        return shape.model_validate(tomllib.loads(TextFile.read(path).text))
    except (OSError, ToolError) as error:
        raise UsageError(f"Cannot read {path}: {getattr(error, 'strerror', error)}") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}.") from None
    except ValidationError as error:
        fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    problems = {
        "extra_forbidden": f"`{key}` is unknown; the keys are {', '.join(shape.model_fields)}",
        "missing": f"`{key}` is missing",
        "tuple_type": f"`{key}` must be a list",
    }
    cause = fault["msg"].removeprefix("Value error, ")
    raise UsageError(f"{path}: {problems.get(fault['type'], f'`{key}` is wrong: {cause}' if key else cause)}.")


def _folders(name: str) -> list[Path]:
    folder = SHIPPED / name if name in SETS else Path(name)
    if (folder / TASK_FILE).exists():
        return [folder]
    if tasks := _tasks_in(folder):
        return tasks
    shipped = {task.name: task for each in SETS for task in _tasks_in(SHIPPED / each)}
    if name in shipped:
        return [shipped[name]]
    if folder.exists():
        raise UsageError(f"{folder} is no task: a task is a folder with a {TASK_FILE} and a repo folder.")
    nearest = difflib.get_close_matches(name, [*SETS, "tools", *shipped], n=1)
    hint = f"Did you mean {nearest[0]}?" if nearest else f"The shipped sets are {', '.join(SETS)} and tools."
    raise UsageError(f"There is no folder, set or task {name!r}. {hint}")


def _tasks_in(folder: Path) -> list[Path]:
    """A folder with a project but no task file is taken too, so that it is reported and not silently left out."""
    inside = sorted(folder.iterdir()) if folder.is_dir() else []
    return [each for each in inside if (each / TASK_FILE).exists() or (each / "repo").is_dir()]
