"""Picks the broken checks that deserve a closer look."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest
from operator import attrgetter

from pipeline_eval.rules.rule import UNMET, Check

NOT_MET = (*UNMET, "waived")  # The statuses of a check that does not hold, whether or not that stops the gate.
_MOST_ALIKE = 15  # As many as a report shows of one rule.


def worst_broken(checks: Iterable[Check]) -> list[Check]:
    """Of each rule and status, the checks that are furthest past their limit. Those that stop the gate come first."""
    alike, groups = attrgetter("position", "status", "waiver"), defaultdict(list)
    for check in checks:
        if check.status in NOT_MET:
            groups[alike(check)].append(check)
    in_order = sorted(groups.values(), key=lambda group: _gravity(group[0]))
    return [check for group in in_order for check in nlargest(_MOST_ALIKE, group, attrgetter("excess"))]


def _gravity(check: Check) -> tuple[bool, bool, int]:
    return check.status == "waived", check.severity == "warn", NOT_MET.index(check.status)
