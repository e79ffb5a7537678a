"""`aries run`: the answer on stdout, progress and the receipt on stderr."""

import asyncio
import shlex
import sys
from contextlib import AsyncExitStack, aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ....agents import events as ev
from ....agents.agent.agent import Agent
from ....agents.agent.sessions import MAX_PROMPT_CHARACTERS, worktree_of
from ....agents.config import Config
from ....agents.context.served import server_of
from ....agents.errors import UsageError
from ....agents.relocation import open_config
from ....agents.views import describe
from ....tools.code.textfile import TextFile
from ...output import print_json, print_text, tell
from ...progress import Progress
from ...prompting import take_prompt
from ...signals import on_stop
from ...starting import settle
from ..asking import NO_TERMINAL, Terminal
from ..piped import attach_piped, read_piped

if TYPE_CHECKING:
    from ....agents.agent.answer_schema import AnswerSchema

_NOBODY = "There is no terminal to ask the user on. Decide yourself and say what you assumed, or call `blocked`."
EXIT_CODES = {"verified": 0, "answered": 0, "error": 1, "unverified": 3, "blocked": 3, "budget": 4, "interrupted": 130}


@dataclass(frozen=True)
class RunOrder:
    prompt: str | None
    resume: str | None = None
    piped: bytes = b""
    schema: "AnswerSchema | None" = None

    @classmethod
    def read(cls, prompt: str | None, resume: str | None, schema_file: Path | None) -> "RunOrder":
        schema = None
        if schema_file:
            from ....agents.agent.answer_schema import AnswerSchema

            schema = AnswerSchema(schema_file)
        return cls(read_prompt(prompt), resume, b"" if prompt == "-" else read_piped(), schema)


def read_prompt(prompt: str | None) -> str | None:
    if prompt != "-":
        return prompt
    if not (piped := TextFile.decode(sys.stdin.buffer.read(4 * MAX_PROMPT_CHARACTERS + 4))):
        raise UsageError("The prompt on stdin is binary data, not text.")
    if piped.doubt:
        tell(f"warning: The prompt on stdin {piped.doubt}.")
    return piped.text.strip()


async def _start(config: Config, order: RunOrder) -> Agent:
    extensions = [order.schema.hook] if order.schema else []
    agent = await Agent.start(config, extensions=extensions)
    async with AsyncExitStack() as stack:
        stack.push_async_callback(agent.aclose)
        if not (order.resume and (worktree := await worktree_of(agent.store, config, order.resume))):
            stack.pop_all()
            return agent
    tell(f"This session works in {worktree}.")
    config = await asyncio.to_thread(open_config, worktree, yolo=config.yolo, **config.flags)
    return await Agent.start(config, extensions=extensions)


async def _prepare(agent: Agent, order: RunOrder) -> None:
    if order.resume:
        await agent.sessions.resume(order.resume, to_named_model=True)
    if not agent.model_name:
        tell(f"Using {(await agent.choose_model()).name}, the best local model here.")
    if order.prompt and server_of(order.prompt, agent.toolbox.servers):
        await take_prompt(agent, order.prompt)
    if order.piped.strip():
        await attach_piped(agent, order.piped)


async def run_headless(config: Config, order: RunOrder, *, as_json: bool) -> int:
    for warning in config.warnings:
        tell(f"warning: {warning}")
    terminal, progress, end = Terminal(), Progress(tell), None
    # A person reads an answer while it is being checked. A pipe gets only the last one.
    is_watched = sys.stdout.isatty() and not as_json and not order.schema
    printed = ""
    async with aclosing(await _start(config, order)) as agent:

        def interrupt() -> None:
            agent.interrupt()
            terminal.stop_asking()

        on_stop(interrupt)
        await _prepare(agent, order)
        async with aclosing(agent.run(order.prompt)) as events:
            async for event in events:
                typed = {}
                if order.schema and isinstance(event, ev.RunFinished) and event.status in ev.SUCCESSES:
                    typed = {"value": order.schema.value_in(agent.session.state.run.events)}
                if as_json and not isinstance(event, ev.LiveEvent):
                    print_json(event.model_dump(mode="json") | typed)
                elif typed:
                    print_json(typed["value"])
                if isinstance(event, ev.ModelReply):
                    settle()
                progress.show(event, quietly=as_json)
                if isinstance(event, ev.ApprovalRequested):
                    await _settle(agent, terminal, event)
                elif isinstance(event, ev.ModelReply) and event.kind == "answer" and is_watched:
                    printed = _print_if_new(event.text.strip(), printed)
                elif isinstance(event, ev.RunFinished):
                    end = event
    assert end
    if not (as_json or order.schema) and end.status != "error":
        _print_if_new(end.answer, printed)
    _print_receipt(end, config, order)
    return EXIT_CODES[end.status]


def _print_if_new(answer: str, printed: str) -> str:
    """Returns the answer that was printed last."""
    if answer and answer != printed:
        print_text(answer)
    return answer or printed


async def _settle(agent: Agent, terminal: Terminal, question: ev.ApprovalRequested) -> None:
    if not terminal.available:
        await agent.refuse(question, f"It {question.reason}. {NO_TERMINAL}" if question.options is None else _NOBODY)
    elif answer := await terminal.ask(question):
        if answer.auto:
            agent.set_mode("auto")
        await agent.answer(question, allow=answer.allow, words=answer.words, leave_out=answer.left_out)


def _print_receipt(end: ev.RunFinished, config: Config, order: RunOrder) -> None:
    tell("\n".join(describe.receipt(end)))
    if end.status in ("budget", "interrupted"):
        model = ["--model", config.flags["model"]] if "model" in config.flags else []
        schema = ["--schema", str(order.schema.file)] if order.schema else []
        tell(f"To go on: {shlex.join(['aries', 'run', *model, *schema, '--resume', end.session])}")
