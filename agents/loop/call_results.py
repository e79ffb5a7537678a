"""The events with which a call ends."""

from typing import Any

from .. import events as ev
from ..session.state import OpenCall

OUTCOME_UNKNOWN = "Interrupted while running: outcome unknown. Check what it did before repeating it."


def result_of(made: ev.CallMade, ok: bool = False, **fields: Any) -> ev.CallEnded:
    kind = ev.CheckFinished if isinstance(made, ev.CheckCalled) else ev.ToolFinished
    return kind(call_id=made.call_id, name=made.name, ok=ok, **fields)


def unknown_result(call: OpenCall) -> ev.CallEnded:
    before = call.started.before if call.started else ""
    return result_of(call.made, output=OUTCOME_UNKNOWN, outcome="unknown", acted=True, before=before)


def skipped_result(made: ev.CallMade) -> ev.CallEnded:
    return result_of(made, output="Skipped by the user.", outcome="skipped")


def refusal_of(call: OpenCall, reason: str, **result: Any) -> list[ev.Event]:
    denial = [] if call.approval else [ev.Approval(call_id=call.made.call_id, decision="denied", reason=reason)]
    return [*denial, result_of(call.made, **result)]
