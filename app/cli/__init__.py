"""The `aries` command, and how its failures become exit codes."""

import io
import os
import sys

import click

from ...agents.errors import AriesError
from ..starting import exit_with, hurry
from .options import INTERRUPTED
from .root import aries


def main() -> None:
    hurry()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    exit_with(_exit_code)


def _exit_code() -> int:
    try:
        code = aries.main(prog_name="aries", standalone_mode=False)
        sys.stdout.flush()
        return int(code or 0)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except AriesError as error:
        click.echo(f"aries: {error}", err=True)
        return error.exit_code
    except (KeyboardInterrupt, click.Abort):
        return INTERRUPTED
    except Exception as error:
        if isinstance(error, OSError):  # Whatever could not be printed would fail again at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            click.echo(f"aries: {error}.", err=True)
        else:
            from ...agents.observers.logfile import report_bug

            click.echo(f"aries: {report_bug(error)}", err=True)
        return 1
