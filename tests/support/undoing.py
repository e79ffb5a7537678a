"""What the tests of undo share."""

LINES = "".join(f"line {n}\n" for n in range(1, 21))


async def undone(agent):
    return await agent.undo.apply(await agent.undo.last_run())


def state(project):
    """Each file, link and folder outside `.git`, with its permissions and content."""
    paths = (path for path in project.root.rglob("*") if ".git" not in path.parts)
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in paths}
