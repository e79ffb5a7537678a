"""`aries goal`, and `approvals`, `approve` and `deny`."""

import asyncio
import shutil
from dataclasses import asdict
from datetime import datetime

from ....agents.config import Config
from ....agents.goals import assignment, board
from ....agents.goals.service import GoalService
from ....agents.scheduling.describe import NO_WORKER, outline, standing
from ....agents.scheduling.model import GoalQuestion, Order, Tree
from ....agents.store.sessions import Store
from ....agents.views import describe
from ....tools.common.text import counted, one_line, reveal_controls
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
        print_table([(t.goal.id, t.word, one_line(t.goal.text, 60), one_line(t.detail, 80)) for t in trees])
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
        return 0
    print_table([(each.goal.id, line, standing(each, 1000)) for each, line in outline(tree)])
    outcome, spent = tree.goal.outcome, tree.spent
    used = [counted(int(spent["max_calls"]), "call"), describe.dollars(spent["max_cost"])]
    parts = [
        "\n".join(["Board", *(each.line(300) for each in found)]) if found else "",
        outcome.answer,
        "\n".join(describe.evidence_lines(outcome.requirements, outcome.proof)),
        f"Spent {', '.join(used)} and {describe.duration(spent['max_time'])}.",
    ]
    print_text("\n" + "\n\n".join(filter(None, parts)))
    return 0


async def change_goal(config: Config, verb: str, name: str, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        service = GoalService(store)
        changes = {"pause": service.pause, "resume": service.resume, "cancel": service.cancel, "remove": service.remove}
        tree = await changes[verb](name)
    if verb == "remove":
        await _remove_worktrees(config, tree)
    done = "removed" if verb == "remove" else standing(tree)
    print_json(tree.summary()) if as_json else print_text(f"{tree.goal.id}  {done}")
    return 0


async def show_team(config: Config, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        tracks = await store.read(assignment.tracks)
    if as_json:
        print_json(list(map(asdict, tracks)))
    elif tracks:
        rows = [
            (
                t.kind,
                t.role,
                t.model or "-",
                str(t.runs),
                f"{t.credit:g}",
                describe.dollars(t.cost),
                describe.duration(t.seconds),
            )
            for t in tracks
        ]
        print_table([("kind", "role", "model", "runs", "verified", "cost", "time"), *rows])
    else:
        tell("No subgoal has ended yet.")
    return 0


async def _remove_worktrees(config: Config, tree: Tree) -> None:
    from ....agents.goals.worktrees import Worktrees

    worktrees = Worktrees(config, tree.goal)
    for each in tree:
        await worktrees.forget(each.goal)
    await asyncio.to_thread(shutil.rmtree, worktrees.folder, ignore_errors=True)


async def list_approvals(config: Config, *, as_json: bool) -> int:
    async with await Store.open(config) as store:
        waiting = await GoalService(store).questions(None)
    if as_json:
        print_json([each.summary() for each in waiting])
    elif waiting:
        print_text(reveal_controls("\n\n".join(map(_shown, waiting))))
    else:
        tell("No goal is waiting for an approval.")
    return 0


async def answer(config: Config, name: str, *, allow: bool, words: str, as_json: bool) -> int:
    async with await Store.open(config) as store:
        question = await GoalService(store).answer(name, allow=allow, words=words)
        if as_json:
            print_json({"id": question.id, "decision": question.decision})
        else:
            print_text(f"{question.id}  {question.decision}")
        if not await GoalService(store).has_worker():
            tell(NO_WORKER)
    return 0


def _shown(question: GoalQuestion) -> str:
    until = f"{datetime.fromtimestamp(question.expires):%Y-%m-%d %H:%M}"
    lines = [f"Goal {question.goal} in {question.project}, until {until}", question.warning, question.preview.text]
    body = "\n".join(filter(None, lines)).rstrip().replace("\n", "\n    ")
    return f"{question.id}  {question.tool} {question.reason}\n    {body}"
