import pytest

from support.harness import Project, Tools


@pytest.fixture
async def from_web(project):
    """Tools that start in the folder `web` of a repository."""
    project.git("init", "-q")
    (project / "web").mkdir()
    tools = Tools(Project(project / "web"))
    yield tools
    await tools.close()
