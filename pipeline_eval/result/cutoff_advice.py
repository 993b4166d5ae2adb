"""Advice on the cutoff of a model with scores, in sentences."""

from collections.abc import Sequence

from pipeline_eval.counts.model import ScoreKey
from pipeline_eval.cutoffs.grid import CutoffGrid
from pipeline_eval.cutoffs.search import broken_at, lacks_a_figure, passing_cutoffs, why_untried
from pipeline_eval.formatting import amount, plural
from pipeline_eval.result.model import CutoffAdvice
from pipeline_eval.rules.judge import Judge
from pipeline_eval.rules.rule import Rule

_RANGES = 3


def advice(judge: Judge, rules: Sequence[Rule], cutoff: float) -> CutoffAdvice:
    evidence, cheapest, breaks = judge.evidence, None, None
    passing, sentence = _passing(judge, rules, cutoff)
    sentences = [sentence] if sentence else []
    if evidence.context.prices and not evidence.context.no_costs:
        grid = CutoffGrid(evidence, [])
        cheapest = grid.cheapest()
        sentences.append(
            f"The cheapest cutoff is {_exactly(cheapest.cutoff)}, with a total cost of"
            f" {amount(cheapest.total_cost)} against {amount(evidence.whole.matrix().cost)} now."
        )
        # Scores are counted by the slices of blocking rules only.
        counted = [rule for rule in rules if rule.severity == "block" or evidence.has_bins(ScoreKey(rule.by))]
        if movable := [rule for rule in counted if rule.metric.uses_cutoff]:
            breaks = broken_at(judge, movable, cheapest.cutoff)
            sentences.append(_at_cheapest(judge, movable, breaks))
        if len(grid.priced) < len(grid):
            sentences.append("Cutoffs that would get a row without a cost wrong were not tried.")
    if passing or cheapest:
        sentences.append("This was chosen on the same data, so confirm it on new data.")
    best, cost = cheapest or (None, None)
    broken = None if breaks is None else [rule.text for rule in breaks]
    return CutoffAdvice(cutoff, passing, best, cost, " ".join(sentences), broken)


def _at_cheapest(judge: Judge, movable: Sequence[Rule], breaks: Sequence[Rule] | None) -> str:
    """What the rules that depend on the cutoff would say at the cheapest one."""
    if breaks is None:
        return f"The rules were not tried there: {why_untried(judge.evidence, movable)}."
    if not breaks:
        return "That cutoff would break no blocking rule."

    def named(rule: Rule) -> str:
        remarks = ["it passes now" if judge.holds(rule) else "broken now too", "only warns" * (rule.severity == "warn")]
        return f"{rule.text} ({', '.join(filter(None, remarks))})"

    rules = "this rule" if len(breaks) == 1 else "these rules"
    return f"But {rules} would not pass there: {'; '.join(map(named, breaks))}."


def _passing(judge: Judge, every: Sequence[Rule], cutoff: float) -> tuple[list[tuple[float, float]] | None, str]:
    """The ranges in which blocking rules would pass, and a sentence. Neither, if what they lack is evidence."""
    rules = [rule for rule in every if rule.severity == "block"]
    tried = "rules" if len(rules) == len(every) else "blocking rules"
    movable = [rule for rule in rules if rule.depends_on_cutoff]
    if not movable or judge.gaps or any(judge.absent_slices()):
        return None, ""
    if cause := why_untried(judge.evidence, movable):
        return None, f"Other cutoffs were not tried: {cause}."
    if stuck := next((rule for rule in rules if not rule.depends_on_cutoff and not judge.holds(rule)), None):
        return [], f"Another cutoff would not help: {stuck.text} does not depend on it."
    if passing := passing_cutoffs(judge, movable, cutoff):
        ranges = [
            f"from {_exactly(low)} to {_exactly(high)}" if low < high else f"of {_exactly(high)}"
            for low, high in passing[:_RANGES]
        ]
        more = f", and in {plural(len(passing) - _RANGES, 'more range')}" if len(passing) > _RANGES else ""
        return passing, f"All {tried} would pass at a cutoff {' or '.join(ranges)}{more}."
    if lacks_a_figure(judge, movable):
        return None, ""
    plain = [rule._replace(confidence=None) for rule in movable]
    if any(rule.confidence for rule in movable) and passing_cutoffs(judge, plain, cutoff):
        return [], "Some cutoffs meet all the limits, but on too few rows to pass with confidence."
    return [], f"No cutoff would pass all the {tried}."


def _exactly(cutoff: float) -> str:
    return repr(cutoff).removesuffix(".0")
