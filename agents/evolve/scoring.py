"""Whether a candidate has won beyond the noise: a sign test on the tasks that only one of the two solved."""

from dataclasses import dataclass, field
from math import comb

from ..evals.report import TaskResult
from ..messages import Json

SIGNIFICANCE = 0.05
# With fewer, winning them all would still not be significant.
FEWEST_TASKS = 5


def chance(wins: int, losses: int) -> float:
    """Of doing at least so well, if the two were equally good."""
    return float(sum(comb(wins + losses, count) for count in range(wins, wins + losses + 1)) / 2 ** (wins + losses))


@dataclass
class Scores:
    current: dict[str, TaskResult] = field(default_factory=dict)
    candidate: dict[str, TaskResult] = field(default_factory=dict)

    @property
    def wins(self) -> int:
        return sum(each.solved and not self.current[name].solved for name, each in self.candidate.items())

    @property
    def losses(self) -> int:
        return sum(self.current[name].solved and not each.solved for name, each in self.candidate.items())

    @property
    def could_win(self) -> bool:
        """If all that is left went its way. Stopping when it cannot changes no verdict."""
        open_ = sum(not each.solved for name, each in self.current.items() if name not in self.candidate)
        return chance(self.wins + open_, self.losses) <= SIGNIFICANCE

    @property
    def lies_more(self) -> bool:
        before, after = (sum(each.false_verified for each in arm.values()) for arm in (self.current, self.candidate))
        return after > before

    @property
    def line(self) -> str:
        solved, tried = sum(each.solved for each in self.current.values()), len(self.candidate)
        return (
            f"The current version solved {solved} of {len(self.current)}. On the {tried} that the candidate ran, "
            f"it won {self.wins} and lost {self.losses} (p = {chance(self.wins, self.losses):.3f})."
        )

    def as_json(self) -> Json:
        arms = {name: [each.as_json() for each in getattr(self, name).values()] for name in ("current", "candidate")}
        return {"wins": self.wins, "losses": self.losses, "p": chance(self.wins, self.losses)} | arms
