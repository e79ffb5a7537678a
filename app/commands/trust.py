import os
from pathlib import Path

from ...agents.config.home import PROJECT_FILE, Home
from ...agents.config.layers import trust_project
from ...agents.config.trust import brought_by, files_in, fingerprint
from ...tools.text import counted, one_line


def trust_here(project: Path) -> int:
    home, project = Home.find(os.environ), project.resolve()
    folders = brought_by(project, Path.home().resolve())
    keys = trust_project(project, home)
    if keys is not None:
        print(f"Trusted {PROJECT_FILE} until it changes." + (f" Now in force: {', '.join(keys)}." if keys else ""))
    for name in folders:
        home.trust(project, fingerprint(files := files_in(project / name)), name)
        print(f"Trusted {counted(len(files), 'file')} in {name} until any changes: {one_line(', '.join(files), 300)}")
    if keys is None and not folders:
        print(f"This project has no {PROJECT_FILE}, skills or plug-ins, so there is nothing to trust.")
    return 0
