"""Sums up a gate's result for other tools: rule by rule, or as the reason why a step stops."""

from typing import NamedTuple

from pipeline_eval.errors import first_lines
from pipeline_eval.outputs.result import Result
from pipeline_eval.report.worst_checks import rank
from pipeline_eval.result.model import Evaluation
from pipeline_eval.rules.rule import UNMET

_MOST_REASONS = 10


class RuleOutcome(NamedTuple):
    """How one rule fared over all its checks."""

    status: str
    blocks: bool  # Whether it keeps the gate from passing.
    value: float | None  # Of the worst check.
    limit: float | None
    reasons: list[str]


def outcome_of(result: Evaluation, position: int) -> RuleOutcome:
    """How one rule fared. What leaves the whole gate inconclusive, such as an absent slice, blocks every rule."""
    checks = sorted((check for check in result.checks if check.position == position), key=rank)
    doubts = [*result.gaps, *(check.reason for check in result.checks if check.position is None)]
    worst, *others = checks
    reasons = [*doubts, worst.reason, *(check.reason for check in others if check.status != "pass")]
    status = "inconclusive" if doubts and worst.status != "fail" else worst.status
    blocks = bool(doubts) or (worst.severity == "block" and worst.status in UNMET)
    return RuleOutcome(status, blocks, worst.value, worst.limit, first_lines(reasons, _MOST_REASONS))


def why_stopped(result: Result) -> str:
    """For a run whose exit code is not 0."""
    return "\n".join([f"{result.verdict}: {result.reason}", *result.undelivered])
