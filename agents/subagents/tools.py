"""The tools that start a subagent. One that has a question returns Parked, and is called again after the answer."""

import asyncio
from typing import Annotated

from pydantic import Field

from ...tools import Evidence, Tool, ToolContext, ToolError, ToolResult, tool
from ...tools.code.read import read_file
from ...tools.code.search import glob, grep
from ...tools.common.addresses import targets_in
from ...tools.common.text import counted
from ...tools.contract import Delegate
from ...tools.research.reading import DocumentCache
from .. import events as ev
from ..errors import AriesError, StoreError
from ..ledger.tools import blocked
from ..loop.calls import Parked
from ..loop.runtime import Runtime
from ..modes import AgentProfile, MainProfile
from ..session.state import State
from .report import ResearchReport, checked, pages_read
from .researcher import REPORT_OWED, Researcher, research_tools
from .subagent import Branch, Subagent, SubagentVerifier

Brief = Annotated[str, Field(max_length=20_000, pattern=r"\S")]

_EXPLORER = (
    "You explore a project for another agent, and can only read and search. Find what it asks for, then answer "
    "briefly, naming files and lines. Say only what tool results show."
)


def subagent_tools(runtime: Runtime) -> list[Tool]:
    @tool(namespace="research", intents=lambda: [Delegate()])
    async def research_deep_dive(context: ToolContext, question: Brief) -> ToolResult:
        """Answer a question from the web or a site. A subagent reads the pages, and cites checked quotations."""
        branch = Branch(runtime.log, context.call_id, context.progress)
        subagent = Subagent(runtime, branch, research_tools(branch.state))
        # A model that passes a question on often leaves out where the user said to look.
        sites = (
            [] if targets_in(question) else [target.url for target in targets_in(runtime.log.state.ledger.request)[:3]]
        )
        end = await _run(subagent, "\n".join([question, *sites]), Researcher(subagent.toolbox), REPORT_OWED)
        if not end:
            return Parked()
        return await asyncio.to_thread(_reported, question, branch.state, end, context.shared(DocumentCache))

    @tool(namespace="code", intents=lambda: [Delegate()])
    async def delegate(context: ToolContext, task: Brief) -> ToolResult:
        """Have a subagent explore the code and report back, which spares your context. It can only read and search."""
        branch, verifier = Branch(runtime.log, context.call_id, context.progress), SubagentVerifier()
        subagent = Subagent(runtime, branch, [read_file, grep, glob, blocked])
        if not (end := await _run(subagent, task, MainProfile(subagent.toolbox, verifier, _EXPLORER), verifier)):
            return Parked()
        read = list(dict.fromkeys(proof.evidence.target for proof in branch.state.ledger.proofs("read")))[::-1]
        return ToolResult(
            "\n".join(filter(None, [end.answer, _shortfall(end)])),
            ok=end.status == "answered",
            data={"answer": end.answer, "read": read, "status": end.status, "cost": branch.state.run.cost},
        )

    return [research_deep_dive, delegate]


async def _run(
    subagent: Subagent, prompt: str, role: AgentProfile, verifier: SubagentVerifier
) -> ev.RunFinished | None:
    try:
        return await subagent.run(prompt, role, verifier)
    except StoreError:
        raise
    except AriesError as error:
        raise ToolError(str(error)) from None


def _reported(question: str, state: State, end: ev.RunFinished, documents: DocumentCache) -> ToolResult:
    pages, given = pages_read(state, documents), state.run.report
    report = ResearchReport(
        question=question,
        summary=given.summary if given else state.run.last_answer,
        claims=checked(given.claims if given else (), pages),
        sources=tuple(pages),
        status=end.status,
        cost=state.run.cost,
    )
    supported = sum(claim.supported for claim in report.claims)
    tally = f"{counted(len(pages), 'page')} read, {supported} of {counted(len(report.claims), 'claim')} supported"
    advice = (
        "Rely only on supported claims, and give their source." if supported else "Nothing here is backed by a source."
    )
    return ToolResult(
        report.text,
        ok=given is not None,
        data=report,
        evidence=[
            Evidence(kind="report", target=question, ok=given is not None, detail=tally if given else _shortfall(end)),
            *(proof.evidence.model_copy(update={"facts": {}}) for proof in state.ledger.proofs("url")),
            *(
                Evidence(kind="citation", target=claim.url, ok=claim.supported, facts=dict(claim))
                for claim in report.claims
            ),
        ],
        source=", ".join(state.exposure.sources[:3]),
        note=" ".join(filter(None, [_shortfall(end), f"{tally}.", advice])),
    )


def _shortfall(end: ev.RunFinished) -> str:
    if end.status == "budget":
        return "The subagent used up its budget before it had finished."
    return "" if end.status == "answered" else f"The subagent did not finish. {end.reason or 'It gave no report.'}"
