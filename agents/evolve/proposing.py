"""From failures to what might cure them, and to a candidate. The model has no tools here, and sees only those."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...tools import ToolError
from ...tools.common.text import fenced, one_line, strip_controls
from ...tools.shell.scripted import function_in
from ..config import Config
from ..config.home import LEARNT_FILE
from ..config.settings import ModelSettings
from ..messages import Json, Message
from ..providers.base import NullListener, Request
from ..providers.model import Model
from . import learnt, screening
from .candidate import Candidate, RejectedError, content_of
from .checkout import Checkout
from .journal import AttemptEntry
from .mining import RecurringFailure

# What goes wrong, and how likely a change at each of the four levels is to help. These are guesses.
_KINDS = {
    "retry": ("its replies cannot be used", (0.5, 0.2, 0, 0.6)),
    "invalid": ("its tool calls have wrong arguments", (0.6, 0.3, 0.2, 0.6)),
    "edit": ("its edits do not match the file", (0.6, 0.5, 0.4, 0.6)),
    "loop": ("it repeats the same calls", (0.5, 0.4, 0.2, 0.3)),
    "unproven": ("it says that it is done while the checks fail", (0.5, 0.6, 0.2, 0.2)),
    "dropped": ("its changes do not make the failing check pass", (0.4, 0.5, 0.2, 0.3)),
    "wrong": ("it finishes without having done all that was asked", (0.4, 0.5, 0.2, 0.2)),
    "budget": ("it runs out of time or calls", (0.3, 0.3, 0.4, 0.3)),
    "lacking": ("it reaches for a tool or program that is not there", (0.3, 0.3, 0.9, 0.2)),
}
_MEANS = ("a rule in its prompt", "a skill", "a new tool", "a patch")
WARM = 0.4

MAX_EXAMPLES = 4
MAX_RULE_CHARACTERS = 300

_SYSTEM = "You improve a coding agent. Write only what is asked for, and keep it general: name no file of the examples."
_RULE = "Write one short sentence, as an order to the agent, that would prevent this."
_SKILL = "Write at most six numbered steps that the agent should follow to avoid this."
_TOOL = (
    "Write one Python function that the agent could call as a tool to avoid this, in a code fence. Use only the "
    "standard library. Give its arguments the types str, int, float or bool, and return a str. Its docstring says "
    "what it does, and then has at least one doctest that needs no files."
)
_FILE = "Which one of these files of the agent's source should change? Answer with its path alone.\n"
_PATCH = (
    "Write the smallest change to {path} that would prevent this, as blocks of this form:\n"
    "<<<<<<< SEARCH\nlines exactly as they are\n=======\nnew lines\n>>>>>>> REPLACE\n\n{source}"
)
_BLOCK = re.compile(r"^<{5,} SEARCH\n(.*?)^={5,}\n(.*?)^>{5,} REPLACE", re.DOTALL | re.MULTILINE)
_PLUGIN = """# Kept by `aries evolve`. This source is never imported: each call runs it in the sandbox.
from aries.tools import script_tool

