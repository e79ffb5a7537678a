from dataclasses import replace

from fastapi import APIRouter, Response

from ....agents.config import Config
from ....agents.errors import UsageError
from ....agents.scheduling.model import Order, Tree
from .. import streams
from ..failures import described
from ..privacy import walled_off
from ..schemas import Goal, GoalDetails, Id, NewGoal
from ..services import Served, Stored
from .sessions import LastEvent, Limit

router = APIRouter(prefix="/goals", tags=["goals"], responses=described(404))


@router.get("")
async def list_goals(records: Stored, limit: Limit = 100) -> list[Goal]:
    """This project's goals, newest first."""
    return [_listed(each) for each in (await records.service.trees(records.config.project))[::-1][:limit]]


@router.post("", status_code=201, responses=described(400))
async def add_goal(given: NewGoal, records: Stored) -> Goal:
    """Queue a goal for a worker. It has the server's own permissions and check."""
    order = Order(given.text, priority=given.priority, cron=given.cron, role=given.role, peer=given.peer)
    return _listed(Tree(await records.service.add(_lowered(records.config, given), order)))


@router.get("/{goal}")
async def get_goal(goal: Id, records: Stored) -> GoalDetails:
    """Its outcome, what it has spent, and its subgoals."""
    tree = await records.tree(goal)
    await records.screen_goal(tree.goal)
    return GoalDetails.model_validate(tree.details())


@router.get("/{goal}/events", responses=streams.DESCRIBED, response_class=Response)
async def follow_goal(goal: Id, services: Served, records: Stored, last_event_id: LastEvent = 0) -> Response:
    """Its session's events as server-sent events, until the goal ends. It need not have begun."""
    found = (await records.tree(goal)).goal

    async def goes_on(has_news: bool) -> bool:
        if has_news:
            await records.screen_goal(found)
        return not (await records.tree(found.id)).goal.is_over

    return await streams.EventStream.of(streams.of_log(services, records, found.session, last_event_id, goes_on))


@router.post("/{goal}/pause", responses=described(409))
async def pause_goal(goal: Id, records: Stored) -> Goal:
    return _listed(await records.service.pause((await records.tree(goal)).goal.id))


@router.post("/{goal}/resume", responses=described(409))
async def resume_goal(goal: Id, records: Stored) -> Goal:
    """Lift a pause, or go on with a goal that has ended badly."""
    found = (await records.tree(goal)).goal
    if found.is_over and (reach := records.reach_of(found)):
        raise walled_off(reach[0], "That would start a run that can reach")
    return _listed(await records.service.resume(found.id))


@router.post("/{goal}/cancel", responses=described(409))
async def cancel_goal(goal: Id, records: Stored) -> Goal:
    return _listed(await records.service.cancel((await records.tree(goal)).goal.id))


def _listed(tree: Tree) -> Goal:
    """No model's words, which a subgoal's text is, so that it needs no screening."""
    text = f"A subgoal of {tree.goal.root}" if tree.goal.parent else tree.goal.text
    return Goal(id=tree.goal.id, text=text, status=tree.status, unproven=tree.unproven)


def _lowered(config: Config, given: NewGoal) -> Config:
    limits = given.model_dump(include={"max_calls", "max_cost", "max_time"}, exclude_none=True)
    for key, wanted in limits.items():
        if (own := getattr(config.settings, key)) and wanted > own:
            raise UsageError(f"`{key}` is above this server's own limit. Ask for at most {own:g}.")
    return replace(config, settings=config.settings.model_copy(update=limits))
