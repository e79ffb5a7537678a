"""`aries goal`, and `approvals`, `approve` and `deny`."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Literal

from ....agents.config import Config
from ....agents.goals import assignment, board, listings
from ....agents.goals.service import GoalService
from ....agents.scheduling.describe import NO_WORKER
from ....agents.scheduling.model import GoalQuestion, Order
from ....agents.store.sessions import Store
from ....tools.common.text import reveal_controls
from ...output import print_json, print_table, print_text, tell


async def add_goal(config: Config, order: Order, *, as_json: bool) -> int:
    for warning in config.warnings:
        tell(f"warning: {warning}")
    async with await Store.open(config) as store:
        goal = await GoalService(store).add(config, order)
        print_json({"id": goal.id}) if as_json else print_text(goal.id)
        if not await GoalService(store).has_worker():
            tell(NO_WORKER)
    return 0


async def list_goals(config: Config, *, everywhere: bool, as_json: bool) -> int:
    async with await Store.open(config) as store:
        trees = await GoalService(store).trees(None if everywhere else config.project)
        is_stuck = any(each.status == "queued" for each in trees) and not await GoalService(store).has_worker()
    if as_json:
        print_json([each.summary() for each in trees])
    elif trees:
        print_text(listings.goal_table(trees))
    else:
        tell("There are no goals yet. `aries goal add TEXT` queues one.")
    if is_stuck:
        tell(NO_WORKER)
    return 0


async def show_goal(config: Config, name: str, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        tree = await GoalService(store).tree(name)
        found = await board.findings(store, tree.goal.root)
    if as_json:
        print_json(tree.details() | {"board": [each.model_dump(exclude={"id", "root"}) for each in found]})
    else:
        print_text(listings.goal_details(tree, found))
    return 0


async def show_diff(config: Config, name: str, *, as_json: bool) -> int:
    from ....agents.goals.changes import diffs_of

    async with await Store.open(config) as store:
        diffs = await diffs_of(await GoalService(store).tree(name), config)
    whole = "".join(diff for _, diff in diffs)
    if as_json:
        print_json([{"path": path, "diff": diff} for path, diff in diffs])
    elif sys.stdout.isatty():
        print(reveal_controls(whole.encode(errors="replace").decode()), end="")
    else:  # Byte for byte, so that `git apply` takes it.
        sys.stdout.buffer.write(whole.encode(errors="surrogateescape"))
    for path in (path for path, diff in diffs if not diff):
        tell(f"{path} has changed too, but is secret or very large.")
    if not diffs:
        tell("It has changed no file.")
    return 0


async def change_goal(config: Config, verb: str, name: str, text: str = "", *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        tree = await GoalService(store).change(verb, name, config, text)
    print_json(tree.summary()) if as_json else print_text(listings.change_line(verb, tree))
    return 0


async def show_team(config: Config, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        tracks = await store.read(assignment.tracks)
    if as_json:
        print_json(list(map(asdict, tracks)))
    elif tracks:
        print_text(listings.team_table(tracks))
    else:
        tell("No subgoal has ended yet.")
    return 0


async def list_approvals(config: Config, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        waiting = await GoalService(store).questions(None)
    if as_json:
        print_json([each.summary() for each in waiting])
    elif waiting:
        print_text(reveal_controls("\n\n".join(map(question_text, waiting))))
    else:
        tell("No goal is waiting for an approval.")
    return 0


async def approve(
    config: Config, names: Sequence[str], keep: Literal["goal", "project"] | None, *, as_json: bool
) -> int:
    async with await Store.open(config) as store:
        answered = await GoalService(store).approve(names, config, keep)
        _print_answers(answered, as_json=as_json, is_one=len(names) == 1)
        if keep:
            tell(f"Allowed for this {keep}: {', '.join(dict.fromkeys(r for each in answered for r in each.rules))}")
        if not await GoalService(store).has_worker():
            tell(NO_WORKER)
    return 0


async def deny(config: Config, name: str, words: str, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        _print_answers([await GoalService(store).answer(name, allow=False, words=words)], as_json=as_json, is_one=True)
        if not await GoalService(store).has_worker():
            tell(NO_WORKER)
    return 0


def _print_answers(answered: Sequence[GoalQuestion], *, as_json: bool, is_one: bool) -> None:
    entries = [{"id": each.id, "decision": each.decision} for each in answered]
    if as_json:
        print_json(entries[0] if is_one else entries)
    else:
        print_table([(each.id, each.decision) for each in answered])


def question_text(question: GoalQuestion) -> str:
    until = f"{datetime.fromtimestamp(question.expires):%Y-%m-%d %H:%M}"
    lines = [
        f"Goal {question.goal} of {question.project}, until {until}",
        question.warning,
        question.preview.text.rstrip(),
    ]
    lines += [f"With --always: {', '.join(question.rules)}"] if question.rules else []
    body = "\n".join(filter(None, lines)).rstrip().replace("\n", "\n    ")
    return f"{question.id}  {question.tool} {question.reason}\n    {body}"
