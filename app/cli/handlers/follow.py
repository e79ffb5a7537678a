"""`aries goal follow`: progress and the receipt on stderr, and the answer on stdout, as for `aries run`."""

from contextlib import aclosing

from ....agents import events as ev
from ....agents.config import Config
from ....agents.goals.following import follow
from ....agents.goals.service import GoalService
from ....agents.scheduling.describe import NO_WORKER
from ....agents.scheduling.model import GoalQuestion, Tree
from ....agents.store.sessions import Store
from ....agents.views import describe
from ....tools.common.text import reveal_controls
from ...goal_progress import GoalProgress
from ...output import print_json, print_text, tell
from .goals import question_text
from .run import EXIT_CODES

# A worker that is started along with the goal needs a moment to show itself.
LOOKS_BEFORE_WARNING = 15


async def follow_goal(config: Config, name: str, *, as_json: bool) -> int:
    async with await Store.open(config) as store, aclosing(follow(service := GoalService(store), name)) as news:
        progress, looks_without_worker = GoalProgress(tell, quietly=as_json), 0
        async for tree, events in news:
            # A run's end is not the goal's, which comes last.
            for event in (event for event in events if as_json and not isinstance(event, ev.RunFinished)):
                print_json(event.model_dump(mode="json"))
            progress.show(tree, events)
            for question in await _questions_of(tree, service):
                way_out = f"`aries approve {question.id}` allows it, and `aries deny {question.id}` refuses it."
                progress.tell_once(f"{reveal_controls(question_text(question))}\n{way_out}")
            is_stuck = tree.status == "queued" and not await service.has_worker()
            looks_without_worker = looks_without_worker + 1 if is_stuck else 0
            if looks_without_worker == LOOKS_BEFORE_WARNING:
                tell(NO_WORKER)
    end = tree.as_run_end()
    if as_json:
        print_json(end.model_dump(mode="json"))
    elif end.answer and end.status != "error":
        print_text(end.answer)
    tell("\n".join(describe.receipt(end)))
    if end.status in ("budget", "interrupted"):
        tell(f"To go on: aries goal resume {tree.goal.root}")
    return EXIT_CODES[end.status]


async def _questions_of(tree: Tree, service: GoalService) -> list[GoalQuestion]:
    asking = {node.goal.id for node in tree if node.goal.stage == "asking"}
    return [question for question in await service.questions(None) if question.goal in asking] if asking else []
