import pytest

from aries.agents.config import load_config
from aries.agents.gate.boundary import Boundary
from aries.agents.gate.gate import Gate


@pytest.fixture
def gate(project):
    """`gate(*allowed_commands, **settings)`"""

    def make(*allowed, folder=project.root, **settings):
        config = load_config(folder, allow_commands=allowed, **settings)
        return Gate(config, Boundary(config))

    return make
