"""Choose the method of bounds for a term: alone, or as its paired difference from the champion's."""

import math
from collections.abc import Callable

from pipeline_eval.counts.model import SQUARE, WEIGHT
from pipeline_eval.metrics.bounds.costs import cost_tails
from pipeline_eval.metrics.bounds.intervals import DISPLAYED, Interval, Tail, effective_size, wilson
from pipeline_eval.metrics.bounds.proportions import binary_cells, effective_counts, exact_bounds, tango_bounds
from pipeline_eval.metrics.catalog import METRICS
from pipeline_eval.metrics.slice_counts import CANDIDATE, CHAMPION, SliceCounts
from pipeline_eval.metrics.term import Term

# One-sided bounds as a function of alpha and, if it is given, of how many times as many rows there would be.
Bounds = Callable[..., Interval]
_LIGHTEST, _HEAVIEST = 1e-50, 1e50


def _weighable(sample: SliceCounts) -> bool:
    """Whether floats can hold the powers of the weights. A variance that underflows would make any sample look sure."""
    tallies = sample.cells.values() if sample.context.weighted else ()
    return all(_LIGHTEST <= tally[SQUARE] / tally[WEIGHT] <= _HEAVIEST for tally in tallies if tally[WEIGHT])


def _jaccard(f1: Term) -> Term:
    return Term(METRICS["jaccard"], f1.args)


def _as_f1(jaccard: Interval) -> Interval:
    return Interval(*(2 * end / (1 + end) for end in jaccard))


def displayed(term: Term, sample: SliceCounts, value: float) -> Interval | None:
    """The two-sided 95% interval of a defined term, where it has a closed form."""
    if term.metric.kind == "proportion":
        return wilson(*effective_counts(term, sample))
    if term.metric.name == "f1":
        return _as_f1(wilson(*effective_counts(_jaccard(term), sample)))
    if term.metric.name == "roc_auc" and _weighable(sample) and (scores := sample.scores("score")):
        from pipeline_eval.metrics.bounds.influence import auc_interval

        return auc_interval(scores, value, DISPLAYED)
    return None


def bounds(term: Term, sample: SliceCounts, value: float) -> Bounds | None:
    """Bounds of a defined term, or None if the counts cannot give them."""
    if not _weighable(sample):
        return None
    if term.metric.kind == "proportion":
        return exact_bounds(term, sample)
    if term.metric.name == "f1":
        overlap = exact_bounds(_jaccard(term), sample)
        return lambda alpha, times=1: _as_f1(overlap(alpha, times))
    ends = Interval(term.metric.low, term.metric.high)
    found = _around(value, _tails(term, sample, value, None), ends)
    return found and _with_unseen(found, value, ends, _rows_behind(term, sample))


def paired_bounds(term: Term, sample: SliceCounts, difference: float, factor: float, *, lead: bool) -> Bounds | None:
    """Bounds of the term less `factor` times the champion's, or None if the counts cannot give them.

    `lead` says that they must show the model to be ahead by a margin.
    """
    if not _weighable(sample):
        return None
    metric = term.metric
    ends = Interval(metric.low - factor * metric.high, metric.high - factor * metric.low)
    found = tango_bounds(term, sample, lead=lead) if metric.kind == "proportion" and factor == 1 else None
    found = found or _around(difference, _tails(term, sample, difference, factor), ends)
    return found and _with_unseen(found, difference, ends, _rows_behind(term, sample))


def _around(value: float, tails: tuple[Tail, Tail] | None, ends: Interval) -> Bounds | None:
    if tails is None or not math.isfinite(sum(map(sum, tails))):
        return None
    return lambda alpha, times=1: Interval(
        max(value - tails[0].reach(alpha, times), ends.low), min(value + tails[1].reach(alpha, times), ends.high)
    )


def _with_unseen(found: Bounds, value: float, ends: Interval, rows: float | None) -> Bounds:
    """Approximate bounds, widened for the share of a population that so few rows may all have missed.

    That share could lie at either end of the range. For a proportion without errors, this is the exact bound.
    """
    if not rows:
        return found

    def widened(alpha: float, times: float = 1) -> Interval:
        low, high = found(alpha, times)
        unseen = -math.expm1(math.log(alpha) / (rows * times))
        return Interval(min(low, value - unseen * (value - ends.low)), max(high, value + unseen * (ends.high - value)))

    return widened


def _rows_behind(term: Term, sample: SliceCounts) -> float | None:
    """The effective number of rows, for a proportion those in the larger of the two models' denominators.

    None for a cost or a loss, whose range has no end, and for an F-score, which an error moves by less than its share.
    """
    metric = term.metric
    if metric.kind == "proportion":
        sums = [[term.ratio(sample, model, of)[1] for of in (WEIGHT, SQUARE)] for model in (CANDIDATE, CHAMPION)]
        return max(effective_size(*own) for own in sums)
    if metric.scope == "class" or math.isinf(metric.high):
        return None
    return effective_size(sample.matrix().total, sample.matrix(measure=SQUARE).total)


def _tails(term: Term, sample: SliceCounts, value: float, factor: float | None) -> tuple[Tail, Tail] | None:
    if term.metric.scope == "costs":
        return cost_tails(sample, value, factor or 0)
    if term.metric.scope == "scores":
        from pipeline_eval.metrics.bounds.influence import score_tails

        ours = sample.scores("score")
        if factor is None:
            return score_tails(term, ours, [(ours, 1)]) if ours else None
        pair, theirs = sample.scores("pair"), sample.scores("champion")
        return score_tails(term, pair, [(ours, 1), (theirs, -factor)]) if ours and theirs and pair else None
    from pipeline_eval.metrics.bounds.resample import MOST_CELLS, Cells, cell_tails

    cells: Cells
    if term.metric.scope == "matrix":
        cells = {outcome: (tally[WEIGHT], tally[SQUARE]) for outcome, tally in sample.cells.items()}
    else:
        cells = binary_cells(term, sample, paired=factor is not None)
    return cell_tails(term.metric, cells, value, factor) if len(cells) <= MOST_CELLS else None
