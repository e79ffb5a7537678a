import os
from pathlib import Path

from ...agents.config.home import PROJECT_FILE, Home
from ...agents.config.layers import trust_project


def trust_here(project: Path) -> int:
    keys = trust_project(project, Home.find(os.environ))
    if keys is None:
        print(f"This project has no {PROJECT_FILE}, so there is nothing to trust.")
    else:
        print(f"Trusted {PROJECT_FILE} until it changes." + (f" Now in force: {', '.join(keys)}." if keys else ""))
    return 0
