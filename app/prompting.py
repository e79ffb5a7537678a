"""An MCP server's prompt, for the front ends that take commands."""

from ..agents.agent.agent import Agent
from ..agents.context.served import prompt_named


async def take_prompt(agent: Agent, command: str) -> None:
    """Fetch what `command` stands for, for the run that it starts. Raises AriesError."""
    model = await agent.choose_model()
    await model.connect()
    agent.inbox.open_with(*await prompt_named(command, agent.toolbox.servers, sees=model.sees))
