"""The tables of goals. Each change needs a migration. A `body` is JSON, and the other columns are for queries."""

from sqlmodel import Field, SQLModel


class GoalRow(SQLModel, table=True):
    __tablename__ = "goals"

    id: str = Field(primary_key=True)
    root: str = Field(index=True)
    project: str
    place: str
    stage: str = Field(index=True)
    kind: str
    paused: bool
    priority: int
    created: float
    body: str


class QuestionRow(SQLModel, table=True):
    __tablename__ = "goal_questions"

    id: str = Field(primary_key=True)
    goal: str = Field(index=True)
    decision: str = Field(index=True)
    expires: float
    body: str


class FindingRow(SQLModel, table=True):
    __tablename__ = "goal_findings"

    id: str = Field(primary_key=True)
    root: str = Field(index=True)
    time: float
    body: str


class WorkerRow(SQLModel, table=True):
    """A heartbeat."""

    __tablename__ = "goal_workers"

    holder: str = Field(primary_key=True)
    held_until: float
