"""What each event means for the inner state. The weights are chosen, not learnt."""

import json
from dataclasses import dataclass

from ...tools.common.text import one_line
from .. import events as ev
from ..views import describe


@dataclass(frozen=True)
class Appraisal:
    """Each number is how far a level moves: towards 1 if it is positive, and towards 0 if not."""

    cause: str
    confidence: float = 0
    frustration: float = 0
    curiosity: float = 0
    learning: float = 0


class Appraiser:
    def __init__(self) -> None:
        self._open: dict[str, ev.CallMade] = {}
        # Whether each call went well when it was last made.
        self._known: dict[str, bool] = {}
        self._has_acted = False

    def of(self, event: ev.Event) -> Appraisal | None:
        match event:
            case ev.RunStarted():
                self._has_acted = False
            case ev.CallMade():
                self._open[event.call_id] = event.unwrapped()
            case ev.CallEnded() if event.call_id in self._open:
                return self._of_result(self._open.pop(event.call_id), event)
            case ev.RuntimeMessage(purpose="unproven" | "loop" | "retry"):
                return Appraisal(one_line(event.summary or event.text, 60), confidence=-0.2, frustration=0.25)
            case ev.AttemptDropped(weight=weight):
                return Appraisal("an attempt came to nothing", confidence=-0.1 * weight, frustration=0.15 * weight)
            case ev.Notice(cause="step_back"):
                return Appraisal("I stepped back", frustration=-0.4)
            case ev.RunFinished(status="verified"):
                return Appraisal("the work was verified", confidence=0.4, frustration=-0.6)
            case ev.Dreamt(learnt=learnt) if learnt:
                return Appraisal("a dream taught something", learning=0.6)
        return None

    def _of_result(self, call: ev.CallMade, result: ev.CallEnded) -> Appraisal | None:
        if isinstance(call, ev.ToolCalled) and call.takes_back:
            return None
        proofs = [each for each in result.evidence if each.kind == "proof"]
        if result.ok and proofs and not any(each.facts.get("shown_by") for each in proofs):
            return None  # An experiment that shows nothing is neither a success nor a setback.
        line = one_line(describe.call_line(call), 50)
        key = json.dumps([call.name, call.arguments["command"] if proofs else call.arguments], sort_keys=True)
        before, is_check = self._known.get(key), isinstance(call, ev.CheckCalled)
        novelty, self._known[key] = 0.25 if before is None else -0.3, result.ok
        self._has_acted |= result.acted and not is_check
        if result.outcome == "denied":
            return Appraisal(f"{line} was denied", confidence=-0.15, frustration=0.1)
        if result.ok:
            learnt = 0.4 * (before is False or call.name == "remember")
            weight = 0.35 if is_check else 0 if result.diff else 0.1  # An edit is only a guess until it is checked.
            return Appraisal(f"{line} went well", weight, -weight, novelty, learnt)
        if is_check and not self._has_acted:  # That is the job, and no setback.
            return Appraisal(f"{line} shows what is wrong", curiosity=0.4)
        again = before is False
        return Appraisal(f"{line} failed{' again' * again}", -0.2, 0.3 if again else 0.2, novelty)
