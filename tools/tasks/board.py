"""All tasks within one transaction, and the rules that hold among them. It blocks."""

import graphlib
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update
from sqlmodel import col

from ..common.errors import ToolError
from ..common.text import one_line
from ..contract import Record
from ..daily.dates import Clock, Moment
from ..daily.repeats import RepeatRule
from ..daily.tables import TaskRow

Priority = Literal["urgent", "high", "normal", "low"]
PRIORITIES = ("urgent", "high", "normal", "low")

MAX_DEPTH = 20


class Task(Record):
    """One of the user's tasks. A new one has the id 0."""

    id: int = 0
    title: str
    due: str | None = None
    priority: Priority = "normal"
    project: str = ""
    notes: str = ""
    minutes: int | None = None
    repeat: str = ""
    parent: int | None = None
    depends_on: tuple[int, ...] = ()
    email: str = ""
    created: str = ""
    completed: str | None = None
    remind: str | None = None

    @property
    def deadline(self) -> Moment | None:
        return (datetime if "T" in self.due else date).fromisoformat(self.due) if self.due else None

    def is_overdue(self, clock: Clock) -> bool:
        due = None if self.completed else self.deadline
        return due is not None and due < (clock.now if isinstance(due, datetime) else clock.today)

    def line(self, clock: Clock) -> str:
        return f"{f'#{self.id} ' if self.id else ''}{one_line(self.title, 300)}{self.about(clock)}"

    def about(self, clock: Clock) -> str:
        """What follows the title."""
        facts = [
            "done" if self.completed else "",
            f"{'overdue since' if self.is_overdue(clock) else 'due'} {clock.shown(due)}"
            if (due := self.deadline)
            else "",
            self.remind and not self.completed and f"reminder {clock.shown(datetime.fromisoformat(self.remind))}",
            self.priority if self.priority != "normal" else "",
            self.project and f"project {self.project}",
            self.minutes and f"{self.minutes} min",
            self.repeat and f"repeats {self.repeat}",
            self.parent and f"part of #{self.parent}",
            self.depends_on and f"after {', '.join(f'#{other}' for other in self.depends_on)}",
            self.email and f"from message {self.email}",
        ]
        about = "; ".join(str(fact) for fact in facts if fact)
        return f" ({about})" if about else ""


