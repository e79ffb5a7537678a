"""Who gets a subgoal: the role and model with the best verified record per cost on that kind of work."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, select
from sqlmodel import col

from ..errors import UsageError
from ..scheduling.model import Goal
from ..scheduling.roles import Role
from ..scheduling.tables import GoalRow

REMEMBERED = 1000
TRIALS = 2
# A local model's price is the time that it takes.
DOLLARS_AN_HOUR = 1.0
# An answer that needed no proof shows less than one that had it.
_CREDIT = {"verified": 1.0, "answered": 0.5, "unverified": 0, "blocked": 0, "budget": 0, "error": 0}


@dataclass
class TrackRecord:
    kind: str
    role: str
    model: str
    runs: int = 0
    credit: float = 0
    cost: float = 0
    seconds: float = 0

    @property
    def score(self) -> float:
        """Successes for a dollar. A second's worth is added to each run, so that failing at once is not cheap."""
        price = self.cost + (self.seconds + self.runs) * DOLLARS_AN_HOUR / 3600
        return self.credit / price if self.runs else 0


def tracks(connection: Connection) -> list[TrackRecord]:
    """Of the latest subgoals that have ended, best first within a kind. It blocks."""
    query = select(col(GoalRow.body)).where(col(GoalRow.kind) != "", col(GoalRow.stage).in_(_CREDIT))
    bodies = connection.scalars(query.order_by(col(GoalRow.created).desc()).limit(REMEMBERED))
    found: dict[tuple[str, str, str], TrackRecord] = {}
    for goal in (goal for goal in map(Goal.model_validate_json, bodies) if goal.role):
        track = found.setdefault(key := (goal.kind, goal.role, goal.model), TrackRecord(*key))
        track.runs, track.credit = track.runs + 1, track.credit + _CREDIT[goal.stage]
        track.cost += goal.spent.get("max_cost", 0)
        track.seconds += goal.spent.get("max_time", 0)
    return sorted(found.values(), key=lambda record: (record.kind, -record.score))


def assign(kind: str, roles: Iterable[Role], model: str, known: Sequence[TrackRecord]) -> TrackRecord:
    """`model` is for a role that names none. Each candidate has its trials before the record decides."""
    by_key = {(record.kind, record.role, record.model): record for record in known}
    keys = [(kind, role.name, name) for role in roles if kind in role.kinds for name in role.models or (model,)]
    if not keys:
        raise UsageError(f"No role takes work of the kind {kind!r} on this worker.")
    candidates = [by_key.get(key) or TrackRecord(*key) for key in keys]
    return max(candidates, key=lambda record: (max(TRIALS - record.runs, 0), record.score, -record.runs))
