"""The arguments of `aries prove`."""

from typing import Any

import click

from .launching import finish, json_option, project_here

_SECONDS = click.FloatRange(0, 86_400, min_open=True)


@click.command()
@click.option("--base", default="HEAD", metavar="REF", help="Prove what has changed since HEAD left REF (HEAD).")
@click.option(
    "--check", "checks", multiple=True, metavar="COMMAND", help="Run this instead of the tests found; repeatable."
)
@click.option("--strict", is_flag=True, help="Exit with 3 unless the change is verified.")
@click.option("--tests-may-change", is_flag=True, help="The change is meant to alter what existing tests expect.")
@click.option("--timeout", type=_SECONDS, default=1800, metavar="SECONDS", help="For one run of a check (1,800).")
@click.option("--network", is_flag=True, help="Let the checks use the network.")
@click.option("--no-sandbox", is_flag=True, help="Run the checks in copies, with no sandbox.")
@json_option
def prove(base: str, strict: bool, as_json: bool, no_sandbox: bool, **given: Any) -> int:
    """Show which tests prove a change, whoever made it. It needs no model."""
    from .commands.prove import Options, prove_here

    options = Options(sandbox=not no_sandbox, **given)
    return finish(prove_here(project_here(), base, options, strict=strict, form="json" if as_json else "text"))
