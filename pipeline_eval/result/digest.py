"""The state of many gates at one moment: after they were checked together, or as a history has them."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline_eval.formatting import plural
from pipeline_eval.result.model import Evaluation, Run
from pipeline_eval.rules.rule import Verdict

FORMAT = 1
# What a gate can be in, the gravest first, with the words that count it.
STATES = {
    "error": "in error",
    "fail": "failed",
    "inconclusive": "inconclusive",
    "stale": "stale",
    "undelivered": "not delivered",
    "pass": "passed",
}


class GateLine(NamedTuple):
    """One gate in a digest. Times are in ISO form, with their offset."""

    name: str
    verdict: Verdict
    reason: str  # Its worst blocking check in words, or else its run's reason.
    owner: str | None = None
    stale: bool = False
    since: str | None = None  # When it got this verdict. Only a history knows.
    as_of: str | None = None  # How recent the verdict is.
    trend: Sequence[str] = ()  # The verdicts of its latest runs, this one last.
    run: str | None = None  # The id of its run.
    file: str | None = None
    undelivered: Sequence[str] = ()
    until: str | None = None  # Where the data of its window ends.
    notes: Sequence[str] = ()  # Why a history shows this run and no other.

    @property
    def state(self) -> str:
        """Its verdict, unless that is a pass which cannot be relied on."""
        if self.verdict != "pass":
            return self.verdict
        return "stale" if self.stale else "undelivered" if self.undelivered else "pass"


@dataclass(frozen=True, repr=False)
class Overview:
    """Many gates, the gravest first. Its outputs lay this out."""

    gates: Sequence[GateLine]
    run: Run  # Of the command that made it.
    error: str = ""  # Why there are no gates to show.

    @property
    def verdict(self) -> Verdict:
        """The gravest of its gates'. A stale pass is no evidence, and neither is an empty list."""
        states = {gate.state for gate in self.gates}
        if "error" in states or self.error or not states:
            return "error"
        return "fail" if "fail" in states else "inconclusive" if states & {"inconclusive", "stale"} else "pass"

    @property
    def needing_attention(self) -> list[GateLine]:
        return [gate for gate in self.gates if gate.state != "pass"]

    @property
    def headline(self) -> str:
        troubled, total = len(self.needing_attention), plural(len(self.gates), "gate")
        if not self.gates:
            return "No gate could be read"
        if troubled:
            return f"{troubled:,} of {total} {'needs' if troubled == 1 else 'need'} attention"
        return f"{len(self.gates):,} of {total} passed"

    @property
    def tally(self) -> str:
        """Such as `2 failed, 1 stale, 27 passed`. Empty if all passed."""
        counts = Counter(gate.state for gate in self.gates if self.needing_attention)
        return ", ".join(f"{counts[state]:,} {words}" for state, words in STATES.items() if counts[state])

    @property
    def reason(self) -> str:
        return self.error or ": ".join(filter(None, [self.headline, self.tally]))

    def as_evaluation(self) -> Evaluation:
        """As one run whose reason names the gates that need attention and their errors, for a short message."""
        names = ", ".join(f"{gate.name} ({gate.state})" for gate in self.needing_attention)
        causes = dict.fromkeys(gate.reason.partition("\n")[0] for gate in self.gates if gate.verdict == "error")
        reason = f"{names}. {' '.join(causes)}" if causes else names
        return Evaluation(self.headline, self.verdict, self.error or reason or "No gate needs attention.", self.run)


def gravest_first(gates: Sequence[GateLine]) -> list[GateLine]:
    order = list(STATES)
    return sorted(gates, key=lambda gate: (order.index(gate.state), gate.name))


def to_json(overview: Overview) -> str:
    """It starts as a result's JSON does, by which a later run knows that it may replace the file."""
    head = {"format": FORMAT, "verdict": overview.verdict, "reason": overview.reason, "at": overview.run.started}
    return json.dumps({**head, "gates": [gate._asdict() for gate in overview.gates]}, indent=2) + "\n"
