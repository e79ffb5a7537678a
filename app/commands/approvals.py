"""`aries approvals`, `approve` and `deny`."""

from datetime import datetime

from ...agents.config import Config
from ...agents.goals.describe import NO_WORKER
from ...agents.goals.model import GoalQuestion
from ...agents.goals.service import GoalService
from ...agents.store.sessions import Store
from ...tools.common.text import reveal_controls
from .output import print_json, print_text, tell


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
