"""What is put to the user about a call, about the edits of one reply together, or for the model's own question."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from ...tools import Preview, ToolError, Write
from ...tools.code.diff import unified_diff
from ...tools.code.textfile import TextFile
from ...tools.code.walk import relative_name
from ...tools.common.text import one_line
from ...tools.contract import Question
from ...tools.definition import BoundCall
from .. import events as ev
from ..gate.verdict import Verdict
from ..toolbox.toolbox import CallContext, Toolbox

# A call that the gate would ask about.
Pending = tuple[ev.CallMade, BoundCall, Verdict]


def digest_of(made: ev.CallMade, preview: Preview) -> str:
    return _hash([made.name, made.arguments, preview.text])


def is_edit(call: BoundCall) -> bool:
    return len(call.intents) == 1 and isinstance(call.intents[0], Write)


def own_question(made: ev.CallMade, asked: Question) -> ev.ApprovalRequested:
    lines = [asked.text, *(f"{number}. {one_line(option, 1000)}" for number, option in enumerate(asked.options, 1))]
    preview = Preview(kind="text", text="\n".join(lines))
    return ev.ApprovalRequested(
        call_id=made.call_id,
        name=made.name,
        reason="has a question for you",
        preview=preview,
        digest=digest_of(made, preview),
        options=asked.options,
    )


def together(question: ev.ApprovalRequested, edits: Sequence[Pending], toolbox: Toolbox) -> ev.ApprovalRequested:
    """`question`, which is about the first of `edits`, widened to all that could succeed. It blocks.

    Each is worked out on the file as those before it will leave it, and is held to that preview when its turn comes.
    """
    drafts: dict[Path, TextFile] = {}
    covered: list[tuple[ev.EditAsked, Verdict]] = []
    for made, call, verdict in edits:
        earlier = dict(drafts)
        try:
            preview = call.describe(CallContext(toolbox, call.folder, drafts=drafts))
        except (OSError, ToolError):  # It is refused when its turn comes.
            continue
        if drafted := [path for path, file in drafts.items() if earlier.get(path) is not file]:
            name = relative_name(drafted[0], toolbox.config.project)
            covered.append((ev.EditAsked(call_id=made.call_id, path=name, digest=digest_of(made, preview)), verdict))
    if len(covered) < 2 or covered[0][0].digest != question.digest:
        return question
    diff = "".join(_diff(path, file, toolbox.config.project) for path, file in drafts.items())
    paths = list(dict.fromkeys(edit.path for edit, _ in covered))
    named = f"{len(paths)} files: " * (len(paths) > 1) + one_line(", ".join(paths), 300)
    verdicts = [verdict for _, verdict in covered]
    rules = [rule for verdict in verdicts for rule in verdict.rules] if all(each.rules for each in verdicts) else []
    return question.model_copy(
        update={
            "reason": f"makes {len(covered)} edits to {named}",
            "preview": Preview(kind="diff", text=diff),
            "digest": _hash([edit.digest for edit, _ in covered]),
            "rules": tuple(dict.fromkeys(rules)),
            "warning": " ".join(dict.fromkeys(filter(None, (verdict.warning for verdict in verdicts)))),
            "edits": tuple(edit for edit, _ in covered),
        }
    )


def _diff(path: Path, after: TextFile, project: Path) -> str:
    return unified_diff(relative_name(path, project), TextFile.read(path).text if path.exists() else "", after.text)


def _hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
