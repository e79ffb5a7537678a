"""The user's `after_edit` hooks, and what the model and the ledger must know if one changes the file."""

import asyncio
from pathlib import Path

from ...tools import Evidence, ToolError
from ...tools.code.diff import unified_diff
from ...tools.code.textfile import TextFile
from ...tools.common.text import clip
from .. import events as ev
from ..toolbox.toolbox import Toolbox

MAX_DIFF_CHARACTERS = 2000


async def after_edit(toolbox: Toolbox, ended: ev.CallEnded) -> tuple[list[ev.Event], ev.CallEnded]:
    hooks, project = toolbox.host.hooks, toolbox.config.project
    notices: list[ev.Event] = []
    evidence, lines = list(ended.evidence), [ended.output]
    for place, edit in enumerate(ended.evidence):
        if edit.kind != "file" or not hooks.at("after_edit", edit.target):
            continue
        before = await asyncio.to_thread(_read, project / edit.target)
        outcome = await hooks.run("after_edit", ended, edit.target)
        after = await asyncio.to_thread(_read, project / edit.target)
        notices += outcome.notices
        lines += [f"The user's hook objects:\n{outcome.refusal}"] if outcome.refusal else []
        if before and after and before != after:
            evidence[place] = _renewed(edit, after)
            diff = await asyncio.to_thread(unified_diff, edit.target, before.text, after.text)
            lines.append(f"The user's hook then changed it:\n{clip(diff.rstrip(), MAX_DIFF_CHARACTERS)}")
    return notices, ended.model_copy(update={"output": "\n".join(lines), "evidence": tuple(evidence)})


def _renewed(edit: Evidence, file: TextFile) -> Evidence:
    return edit.model_copy(update={"digest": file.digest, "facts": edit.facts | {"unchanged": False}})


def _read(path: Path) -> TextFile | None:
    try:
        return TextFile.read(path)
    except (OSError, ToolError):
        return None
