"""Taking tasks from other agents, over A2A. A task is a goal with the same id, so it outlives the server."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, NoReturn

from a2a import types as a2a
from a2a.server.context import ServerCallContext
from a2a.server.request_handlers.request_handler import RequestHandler, validate_request_params
from a2a.server.routes import add_a2a_routes_to_fastapi, create_agent_card_routes, create_jsonrpc_routes
from a2a.utils import errors
from fastapi import FastAPI

from ...agents.errors import AriesError, ConflictError, NotFoundError, UsageError
from ...agents.events import SUCCESSES
from ...agents.goals.peers import DIFF_TYPE
from ...agents.scheduling.model import Order, Tree
from .services import Services

PATH = "/a2a"
MAX_MESSAGE_ID_CHARACTERS = 200
POLL_SECONDS = 0.25
# After so long, a sender who waits is given the task as it stands.
MAX_WAIT_SECONDS = 600

_OPEN_STATES = {
    "queued": a2a.TaskState.TASK_STATE_SUBMITTED,
    "running": a2a.TaskState.TASK_STATE_WORKING,
    "waiting": a2a.TaskState.TASK_STATE_INPUT_REQUIRED,
}
_WAITING = "It waits for this agent's own user. No message can answer for them, so look again later."


def federate(app: FastAPI, services: Services, url: str) -> None:
    add_a2a_routes_to_fastapi(
        app,
        agent_card_routes=create_agent_card_routes(_card(url + PATH)),
        jsonrpc_routes=create_jsonrpc_routes(Tasks(services), PATH),
    )


class Tasks(RequestHandler):
    def __init__(self, services: Services) -> None:
        self._services = services

    @validate_request_params
    async def on_message_send(self, params: a2a.SendMessageRequest, context: ServerCallContext) -> a2a.Task:
        if params.configuration.HasField("task_push_notification_config"):
            raise errors.PushNotificationNotSupportedError
        with _as_protocol_errors():
            order, records = _order(params.message), await self._services.archive.records()
            tree = await self._tree((await records.service.add(records.config, order)).id)
            until = time.monotonic() + (0 if params.configuration.return_immediately else MAX_WAIT_SECONDS)
            while tree.status in ("queued", "running") and time.monotonic() < until and not self._services.stopping:
                await asyncio.sleep(POLL_SECONDS)
                tree = await self._tree(tree.goal.id)
        return _task(tree)

    @validate_request_params
    async def on_get_task(self, params: a2a.GetTaskRequest, context: ServerCallContext) -> a2a.Task:
        with _as_protocol_errors():
            return _task(await self._tree(params.id))

    @validate_request_params
    async def on_cancel_task(self, params: a2a.CancelTaskRequest, context: ServerCallContext) -> a2a.Task:
        with _as_protocol_errors():
            tree, records = await self._tree(params.id), await self._services.archive.records()
            return _task(tree if tree.status == "interrupted" else await records.service.cancel(tree.goal.id))

    async def _tree(self, task: str) -> Tree:
        """The user's own goals are no tasks."""
        records = await self._services.archive.records()
        with suppress(UsageError):
            goal = (tree := await records.tree(task)).goal
            if goal.id == task and goal.from_peer and not goal.parent:
                await records.screen_goal(goal)
                return tree
        raise errors.TaskNotFoundError

    async def _unsupported(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.UnsupportedOperationError("This agent has only SendMessage, GetTask and CancelTask.")

    async def _no_stream(self, params: Any, context: ServerCallContext) -> AsyncGenerator[Any, None]:
        yield await self._unsupported(params, context)

    async def _no_push(self, params: Any, context: ServerCallContext) -> NoReturn:
        raise errors.PushNotificationNotSupportedError

    on_list_tasks = on_get_extended_agent_card = _unsupported
    on_message_send_stream = on_subscribe_to_task = _no_stream
    on_create_task_push_notification_config = on_get_task_push_notification_config = _no_push
    on_list_task_push_notification_configs = on_delete_task_push_notification_config = _no_push


@contextmanager
def _as_protocol_errors() -> Iterator[None]:
    try:
        yield
    except ConflictError as error:
        raise errors.TaskNotCancelableError(str(error)) from None
    except NotFoundError:
        raise errors.TaskNotFoundError from None
    except UsageError as error:
        raise errors.InvalidParamsError(str(error)) from None
    except AriesError:  # Its words name this machine's files.
        raise errors.InternalError("This agent cannot get at its tasks just now. Try again later.") from None


def _order(message: a2a.Message) -> Order:
    if message.task_id:
        raise errors.UnsupportedOperationError("A task takes no second message. Send a new one, without a task id.")
    if not all(part.HasField("text") for part in message.parts):
        raise errors.ContentTypeNotSupportedError("This agent takes only text. Send the task as text parts.")
    if not 0 < len(message.message_id) <= MAX_MESSAGE_ID_CHARACTERS:
        raise UsageError(f"A message needs an id, of at most {MAX_MESSAGE_ID_CHARACTERS} characters.")
    return Order("\n".join(part.text for part in message.parts), from_peer=message.message_id)


def _task(tree: Tree) -> a2a.Task:
    goal, outcome = tree.goal, tree.goal.outcome
    if tree.status == "interrupted":
        state, remark = a2a.TaskState.TASK_STATE_CANCELED, "It was cancelled."
    elif goal.is_over:
        state = a2a.TaskState.TASK_STATE_COMPLETED if goal.stage in SUCCESSES else a2a.TaskState.TASK_STATE_FAILED
        remark = f"It ended {tree.word}. {outcome.reason}".strip()
    else:
        state, remark = _OPEN_STATES[tree.status], _WAITING if tree.status == "waiting" else f"It is {tree.status}."
    said = a2a.Message(
        message_id=f"{goal.id}-{goal.turn}-{tree.status}",
        task_id=goal.id,
        context_id=goal.id,
        role=a2a.Role.ROLE_AGENT,
        parts=[a2a.Part(text=remark)],
    )
    results = {"answer": (outcome.answer, "text/plain"), "patch": (outcome.patch, DIFF_TYPE)}
    artifacts = [
        a2a.Artifact(artifact_id=name, name=name, parts=[a2a.Part(text=text, media_type=kind)])
        for name, (text, kind) in results.items()
        if text and goal.is_over
    ]
    return a2a.Task(
        id=goal.id, context_id=goal.id, status=a2a.TaskStatus(state=state, message=said), artifacts=artifacts
    )


def _card(url: str) -> a2a.AgentCard:
    skill = a2a.AgentSkill(
        id="goal",
        name="Work on a goal",
        description="Answers a question about its project, or makes a change in a copy of it and returns the patch.",
        tags=["code", "research"],
    )
    bearer = a2a.SecurityScheme(http_auth_security_scheme=a2a.HTTPAuthSecurityScheme(scheme="Bearer"))
    return a2a.AgentCard(
        name="Aries",
        description="A terminal agent that has to prove its work.",
        version=version("aries-agent"),
        supported_interfaces=[a2a.AgentInterface(url=url, protocol_binding="JSONRPC", protocol_version="1.0")],
        capabilities=a2a.AgentCapabilities(streaming=False, push_notifications=False),
        security_schemes={"token": bearer},
        security_requirements=[a2a.SecurityRequirement(schemes={"token": a2a.StringList()})],
        default_input_modes=["text/plain"],
        default_output_modes=["text/plain", DIFF_TYPE],
        skills=[skill],
    )
