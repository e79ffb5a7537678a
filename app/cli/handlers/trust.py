import os
import shlex
from pathlib import Path

from ....agents.config.home import Home
from ....agents.config.layers import trust_project
from ....agents.config.mcp_file import McpFile
from ....agents.config.project import MCP_FILE, PROJECT_FILE, holder_of, project_of, user_folder_in
from ....agents.config.trust import NOTHING_TO_TRUST, brought_by, files_in, fingerprint
from ....agents.relocation import follow
from ....tools.common.text import counted, one_line
from ....tools.mcp.settings import McpSettings
from ....tools.mcp.variables import variables_of
from ...output import tell


def trust_here(folder: Path) -> int:
    follow(folder := folder.resolve(), os.environ)
    home, project = Home.find(os.environ), project_of(folder, user_folder := user_folder_in(os.environ))
    folders = brought_by(folder, project, user_folder)
    keys = trust_project(holder_of(PROJECT_FILE, folder, project), home)
    if keys is not None:
        print(f"Trusted {PROJECT_FILE} until it changes." + (f" Now in force: {', '.join(keys)}." if keys else ""))
    if mcp_file := McpFile.read(base := holder_of(MCP_FILE, folder, project)):
        _trust_servers(base, home, mcp_file)
    for name, base in folders.items():
        home.trust(base, fingerprint(files := files_in(base / name)), name)
        print(f"Trusted {counted(len(files), 'file')} in {name} until any changes: {one_line(', '.join(files), 300)}")
    if keys is None and not mcp_file and not folders:
        print(NOTHING_TO_TRUST)
    return 0


def _trust_servers(project: Path, home: Home, file: McpFile) -> None:
    home.trust(project, file.text, MCP_FILE)
    print(f"Trusted {counted(len(file.servers), 'server')} in {MCP_FILE} until it changes.")
    for name, table in file.servers.items():
        server = McpSettings.model_validate(table)
        place = one_line(server.url or shlex.join([server.command, *server.args]), 1000)
        variables = ", ".join(variables_of(server))
        print(f"  {name}: {place}" + (f"  (is given your {one_line(variables, 1000)})" if variables else ""))
    for fault in file.faults:
        tell(f"warning: {fault}")
