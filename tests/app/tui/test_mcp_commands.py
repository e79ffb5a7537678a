from support.screen import open_screen
from support.scripted_model import say


async def test_a_prompt_is_completed_and_sent(project, model, mcp):
    mcp()
    model.play(say("It reads well."))
    async with open_screen(project) as screen:
        await screen.type("/mcp__")
        await screen.sees("The prompts of loud")
        assert not project.has("starts")
        await screen.press("tab")
        await screen.sees("branch [focus] · Review a branch")
        await screen.press("tab")
        await screen.type("main")
        assert screen.draft == "/mcp__loud__review main"
        await screen.press("enter")
        await screen.sees("It reads well.", "Conversation")
        await screen.sees("From the MCP server loud: Review main", "Conversation")
    assert "Review main" in model.requests[0].text


async def test_a_prompt_that_lacks_an_argument_is_given_back(project, model, mcp):
    mcp()
    async with open_screen(project) as screen:
        await screen.send("/mcp__loud__review focus=speed")
        await screen.sees("It needs branch. Use it as /mcp__loud__review branch [focus]", "Conversation")
        assert screen.draft == "/mcp__loud__review focus=speed" and not model.requests


async def test_a_resource_is_completed_and_attached(project, model, mcp):
    mcp()
    async with open_screen(project) as screen:
        await screen.type("Read @lo")
        await screen.sees("The resources of loud")
        await screen.press("tab")
        await screen.sees("@loud:note://heron Heron")
        await screen.press("tab", "enter")
        await screen.sees("Attached loud:note://heron (1 line)", "Conversation")


async def test_trust_brings_the_projects_servers_and_mcp_lists_them(project, model, mcp):
    mcp()
    project.write(".mcp.json", '{"mcpServers": {"gone": {"command": "${NOT_SET}"}}}')
    async with open_screen(project) as screen:
        await screen.send("/trust")
        await screen.sees("${NOT_SET}")
        await screen.press("t")
        await screen.until(lambda: "gone" in screen.ui.config.settings.mcp)
        await screen.send("/mcp")
        await screen.sees("1 prompt, 2 resources /mcp__loud__review branch [focus]", "Conversation")
        await screen.sees("the variable NOT_SET is not set", "Conversation")
