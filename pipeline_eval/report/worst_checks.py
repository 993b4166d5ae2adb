"""Chooses which checks an output shows first, and counts the others."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from heapq import nlargest
from itertools import zip_longest
from operator import attrgetter

from pipeline_eval.rules.rule import UNMET, Check

BROKEN = (*UNMET, "warn", "waived")
KINDS = (*BROKEN, "pass", "skipped")  # In the order in which they deserve attention.
_MOST_ALIKE = 3


def kind_of(check: Check) -> str:
    """Its status, or `warn` if it is unmet and does not block."""
    return "warn" if check.severity == "warn" and check.status in UNMET else check.status


def rank(check: Check) -> tuple[int, float]:
    """Sorts the gravest status first, and within it the check that is furthest on the wrong side of its limit."""
    return KINDS.index(check.status), -check.excess


class WorstChecks:
    """The worst few checks of each rule, and how many checks there are of each kind, such as `fail` or `warn`.

    `rules` has each rule's worst checks and its counts, with the worst rule first. `counts` is over all rules.
    """

    def __init__(self, checks: Iterable[Check], most: int) -> None:
        alike, groups = attrgetter("position", "rule", "severity", "status", "waiver"), defaultdict(list)
        for check in checks:
            groups[alike(check)].append(check)
        self._worst: dict[str, list[list[Check]]] = {kind: [] for kind in KINDS}
        rules: dict[tuple[int | None, str], tuple[list[Check], Counter[str]]] = {}
        for group in sorted(groups.values(), key=lambda group: KINDS.index(kind_of(group[0]))):
            first, worst = group[0], nlargest(most, group, key=attrgetter("excess"))
            self._worst[kind_of(first)].append(worst)
            worst_of_rule, counts = rules.setdefault((first.position, first.rule), ([], Counter()))
            worst_of_rule += worst
            counts[kind_of(first)] += len(group)
        self.rules = list(rules.values())
        self.counts = sum((counts for _, counts in self.rules), Counter[str]())

    def in_turns(self, kind: str, turns: int) -> list[Check]:
        """Each rule's worst, then each one's next, so that one rule's many slices hide no other rule and no waiver."""
        groups = [group[:turns] for group in self._worst[kind]]
        return [check for turn in zip_longest(*groups) for check in turn if check]

    def broken(self, most: int) -> list[Check]:
        """Some of each kind: `most`, or more to give each rule a line."""
        chosen = []
        for kind in BROKEN:
            rules = min(len(self._worst[kind]), most**2)
            chosen += self.in_turns(kind, _MOST_ALIKE)[: max(most, rules)]
        return chosen

    def besides(self, shown: Sequence[Check]) -> str:
        """A sentence that counts the broken checks which are not shown, if there are any."""
        rest = self.counts - Counter(map(kind_of, shown))
        others = counts_in_words(Counter({kind: rest[kind] for kind in BROKEN}))
        return others and f"Besides these, {others}."


def counts_in_words(counts: Counter[str]) -> str:
    """Such as `3 failed, 1 passed`."""
    words = {"fail": "failed", "pass": "passed", "warn": "warned"}
    return ", ".join(f"{n:,} {words.get(kind, kind)}" for kind, n in counts.items() if n)
