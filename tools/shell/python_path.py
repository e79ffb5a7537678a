"""Keeping a folder first on PYTHONPATH in a command that sets that variable anew."""

import os
import shlex

from ..common.patterns import deferred

# Names a folder that every command's PYTHONPATH must begin with.
KEPT_FIRST = "ARIES_PYTHONPATH"

_SETTING = deferred(r"""(^|&& |; )((?:export |env )?(?:\w+=[^\s'"]* )*PYTHONPATH=)""")


def with_first(folder: str, command: str) -> str:
    return _SETTING.sub(lambda found: f"{found[0]}{shlex.quote(folder)}{os.pathsep}", command)


def with_first_unquoted(folder: str, command: str) -> str:
    """Only up to its first quotation or here-document, after which the same words may be text for a file."""
    end = min((at for mark in ("'", '"', "<<") if (at := command.find(mark)) >= 0), default=len(command))
    return with_first(folder, command[:end]) + command[end:]
