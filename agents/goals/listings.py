"""Goals as plain text, for the command line and the app alike."""

from collections.abc import Sequence

from ...tools.common.text import aligned, counted, one_line
from ..scheduling.describe import outline, standing
from ..scheduling.model import Tree
from ..views import describe
from .assignment import TrackRecord
from .board import Finding


def goal_table(trees: Sequence[Tree]) -> str:
    return aligned(
        [(tree.goal.id, tree.word, one_line(tree.goal.text, 60), one_line(tree.detail, 80)) for tree in trees]
    )


def goal_details(tree: Tree, findings: Sequence[Finding]) -> str:
    outcome, spent = tree.goal.outcome, tree.spent
    used = [counted(int(spent["max_calls"]), "call"), describe.dollars(spent["max_cost"])]
    evidence = [*describe.evidence_lines(outcome.requirements, outcome.proof), describe.changed_line(tree.as_run_end())]
    parts = [
        aligned([(each.goal.id, line, standing(each, 1000)) for each, line in outline(tree)]),
        "\n".join(["Board", *(each.line(300) for each in findings)]) if findings else "",
        outcome.answer,
        "\n".join(filter(None, evidence)),
        f"Spent {', '.join(used)} and {describe.duration(spent['max_time'])}.",
    ]
    return "\n\n".join(filter(None, parts))


def change_line(verb: str, tree: Tree) -> str:
    done = {"remove": "removed", "tell": "gets that at its next step"}.get(verb) or standing(tree)
    return f"{tree.goal.id}  {done}"


def team_table(tracks: Sequence[TrackRecord]) -> str:
    def row(track: TrackRecord) -> tuple[str, ...]:
        spent = describe.dollars(track.cost), describe.duration(track.seconds)
        return track.kind, track.role, track.model or "-", str(track.runs), f"{track.credit:g}", *spent

    return aligned([("kind", "role", "model", "runs", "verified", "cost", "time"), *map(row, tracks)])
