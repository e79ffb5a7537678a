"""Commands that are refused in every mode, whatever the rules say."""

import re

from ...tools.common.addresses import Reach, forbidden, target_or_none
from .programs import git_subcommand, has_option
from .steps import SHELLS, ProgramStep, reads_code_from_input

_AS_ANOTHER_USER = frozenset({"sudo", "sudoedit", "doas", "su", "pkexec", "run0", "runuser"})
_DOWNLOADERS = frozenset({"curl", "wget", "fetch", "http", "https", "xh", "aria2c", "nc"})
_INTERPRETER = re.compile(r"python[\d.]*|node|perl|ruby|php|eval|source|\.")
_HARMLESS_ARIES = (["--version"], ["--help"], ["-h"], ["tools"], ["doctor"], ["sessions"])
_READS_CONFIG = "--get --get-all --get-regexp --get-urlmatch --list -l get list"


def refusal(step: ProgramStep) -> str:
    """Why `step` may never run; empty if it may."""
    subcommand, rest = git_subcommand(step)
    if step.program in _AS_ANOTHER_USER:
        return f"Aries never runs a command as another user (`{step.program}`)."
    if subcommand == "push" and (has_option(rest, "-f --force --mirror") or any(text[:1] == "+" for text in rest)):
        return "Aries never force-pushes."
    if (subcommand == "config" and _sets_config(rest)) or (
        subcommand and "core.hookspath" in str(step.texts[:2]).lower()
    ):
        return "Aries never changes git's settings or hooks. Pass a name or address with `git -c KEY=VALUE` instead."
    if _DOWNLOADERS.intersection(step.fed_by) and _runs_what_it_is_fed(step):
        return "Aries never pipes a download into a shell. Save it, read it, then run it."
    targets = filter(None, map(target_or_none, step.texts if step.program in _DOWNLOADERS else ()))
    if barred := next(
        (each for each in targets if each.plain_reach is Reach.FORBIDDEN and each.host in str(step.texts)), None
    ):
        return str(forbidden(barred))
    if step.program.startswith("mkfs") or step.program == "wipefs":
        return "Aries never wipes a disk."
    if _drives_aries(step):
        return "A command cannot drive Aries: approving, trusting and calling tools are the user's own acts."
    return ""


def _sets_config(arguments: list[str]) -> bool:
    operands = [text for text in arguments if not text.startswith("-")]
    changes = has_option(arguments, "--unset --edit -e --remove-section --rename-section edit")
    return changes or (len(operands) > 1 and not set(_READS_CONFIG.split()).intersection(arguments))


def _runs_what_it_is_fed(step: ProgramStep) -> bool:
    if step.words and step.words[step.starts[-1]].text == "${_}":
        return True
    if step.program not in SHELLS and not _INTERPRETER.fullmatch(step.program):
        return False
    code = next((word for word in step.arguments if not word.text.startswith("-")), None)
    return reads_code_from_input(step) or bool(code and code.text.strip() == "${_}")


def _drives_aries(step: ProgramStep) -> bool:
    if step.program in ("aries", "aries-agent"):
        return [text for text in step.texts if text != "--json"] not in _HARMLESS_ARIES
    return step.program.startswith("python") and any("aries.app" in text for text in step.texts[:2])
