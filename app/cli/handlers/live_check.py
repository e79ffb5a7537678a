"""`aries doctor --live`: what it says before, during and after its requests."""

import asyncio
import os
from pathlib import Path

from ....agents.config import Config
from ....agents.diagnostics.live_check import LiveCheck
from ....agents.diagnostics.report import LiveReport, Spending, StepResult
from ....agents.errors import AriesError, UsageError
from ....agents.providers.discovery import survey
from ....agents.views.describe import dollars
from ....tools.common.files import write_atomically
from ....tools.common.text import counted, one_line
from ...output import print_json, print_text, tell
from ..asking import confirm

MAX_QUOTED_CHARACTERS = 1500

_MISMATCH = "Aries and the provider disagree on the protocol"
_CAUSES = {
    "model": "The protocol worked, but the model did not do what was asked.",
    "request": f"{_MISMATCH}: the provider did not take the request as Aries wrote it.",
    "reply": f"{_MISMATCH}, or the connection broke: Aries could not read the reply.",
    "service": "The account, the network or the server stood in the way.",
}
_SAVED_FILE_START = b'{\n  "aries_exchanges"'


async def try_model(config: Config, save: Path | None, *, as_json: bool) -> int:
    target = save and await asyncio.to_thread(_checked, save)
    check = LiveCheck(config.settings.model or (await survey(config)).default(), config)
    show = (lambda _: None) if as_json else _show
    try:
        set_up = await check.connect()
        estimate = await check.estimate() if set_up.outcome.status == "ok" else None
        if estimate and not await _agreed(check.model.name, estimate):
            tell("Nothing was sent.")
            return 1
        try:
            show(set_up)
            if estimate:
                async for result in check.run():
                    show(result)
        finally:  # An interrupted check has spent something too.
            report = check.report()
            _conclude(report, estimate, as_json=as_json)
            if target:
                await asyncio.to_thread(_save, report, target)
    finally:
        await check.close()
    if not target and any(_is_mismatch(step) for step in report.steps):
        tell("To report this, add `--save FILE`. It keeps the whole exchange, with keys masked.")
    return int(report.failed)


async def _agreed(model: str, estimate: Spending) -> bool:
    tokens = estimate.usage.input + estimate.usage.output
    price = f"about {dollars(estimate.cost)}" if estimate.cost else _price(estimate.cost)
    tell(
        f"This sends {model} {counted(estimate.requests, 'small request')}, about {tokens:,} tokens in all: {price}. "
        "Nothing from your project or your memory is sent."
    )
    return estimate.cost == 0 or not (os.isatty(0) and os.isatty(2)) or await confirm("Go ahead?")


def _price(cost: float | None) -> str:
    return "the price is unknown" if cost is None else dollars(cost) if cost else "free"


def _show(step: StepResult) -> None:
    outcome = step.outcome
    lines = [f"{outcome.status:8}{step.name:15}{step.seconds:6.1f} s  {outcome.detail}"]
    if outcome.status == "failed":
        lines.append(_CAUSES[outcome.cause])
    if _is_mismatch(step) and (response := _response(step)):
        lines.append(f"It sent: {response}")
    print_text(f"\n{'':8}".join(lines))


def _is_mismatch(step: StepResult) -> bool:
    return step.outcome.status == "failed" and step.outcome.cause in ("request", "reply")


def _response(step: StepResult) -> str:
    """The end of the provider's last response, where a stream has its error, if it gave no usable reply."""
    was_read = step.reply and step.outcome.cause != "reply"
    if was_read or not (step.outcome.cause and step.exchanges):
        return ""
    return one_line(step.exchanges[-1].response_text[-MAX_QUOTED_CHARACTERS:], MAX_QUOTED_CHARACTERS)


def _conclude(report: LiveReport, estimate: Spending | None, *, as_json: bool) -> None:
    spent = report.spent
    if as_json:
        steps = [
            {"name": step.name, **step.outcome.model_dump(), "seconds": step.seconds, "response": _response(step)}
            for step in report.steps
        ]
        figures = {"estimate": estimate and estimate.model_dump(exclude={"uncounted"}), "spent": spent.model_dump()}
        print_json({"model": report.model, "mode": report.mode, "steps": steps, **figures})
        return
    is_free = bool(estimate and estimate.cost == 0)
    price = "free" if is_free and not spent.cost else dollars(spent.cost)
    tokens = f"{spent.usage.input:,} tokens in and {spent.usage.output:,} out"
    rest = f" That leaves out {counted(spent.uncounted, 'request')} without a token count." if spent.uncounted else ""
    print_text(f"Spent: {counted(spent.requests, 'request')}, {tokens}, {price}.{rest}")


def _checked(file: Path) -> Path:
    """Before anything is spent."""
    path = Path(os.path.realpath(file.expanduser()))
    try:
        if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
            raise UsageError(f"Cannot save to {file}: its folder does not exist, or cannot be written.")
        if path.exists() and not (path.is_file() and _SAVED_FILE_START.startswith(_start_of(path))):
            raise UsageError(f"{file} exists, and is not a saved exchange. Choose another name.")
    except OSError as error:
        raise UsageError(f"Cannot save to {file}: {error.strerror}.") from None
    return path


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(len(_SAVED_FILE_START))


def _save(report: LiveReport, path: Path) -> None:
    try:
        if path.exists():
            path.chmod(0o600)
        write_atomically(path, f"{report.model_dump_json(indent=2)}\n".encode(), new_mode=0o600)
    except OSError as error:
        raise AriesError(f"Cannot save to {path}: {error.strerror}.") from None
    tell(f"Saved the exchange in {path}, with keys and account ids masked.")
