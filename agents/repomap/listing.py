"""The files that belong on the map, each with a stamp that changes when its outline may have."""

import os
import stat
from itertools import islice
from threading import Event

from ...tools.code.syntax import has_grammar
from ...tools.code.walk import walk
from ...tools.common.secret_files import HOME_SECRETS, could_be_secret
from ..config import Config

MAX_FILES = 50_000
MAX_SOURCE_BYTES = 300_000
# The stamp of a file that is listed by name, and never opened.
NAME_ONLY = ""


def list_files(config: Config, stop: Event) -> dict[str, str]:
    """Without secrets, links, and Aries's own folders."""
    root, project = f"{config.project}/", config.project
    own = (config.home.config_folder, config.home.data_folder)
    closed = (
        *(f"{config.user_folder / name}/" for name in HOME_SECRETS),
        *(f"{folder}/" for folder in own if not project.is_relative_to(folder)),
        f"{config.home.data_folder}/projects/",
    )
    stamps = {}
    for name in islice(walk(project, stop), MAX_FILES):
        path = root + name
        if not name.isprintable() or could_be_secret(path) or f"{path}/".startswith(closed):
            continue
        try:
            status = os.lstat(path)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            parsed = status.st_size <= MAX_SOURCE_BYTES and has_grammar(name)
            stamps[name] = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}" if parsed else NAME_ONLY
    return stamps