class Board:
    """It reads only the tasks that it is asked about. In a dry run, it only shows what a change would do."""

    def __init__(self, connection: Connection, clock: Clock, *, dry_run: bool = False) -> None:
        self.clock, self._connection, self._dry_run = clock, connection, dry_run
        # Those that it has read, as they were then.
        self.before: dict[int, Task] = {}
        self._known: dict[int, Task] = {}

    def __getitem__(self, task_id: int) -> Task:
        if task_id not in self._known and not self._read(col(TaskRow.id) == task_id):
            raise ToolError(f"There is no task #{task_id}. tasks_list gives ids.")
        return self._known[task_id]

    @cached_property
    def tasks(self) -> dict[int, Task]:
        """All of them."""
        self._read()
        return self._known

    @property
    def open(self) -> list[Task]:
        return self.ordered(each for each in self.tasks.values() if not each.completed)

    def ordered(self, tasks: Iterable[Task]) -> list[Task]:
        """By the day that they are due, then priority."""

        def rank(task: Task) -> tuple[bool, date, int, int]:
            day = self.clock.day_of(due) if (due := task.deadline) else date.max
            return bool(task.completed), day, PRIORITIES.index(task.priority), task.id

        return sorted(tasks, key=rank)

    def parts_of(self, task: Task) -> Iterator[Task]:
        for child in self._read(col(TaskRow.parent) == task.id):
            yield child
            yield from self.parts_of(child)

    def blockers(self) -> dict[int, list[int]]:
        """For each open task, the open ones that it waits for: its parts, and what it or a parent depends on."""
        waiting = self._waiting(self.tasks)
        return {task.id: [n for n in waiting[task.id] if not self.tasks[n].completed] for task in self.open}

    def save(self, task: Task) -> Task:
        """A task with no id is new."""
        for other in filter(None, (task.parent, *task.depends_on)):
            self.__getitem__(other)  # It must exist.
        old = self[task.id] if task.id else Task(title="")
        if (task.parent, task.depends_on) != (old.parent, old.depends_on):
            self._refuse_cycles(self.tasks | {task.id: task})
        if task.project not in ("", old.project):
            task = task.model_copy(update={"project": self._spelt(task)})
        return self._write(task)

    def change(self, task: Task, **values: Any) -> Task:
        return self.save(task.model_copy(update=values))

    def complete(self, task: Task) -> list[Task]:
        """With its parts. A task that repeats hands its rule on to a new one, which comes last."""
        parts = [each for each in self.parts_of(task) if not each.completed]
        within = {task.id, *(part.id for part in parts)}
        needed = {n for each in (task, *parts) for above in self._lineage(each) for n in above.depends_on}
        if waiting := sorted(n for n in needed - within if not self[n].completed):
            names = ", ".join(f"#{each}" for each in waiting)
            raise ToolError(f"#{task.id} waits for {names}. Complete that first, or take the dependency away.")
        following = self._following(task)
        done = [self.change(each, completed=self._now, repeat="") for each in (task, *parts)]
        return [*done, *([self._write(following)] if following else [])]

    def reopen(self, task: Task) -> list[Task]:
        """With the tasks that it is a part of."""
        above = self.reopen(self[task.parent]) if task.parent else []
        return [*([self.change(task, completed=None)] if task.completed else []), *above]

    def remove(self, task: Task) -> list[Task]:
        removed = [task, *self.parts_of(task)]
        gone = {each.id for each in removed}
        for other in [each for each in self.tasks.values() if each.id not in gone and gone & {*each.depends_on}]:
            self.change(other, depends_on=tuple(n for n in other.depends_on if n not in gone))
        if not self._dry_run:
            self._connection.execute(delete(TaskRow).where(col(TaskRow.id).in_(gone)))
        return [self.tasks.pop(each.id) for each in removed]

    def _read(self, *conditions: ColumnElement[bool]) -> list[Task]:
        rows = self._connection.execute(select(TaskRow).where(*conditions).order_by(col(TaskRow.id))).all()
        for row in (row for row in rows if row.id not in self._known and row.id not in self.before):
            self.before[row.id] = self._known[row.id] = Task(**row._asdict())
        return [self._known[row.id] for row in rows if row.id in self._known]

    def _write(self, task: Task) -> Task:
        task = task.model_copy(update={"created": task.created or self._now})
        values = task.model_dump(mode="json", exclude={"id"})
        if task.remind != (self[task.id].remind if task.id else None):
            values["remind_at"] = datetime.fromisoformat(task.remind).timestamp() if task.remind else None
        if not self._dry_run and task.id:
            self._connection.execute(update(TaskRow).where(col(TaskRow.id) == task.id), values)
        elif not self._dry_run:
            new_id = self._connection.execute(insert(TaskRow).returning(col(TaskRow.id)), values).scalar_one()
            task = task.model_copy(update={"id": new_id})
        self._known.update({task.id: task} if task.id else {})
        return task

    def _lineage(self, task: Task) -> list[Task]:
        return [task, *(self._lineage(self[task.parent]) if task.parent else ())]

    @property
    def _now(self) -> str:
        return self.clock.now.isoformat(timespec="seconds")

    def _following(self, task: Task) -> Task | None:
        """The next date that is not past: a chore that was missed five times is not owed five times."""
        if not task.repeat or not (due := task.deadline):
            return None
        rule, first = RepeatRule.of(task.repeat), self.clock.local(due)
        later = (each for each in rule.starts(first) if each > first and self.clock.day_of(each) >= self.clock.today)
        if not (then := next(later, None)):
            return None
        fresh = {"id": 0, "created": "", "depends_on": (), "repeat": str(rule.cut(first, then)[1])}
        if task.remind:  # As many days later, at the same time on the wall.
            step = self.clock.day_of(then) - self.clock.day_of(first)
            fresh["remind"] = (datetime.fromisoformat(task.remind).astimezone(self.clock.zone) + step).isoformat()
        return task.model_copy(update=fresh | {"due": then.isoformat()})

    def _spelt(self, task: Task) -> str:
        """A project as it is already written."""
        names = self._connection.scalars(
            select(col(TaskRow.project)).where(col(TaskRow.id) != task.id).distinct()
        ).all()
        return next((name for name in names if name.casefold() == task.project.casefold()), task.project)

    def _refuse_cycles(self, tasks: dict[int, Task]) -> None:
        try:
            graphlib.TopologicalSorter(self._waiting(tasks)).prepare()
        except graphlib.CycleError as error:
            circle = " → ".join(f"#{each}" if each else "the new task" for each in reversed(error.args[1]))
            raise ToolError(f"That would make a cycle, in which each task waits for the next: {circle}.") from None

    @staticmethod
    def _waiting(tasks: dict[int, Task]) -> dict[int, list[int]]:
        waiting = {each.id: list(each.depends_on) for each in tasks.values()}
        for task in (each for each in tasks.values() if each.parent):
            waiting[task.parent or 0].append(task.id)
            above = [task]
            while (parent := tasks.get(above[-1].parent or -1)) and parent not in above:
                above.append(parent)
                waiting[task.id] += parent.depends_on
            if len(above) > MAX_DEPTH:
                raise ToolError(f"Subtasks may be nested {MAX_DEPTH} deep.")
        return waiting