tool = script_tool(
{lines})
"""


@dataclass(frozen=True)
class Hypothesis:
    failure: RecurringFailure
    means: str
    promise: float
    # For a setting, which needs no model to write it.
    setting: Json = field(default_factory=dict)

    @property
    def trouble(self) -> str:
        return _KINDS[self.failure.kind][0]

    @property
    def text(self) -> str:
        return f"{self.means} helps where {self.trouble}"


def ranked_hypotheses(
    failures: Sequence[RecurringFailure], level: int, mode: str, settings: ModelSettings, past: Sequence[AttemptEntry]
) -> list[Hypothesis]:
    """By how much the failure matters and how likely the cure is. Each earlier try of one halves that."""
    tried = Counter(
        each.hypothesis for each in past if not each.attempt and each.outcome in ("won", "lost", "invalid", "cheating")
    )
    found = [each for failure in failures for each in _cures(failure, level, mode, settings) if each.promise]
    return sorted(found, key=lambda each: -each.failure.weight * each.promise / 2 ** tried[each.text])


def _cures(failure: RecurringFailure, level: int, mode: str, settings: ModelSettings) -> Iterator[Hypothesis]:
    yield Hypothesis(failure, _MEANS[level - 1], _KINDS[failure.kind][1][level - 1])
    if level == 1 and failure.kind in ("retry", "invalid", "unproven"):
        other, promise = ("guided", 0.7) if mode == "native" else ("native", 0.1)
        yield Hypothesis(failure, f"{other} mode", promise, {"tool_mode": other})
    if level == 1 and failure.kind in ("loop", "dropped") and (settings.temperature or 0) < WARM:
        yield Hypothesis(failure, f"temperature {WARM}", 0.3, {"temperature": WARM})
    if level == 1 and failure.kind in ("retry", "invalid", "edit") and mode == "native" and settings.temperature != 0:
        yield Hypothesis(failure, "temperature 0", 0.4, {"temperature": 0})


class Proposer:
    def __init__(self, config: Config, model: Model, hypothesis: Hypothesis) -> None:
        self._config, self._model, self._hypothesis = config, model, hypothesis
        self.cost = 0.0

    async def setting(self) -> Candidate:
        rule = "" if self._hypothesis.setting else await self._ask(_RULE, 120)
        rule = next((line for line in rule.split("\n") if line.strip('`" ') and not line.endswith(":")), "").strip(
            '`" '
        )
        if not self._hypothesis.setting and not 10 <= len(rule) <= MAX_RULE_CHARACTERS:
            raise RejectedError("invalid", f"The model wrote no rule of 10 to {MAX_RULE_CHARACTERS} characters.")
        before = await self._current(LEARNT_FILE)
        after = learnt.with_setting(before, self._model.name, self._hypothesis.setting or {"rules": [rule]})
        return Candidate(path=LEARNT_FILE, before=before, after=after, written=rule)

    async def skill(self) -> Candidate:
        name, steps = f"avoid-{self._hypothesis.failure.kind}", await self._ask(_SKILL, 400)
        description = f"Steps for a coding job, learnt from runs in which {self._hypothesis.trouble}."
        after, path = f"---\nname: {name}\ndescription: {description}\n---\n{steps}\n", f"skills/{name}/SKILL.md"
        return Candidate(path=path, before=await self._current(path), after=after, written=steps)

    async def tool(self) -> Candidate:
        reply = await self._ask(_TOOL, 1500)
        source = found[1] if (found := re.search(r"```\w*\n(.*?)^```", reply, re.DOTALL | re.MULTILINE)) else reply
        try:
            path = f"plugins/evolved_{function_in(source).name}.py"
        except ToolError as error:
            raise RejectedError("invalid", f"The tool is not usable. {error}") from None
        after = _PLUGIN.format(lines="".join(f"    {line!r}\n" for line in source.splitlines(keepends=True)))
        return Candidate(path=path, before=await self._current(path), after=after, written=source)

    async def patch(self, checkout: Checkout) -> Candidate:
        files, commit = await checkout.files(), await checkout.head()
        reply = await self._ask(_FILE + "\n".join(filter(screening.may_patch, files)), 60)
        path = next((word for word in re.findall(r"[\w./-]*\w", reply) if word in files), "")
        if not path:
            raise RejectedError("invalid", f"The model named no file of the source, but {one_line(reply)!r}.")
        screening.check_path(path)  # Before it is shown, since it could hold a benchmark's answers.
        after = before = await checkout.read(commit, path)
        for old, new in (
            blocks := _BLOCK.findall(await self._ask(_PATCH.format(path=path, source=fenced(before)), 3000))
        ):
            if not old.strip() or after.count(old) != 1:
                raise RejectedError("invalid", f"An edit does not match exactly one place in {path}.")
            after = after.replace(old, new)
        written = "".join(new for _, new in blocks)
        return Candidate(
            path=path, before=before, after=after, written=written, checkout=str(checkout.folder), commit=commit
        )

    async def _current(self, path: str) -> str | None:
        return await asyncio.to_thread(content_of, self._config.home.config_folder / path)

    async def _ask(self, wish: str, tokens: int) -> str:
        examples = "\n".join(f"- {each}" for each in self._hypothesis.failure.examples[:MAX_EXAMPLES])
        text = f"The agent keeps failing in one way: {self._hypothesis.trouble}.\n{examples}\n\n{wish}"
        request = Request(_SYSTEM, [Message(role="user", text=text)], max_tokens=tokens if self._model.local else None)
        reply = await self._model.ask(request, NullListener())
        self.cost += reply.cost or 0
        return strip_controls(reply.text.rpartition("</think>")[2]).strip()
