"""The arguments of `aries prove`."""

import math
from typing import Any

import click

from ...agents.errors import UsageError
from .options import finish, json_option, project_here


class _Seconds(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        seconds = super().convert(value, param, ctx)
        return self.fail(f"{value} is not a number.", param, ctx) if math.isnan(seconds) else seconds


_SECONDS = _Seconds(0, 86_400, min_open=True)


@click.command()
@click.option("--base", default="HEAD", metavar="REF", help="Prove what has changed since HEAD left REF (HEAD).")
@click.option(
    "--check", "checks", multiple=True, metavar="COMMAND", help="Run this instead of the tests found; repeatable."
)
@click.option("--strict", is_flag=True, help="Exit with 3 unless the change is verified.")
@click.option("--tests-may-change", is_flag=True, help="The change is meant to alter what existing tests expect.")
@click.option("--hunks", is_flag=True, help="Take back each hunk alone, and list those that no test notices.")
@click.option("--budget", type=_SECONDS, metavar="SECONDS", help="The time for --hunks (120).")
@click.option("--timeout", type=_SECONDS, metavar="SECONDS", help="The time for one run of a check (1,800).")
@click.option("--network", is_flag=True, help="Let the checks use the network.")
@click.option("--no-sandbox", is_flag=True, help="Run the checks in copies, with no sandbox.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print Markdown for a pull request.")
@json_option
def prove(base: str, checks: tuple[str, ...], budget: float | None, timeout: float | None, **flags: bool) -> int:
    """Show which tests prove a change, whoever made it. It needs no model."""
    if flags["as_json"] and flags["as_markdown"]:
        raise UsageError("Give --json or --markdown, not both.")
    if budget and not flags["hunks"]:
        raise UsageError("--budget is the time for --hunks. Add that, or use --timeout for one run of a check.")
    if not all(command.strip() for command in checks):
        raise UsageError("--check needs a command.")
    from ...agents.proof.work_tree import HUNK_BUDGET_SECONDS, Options
    from .handlers.prove import Form, prove_here

    options = Options(
        checks=checks,
        tests_may_change=flags["tests_may_change"],
        timeout=timeout or Options.timeout,
        network=flags["network"],
        sandbox=not flags["no_sandbox"],
        hunk_budget=(budget or HUNK_BUDGET_SECONDS) if flags["hunks"] else None,
    )
    form: Form = "json" if flags["as_json"] else "markdown" if flags["as_markdown"] else "text"
    return finish(prove_here(project_here(), base, options, form, strict=flags["strict"]))
